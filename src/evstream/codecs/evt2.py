"""Prophesee's EVT2 and EVT2.1, which adds a mask of 32 pixels to each word."""

import numpy as np
from numba import njit

from evstream.events import Events
from evstream.samples import Trigger

_ON, _TIME_HIGH, _TRIGGER = 1, 8, 10
_HIGH_PERIOD = 1 << 28


class Evt2Decoder:
    def __init__(self) -> None:
        self._high = np.array([-1])

    def decode(self, words: np.ndarray, masks: np.ndarray | None = None) -> tuple[Events, list[Trigger]]:
        events = Events.allocate(len(words) if masks is None else _set_bits(words, masks))
        triggers = np.empty((np.count_nonzero(words >> 28 == _TRIGGER), 3), np.int64)
        count, trigger_count = _decode(words, masks, self._high, *events.columns, triggers)
        return events[:count], [
            Trigger(t, channel, bool(edge)) for t, channel, edge in triggers[:trigger_count].tolist()
        ]


@njit(cache=True)
def _set_bits(words: np.ndarray, masks: np.ndarray) -> int:
    total = 0
    for i in range(len(words)):
        mask = np.int64(masks[i]) * (words[i] >> 28 <= _ON)
        while mask:
            total, mask = total + 1, mask & (mask - 1)
    return total


@njit(cache=True)
def _decode(
    words: np.ndarray, masks: np.ndarray | None, state: np.ndarray,
    t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray, triggers: np.ndarray,
) -> tuple[int, int]:  # fmt: skip
    high = state[0]
    count = trigger_count = 0
    for i in range(len(words)):
        word = np.int64(words[i])
        kind, time = word >> 28, high << 6 | word >> 22 & 63
        if kind == _TIME_HIGH:
            bits = word & (_HIGH_PERIOD - 1)
            high = bits if high < 0 else high + (bits - high + _HIGH_PERIOD // 2) % _HIGH_PERIOD - _HIGH_PERIOD // 2
        elif high < 0:
            continue
        elif kind <= _ON:
            mask = 1 if masks is None else np.int64(masks[i])
            while mask:
                lowest = mask & -mask
                # The exponent of a power of two is the index of its bit.
                step = 0 if masks is None else (np.float32(lowest).view(np.int32) >> 23) - 127
                t[count], x[count], y[count], p[count] = time, (word >> 11 & 0x7FF) + step, word & 0x7FF, kind
                count, mask = count + 1, mask ^ lowest
        elif kind == _TRIGGER:
            triggers[trigger_count] = time, word >> 8 & 31, word & 1
            trigger_count += 1
    state[0] = high
    return count, trigger_count
