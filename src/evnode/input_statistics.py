"""What became of a node's event packets, for /diagnostics."""

from dataclasses import dataclass, replace

from evstream.health import Health
from evstream.transport.stream_decoder import PacketStream


@dataclass
class _Counts:
    events: int = 0
    skipped_events: int = 0
    lost: int = 0
    shed: int = 0
    bad: int = 0


class InputStatistics:
    """Totals since the node was activated. Rates and warnings cover the time since the last `describe`."""

    def __init__(self, stream: PacketStream, now: float) -> None:
        self._stream, self._since = stream, now
        self._total, self._before = _Counts(), _Counts()
        self._longest_wait_ns, self._last_fault = 0, ""

    def note_wait(self, nanoseconds: int) -> None:
        self._longest_wait_ns = max(self._longest_wait_ns, nanoseconds)

    def note_events(self, count: int) -> None:
        self._total.events += count

    def note_shed(self, packets: int) -> None:
        self._total.shed += packets

    def note_bad(self, fault: str) -> None:
        self._total.bad, self._last_fault = self._total.bad + 1, fault

    @property
    def has_new_bad_packets(self) -> bool:
        return self._total.bad > self._before.bad

    def describe(self, health: Health, now: float, has_one_publisher: bool = True) -> None:
        """Two publishers' sequence numbers interleave, which looks like loss and is none."""
        total, before = self._total, self._before
        # To the decoder, packets that we shed look lost.
        total.lost, total.skipped_events = max(self._stream.lost - total.shed, 0), self._stream.skipped
        events = total.events + total.skipped_events - before.events - before.skipped_events
        health.values |= {
            "events per second": round(events / (now - self._since)),
            "lag (ms)": round(self._longest_wait_ns / 1e6),
            "packets lost": total.lost,
            "packets shed": total.shed,
            "bad packets": total.bad,
            "restarts": self._stream.restarts,
        }
        if self.has_new_bad_packets:
            health.report(f"skipping bad packets: {self._last_fault}")
        if total.shed > before.shed:
            health.report("falling behind: shedding packets")
        elif total.lost > before.lost and has_one_publisher:
            health.report("packets are being lost before they reach this node")
        self._before, self._since, self._longest_wait_ns = replace(total), now, 0
