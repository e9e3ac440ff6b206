"""The tokens of EvT+: each pixel's three latest event times per polarity, fading with age."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from evstream.events import Events, Size
from evt_ros.tokens.tokeniser import Window

_SIDE, _PADDED, _PATCH, _KEPT = 128, 130, 10, 3
_FADE_US = 256_000
_ACTIVE_PIXELS, _LEAST_PATCHES = 7, 2
_NEVER = np.iinfo(np.int64).min // 2


@dataclass(frozen=True)
class RecentTimesSettings:
    window_us: int = 24_000

    @property
    def patches(self) -> Size:
        return Size(_PADDED // _PATCH, _PADDED // _PATCH)

    @property
    def token_size(self) -> int:
        return _PATCH**2 * _KEPT * 2

    @property
    def context_size(self) -> int:
        return 0


class RecentTimesTokeniser:
    """Of a sensor that is not 128x128, it takes the central square."""

    def __init__(self, settings: RecentTimesSettings, size: Size) -> None:
        self._length, self._across = settings.window_us, settings.patches.width
        side = min(size)
        self._columns, self._rows = ((np.arange(own) - (own - side) // 2) * _SIDE // side for own in size)
        cell = side / _SIDE
        self._box = ((size.width - side) // 2 - cell, (size.height - side) // 2 - cell, _PADDED * cell, _PADDED * cell)
        self._times = np.full((_PADDED, _PADDED, _KEPT, 2), _NEVER)
        self._start: int | None = None
        self._quiet_us = _FADE_US

    @property
    def window_end(self) -> int | None:
        return None if self._start is None else self._start + self._length

    def feed(self, events: Events, until: int | None = None) -> list[Window]:
        windows = []
        if self._start is None and len(events):
            self._start = int(events.t[0])
        until = int(events.t[-1]) if until is None and len(events) else until
        while self._start is not None and until is not None:
            count = int(np.searchsorted(events.t, self._start + self._length))
            _remember(
                *events[:count].columns, self._start, self._length // _KEPT, self._columns, self._rows, self._times
            )
            events = events[count:]
            if until < self._start + self._length:
                break
            windows.append(self._close(self._start))
        return windows

    def finish(self) -> Window | None:
        return None if self._start is None else self._close(self._start)

    def _close(self, start: int) -> Window:
        self._start = start + self._length
        ages = self._start - 1 - self._times
        by_patch = (self._across, _PATCH, self._across, _PATCH)
        is_active = (np.minimum(ages[:, :, -1, 0], ages[:, :, -1, 1]) <= self._length).reshape(by_patch).sum(
            (1, 3)
        ) >= _ACTIVE_PIXELS
        rows, columns = np.nonzero(is_active & (is_active.sum() >= _LEAST_PATCHES))
        ages = ages.reshape(*by_patch, -1)[rows, :, columns].reshape(len(rows), _PATCH**2 * _KEPT * 2)
        forget, self._quiet_us = self._quiet_us >= _FADE_US, 0 if len(rows) else self._quiet_us + self._length
        tokens = (1 - ages / _FADE_US).clip(0).astype(np.float32)
        return Window(
            start, self._start, tokens, rows * self._across + columns, np.empty(0, np.float32), self._box, forget
        )


@njit(cache=True)
def _remember(
    t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray, start: int, slot: int,
    columns: np.ndarray, rows: np.ndarray, times: np.ndarray,
) -> None:  # fmt: skip
    """Within a slot, a pixel's event replaces the one before it."""
    for i in range(len(t)):
        column, row = columns[x[i]], rows[y[i]]
        if 0 <= column < _SIDE and 0 <= row < _SIDE:
            own = times[row + 1, column + 1, :, min(p[i], 1)]
            if (own[-1] - start) // slot != (t[i] - start) // slot:
                own[0], own[1] = own[1], own[2]
            own[-1] = t[i]
