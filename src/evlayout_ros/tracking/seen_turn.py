"""The camera's turn by the events alone, carried on between and beyond the windows."""

import numpy as np

from evstream.geometry.trajectory import Trajectory

_COAST_US = 300_000
_RUN_OUT_US = 25_000  # How long a camera is taken to have gone on after the last window that showed it turn.
_PERIOD_US = 33_000


class SeenTurn:
    def __init__(self, t: int) -> None:
        self._path, self.seen_at = Trajectory(_COAST_US), t
        self._path.add(t, np.eye(4))
        self.has_stopped = True

    def attitude(self, t: int) -> np.ndarray | None:
        t = min(t, self.seen_at + (_RUN_OUT_US if self.has_stopped else _COAST_US))
        return self._path.attitude(max(t, self._path.times[0]))

    def guesses(self, t: int) -> list[np.ndarray]:
        """Where windows were left out, the camera may have stopped or gone on."""
        options = [self._path.attitude(t), self.attitude(t)] if self.has_stopped else [self.attitude(t)]
        return [own for own in options if own is not None]

    def add(self, t: int, attitude: np.ndarray) -> None:
        if t - self.seen_at > _COAST_US:
            self._add(t - _PERIOD_US, self.attitude(t))
        self._add(t, attitude)
        self.seen_at, self.has_stopped = t, False

    def _add(self, t: int, attitude: np.ndarray | None) -> None:
        pose = np.eye(4)
        pose[:3, :3] = attitude
        self._path.add(t, pose)
