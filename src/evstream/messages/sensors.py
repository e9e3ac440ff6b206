"""Sensor samples as messages, and back."""

from typing import Any

import numpy as np

from evstream.codecs.evt3_encoder import Piece
from evstream.events import Size
from evstream.geometry import frames
from evstream.messages import topics
from evstream.messages.common import Fields, Topic, header, xyz
from evstream.samples import Calibration, Device, Frame, Illuminance, Imu, Mounting, Pose

Reading = Piece | Imu | Illuminance | Frame | Calibration | Mounting | Pose
DEFAULT_PACKET_BYTES = 256_000
_FRAMES = {Device.EVENT_CAMERA: frames.OPTICAL, Device.RGB_CAMERA: frames.RGB, Device.IMU: frames.IMU}


class SensorMessages:
    """What a bridge publishes, or a bag holds, for each reading."""

    def __init__(self, size: Size, frame_prefix: str = "") -> None:
        self.size, self._prefix = size, frame_prefix
        self._seq = 0
        self._poses = {frames.OPTICAL: frames.OPTICAL_TO_LINK}

    def restart(self) -> None:
        """Tells subscribers, by a sequence number that falls, that the stream begins anew."""
        self._seq = 0

    def skip(self) -> None:
        """Tells subscribers, by a gap, that events were lost."""
        self._seq += 1

    def of(self, reading: Reading, stamp: int) -> tuple[Topic, Fields]:
        match reading:
            case Piece(words=words, follows=follows):
                self._seq = 1 if follows == "restart" else self._seq + 1 + (follows == "loss")
                packet = {"seq": self._seq - 1, "encoding": "evt3", "events": words.view(np.uint8)}
                return topics.EVENTS, self._header(stamp, frames.OPTICAL) | self.size._asdict() | packet
            case Imu():
                return topics.IMU, self._header(stamp, frames.IMU) | _imu_fields(reading)
            case Illuminance(lux=lux):
                return topics.ILLUMINANCE, self._header(stamp, frames.LINK) | {"illuminance": lux}
            case Frame():
                image = {name: getattr(reading, name) for name in ("encoding", "step", "data", "is_bigendian")}
                return topics.RGB_IMAGE, self._header(stamp, frames.RGB) | reading.size._asdict() | image
            case Calibration(device=device):
                topic = topics.RGB_CAMERA_INFO if device is Device.RGB_CAMERA else topics.EVENT_CAMERA_INFO
                return topic, self._header(stamp, _FRAMES[device]) | _camera_info_fields(reading)
            case Mounting(device=device, pose=pose):
                self._poses[_FRAMES[device]] = frames.OPTICAL_TO_LINK @ pose
                return self.transforms(stamp)
            case Pose(frame=frame, pose=pose):
                link = self._transform(frames.LINK, pose @ frames.OPTICAL_TO_LINK.T)
                return topics.TF, {"transforms": [{"header": header(stamp, frame)} | link]}

    def transforms(self, stamp: int) -> tuple[Topic, Fields]:
        """All that are known: a latched topic keeps only its last message."""
        parent = self._header(stamp, frames.LINK)
        return topics.TF_STATIC, {"transforms": [parent | self._transform(*own) for own in self._poses.items()]}

    def _transform(self, child: str, pose: np.ndarray) -> Fields:
        return transform_fields(self._prefix + child, pose)

    def _header(self, stamp: int, frame: str) -> Fields:
        return {"header": header(stamp, self._prefix + frame)}


def transform_fields(child: str, pose: np.ndarray) -> Fields:
    """A TransformStamped without its header."""
    transform = {"translation": xyz(pose[:3, 3]), "rotation": xyz(frames.quaternion(pose[:3, :3]))}
    return {"child_frame_id": child, "transform": transform}


def _imu_fields(imu: Imu) -> Fields:
    fields = {"angular_velocity": xyz(imu.angular_velocity), "linear_acceleration": xyz(imu.acceleration)}
    if imu.orientation is None:
        return fields | {"orientation": {"w": 1.0}, "orientation_covariance": [-1, *[0] * 8]}
    return fields | {"orientation": xyz(imu.orientation)}


def _camera_info_fields(calibration: Calibration) -> Fields:
    matrix = np.reshape(calibration.matrix, (3, 3))
    return calibration.size._asdict() | {
        "distortion_model": calibration.distortion_model,
        "d": calibration.distortion,
        "k": calibration.matrix,
        "r": np.eye(3).ravel(),
        "p": np.hstack([matrix, np.zeros((3, 1))]).ravel(),
    }


def imu_from(message: Any, t: int) -> Imu:
    rate, force, q = message.angular_velocity, message.linear_acceleration, message.orientation
    orientation = None if message.orientation_covariance[0] == -1 else (q.x, q.y, q.z, q.w)
    return Imu(t, (rate.x, rate.y, rate.z), (force.x, force.y, force.z), orientation)


def frame_from(message: Any, t: int) -> Frame:
    return Frame(
        t, Size(message.width, message.height), message.encoding, message.step, message.data, message.is_bigendian
    )


def calibration_from(message: Any, t: int, device: Device) -> Calibration:
    size = Size(message.width, message.height)
    return Calibration(t, device, size, tuple(message.k.tolist()), message.distortion_model, tuple(message.d.tolist()))
