"""Prophesee's EVT3: 16-bit words, whose top four bits give the type."""

import numpy as np
from numba import njit

from evstream.errors import InputError
from evstream.events import MAX_EVENTS_AT_ONCE, Events, Size
from evstream.samples import Trigger

ADDR_Y, ADDR_X, VECT_BASE_X, VECT_12, VECT_8, TIME_LOW, TIME_HIGH, EXT_TRIGGER = 0, 2, 3, 4, 5, 6, 8, 10
HIGH_US = 4096
_STEPS_BACK = 10  # A fall of TIME_HIGH up to this is jitter; a larger one is a wrap.
_NOWHERE = 1 << 14  # An address outside every sensor, so that its events are dropped.
_NEEDS_HIGH, _NEEDS_LOW, _SYNCHRONISED = range(3)
_EARLIEST = -(1 << 62)
_BLOCK = 128
_SKIPPED_WORDS = 512  # At a time.
_LONGEST_SKIP_US = 100_000  # Well short of a silence.
_LOWEST_BIT = np.array([(mask & -mask).bit_length() - 1 for mask in range(4096)], np.int8)


@njit(cache=True, inline="always")
def next_high(high: int, bits: int) -> int:
    """The count of 4,096 microseconds, wraps included, after a TIME_HIGH word with these bits."""
    return high + ((bits - high + _STEPS_BACK) & 4095) - _STEPS_BACK


@njit(cache=True)
def next_time_high(words: np.ndarray, start: int) -> int:
    """Whole blocks are tested at once, which the compiler does with vector instructions."""
    while start + _BLOCK <= len(words):
        found = False
        for step in range(_BLOCK):
            found |= np.uint16(words[np.uint64(start + step)] & np.uint16(0xF000)) == np.uint16(TIME_HIGH << 12)
        if found:
            break
        start += _BLOCK
    while start < len(words) and words[start] >> 12 != TIME_HIGH:
        start += 1
    return start


@njit(cache=True, inline="always")
def last_time_low(words: np.ndarray, otherwise: int) -> int:
    for i in range(len(words) - 1, -1, -1):
        if words[i] >> 12 == TIME_LOW:
            return words[i] & 0xFFF
    return otherwise


class Evt3Decoder:
    """Takes a stream's words, cut anywhere. Time starts within 16.8 s of zero, as on the wire."""

    def __init__(self, size: Size) -> None:
        self._size = size
        self.skipped = 0  # About how many events.
        self._state = np.array([_NEEDS_HIGH, -1, 0, _NOWHERE, _NOWHERE, 0])

    def resynchronise(self, elapsed_us: int) -> None:
        """Words were lost. About how long ago the last ones were tells how often time has wrapped."""
        high = self._state[1]
        self._state[:] = (_NEEDS_HIGH, high + elapsed_us // HIGH_US if high >= 0 else -1, 0, _NOWHERE, _NOWHERE, 0)

    def decode(self, words: np.ndarray, wanted_from: int | None = None) -> tuple[Events, list[Trigger]]:
        """Events and triggers before `wanted_from` may be skipped, but never the first or the last ones."""
        since = _EARLIEST if wanted_from is None else wanted_from
        most, skipped, triggers, *columns = _decode_packet(words, self._state, *self._size, since)
        if most > MAX_EVENTS_AT_ONCE:
            raise InputError(f"{most} events in one packet; the limit is {MAX_EVENTS_AT_ONCE}")
        self.skipped += skipped
        return Events(*columns), [Trigger(t, channel, bool(edge)) for t, channel, edge in triggers.tolist()]


@njit(cache=True)
def _decode_packet(
    words: np.ndarray, state: np.ndarray, width: int, height: int, wanted_from: int
) -> tuple[int, int, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """About how many events were decoded and skipped, then the triggers and the columns. Too many give none."""
    head, rest, high, low = words, words[:0], state[1], state[2]
    now = high * HIGH_US + low
    if state[0] == _SYNCHRONISED and wanted_from > now and _bounds(words[:_SKIPPED_WORDS])[0]:
        start, high, low = _skip(words, high, low, min(wanted_from, now + _LONGEST_SKIP_US))
        if start > _SKIPPED_WORDS:
            head, rest = words[:_SKIPPED_WORDS], words[start:]
    (most, most_triggers), (more, more_triggers) = _bounds(head), _bounds(rest)
    most, count, trigger_count = most + more, np.int64(0), np.int64(0)
    room = most + 1 if most <= MAX_EVENTS_AT_ONCE else 0
    t, x, y, p = (
        np.empty(room, np.int64),
        np.empty(room, np.uint16),
        np.empty(room, np.uint16),
        np.empty(room, np.uint8),
    )
    triggers = np.empty((most_triggers + more_triggers, 3), np.int64)
    if room:
        count, trigger_count = _decode(head, state, width, height, t, x, y, p, triggers, count, trigger_count)
    if room and len(rest):
        state[:] = _SYNCHRONISED, high, low, _NOWHERE, _NOWHERE, 0
        count, trigger_count = _decode(rest, state, width, height, t, x, y, p, triggers, count, trigger_count)
    decoded = len(head) + len(rest)
    skipped = (len(words) - decoded) * count // max(decoded, 1)
    return most, int(skipped), triggers[:trigger_count], t[:count], x[:count], y[:count], p[:count]


@njit(cache=True)
def _skip(words: np.ndarray, high: int, low: int, until: int) -> tuple[int, int, int]:
    """Follows only the time. Returns where and at what time to go on: one block early, which finds the row again."""
    resumed = 0, high, low
    for start in range(0, len(words) - _SKIPPED_WORDS + 1, _SKIPPED_WORDS):
        block, high_before, low_before, changed = words[start : start + _SKIPPED_WORDS], high, low, -1
        found = next_time_high(block, 0)
        while found < len(block):
            after = next_high(high, np.int64(block[found] & 0xFFF))
            if after != high:
                high, low, changed = after, 0, found
            found = next_time_high(block, found + 1)
        low = last_time_low(block[changed + 1 :], low)
        if high * HIGH_US + low >= until:
            break
        resumed = start, high_before, low_before
    return resumed


@njit(cache=True)
def _bounds(words: np.ndarray) -> tuple[int, int]:
    events = triggers = np.uint32(0)
    for i in range(len(words)):
        word = np.uint32(words[i])
        kind, bits = np.uint32(word >> 12), np.uint32(word & 0xFFF)
        bits = np.uint32(bits - ((bits >> 1) & 0x555))
        bits = np.uint32((bits & 0x333) + ((bits >> 2) & 0x333))
        ones = np.uint32((bits + (bits >> 4) + (bits >> 8)) & 15)
        events = np.uint32(events + (ones if kind >> 1 == VECT_12 >> 1 else np.uint32(kind == ADDR_X)))
        triggers = np.uint32(triggers + np.uint32(kind == EXT_TRIGGER))
    return int(events), int(triggers)


@njit(cache=True)
def _decode(
    words: np.ndarray, state: np.ndarray, width: int, height: int,
    t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray, triggers: np.ndarray, filled: int, trigger_count: int,
) -> tuple[int, int]:  # fmt: skip
    phase, high, low, row, base, polarity = state
    first = 0
    while phase != _SYNCHRONISED and first < len(words):
        kind, bits = words[first] >> 12, words[first] & 0xFFF
        if kind == TIME_HIGH:
            high = bits if high < 0 else high + ((bits - high + 2048) & 4095) - 2048
            phase = _NEEDS_LOW
        elif kind == TIME_LOW and phase == _NEEDS_LOW:
            low, phase = bits, _SYNCHRONISED
        elif kind == ADDR_Y:
            row = bits & 0x7FF
        first += 1

    # Row and column words come in no order that a processor could predict, so they take no branch:
    # every word writes an event, and only a real one moves the (unsigned, unchecked) index on.
    rest, time = words[first:], high * HIGH_US + low
    count = np.uint64(filled)
    for i in range(len(rest)):
        word = np.int64(rest[i])
        kind, address = word >> 12, word & 0x7FF
        row ^= (row ^ address) & -np.int64(kind == ADDR_Y)
        t[count], x[count], y[count], p[count] = time, address, row, word >> 11 & 1
        count += np.uint64((kind == ADDR_X) & (address < width) & (row < height))
        if kind <= ADDR_X:
            continue
        if kind == TIME_LOW:
            time = time & -HIGH_US | word & 0xFFF
        elif kind == VECT_BASE_X:
            base, polarity = address, word >> 11 & 1
        elif kind <= VECT_8:
            mask, limit = word & (0xFFF if kind == VECT_12 else 0xFF), width if row < height else 0
            while mask:
                column = base + _LOWEST_BIT[np.uint64(mask)]
                t[count], x[count], y[count], p[count] = time, column, row, polarity
                count += np.uint64(column < limit)
                mask &= mask - 1
            base += 12 if kind == VECT_12 else 8
        elif kind == TIME_HIGH:
            high = next_high(time >> 12, word & 0xFFF)
            time = time if high == time >> 12 else high * HIGH_US
        elif kind == EXT_TRIGGER:
            triggers[trigger_count] = time, word >> 8 & 15, word & 1
            trigger_count += 1
    state[:] = phase, time >> 12, time & 0xFFF, row, base, polarity
    return int(count), trigger_count
