"""Says in the terminal which lines are seen, when their count changes and at most once a second."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from evlayout_ros.estimator import Estimate
from evlayout_ros.wireframe import LINE_KINDS
from evstream.messages.common import Topic
from evstream.results import Narrator

_QUIET_SECONDS = 1.0


class LayoutNarrator(Narrator[Estimate]):
    def __init__(self) -> None:
        self._said, self._said_at = "", -_QUIET_SECONDS
        self._latest = 0.0, ""

    def result(self, result: Estimate, to_seconds: Callable[[int], float]) -> None:
        self._note(to_seconds(result.t), (LINE_KINDS[kind] for kind in result.tracked.wireframe.line_kinds))

    def message(self, topic: Topic, message: Any, seconds: float) -> None:
        self._note(seconds, (line.kind for line in message.lines))

    def finish(self) -> None:
        self._say_latest()

    def _note(self, seconds: float, kinds: Iterable[str]) -> None:
        counts = Counter(kinds)
        self.has_found |= bool(counts)
        self._latest = seconds, ", ".join(f"{counts[kind]} {kind}" for kind in LINE_KINDS if counts[kind])
        if seconds - self._said_at >= _QUIET_SECONDS:
            self._say_latest()

    def _say_latest(self) -> None:
        seconds, text = self._latest
        if text != self._said:
            self._said, self._said_at = text, seconds
            self.say(seconds, "lines", text or "none")
