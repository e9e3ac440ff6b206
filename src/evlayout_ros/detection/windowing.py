"""Chooses the events for each detection."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from evstream.conditioning.thinning import Budget, Run
from evstream.events import Events, Size

_EVENTS_PER_PIXEL = 0.11
_SMALL_SENSOR_EVENTS, _MOST_PER_PIXEL = 50_000, 0.75  # Faint corners need about so many, on any sensor.
_SPARE = 1.15  # So that a thinned stream still fills the window when its rate falls.
_LONGEST_US = 100_000
_MOST_EVENTS = 1_000_000  # In a window of fixed duration, which is cut short beyond that.


class Windows:
    """A window ends on each tick, and reaches back for a fixed number of events.

    So an edge sweeps about as far in every window, whether the camera moves slowly or fast.
    Given `duration_us`, it reaches back for that time instead, as in the paper.
    """

    def __init__(self, size: Size, period_us: int, duration_us: int = 0) -> None:
        pixels = size.width * size.height
        self.wanted = round(max(_EVENTS_PER_PIXEL * pixels, min(_SMALL_SENSOR_EVENTS, _MOST_PER_PIXEL * pixels)))
        self._most, self._longest = (_MOST_EVENTS, duration_us) if duration_us else (self.wanted, _LONGEST_US)
        self._period = period_us
        self.budget = Budget(round(_SPARE * self._most), period_us)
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
        events = Events.join([own[max(self._held - self._most, 0) :] for own in chunks[:1]] + chunks[1:])
        return events[int(np.searchsorted(events.t, max(t - self._longest, self._since))) :]

    def _keep(self, events: Events) -> None:
        if len(events):
            self._chunks.append(events)
            self._held += len(events)
            oldest = events.t[-1] - self._longest
            while self._held - len(self._chunks[0]) >= self._most or self._chunks[0].t[-1] < oldest:
                self._held -= len(self._chunks.popleft())
