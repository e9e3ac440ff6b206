"""Scores the layouts of one recording."""

import math
from collections import deque
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from evlayout_ros.detection.detector import Detector
from evlayout_ros.estimator import Estimate, LayoutEstimator
from evlayout_ros.evaluation.scores import BadLayout, Found, LayoutLog, LayoutTally
from evlayout_ros.evaluation.truth import TrueLayout, filed_layouts, filed_size, true_layout
from evlayout_ros.output.messages import wireframe_from
from evlayout_ros.output.topics import TRUE_LAYOUT
from evlayout_ros.wireframe import Tracked
from evstream.evaluation.charts import TimelineRow
from evstream.evaluation.scorer import WHOLE, Extent, Findings, Scorer
from evstream.events import Events, Size
from evstream.recordings import Recording
from evstream.samples import Annotation, Illuminance, Imu, Sample


@dataclass
class LayoutFindings(Findings):
    line_counts: list[tuple[int, int]] = field(default_factory=list)  # By time.
    tally: LayoutTally | None = None  # None without ground truth.
    worst: list[BadLayout] = field(default_factory=list)

    @property
    def most_lines(self) -> int:
        return max((count for _, count in self.line_counts), default=0)

    def timeline(self) -> list[TimelineRow]:
        return [TimelineRow(f"{max(self.most_lines, 1)} lines", curve=self.line_counts)] if self.line_counts else []


class LayoutScorer(Scorer[LayoutFindings]):
    """An estimator is asked for its layout at each label's own time. A node's nearest message has to do."""

    def __init__(self, recording: Recording, extent: Extent, model: Detector) -> None:
        self._extent, self._log = extent, LayoutLog(recording.size)
        filed = [] if TRUE_LAYOUT in recording.annotation_topics else filed_layouts(recording)
        self.has_truth, self._filed = filed is not None, deque(filed or ())
        self._estimator: LayoutEstimator | None = None
        self._unanswered: list[int] = []
        self._conditions: dict[str, float] = {}
        self._unknown_kinds: set[str] = set()

    @staticmethod
    def labelled_size(recording: Path) -> Size | None:
        return filed_size(recording)

    def watch(self, algorithm: LayoutEstimator) -> None:
        self._estimator = algorithm

    def sample(self, sample: Sample) -> None:
        # A label is answered once the estimator has had the events that it came with.
        self._answer()
        if isinstance(sample, Events):
            while self._filed and self._filed[0].t <= self._extent.last:
                self._expect(self._filed.popleft())
        elif isinstance(sample, Imu):
            self._conditions["angular_velocity"] = math.hypot(*sample.angular_velocity)
        elif isinstance(sample, Illuminance):
            self._conditions["lux"] = sample.lux

    def truth(self, truth: Annotation) -> None:
        self._expect(true_layout(truth))

    def result(self, result: Estimate) -> None:
        self._log.count_lines(result.t, len(result.tracked.line_ids))

    def message(self, published: Annotation) -> None:
        message, wireframe = published.message, wireframe_from(published.message)
        shown = Tracked(wireframe, np.array([line.id for line in message.lines], int))
        self._log.count_lines(published.t, len(message.lines))
        self._log.found(Found(published.t, shown, wireframe, {wall.id: wall.distance for wall in message.walls}, {}))

    def finish(self) -> LayoutFindings:
        for truth in self._filed:
            self._expect(replace(truth, t=self._extent.last) if truth.t == WHOLE else truth)
        self._answer()
        self._log.finish()
        return LayoutFindings(
            self._extent,
            windows=self._estimator.detections if self._estimator else 0,
            unknown_labels=sorted(self._unknown_kinds),
            line_counts=list(zip(self._log.times, self._log.line_counts, strict=True)),
            tally=self._log.tally if self.has_truth else None,
            worst=self._log.worst,
        )

    def _expect(self, truth: TrueLayout) -> None:
        self._unknown_kinds.update(truth.unknown_kinds)
        self._log.truth(replace(truth, conditions=self._conditions | truth.conditions))
        self._unanswered.append(truth.t)

    def _answer(self) -> None:
        if self._estimator:
            for t in self._unanswered:
                self._log.found(_found_at(self._estimator, t))
        self._unanswered.clear()


def _found_at(estimator: LayoutEstimator, t: int) -> Found:
    estimate, window, walls = estimator.estimate_at(t), estimator.window, {}
    if placement := estimate.placement:
        ids = estimate.tracked.line_ids[placement.wall_lines]
        walls = dict(zip(ids.tolist(), placement.distances.tolist(), strict=True))
    length = {"window_ms": float(window.t[-1] - window.t[0]) / 1000} if len(window) else {}
    return Found(t, estimate.tracked, estimator.estimate_at(t, hidden_too=True).tracked.wireframe, walls, length)
