"""iniVation's encodings. Their messages stand alone, with times counted from a base."""

import numpy as np
from numba import njit

from evstream.events import Events

_PERIOD = 1 << 31
_HIGH, _LOW, _COLUMN, _EVENT, _BASE, _MASK = range(6)


def decode_libcaer(records: np.ndarray, base: int) -> Events:
    """`records` holds a pair of uint32 per event: the address, then 31 bits of time."""
    events = Events.allocate(len(records) // 2)
    _records(records, base, *events.columns)
    return events


@njit(cache=True)
def _records(records: np.ndarray, base: int, t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray) -> None:
    before = np.int64(records[1] & (_PERIOD - 1)) if len(t) else 0
    for i in range(len(t)):
        address, time = records[2 * i], np.int64(records[2 * i + 1] & (_PERIOD - 1))
        if abs(time - before) > _PERIOD // 2:  # A smaller fall is a stray event, not a wrap.
            base += _PERIOD if time < before else -_PERIOD
        before = time
        t[i], x[i], y[i], p[i] = base + time, address >> 17, address >> 2 & 0x7FFF, address >> 1 & 1


def decode_libcaer_cmp(words: np.ndarray, base: int) -> Events:
    kinds = words >> 12
    events = Events.allocate(int(np.count_nonzero(kinds == _EVENT) + 8 * np.count_nonzero(kinds == _MASK)))
    return events[: _compressed(words, base, *events.columns)]


@njit(cache=True)
def _compressed(words: np.ndarray, base: int, t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray) -> int:
    count = high = low = first_row = polarity = 0
    column = 0xFFFF
    for word in words:
        kind, bits = word >> 12, int(word & 0xFFF)
        if kind == _HIGH:
            high = bits
        elif kind == _LOW:
            low = bits
        elif kind == _COLUMN:
            column = bits & 0x7FF
        elif kind == _EVENT:
            t[count], x[count], y[count], p[count] = (base + (high << 12) + low, column, bits & 0x7FF, bits >> 11)
            count += 1
        elif kind == _BASE:
            first_row, polarity = bits & 0x7FF, bits >> 11
        elif kind == _MASK:
            for bit in range(8):
                if bits >> bit & 1:
                    t[count], x[count], y[count] = (base + (high << 12) + low, column, min(first_row + bit, 0xFFFF))
                    p[count] = polarity
                    count += 1
            first_row += 8
    return count
