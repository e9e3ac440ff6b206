import numpy as np
import pytest

from evbridge_ros.parameters import BridgeParameters
from evstream.errors import InputError
from evstream.geometry import frames
from evstream.geometry.extrinsics import Extrinsics
from evstream.geometry.lens import pinhole
from evstream.messages import topics
from evstream.messages.sensors import SensorMessages
from evstream.samples import Device, Mounting
from support import VGA, as_message


def test_a_mounting_is_given_once_tf_knows_it_and_again_when_tf_changes():
    extrinsics, messages = Extrinsics(), SensorMessages(VGA)
    assert not extrinsics.new_mountings(Device.IMU, frames.IMU, frames.OPTICAL)
    for pose in (frames.pose_of([0.1, 0, 0, 0, 0.5, 0]), np.eye(4)):
        extrinsics.add_transforms(as_message(messages.of(Mounting(0, Device.IMU, pose), 0)[1], topics.TF_STATIC.type))
        (mounting,) = extrinsics.new_mountings(Device.IMU, frames.IMU, frames.OPTICAL)
        np.testing.assert_allclose(mounting.pose, pose, atol=1e-9)
        assert not extrinsics.new_mountings(Device.IMU, frames.IMU, frames.OPTICAL)


def test_parameters_override_only_what_they_give():
    samples = [pinhole(VGA, 9), pinhole(VGA, 9, Device.RGB_CAMERA)]
    samples += [Mounting(0, device, np.eye(4)) for device in (Device.IMU, Device.RGB_CAMERA)]
    for settings, replaced in (
        ({}, [False, False, False, False]),
        ({"focal_length_mm": 5, "pixel_pitch_um": 10}, [True, False, False, False]),
        ({"rgb_pose": "0 0 0 0 0 0"}, [False, False, False, True]),
    ):
        assert list(map(BridgeParameters(**settings).overrides(VGA).replace, samples)) == replaced


def test_a_transform_that_is_no_pose_is_named_and_the_others_are_taken():
    fields = SensorMessages(VGA).of(Mounting(0, Device.IMU, np.eye(4)), 0)[1]
    fields["transforms"].insert(0, {"child_frame_id": "wheel", "transform": {"rotation": {"x": float("nan")}}})
    with pytest.raises(InputError, match="'wheel' is not a pose"):
        (extrinsics := Extrinsics()).add_transforms(as_message(fields, topics.TF_STATIC.type))
    assert extrinsics.new_mountings(Device.IMU, frames.IMU, frames.OPTICAL)
