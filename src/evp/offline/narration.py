"""Says in the terminal what was found."""

from collections import Counter
from collections.abc import Iterable

from evlayout_ros.wireframe import LINE_KINDS

_QUIET_SECONDS = 1.0


class Narrator:
    """Every gesture, and the room's lines when their count changes, at most once a second."""

    def __init__(self) -> None:
        self._said, self._said_at = "", -_QUIET_SECONDS
        self._latest = 0.0, ""
        self.gestures = self.most_lines = 0

    def gesture(self, seconds: float, label: str, started: bool, score: float) -> None:
        self.gestures += started
        print(f"{seconds:7.2f} s  gesture  {label} " + (f"started ({score:.2f})" if started else "ended"), flush=True)

    def layout(self, seconds: float, kinds: Iterable[str]) -> None:
        counts = Counter(kinds)
        self.most_lines = max(self.most_lines, counts.total())
        self._latest = seconds, ", ".join(f"{counts[kind]} {kind}" for kind in LINE_KINDS if counts[kind])
        if seconds - self._said_at >= _QUIET_SECONDS:
            self._say_layout()

    def finish(self) -> None:
        self._say_layout()
        if not self.gestures and not self.most_lines:
            print("         nothing found")

    def _say_layout(self) -> None:
        seconds, text = self._latest
        if text != self._said:
            self._said, self._said_at = text, seconds
            print(f"{seconds:7.2f} s  lines    {text or 'none'}", flush=True)
