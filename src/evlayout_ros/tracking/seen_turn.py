"""The camera's turn by the events alone, carried on between and beyond the windows."""

import numpy as np

from evstream.geometry.frames import turn, turn_vector
from evstream.geometry.motion import Turns

_COAST_US = 300_000
_RUN_OUT_US = 20_000  # How long a camera is taken to have gone on after the last window that showed it turn.
_PERIOD_US = 33_000
_TELLING_RADIANS = 0.006  # A turn about an axis that is known less well than this dies away, and does not run on.


class SeenTurn:
    def __init__(self, t: int) -> None:
        self._turns, self.seen_at, self.has_stopped = Turns(), t, True
        self._turns.add(t, np.eye(3), np.zeros(3))
        self._trust = np.ones(3)

    def attitude(self, t: int) -> np.ndarray:
        end = self.seen_at + (_RUN_OUT_US if self.has_stopped else _COAST_US)
        return self._turns.attitude(min(max(t, self._turns.steps[0].t), end))

    def rate(self, t: int) -> np.ndarray:
        """As it may be, for the window that ends at `t`."""
        return self._turns.steps[-1].rate * (t - self.seen_at <= _COAST_US)

    def guesses(self, t: int) -> list[np.ndarray]:
        """Where windows were left out, the camera may have gone on or stopped."""
        last, elapsed = self._turns.steps[-1], t - self.seen_at
        if elapsed > _COAST_US:
            return [self.attitude(t)]
        onward = last.attitude @ turn(*(last.rate * self._trust * (elapsed / 1e6)).tolist())
        return [onward, self.attitude(t)] if self.has_stopped else [onward]

    def add(self, t: int, attitude: np.ndarray, variances: np.ndarray) -> None:
        """`variances` are about the camera's own axes. Upright edges alone do not show a tilt."""
        self._trust = 1 / (1 + variances / _TELLING_RADIANS**2)
        if t - self.seen_at > _COAST_US:
            self._reach(t - _PERIOD_US, self.attitude(t))
        if t - self.seen_at > _PERIOD_US // 8:  # Windows that overlap may have nearly the same middle.
            self._reach(t, attitude)
        self.has_stopped = False

    def _reach(self, t: int, attitude: np.ndarray) -> None:
        last = self._turns.steps.pop()
        rate = turn_vector(last.attitude.T @ attitude) * (1e6 / (t - last.t))
        self._turns.add(last.t, last.attitude, rate)
        self._turns.add(t, attitude, rate)
        self.seen_at = t
