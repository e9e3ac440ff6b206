"""Filters that remove events no motion caused. Times must never fall; packet cuts do not matter."""

from abc import ABC, abstractmethod

import numpy as np
from numba import njit

from evstream.conditioning.mode import FAINT_FLICKER
from evstream.events import Events, Size

EPOCH_US = 100_000  # Whole periods of both mains frequencies.
_NEVER = np.iinfo(np.int64).min // 2


class BackgroundFilter:
    """Keeps an event only if `support` of its eight neighbours fired within `memory_us`."""

    def __init__(self, size: Size, memory_us: int, support: int = 1) -> None:
        self._latest = np.full((size.height + 2, size.width + 2), _NEVER)
        self.memory_us, self._support = memory_us, support

    def __call__(self, events: Events) -> Events:
        return events.where(_supported(events.t, events.x, events.y, self._latest, self.memory_us, self._support))


@njit(cache=True)
def _supported(
    t: np.ndarray, x: np.ndarray, y: np.ndarray, latest: np.ndarray, memory: int, support: int
) -> np.ndarray:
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


class _LearningFilter(ABC):
    """Filters each epoch by what it learned from those before."""

    _epoch_end: int | None = None
    _left_out_us = 0

    def __call__(self, events: Events, left_out_us: int = 0) -> Events:
        """An epoch grows by the time that thinning has left out, so that each sees as much as any other."""
        if self._epoch_end is not None:
            self._epoch_end += left_out_us - self._left_out_us
        self._left_out_us, parts = left_out_us, []
        while len(events):
            first = int(events.t[0])
            if self._epoch_end is None:
                self._epoch_end = first + EPOCH_US
            elif first >= self._epoch_end:
                self._epoch_end += ((first - self._epoch_end) // EPOCH_US + 1) * EPOCH_US
                self._learn()
            count = len(events) if events.t[-1] < self._epoch_end else int(np.searchsorted(events.t, self._epoch_end))
            parts.append(self._apply(events[:count]))
            events = events[count:]
        return Events.join(parts)

    @abstractmethod
    def _apply(self, events: Events) -> Events: ...

    @abstractmethod
    def _learn(self) -> None: ...


_HOT = 128  # The top bit of a pixel's count.
_HOT_COUNT = 12


class HotPixelFilter(_LearningFilter):
    """A pixel is hot while it fires at 120 Hz or more and its neighbours do not."""

    def __init__(self, size: Size) -> None:
        self._counts = np.zeros((size.height + 2, size.width + 2), np.uint8)
        self.hot_pixels = 0

    def _apply(self, events: Events) -> Events:
        kept = _count_pixels(events.x, events.y, self._counts)
        return events.where(kept) if self.hot_pixels else events

    def _learn(self) -> None:
        self._counts &= _HOT - 1
        busy = np.flatnonzero(self._counts >= _HOT_COUNT)
        typical = int(np.median(self._counts[1:-1:7, 1:-1:7]))
        hot = busy[_stand_alone(self._counts.ravel(), busy, self._counts.shape[1], typical)]
        self._counts[:] = 0
        self._counts.flat[hot], self.hot_pixels = _HOT, len(hot)


@njit(cache=True)
def _count_pixels(x: np.ndarray, y: np.ndarray, counts: np.ndarray) -> np.ndarray:
    kept, inner = np.empty(len(x), np.bool_), counts.ravel()[counts.shape[1] + 1 :]
    width = np.uint64(counts.shape[1])
    for i in range(len(x)):
        place = np.uint64(y[i]) * width + np.uint64(x[i])
        count = inner[place]
        inner[place], kept[i] = count + (count & (_HOT - 1) != _HOT - 1), count < _HOT
    return kept


@njit(cache=True)
def _stand_alone(counts: np.ndarray, places: np.ndarray, width: int, typical: int) -> np.ndarray:
    """Neighbours' events speak for a real edge, the more so where they exceed the sensor's `typical` count."""
    alone = np.empty(len(places), np.bool_)
    for index, place in enumerate(places):
        total = largest = 0
        for step in (-width - 1, -width, -width + 1, -1, 1, width - 1, width, width + 1):
            neighbour = int(counts[place + step])
            total, largest = total + neighbour, max(largest, neighbour)
        others = total - largest  # Two may be hot side by side.
        alone[index] = counts[place] > others + 2 * max(others - 8 * typical, 0)
    return alone


_PHASE_BIN_US, _SAMPLED_EVERY = 250, 4
_MAINS_HERTZ = (100, 120)
_HOLD_EPOCHS, _SUSPICION_EPOCHS = 10, 2


class FlickerFilter(_LearningFilter):
    """Once the stream pulses at 100 or 120 Hz, drops what each pixel repeats at that period."""

    def __init__(self, size: Size) -> None:
        self._size = size
        self._pulse = np.zeros((2, EPOCH_US // _PHASE_BIN_US), np.int64)
        self._seen = self._hold = self._suspicion = 0
        self._pixels: np.ndarray | None = None
        self.least_share = FAINT_FLICKER
        self.hertz = 0  # While no flicker is found.

    @property
    def is_suspected(self) -> bool:
        """A thinned stream can raise the suspicion, but it takes a whole one to be sure."""
        return bool(self.hertz or self._suspicion)

    def _apply(self, events: Events) -> Events:
        assert self._epoch_end is not None
        first = -self._seen % _SAMPLED_EVERY
        _add_pulse(events.t, events.p, first, self._epoch_end - EPOCH_US, self._pulse)
        self._seen += len(events)
        if self._pixels is None:
            return events
        return events.where(_unrepeated(*events.columns, 1e6 / self.hertz, self._pixels))

    def _learn(self) -> None:
        (off, on), sampled = self._pulse, int(self._pulse.sum())
        # Without its mean, the balance of polarities does not pulse with the gaps of a thinned stream.
        strengths = np.abs(np.fft.rfft(on - off - (on + off) * ((on - off).sum() / max(sampled, 1))))
        hertz = max(_MAINS_HERTZ, key=lambda hertz: strengths[hertz * EPOCH_US // 1_000_000])
        strength = strengths[hertz * EPOCH_US // 1_000_000]
        is_strong = strength > max(self.least_share * sampled, 4 * sampled**0.5)
        self._suspicion = _SUSPICION_EPOCHS if is_strong else max(self._suspicion - 1, 0)
        if is_strong and strength > 5 * np.median(strengths[6:17]):
            self.hertz, self._hold = hertz, _HOLD_EPOCHS
            if self._pixels is None:
                self._pixels = np.zeros((self._size.height, self._size.width, 2, 4), np.int32)
        elif (hold := self._hold - 1) > 0:
            self._hold = hold
        else:
            self.hertz, self._hold, self._pixels = 0, 0, None
        self._pulse[:] = 0


@njit(cache=True)
def _add_pulse(t: np.ndarray, p: np.ndarray, first: int, start: int, pulse: np.ndarray) -> None:
    for i in range(first, len(t), _SAMPLED_EVERY):
        phase = min(np.uint64(t[i] - start) // np.uint64(_PHASE_BIN_US), np.uint64(pulse.shape[1] - 1))
        pulse[np.uint64(p[i] > 0), phase] += 1


_BURST, _STREAK, _USUAL, _FIRED = range(4)


@njit(cache=True, error_model="numpy")
def _unrepeated(
    t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray, period: float, pixels: np.ndarray
) -> np.ndarray:
    """A lamp gives each pixel one burst per polarity and period, of about the same size each time."""
    kept = np.ones(len(t), np.bool_)
    for i in range(len(t)):
        own = pixels[y[i], x[i], min(p[i], 1)]
        periods = ((t[i] - own[_BURST]) & 0xFFFFFFFF) / period
        if periods < 0.45:
            own[_FIRED] += 1
            kept[i] = own[_STREAK] == 0 or own[_FIRED] > own[_USUAL] + 1
        elif periods < 6.5 and abs(periods - round(periods)) < 0.17 and periods > 0.5:
            own[_BURST], own[_USUAL], own[_FIRED] = t[i], own[_FIRED], 1
            own[_STREAK] = min(own[_STREAK] + 1, 3)
            kept[i] = own[_STREAK] < 2
        elif own[_STREAK] and periods < 6.5:
            own[_STREAK] -= 1  # Most likely the scene's, so the lamp's phase is kept.
        else:
            own[_BURST], own[_STREAK], own[_FIRED] = t[i], 0, 1
    return kept
