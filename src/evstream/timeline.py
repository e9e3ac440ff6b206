"""Makes event times fit to cut windows on, the same way wherever the packets were cut."""

from dataclasses import replace

import numpy as np
from numba import njit

from evstream.events import SILENCE_US, Events

_LONGEST_STRAY = 1000  # Events. A longer run in the past means that the clock was set back.
_UNSET = np.iinfo(np.int64).min


class Timeline:
    """Holds back times that step backwards, and marks where the stream breaks.

    It breaks at a silence, and where the clock was set back. An algorithm is flushed there.
    """

    def __init__(self) -> None:
        self._state = np.array([_UNSET, 0])

    def runs(self, events: Events) -> list[Events | None]:
        """Unbroken runs of events whose times never fall, with None at each break."""
        runs: list[Events | None] = []
        while len(events):
            times = np.empty_like(events.t)
            count = _until_break(events.t, self._state, times)
            if count:
                runs.append(replace(events[:count], t=times[:count]))
            if count < len(events):
                runs.append(None)
            events = events[count:]
        return runs


@njit(cache=True)
def _until_break(t: np.ndarray, state: np.ndarray, times: np.ndarray) -> int:
    latest, strays = state
    if latest == _UNSET:
        latest = t[0]
    for i in range(len(t)):
        strays = strays + 1 if t[i] < latest - SILENCE_US else 0
        if t[i] - latest >= SILENCE_US or strays > _LONGEST_STRAY:
            state[0], state[1] = _UNSET, 0
            return i
        latest = max(latest, t[i])
        times[i] = latest
    state[0], state[1] = latest, strays
    return len(t)
