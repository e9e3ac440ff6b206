"""An offline run's layouts as JSON rows, bag messages and video frames."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from evlayout_ros.estimator import Estimate, LayoutEstimator
from evlayout_ros.floor_plan import FloorPlan
from evlayout_ros.output.markers import MARKER_SECONDS, marker_array
from evlayout_ros.output.messages import layout_message, metres_of
from evlayout_ros.output.overlay import event_overlay
from evlayout_ros.output.plan_frame import ORIGIN, origin_transform, plan_frame
from evlayout_ros.output.plan_messages import PLAN_SECONDS, PlanChanges
from evlayout_ros.output.topics import MARKERS, PLAN, WIREFRAME
from evlayout_ros.wireframe import JUNCTION_KINDS, LINE_KINDS
from evstream.messages.common import Fields, Topic
from evstream.messages.topics import TF
from evstream.results import Output, Row

_MARKER_US, _PLAN_US = int(MARKER_SECONDS * 1e6), int(PLAN_SECONDS * 1e6)


class LayoutOutput(Output[LayoutEstimator, Estimate]):
    def __init__(self, algorithm: LayoutEstimator) -> None:
        super().__init__(algorithm)
        self._marked_at = self._planned_at = -math.inf
        self._plan_changes = PlanChanges()
        self._latest: Estimate | None = None
        self._latest_with_plan: Estimate | None = None

    def time(self, result: Estimate) -> int:
        return result.t

    def rows(self, result: Estimate) -> Iterator[Row]:
        self._latest = result
        if result.plan and result.plan.walls:
            self._latest_with_plan = result
        tracked, frame = result.tracked, result.tracked.wireframe
        lines = [
            {"id": id, "kind": LINE_KINDS[kind], "score": score, "from": ends[0], "to": ends[1]}
            for id, kind, score, ends in _rounded(tracked.line_ids, frame.line_kinds, frame.line_scores, frame.lines)
        ]
        junctions = [
            {"id": id, "kind": JUNCTION_KINDS[kind], "score": score, "at": at}
            for id, kind, score, at in _rounded(
                tracked.junction_ids, frame.junction_kinds, frame.junction_scores, frame.junctions
            )
        ]
        line_metres, junction_metres = metres_of(result)
        _add_metres(lines, "from_metres", line_metres[:, 0])
        _add_metres(lines, "to_metres", line_metres[:, 1])
        _add_metres(junctions, "at_metres", junction_metres)
        fields = {"lines": lines, "junctions": junctions, "degraded": bool(result.degraded)}
        yield Row("layout", result.t, result.size._asdict() | fields)

    def last_rows(self) -> Iterator[Row]:
        if self._latest and (own := self._latest_with_plan) and own.plan:
            yield Row("floor_plan", self._latest.t, _plan_fields(own.plan) | {"frame": plan_frame(own, ORIGIN)})

    def messages(self, result: Estimate, to_stamp: Callable[[int], int], frame: str) -> Iterator[tuple[Topic, Fields]]:
        stamp, self._latest = to_stamp(result.t), result
        yield WIREFRAME, layout_message(result, stamp, frame)
        if abs(result.t - self._marked_at) >= _MARKER_US:
            self._marked_at = result.t
            if transform := origin_transform(result, stamp, frame, ORIGIN):
                yield TF, transform
            yield MARKERS, marker_array(result, self.algorithm.lens, stamp, frame)
        if abs(result.t - self._planned_at) >= _PLAN_US:
            yield from self.last_messages(to_stamp)

    def last_messages(self, to_stamp: Callable[[int], int]) -> Iterator[tuple[Topic, Fields]]:
        if self._latest and (message := self._plan_changes.message(self._latest, to_stamp(self._latest.t), ORIGIN)):
            self._planned_at = self._latest.t
            yield PLAN, message

    def picture(self, result: Estimate) -> np.ndarray:
        return event_overlay(result, self.algorithm)


def _add_metres(items: list[Fields], name: str, places: np.ndarray) -> None:
    for item, place in zip(items, places, strict=True):
        if np.isfinite(place).all():
            item[name] = _metres(place)


def _plan_fields(plan: FloorPlan) -> Fields:
    return {
        "outline": _metres(plan.outline),
        "walls": [
            {"id": int(own.id), "from": _metres(own.start), "to": _metres(own.end)}
            | {"uncertainty": _metres(own.uncertainty)}
            for own in plan.walls
        ],
        "doorways": [
            {"id": int(own.id), "wall": int(own.wall_id), "centre": _metres(own.centre)}
            | {"width": _metres(own.width), "height": _metres(own.height)}
            for own in plan.doorways
        ],
        "ceiling_height": _metres(plan.ceiling_height),
        "closed": bool(plan.is_closed),
    }


def _metres(values: ArrayLike) -> Any:
    """To the millimetre."""
    return np.asarray(values, float).round(3).tolist()


def _rounded(ids: np.ndarray, kinds: np.ndarray, scores: np.ndarray, pixels: np.ndarray) -> Iterator[tuple]:
    return zip(ids.tolist(), kinds.tolist(), scores.round(3).tolist(), pixels.round(1).tolist(), strict=True)
