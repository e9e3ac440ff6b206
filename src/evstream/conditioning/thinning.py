"""Leaves out stretches of a dense stream, by a rule in sensor time alone."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from evstream.events import Events

_SHORTEST_SPAN_US = 1000  # A busy sensor needs some time to read out all its rows.
_DENSE_PER_US = 5  # Events. Filtering every one of them would take a quarter of a core.


class Budget(NamedTuple):
    """An algorithm has use for about this many events at the end of each period."""

    events: int
    period_us: int


class Run(NamedTuple):
    """Events that were kept, and how far time has come. It moves on even where none were."""

    events: Events
    until: int
    since: int  # No stretch has been left out from here on.
    left_out: Events = Events.allocate()  # Just before `events`. A decoder may have skipped some of them.
    is_thinned: bool = False


class Thinner:
    """Keeps the last part of each period, which holds about the budget at the previous period's event rate.

    Periods are counted from the first event. Times must never fall.
    """

    def __init__(self, budget: Budget) -> None:
        self._wanted, self._period = budget
        self._end: int | None = None
        self._count = 0
        self.since = 0  # Earlier events would be left out, so a decoder may skip them.
        self.left_out_us = 0  # In all.
        self.is_thinning = False
        self.is_dense = False  # Beyond the budget, and too costly to keep whole without a good reason.

    def runs(self, events: Events, may_thin: Callable[[], bool]) -> Iterator[Run]:
        """`may_thin` is asked as a period starts, after all earlier runs have been taken."""
        while len(events):
            t = events.t
            if self._end is None:
                self.since, self._end = int(t[0]), int(t[0]) + self._period
            elif t[0] >= self._end:
                self._next_period(may_thin)
            # The periods that end before the budget is met need no decision, so they go in one run.
            reached = int(t[min(max(self._wanted - self._count, 1), len(t)) - 1])
            if reached >= self._end and (not (self.is_thinning or self.is_dense) or t[0] >= self._end):
                self._end += ((reached - self._end) // self._period + 1) * self._period
                self._count, self.is_thinning, self.is_dense = 0, False, False
            first, counted, last = t.searchsorted((self.since, self._span_start, self._end)).tolist()
            self._count += last - counted
            yield Run(events[first:last], int(t[last - 1]), self.since, events[:first], self.is_thinning)
            events = events[last:]

    @property
    def _span_start(self) -> int:
        assert self._end is not None
        return max(self.since, self._end - self._period)

    def _next_period(self, may_thin: Callable[[], bool]) -> None:
        assert self._end is not None
        counted_us = self._end - self._span_start
        span = max(counted_us * self._wanted // max(self._count, 1), _SHORTEST_SPAN_US)
        self.is_dense = span < self._period and self._count > _DENSE_PER_US * counted_us
        self.is_thinning = span < self._period and may_thin()
        self._end, self._count = self._end + self._period, 0
        if self.is_thinning:
            self.since = self._end - span
            self.left_out_us += self._period - span
