"""The camera's pose from /tf, in bags and as the bridge replays them."""

from contextlib import closing

import numpy as np
import pytest

from evbridge_ros.parameters import BridgeParameters
from evbridge_ros.sources.replay import RecordingSource
from evstream.errors import InputError
from evstream.geometry import frames
from evstream.geometry.extrinsics import Extrinsics
from evstream.messages import topics
from evstream.messages.common import header, xyz
from evstream.messages.sensors import SensorMessages
from evstream.recordings import open_recording
from evstream.recordings.bag_writer import SensorBagWriter
from evstream.samples import Device, Pose
from support import SMALL, as_message, evp, random_events


def link(parent, child, t, values):
    pose = frames.pose_of(values)
    transform = {"translation": xyz(pose[:3, 3]), "rotation": xyz(frames.quaternion(pose[:3, :3]))}
    return {"header": header(t * 1000, parent), "child_frame_id": child, "transform": transform}


def tf(*links):
    return as_message({"transforms": links}, topics.TF.type)


def base(t):
    return [0.4 * t / 1e6, 1, 0, 0, 0, t / 1e6]


def head(t):
    return [0, 0, 1.1, 0, -0.5 * t / 1e6, 0]


def true_pose(t):
    return frames.pose_of(base(t)) @ frames.pose_of(head(t)) @ frames.OPTICAL_TO_LINK


@pytest.fixture
def robot_bag(tmp_path):
    """The base reports every 20 ms and the head every 30 ms. The map is dated ahead, as localisers do."""
    with closing(SensorBagWriter(tmp_path / "bag", SMALL, 0)) as bag:
        for t in range(0, 300_000, 10_000):
            bag.add(random_events(100, SMALL, 10_000, start=t))
            links = [link("base_link", "wheel", t, [0] * 6), link("map", "odom", t + 50_000, [5, 0, 0, 0, 0, 0])]
            links += [link("odom", "/base_link", t, base(t))] if t % 20_000 == 0 else []
            links += [link("base_link", frames.LINK, t, head(t))] if t % 30_000 == 0 else []
            for own in links:
                bag.write(topics.TF, {"transforms": [own]}, t * 1000)
    return tmp_path / "bag"


def poses_in(samples):
    return [sample for sample in samples if isinstance(sample, Pose)]


def assert_true(poses, frame="odom", within=np.eye(4)):  # noqa: B008
    assert len(poses) > 10 and {pose.frame for pose in poses} == {frame}
    for pose in poses:
        np.testing.assert_allclose(pose.pose, within @ true_pose(pose.t), atol=1e-4)


def test_a_bag_gives_the_pose_through_links_that_report_at_their_own_times(robot_bag):
    recording = open_recording(robot_bag)
    assert_true(poses_in(recording.read()))
    recording.fixed_frame = "map"
    assert_true(poses_in(recording.read()), "map", frames.pose_of([5, 0, 0, 0, 0, 0]))
    for recording.fixed_frame in ("", "elsewhere"):
        assert not poses_in(recording.read())
    assert not recording.warnings


def test_the_bridge_replays_poses_and_a_converted_bag_keeps_them(robot_bag, tmp_path, capsys):
    messages, extrinsics = SensorMessages(SMALL, "left/"), Extrinsics()
    extrinsics.add_transforms(as_message(messages.transforms(0)[1], topics.TF.type))
    received = []
    for pose in poses_in(RecordingSource(BridgeParameters(source=str(robot_bag))).recording.readings(100_000, 4096)):
        message = as_message(messages.of(pose, pose.t * 1000)[1], topics.TF.type)
        received += extrinsics.new_poses(message, f"left/{frames.OPTICAL}", "odom", lambda stamp: stamp // 1000)
    assert_true(received)
    assert evp(capsys, "convert", robot_bag, tmp_path / "copy").status == 0
    assert_true(poses_in(open_recording(tmp_path / "copy").read()))


def test_poses_stop_with_any_link_and_start_again_when_time_goes_back():
    extrinsics = Extrinsics()

    def times(*links):
        return [pose.t for pose in extrinsics.new_poses(tf(*links), "eye", "odom", lambda stamp: stamp // 1000)]

    extrinsics.add_transforms(tf(link("head", "eye", 0, [0] * 6), link("base", "imu", 0, [0] * 6)))
    assert times(link("odom", "base", 50_000, base(0)), link("base", "head", 50_000, head(0))) == [50_000]
    assert times(link("base", "head", 90_000, head(0))) == []
    assert times(link("odom", "base", 10_000, base(0)), link("base", "head", 10_000, head(0))) == [10_000]
    assert not extrinsics.new_mountings(Device.IMU, "imu", "eye")
    with pytest.raises(InputError, match="'head' is not a pose"):
        times(link("base", "head", 20_000, [np.nan] * 6))
    assert times(link("eye", "base", 30_000, [0] * 6)) == []  # A loop.
