"""Filters that remove events no motion caused. Their output does not depend on packet cuts."""

import numpy as np
from numba import njit

from evstream.events import Events, Size

_NEVER = np.iinfo(np.int64).min // 2


class BackgroundFilter:
    """Keeps an event only if `support` of its eight neighbours fired within `memory_us`."""

    def __init__(self, size: Size, memory_us: int, support: int = 1) -> None:
        self._latest = np.full((size.height + 2, size.width + 2), _NEVER)
        self._memory_us, self._support = memory_us, support

    def __call__(self, events: Events) -> Events:
        return events[np.flatnonzero(_supported(events.t, events.x, events.y, self._latest, self._memory_us, self._support))]


@njit(cache=True)
def _supported(t: np.ndarray, x: np.ndarray, y: np.ndarray, latest: np.ndarray, memory: int, support: int) -> np.ndarray:
    kept = np.empty(len(t), np.bool_)
    for i in range(len(t)):
        column, row, since = int(x[i]), int(y[i]), t[i] - memory
        latest[row + 1, column + 1] = _NEVER
        recent = 0
        for down in range(3):
            for across in range(3):
                recent += latest[row + down, column + across] >= since
        latest[row + 1, column + 1] = t[i]
        kept[i] = recent >= support
    return kept
