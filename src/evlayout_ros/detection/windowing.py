"""Chooses the events for each detection, and tells whether the whole scene moved in them."""

from collections import deque
from collections.abc import Iterator

import cv2
import numpy as np
from numba import njit

from evstream.conditioning.thinning import Budget, Run
from evstream.events import Events, Size

_EVENTS_PER_PIXEL = 0.11
_FEWEST_WANTED = 12_000
_SPARE = 1.15  # So that a thinned stream still fills the window when its rate falls.
_LONGEST_US = 100_000
_GRID = 48
_LEAST_SPREAD = (0.5, 0.15)  # Of the picture's width and height. A person who gestures spans less.


class Windows:
    """A window ends on each tick, and reaches back for a fixed number of events.

    So an edge sweeps about as far in every window, whether the camera moves slowly or fast.
    """

    def __init__(self, size: Size, period_us: int) -> None:
        self.wanted = max(round(_EVENTS_PER_PIXEL * size.width * size.height), _FEWEST_WANTED)
        self._period = period_us
        self.budget = Budget(round(_SPARE * self.wanted), period_us)
        self._chunks: deque[Events] = deque()
        self._held = 0
        self.next_tick: int | None = None
        self._since = self._until = 0

    def ticks(self, run: Run) -> Iterator[int]:
        """At each tick that it yields, `ending_at` gives that tick's window."""
        events, self._until = run.events, run.until
        if self.next_tick is None:
            self.next_tick, self._since = run.since + self._period, run.since
        while self.next_tick <= run.until:
            count = int(np.searchsorted(events.t, self.next_tick))
            self._keep(events[:count])
            events = events[count:]
            yield self.next_tick
            self.next_tick += self._period
        self._since = run.since
        self._keep(run.left_out)
        self._keep(events)

    def last_end(self, has_every_event: bool) -> int | None:
        """Where a stream that has stopped gives one more window. That one may use what was thinned out."""
        if not self._chunks or self.next_tick is None:
            return None
        if has_every_event:
            self._since = min(self._since, int(self._chunks[0].t[0]))
        return self._until if self._chunks[-1].t[-1] >= max(self.next_tick - self._period, self._since) else None

    def ending_at(self, t: int) -> Events:
        chunks = list(self._chunks)
        events = Events.join([own[max(self._held - self.wanted, 0) :] for own in chunks[:1]] + chunks[1:])
        return events[int(np.searchsorted(events.t, max(t - _LONGEST_US, self._since))) :]

    def _keep(self, events: Events) -> None:
        if len(events):
            self._chunks.append(events)
            self._held += len(events)
            oldest = events.t[-1] - _LONGEST_US
            while self._held - len(self._chunks[0]) >= self.wanted or self._chunks[0].t[-1] < oldest:
                self._held -= len(self._chunks.popleft())


def scene_motion(events: Events, size: Size, is_turning: bool = False) -> float:
    """How many events lie on edges, if those are spread across the picture or the camera turns; else 0."""
    step = max(1, len(events) // 30_000)
    columns, rows = (np.arange(side) * _GRID // side for side in size)
    areas = np.outer(np.bincount(rows, minlength=_GRID), np.bincount(columns, minlength=_GRID))
    counts = _cell_counts(events.x, events.y, step, columns, rows)
    noise = float(np.median(counts / np.maximum(areas, 1))) * areas + 0.4
    is_edge = counts > noise + 3 * np.sqrt(noise)
    is_edge &= cv2.boxFilter(is_edge.astype(np.uint8), -1, (3, 3), normalize=False) >= 3
    edge_rows, edge_columns = np.nonzero(is_edge)
    if len(edge_rows) < 12:
        return 0.0
    spread = [
        np.ptp(np.sort(cells)[[len(cells) // 40, -1 - len(cells) // 40]]) / _GRID for cells in (edge_columns, edge_rows)
    ]
    is_wide = spread[0] >= _LEAST_SPREAD[0] and spread[1] >= _LEAST_SPREAD[1]
    return float((counts - noise)[is_edge].sum() * step) if is_wide or is_turning else 0.0


@njit(cache=True)
def _cell_counts(x: np.ndarray, y: np.ndarray, step: int, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    counts = np.zeros((_GRID, _GRID), np.int32)
    for i in range(0, len(x), step):
        counts[rows[y[i]], columns[x[i]]] += 1
    return counts
