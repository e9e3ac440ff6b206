"""What an IMU says about how the camera moves."""

import bisect
import math
from collections import deque
from typing import NamedTuple

import numpy as np

from evstream.geometry.frames import turn
from evstream.health import Health
from evstream.samples import Imu

_MOST_APART_US = 500_000
_STALE_US = 300_000
_HISTORY = 2000
_GRAVITY_SECONDS = 2.0
_SMOOTHING_SECONDS = 0.08
_UNTURNED = np.eye(3)
_MOST_RATE, _MOST_ACCELERATION = 400.0, 4000.0  # rad/s and m/s^2: beyond the range of any IMU.


def is_plausible(imu: Imu) -> bool:
    return math.hypot(*imu.angular_velocity) < _MOST_RATE and math.hypot(*imu.acceleration) < _MOST_ACCELERATION


class ImuGate:
    """Lets samples through only while their times keep step with the events'."""

    def __init__(self) -> None:
        self.now: int | None = None  # The events' time, or None while they are silent.
        self._latest: int | None = None
        self._offset = 0

    def admits(self, imu: Imu) -> bool:
        if not is_plausible(imu):
            return False
        if self.now is not None:
            self._offset = imu.t - self.now
        if abs(self._offset) > _MOST_APART_US:
            return False
        self._latest = imu.t
        return True

    @property
    def problem(self) -> str:
        if abs(self._offset) > _MOST_APART_US:
            return f"the IMU's stamps are {self._offset / 1e6:+.1f} s from the events', so it is not used"
        has_stopped = self._latest is not None and self.now is not None and self.now - self._latest > _STALE_US
        return "the IMU has stopped" if has_stopped else ""

    def describe(self, health: Health) -> None:
        health.values["IMU"] = "none" if self._latest is None else "in use"
        if self.problem:
            health.values["IMU"] = "not in use"
            health.report(self.problem)


class TurnRate:
    """The speed of a sustained turn. Vibration swings both ways, so smoothing cancels it."""

    def __init__(self) -> None:
        self._stages = [0.0] * 6
        self._latest: int | None = None

    def update(self, imu: Imu) -> float:
        elapsed = 0 if self._latest is None else max(imu.t - self._latest, 0)
        self._latest, gain = imu.t, 1 - math.exp(-elapsed / 1e6 / _SMOOTHING_SECONDS)
        stages = self._stages
        for axis, rate in enumerate(imu.angular_velocity):
            stages[axis] += gain * (rate - stages[axis])
            stages[axis + 3] += gain * (stages[axis] - stages[axis + 3])
        return math.hypot(*stages[3:])


class _Step(NamedTuple):
    t: int
    attitude: np.ndarray
    rate: np.ndarray  # rad/s on its own axes, from `t` on.


class Turns:
    """A frame's recent attitudes, between and beyond which it turns steadily."""

    def __init__(self) -> None:
        self.steps: deque[_Step] = deque(maxlen=_HISTORY)

    def add(self, t: int, attitude: np.ndarray, rate: np.ndarray) -> None:
        self.steps.append(_Step(t, attitude, rate))

    def step_at(self, t: int) -> _Step:
        steps = self.steps
        return steps[-1] if t >= steps[-1].t else steps[max(bisect.bisect(steps, t, key=lambda step: step.t) - 1, 0)]

    def attitude(self, t: int) -> np.ndarray:
        step = self.step_at(t)
        return step.attitude if t == step.t else step.attitude @ turn(*(step.rate * ((t - step.t) / 1e6)).tolist())


class Gyro:
    """Integrates the camera's rotation, and follows which way is up. It uses no compass."""

    def __init__(self, mounting: np.ndarray) -> None:
        self.scale, self.bias = 1.0, np.zeros(3)  # They correct the samples that follow. rad/s, on the optical axes.
        self._to_optical, self._turns = mounting[:3, :3], Turns()
        self._steps = self._turns.steps
        self._up, self._count = np.zeros(3), 0

    def restarts_at(self, t: int) -> bool:
        """Whether a sample at `t` is too far from the last to go on from it."""
        return bool(self._steps) and abs(t - self._steps[-1].t) > _STALE_US

    def add(self, imu: Imu) -> None:
        rate, attitude, seconds = self._to_optical @ imu.angular_velocity * self.scale - self.bias, _UNTURNED, 0.0
        if self.restarts_at(imu.t):
            self._steps.clear()
            self._count = 0
        if self._steps:
            last = self._steps[-1]
            if (seconds := (imu.t - last.t) / 1e6) <= 0:
                return
            attitude = last.attitude @ turn(*((rate + last.rate) * (seconds / 2)).tolist())
        self._turns.add(imu.t, attitude, rate)
        self._count += 1
        self._up += (attitude @ (self._to_optical @ imu.acceleration) - self._up) * max(
            1 / self._count, seconds / _GRAVITY_SECONDS
        )

    def covers(self, t: int) -> bool:
        return bool(self._steps) and self._steps[0].t - _STALE_US // 6 <= t <= self._steps[-1].t + _STALE_US // 3

    def attitude(self, t: int) -> np.ndarray | None:
        """From the optical frame at `t` to where it was at the first sample."""
        return self._turns.attitude(t) if self.covers(t) else None

    def rate(self, t: int) -> np.ndarray:
        return self._turns.step_at(t).rate

    def rotation(self, start: int, end: int) -> np.ndarray | None:
        """Takes a direction as seen at `start` to how it is seen at `end`."""
        before, after = self.attitude(start), self.attitude(end)
        return None if before is None or after is None else after.T @ before

    def down(self, t: int) -> np.ndarray | None:
        attitude, strength = self.attitude(t), np.linalg.norm(self._up)
        return None if attitude is None or not 7 < strength < 13 else -attitude.T @ self._up / strength
