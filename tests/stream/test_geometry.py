import numpy as np

from evbridge_ros.parameters import BridgeParameters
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
