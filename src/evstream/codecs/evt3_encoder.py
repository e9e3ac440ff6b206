"""Writes EVT3, and cuts it into pieces that can be paced."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numba import njit

from evstream.codecs.evt3 import (
    ADDR_X,
    ADDR_Y,
    EXT_TRIGGER,
    HIGH_US,
    TIME_HIGH,
    TIME_LOW,
    VECT_8,
    VECT_12,
    last_time_low,
    next_high,
    next_time_high,
)
from evstream.conditioning.timeline import JITTER_US
from evstream.events import Events
from evstream.samples import Trigger

_UNSET = np.iinfo(np.int64).min
_LONGEST_STEP = 24  # Of TIME_HIGH, about 0.1 s: a silence still shows that time passes.


class Evt3Encoder:
    """Times may step back by `JITTER_US`. Every period of 4,096 microseconds decodes on its own."""

    def __init__(self) -> None:
        self._state = np.array([_UNSET, -1, -1, _UNSET])

    def encode(self, events: Events, triggers: Sequence[Trigger] = ()) -> np.ndarray:
        pulses = np.array(sorted(triggers), np.int64).reshape(-1, 3)
        times = np.concatenate([events.t[:1], events.t[-1:], pulses[:, 0]])
        if not len(times):
            return np.empty(0, np.uint16)
        span = times.max() + JITTER_US - (times.min() if self._state[0] == _UNSET else self._state[0] * HIGH_US)
        words = np.empty(4 * (len(events) + len(pulses)) + max(span, 0) // (HIGH_US * _LONGEST_STEP) + 8, np.uint16)
        return words[: _encode(*events.columns, pulses, self._state, words)]


@njit(cache=True)
def _encode(
    t: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    p: np.ndarray,
    triggers: np.ndarray,
    state: np.ndarray,
    words: np.ndarray,
) -> int:
    high, low, row, latest = state
    count = event = trigger = 0
    for item in range(len(t) + len(triggers)):
        is_trigger = trigger < len(triggers) and (event == len(t) or triggers[trigger, 0] <= t[event])
        time = triggers[trigger, 0] if is_trigger else t[event]
        latest = max(latest, time)
        time = max(time, latest - JITTER_US)
        while time >> 12 != high:
            room = len(words) - count - 4 * (len(t) + len(triggers) - item)
            high = time >> 12 if high == _UNSET or room <= 0 else min(time >> 12, high + _LONGEST_STEP)
            words[count] = TIME_HIGH << 12 | high & 0xFFF
            count, low, row = count + 1, -1, -1
        words[count] = TIME_LOW << 12 | time & 0xFFF
        count, low = count + (time & 0xFFF != low), time & 0xFFF
        if is_trigger:
            words[count] = EXT_TRIGGER << 12 | (triggers[trigger, 1] & 15) << 8 | triggers[trigger, 2]
            trigger += 1
        else:
            words[count] = ADDR_Y << 12 | y[event] & 0x7FF
            count, row = count + (y[event] != row), y[event]
            words[count] = ADDR_X << 12 | (p[event] & 1) << 11 | x[event] & 0x7FF
            event += 1
        count += 1
    state[:] = high, low, row, latest
    return count


class Piece(NamedTuple):
    """Words from `t`, the time of the first event if there is one, until before `end`."""

    t: int
    end: int
    words: np.ndarray
    follows: Literal["", "loss", "restart"] = ""


class Evt3Cutter:
    """Cuts words, untouched, where a period of sensor time ends or a piece is full."""

    def __init__(self, most_bytes: int, period_us: int = HIGH_US, near: int | None = None) -> None:
        """`near` is about the time of the first word, which itself holds only 24 bits of it."""
        self._most, self._period, self._near = most_bytes // 2, max(1, round(period_us / HIGH_US)), near
        self._state = np.array([_UNSET, 0])
        self._waiting: np.ndarray = np.empty(0, np.uint16)

    def cut(self, words: np.ndarray) -> list[Piece]:
        self._waiting = np.concatenate([self._waiting, words])
        return self._pieces(is_last=False)

    def finish(self) -> list[Piece]:
        """What is left, without waiting for its period to end."""
        return self._pieces(is_last=True)

    def _pieces(self, is_last: bool) -> list[Piece]:
        pieces = []
        while len(words := self._waiting):
            state = self._state.copy()
            length, t = _next_cut(
                words[: self._most], state, self._period, -1 if self._near is None else self._near >> 12
            )
            if length == len(words) < self._most and not is_last:
                break
            self._state, self._waiting = state, words[length:]
            end = (max(int(state[0]), 0) + 1) * HIGH_US
            pieces.append(Piece(end - HIGH_US if t == _UNSET else t, end, words[:length]))
        return pieces


@njit(cache=True)
def _next_cut(words: np.ndarray, state: np.ndarray, period: int, near: int) -> tuple[int, int]:
    high, low = state
    first_event, opening, length = _UNSET, _UNSET, len(words)
    i = -1
    while (i := i + 1 if first_event == _UNSET else next_time_high(words, i + 1)) < len(words):
        kind = words[i] >> 12
        if kind == TIME_HIGH:
            bits = np.int64(words[i] & 0xFFF)
            if high != _UNSET:
                after = next_high(high, bits)
            else:
                after = bits if near < 0 else near + ((bits - near + 2048) & 4095) - 2048
            if opening == _UNSET:
                opening = (after if i == 0 or high == _UNSET else high) // period
            if after // period > opening:
                length = i
                break
            high, low = after, low if after == high else 0
        elif first_event == _UNSET:
            if kind == TIME_LOW:
                low = words[i] & 0xFFF
            elif high != _UNSET and (kind in (ADDR_X, VECT_12, VECT_8)):
                first_event = high * HIGH_US + low
    state[:] = high, last_time_low(words[max(length - 4096, 0) : length], low)
    return length, first_event
