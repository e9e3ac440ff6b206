"""Makes event times fit to rely on, the same way wherever the packets were cut."""

from dataclasses import replace

import numpy as np
from numba import njit

from evstream.events import SILENCE_US, Events

JITTER_US = 30_000  # Real sensors step back by less than this, and EVT3 can say so.
_LONGEST_STRAY = 1000  # Events. A longer run in the past means that the clock was set back.
_UNSET = np.iinfo(np.int64).min


class Steadier:
    """Holds back events that stray into the past, and bridges a clock that was set back.

    What follows such a step, or a `restart`, is shifted to begin after a silence.
    """

    def __init__(self) -> None:
        self._state = np.array([_UNSET, 0, 0, 0, 0])

    def __call__(self, events: Events) -> Events:
        if not len(events):
            return events
        latest, shift, run, strays, longest = self._state.tolist()
        least, most = _step_range(events.t)
        if not (run or least) and latest != _UNSET and (gap := events.t[0] + shift - latest) >= 0:
            self._state[:] = events.t[-1] + shift, shift, 0, strays, max(longest, most, gap)
            return replace(events, t=events.t + shift) if shift else events
        return replace(events, t=_steadied(events.t, self._state))

    def restart(self) -> None:
        self._state[2] = -1

    @property
    def shift(self) -> int:
        return int(self._state[1])

    @property
    def strays(self) -> int:
        return int(self._state[3])

    @property
    def longest_gap(self) -> int:
        return int(self._state[4])


@njit(cache=True)
def _steadied(t: np.ndarray, state: np.ndarray) -> np.ndarray:
    latest, shift, run, strays, longest = state
    times = np.empty_like(t)
    if latest == _UNSET:
        latest, run = t[0], 0
    for i in range(len(t)):
        if run < 0 or (run > _LONGEST_STRAY and t[i] + shift < latest - JITTER_US):
            shift, strays = latest + SILENCE_US - t[i], strays - max(run, 0)
        time = t[i] + shift
        if time < latest - JITTER_US:
            time, run, strays = latest, run + 1, strays + 1
        else:
            run = 0
        longest, latest = max(longest, time - latest), max(latest, time)
        times[i] = time
    state[:] = latest, shift, run, strays, longest
    return times


@njit(cache=True)
def _step_range(t: np.ndarray) -> tuple[int, int]:
    least = most = 0
    for i in range(len(t) - 1):
        least, most = min(least, t[i + 1] - t[i]), max(most, t[i + 1] - t[i])
    return least, most


class Timeline:
    """Cuts a stream at its silences, where an algorithm is flushed, and stops times from falling."""

    def __init__(self) -> None:
        self._latest = _UNSET

    def runs(self, events: Events) -> list[Events | None]:
        """Unbroken runs of events, with None at each silence."""
        if not len(events):
            return []
        least, most = _step_range(events.t)
        latest, self._latest = self._latest, max(self._latest, int(events.t[-1]))
        if least < 0 or events.t[0] < latest:
            events = replace(events, t=_running_maximum(events.t, latest))
            self._latest = int(events.t[-1])
        runs: list[Events | None] = [None] if latest != _UNSET and events.t[0] - latest >= SILENCE_US else []
        first = 0
        for cut in np.flatnonzero(np.diff(events.t) >= SILENCE_US) + 1 if most >= SILENCE_US else ():
            runs += [events[first:cut], None]
            first = cut
        return [*runs, events[first:]]


@njit(cache=True)
def _running_maximum(t: np.ndarray, latest: int) -> np.ndarray:
    times = np.empty_like(t)
    for i in range(len(t)):
        latest = max(latest, t[i])
        times[i] = latest
    return times
