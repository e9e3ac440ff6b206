"""How a row of the benchmark is measured."""

import time
from collections.abc import Callable
from typing import NamedTuple

_ENOUGH_SECONDS, _MOST_RUNS = 0.5, 200


class Row(NamedTuple):
    part: str
    input: str
    seconds: float
    baseline: str
    baseline_seconds: float
    note: str = ""

    def cells(self) -> list[str]:
        ratio = self.baseline_seconds / self.seconds
        return [
            self.part,
            self.input,
            f"{self.seconds * 1000:.3g}" if self.seconds < 1 else f"{self.seconds * 1000:.0f}",
            self.baseline,
            f"{ratio:.{1 + (ratio < 3)}f}x",
            self.note,
        ]


HEADINGS = ["part", "input", "ms", "baseline", "faster by", "note"]


def median_seconds(call: Callable[[], object]) -> float:
    """After one call to warm up."""
    call()
    times: list[float] = []
    while len(times) < 3 or (sum(times) < _ENOUGH_SECONDS and len(times) < _MOST_RUNS):
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    return sorted(times)[len(times) // 2]


def event_rate(count: int, seconds: float) -> str:
    return f"{count / seconds / 1e6:.0f} Mev/s"
