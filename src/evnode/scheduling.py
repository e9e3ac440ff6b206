"""When a node works, sleeps and flushes. Times are seconds of the monotonic clock."""

from collections.abc import Callable
from dataclasses import dataclass

from evstream.events import SILENCE_US

POLL_SECONDS = 0.004
TICK_SECONDS = 0.05
_SPARSE_PACKET_BYTES = 8000
_LEAST_SLEEP, _DENSE_SLEEP, _QUIET_SLEEP = 0.001, 0.006, 0.02
_SILENT_TICKS = round(SILENCE_US / 1e6 / TICK_SECONDS)
_ABSENT_TICKS = round(3.5 / TICK_SECONDS)


@dataclass(eq=False)
class Timer:
    period: float
    callback: Callable[[], None]
    due: float

    def run_if_due(self, now: float) -> None:
        """Calls that a stall has missed are not made up for."""
        if self.due <= now:
            self.due = max(self.due + self.period, now + self.period / 2)
            self.callback()


class SleepSchedule:
    """Waking costs more than a small packet does, so a node sleeps until its window's last packet is near."""

    def __init__(self) -> None:
        self._due_at = self._longest = 0.0

    def note_packet(self, now: float, size_bytes: int, us_to_window_end: int) -> None:
        is_sparse = size_bytes < _SPARSE_PACKET_BYTES
        self._due_at = now + max(us_to_window_end, 0) / 1e6 + (POLL_SECONDS if is_sparse else 0)
        self._longest = TICK_SECONDS if is_sparse else _DENSE_SLEEP

    def sleep_time(self, now: float) -> float:
        ahead = self._due_at - now
        return max(min(ahead, self._longest) if ahead > 0 else min(-ahead / 4, _QUIET_SLEEP), _LEAST_SLEEP)


class SilenceWatch:
    """Counts ticks, not time, so that a node that was starved of CPU reads its queue before it flushes."""

    def __init__(self) -> None:
        self._without_events = self._without_packets = _SILENT_TICKS

    def note_packet(self, has_events: bool) -> None:
        self._without_packets = 0
        if has_events:
            self._without_events = 0

    def tick(self) -> bool:
        """To be called every `TICK_SECONDS`. True once, as the events fall silent."""
        self._without_events += 1
        self._without_packets += 1
        return self._without_events == _SILENT_TICKS

    @property
    def has_input(self) -> bool:
        return self._without_packets < _SILENT_TICKS

    @property
    def is_absent(self) -> bool:
        """For so long that the user should hear of it."""
        return self._without_packets > _ABSENT_TICKS


class QueueDelay:
    """How long each message has waited for us. Times are nanoseconds of the wall clock.

    Fast DDS says when a message was received. Cyclone DDS gives the moment of taking instead, so there the time
    since it was sent counts, less the shortest such time, which holds the offset between two hosts' clocks.
    """

    def __init__(self, now: int) -> None:
        self._empty_at, self._shortest = now, 1 << 63

    def note_empty(self, now: int) -> None:
        self._empty_at = now

    def of(self, sent: int, received: int, now: int) -> int:
        """`now` is from just before the message was taken."""
        if 0 < received < now:
            return now - received
        if not sent:
            return 0
        # It came after the queue was last empty, which corrects for clocks that drift or step.
        self._shortest = min(max(self._shortest, self._empty_at - sent), now - sent)
        return now - sent - self._shortest
