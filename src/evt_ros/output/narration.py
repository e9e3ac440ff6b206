"""Says in the terminal when a gesture starts or ends."""

from collections.abc import Callable
from typing import Any

from evstream.messages.common import Topic
from evstream.results import Narrator
from evt_ros.output.messages import STARTED
from evt_ros.output.topics import GESTURE_EVENTS
from evt_ros.recogniser import WindowResult


class GestureNarrator(Narrator[WindowResult]):
    def result(self, result: WindowResult, to_seconds: Callable[[int], float]) -> None:
        for gesture in result.changes:
            self._change(to_seconds(gesture.t), gesture.label, gesture.started, gesture.score)

    def message(self, topic: Topic, message: Any, seconds: float) -> None:
        if topic == GESTURE_EVENTS:
            self._change(seconds, message.label, message.state == STARTED, message.score)

    def _change(self, seconds: float, label: str, started: bool, score: float) -> None:
        self.has_found |= started
        self.say(seconds, "gesture", f"{label} started ({score:.2f})" if started else f"{label} ended")
