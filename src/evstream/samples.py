"""What travels beside the events. Times are microseconds on the event sensor's clock."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from evstream.events import Events, Size
from evstream.messages.common import Topic


class Device(Enum):
    EVENT_CAMERA = auto()
    RGB_CAMERA = auto()
    IMU = auto()


class Trigger(NamedTuple):
    t: int
    channel: int
    rising: bool


@dataclass(frozen=True)
class Imu:
    """SI units, on the IMU's own axes. At rest the acceleration points up."""

    t: int
    angular_velocity: tuple[float, ...]
    acceleration: tuple[float, ...]
    orientation: tuple[float, ...] | None = None  # x, y, z, w, in east-north-up.
    bias: tuple[float, ...] = (0.0, 0.0, 0.0)  # What has been taken off the angular velocity already.


@dataclass(frozen=True)
class Illuminance:
    t: int
    lux: float

    @property
    def is_plausible(self) -> bool:
        return 0 <= self.lux < 1e6


@dataclass(frozen=True)
class Frame:
    """A picture from the RGB camera, as the fields of a sensor_msgs/Image."""

    t: int
    size: Size
    encoding: str
    step: int
    data: np.ndarray
    is_bigendian: int = 0

    @classmethod
    def of(cls, t: int, pixels: np.ndarray, encoding: str) -> "Frame":
        rows = np.ascontiguousarray(pixels).reshape(len(pixels), -1).view(np.uint8)
        return cls(t, Size(pixels.shape[1], pixels.shape[0]), encoding, rows.shape[1], rows.ravel())


@dataclass(frozen=True)
class Calibration:
    """Intrinsics as in sensor_msgs/CameraInfo, where a matrix of zeros means uncalibrated."""

    t: int
    device: Device
    size: Size
    matrix: tuple[float, ...] = (0.0,) * 9
    distortion_model: str = "plumb_bob"
    distortion: tuple[float, ...] = (0.0,) * 5

    @property
    def is_calibrated(self) -> bool:
        return (
            bool(np.isfinite([*self.matrix, *self.distortion]).all())
            and min(self.matrix[0], self.matrix[4], *self.size) > 0
        )


@dataclass(frozen=True)
class Mounting:
    """Where the IMU or the RGB camera sits: 4x4, from its frame to the event camera's optical one."""

    t: int
    device: Device
    pose: np.ndarray


@dataclass(frozen=True)
class Pose:
    """Where TF puts the event camera: 4x4, from its optical frame to the fixed `frame`."""

    t: int
    frame: str
    pose: np.ndarray


@dataclass(frozen=True)
class Annotation:
    """A task's message in a bag: ground truth, or what a node once published."""

    t: int
    topic: Topic  # As the task lists it, without the bag's namespace.
    message: Any

    @property
    def is_truth(self) -> bool:
        return self.topic.name.startswith("truth/")


Sample = Events | Trigger | Imu | Illuminance | Frame | Calibration | Mounting | Pose | Annotation
OTHER_SAMPLES = {
    Trigger: "triggers",
    Imu: "IMU samples",
    Illuminance: "illuminance samples",
    Frame: "frames",
    Pose: "poses",
    Annotation: "labels or results",
}


def is_setup(sample: object) -> bool:
    """Whether it holds for the whole stream, whatever its time. An RGB camera's calibration also marks a frame."""
    return isinstance(sample, Mounting) or (isinstance(sample, Calibration) and sample.device is Device.EVENT_CAMERA)
