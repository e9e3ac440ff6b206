"""A frame's recent poses, and those between them."""

import bisect
from collections import deque

import numpy as np

from evstream.geometry.frames import turn, turn_vector

_HISTORY = 500


class Trajectory:
    """Poses are 4x4. Between two, and up to `reach_us` beyond the ends, the frame moves steadily."""

    def __init__(self, reach_us: int) -> None:
        self._reach = reach_us
        self.times: deque[int] = deque(maxlen=_HISTORY)
        self._poses: deque[np.ndarray] = deque(maxlen=_HISTORY)

    def add(self, t: int, pose: np.ndarray) -> None:
        """It takes the place of any from `t` on."""
        while self.times and self.times[-1] >= t:
            self.times.pop()
            self._poses.pop()
        self.times.append(t)
        self._poses.append(pose)

    def covers(self, t: int) -> bool:
        return bool(self.times) and self.times[0] - self._reach <= t <= self.times[-1] + self._reach

    def at(self, t: int) -> np.ndarray | None:
        times = self.times
        if not self.covers(t):
            return None
        if len(times) == 1 or t == times[-1]:
            return self._poses[-1]
        last = min(max(bisect.bisect(times, t), 1), len(times) - 1)
        # Two stamps that nearly coincide say nothing about the speed.
        first = max(min(bisect.bisect(times, times[last] - (t - times[last]) // 4) - 1, last - 1), 0)
        before, after = self._poses[first], self._poses[last]
        share = max((t - times[first]) / (times[last] - times[first]), -4)
        pose = before + share * (after - before)
        pose[:3, :3] = before[:3, :3] @ turn(*(share * turn_vector(before[:3, :3].T @ after[:3, :3])).tolist())
        return pose

    def attitude(self, t: int) -> np.ndarray | None:
        pose = self.at(t)
        return None if pose is None else pose[:3, :3]
