"""What travels beside the events. Times are microseconds on the event sensor's clock."""

from dataclasses import dataclass

import numpy as np

from evstream.events import Events, Size


@dataclass(frozen=True)
class Imu:
    t: int
    angular_velocity: tuple[float, float, float]
    acceleration: tuple[float, float, float]


@dataclass(frozen=True)
class Illuminance:
    t: int
    lux: float


@dataclass(frozen=True)
class Frame:
    """A picture from the RGB camera, as the fields of a sensor_msgs/Image."""

    t: int
    size: Size
    encoding: str
    step: int
    data: np.ndarray
    is_bigendian: int = 0


@dataclass(frozen=True)
class Calibration:
    """Intrinsics as in sensor_msgs/CameraInfo, where a matrix of zeros means uncalibrated."""

    t: int
    of_rgb: bool
    size: Size
    matrix: tuple[float, ...] = (0.0,) * 9
    distortion_model: str = "plumb_bob"
    distortion: tuple[float, ...] = (0.0,) * 5


Sample = Events | Imu | Illuminance | Frame | Calibration
