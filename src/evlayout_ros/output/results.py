"""An offline run's layouts as JSON rows, bag messages and video frames."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from evlayout_ros.estimator import Estimate, LayoutEstimator
from evlayout_ros.output.markers import MARKER_SECONDS, marker_array
from evlayout_ros.output.messages import layout_message
from evlayout_ros.output.overlay import event_overlay
from evlayout_ros.output.topics import MARKERS, WIREFRAME
from evlayout_ros.wireframe import JUNCTION_KINDS, LINE_KINDS
from evstream.messages.common import Fields, Topic
from evstream.results import Output, Row

_MARKER_US = int(MARKER_SECONDS * 1e6)


class LayoutOutput(Output[LayoutEstimator, Estimate]):
    _marked_at = -math.inf

    def time(self, result: Estimate) -> int:
        return result.t

    def rows(self, result: Estimate) -> Iterator[Row]:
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
        yield Row("layout", result.t, result.size._asdict() | {"lines": lines, "junctions": junctions})

    def messages(self, result: Estimate, to_stamp: Callable[[int], int], frame: str) -> Iterator[tuple[Topic, Fields]]:
        stamp = to_stamp(result.t)
        yield WIREFRAME, layout_message(result, stamp, frame)
        if abs(result.t - self._marked_at) >= _MARKER_US:
            self._marked_at = result.t
            yield MARKERS, marker_array(result, self.algorithm.lens, stamp, frame)

    def picture(self, result: Estimate) -> np.ndarray:
        return event_overlay(result, self.algorithm)


def _rounded(ids: np.ndarray, kinds: np.ndarray, scores: np.ndarray, pixels: np.ndarray) -> Iterator[tuple]:
    return zip(ids.tolist(), kinds.tolist(), scores.round(3).tolist(), pixels.round(1).tolist(), strict=True)
