"""Says in the terminal which lines are seen, when their count changes and at most once a second; then the plan."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import cv2
import numpy as np

from evlayout_ros.estimator import Estimate
from evlayout_ros.floor_plan import FloorPlan
from evlayout_ros.output.plan_messages import plan_from
from evlayout_ros.output.topics import PLAN
from evlayout_ros.wireframe import LINE_KINDS
from evstream.messages.common import Topic
from evstream.results import Narrator

_QUIET_SECONDS = 1.0


class LayoutNarrator(Narrator[Estimate]):
    views = (PLAN,)

    def __init__(self) -> None:
        self._said, self._said_at = "", -_QUIET_SECONDS
        self._latest = 0.0, ""
        self._plan: FloorPlan | None = None

    def result(self, result: Estimate, to_seconds: Callable[[int], float]) -> None:
        self._note(to_seconds(result.t), (LINE_KINDS[kind] for kind in result.tracked.wireframe.line_kinds))
        self._note_plan(result.plan)

    def message(self, topic: Topic, message: Any, seconds: float) -> None:
        if topic == PLAN:
            self._note_plan(plan_from(message))
        else:
            self._note(seconds, (line.kind for line in message.lines))

    def finish(self) -> None:
        self._say_latest()
        if self._plan:
            self.say(self._latest[0], "plan", _described(self._plan))

    def _note_plan(self, plan: FloorPlan | None) -> None:
        if plan and plan.walls:
            self._plan, self.has_found = plan, True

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


def _described(plan: FloorPlan) -> str:
    area = cv2.contourArea(plan.outline.astype(np.float32))
    room = f"a room of {area:.1f} square metres" if plan.is_closed else "part of a room"
    walls, doorways = (
        f"{count} {name}{'' if count == 1 else 's'}"
        for count, name in ((len(plan.walls), "wall"), (len(plan.doorways), "doorway"))
    )
    return f"{room}, {plan.ceiling_height:.1f} m high, with {walls} and {doorways}"
