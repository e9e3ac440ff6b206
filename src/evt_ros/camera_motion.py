"""What the gyro says about the camera: how the picture has turned, or that it turns too fast to see gestures."""

import numpy as np

from evstream.events import Size
from evstream.geometry.lens import Lens
from evstream.geometry.motion import Gyro, TurnRate
from evstream.samples import Calibration, Device, Imu, Mounting, Sample
from evt_ros.parameters import GestureParameters
from evt_ros.tokens.upright_view import UprightView

_SETTLE_US = 250_000  # After a turn, until the trails have let go of it.


class CameraMotion:
    def __init__(self, size: Size, view: UprightView, may_compensate: bool) -> None:
        self._size, self._view, self._may_compensate = size, view, may_compensate
        self._turn_rate, self._turning = TurnRate(), range(0)
        self._mounting: np.ndarray | None = None
        self._gyro: Gyro | None = None
        self._use(Lens.assumed(size))
        self.lens: Lens | None = None  # Once the camera is calibrated.

    @property
    def lacks_mounting(self) -> bool:
        return self._may_compensate and not self._gyro

    def take(self, sample: Sample, settings: GestureParameters) -> None:
        match sample:
            case Imu() if settings.max_turn_rate:
                limit = settings.max_turn_rate
                if self._gyro:
                    self._gyro.add(sample)
                    limit = max(limit, settings.max_compensated_turn_rate)
                if self._turn_rate.update(sample) > limit:
                    start = self._turning.start if sample.t in self._turning else sample.t
                    self._turning = range(start, sample.t + _SETTLE_US)
            case Mounting(device=Device.IMU, pose=pose) if self._may_compensate:
                if self._mounting is None or not np.array_equal(pose, self._mounting):
                    self._mounting, self._gyro = pose, Gyro(pose)
            case Calibration(device=Device.EVENT_CAMERA) if sample.is_calibrated and sample.size == self._size:
                self.lens = Lens(sample)
                self._use(self.lens)

    def is_too_fast(self, t: int) -> bool:
        return t in self._turning

    def turn(self, start: int, end: int) -> np.ndarray | None:
        """Takes the upright picture's pixels at `start` to those at `end`. Distortion is left out."""
        if not self._gyro or (rotation := self._gyro.rotation(start, end)) is None:
            return None
        return self._from_rays @ rotation @ self._to_rays

    def _use(self, lens: Lens) -> None:
        self._from_rays = self._view.matrix @ lens.matrix
        self._to_rays = np.linalg.inv(self._from_rays)
