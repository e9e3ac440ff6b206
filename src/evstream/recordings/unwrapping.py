"""Clocks that wrap."""

import numpy as np


class Unwrapper:
    """Extends the 32-bit microseconds of a stream, which wrap every 72 minutes."""

    def __init__(self) -> None:
        self._last: int | None = None

    def __call__(self, times: np.ndarray) -> np.ndarray:
        if not len(times):
            return times.astype(np.int64)
        last = int(times[0]) if self._last is None else self._last
        extended = (times.astype(np.uint32) - np.uint32(last % (1 << 32))).view(np.int32).astype(np.int64) + last
        self._last = int(extended[-1])
        return extended
