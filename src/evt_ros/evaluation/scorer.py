"""Scores the gestures of one recording."""

from dataclasses import dataclass, field

import numpy as np

from evstream.evaluation.charts import Bar, TimelineRow
from evstream.evaluation.scorer import WHOLE, Extent, Findings, Scorer
from evstream.recordings import Recording
from evstream.samples import Annotation
from evt_ros.evaluation.label_files import Interval, tidy_label
from evt_ros.evaluation.scores import Detection, GestureLog, GestureTally, Mistake
from evt_ros.evaluation.truth import folder_class, table_intervals
from evt_ros.inference.gesture_model import GestureModel
from evt_ros.labels import NONE
from evt_ros.output.messages import STARTED
from evt_ros.output.topics import GESTURE_EVENTS, GESTURE_SCORES, TRUE_GESTURES
from evt_ros.recogniser import WindowResult


@dataclass
class GestureFindings(Findings):
    detections: list[Detection] = field(default_factory=list)
    intervals: list[Interval] | None = None  # This and the tally are None without ground truth.
    tally: GestureTally | None = None
    mistakes: list[Mistake] = field(default_factory=list)
    active_windows: int = 0
    tokens: int = 0

    def timeline(self) -> list[TimelineRow]:
        """Truth above, detections below."""
        wrong, plain = {mistake.t for mistake in self.mistakes}, "truth" if self.intervals is None else "right"
        found = [
            Bar(own.label, own.start, own.end, "wrong" if own.start in wrong else plain) for own in self.detections
        ]
        if self.intervals is None:
            return [TimelineRow("found", found)] if found else []
        truth = [Bar(*own, "truth") for own in self.intervals if own.label != NONE]
        return [TimelineRow("truth", truth), TimelineRow("found", found)]


class GestureScorer(Scorer[GestureFindings]):
    def __init__(self, recording: Recording, extent: Extent, model: GestureModel) -> None:
        self._labels, self._log, self._findings = model.labels, GestureLog(), GestureFindings(extent)
        is_in_bag = TRUE_GESTURES in recording.annotation_topics
        self._intervals = [] if is_in_bag else table_intervals(recording)
        if self._intervals is None and (label := folder_class(recording.path, model.labels)):
            self._intervals = [Interval(label, recording.first_time(), WHOLE)]
            self.is_truth_a_guess = label == NONE or label not in model.labels
        self._open: dict[int, int] = {}  # From a true gesture's id to its interval's index.
        self.has_truth = self._intervals is not None

    def truth(self, truth: Annotation) -> None:
        assert self._intervals is not None
        message = truth.message
        if message.state == STARTED:
            self._open[message.id] = len(self._intervals)
            self._intervals.append(Interval(tidy_label(message.label), truth.t, WHOLE))
        elif (index := self._open.pop(message.id, None)) is not None:
            self._intervals[index] = self._intervals[index]._replace(end=truth.t)

    def result(self, result: WindowResult) -> None:
        findings, tokens = self._findings, result.tokens
        findings.windows += 1
        findings.active_windows += tokens > 0
        findings.tokens += tokens
        self._log.scores(result.end, self._labels, result.scores)
        for gesture in result.changes:
            self._log.change(gesture.t, gesture.id, gesture.label, gesture.started, gesture.score)

    def message(self, published: Annotation) -> None:
        message = published.message
        if published.topic == GESTURE_EVENTS:
            self._log.change(published.t, message.id, message.label, message.state == STARTED, message.score)
        elif published.topic == GESTURE_SCORES:
            labels, scores = [own.class_id for own in message.results], [own.score for own in message.results]
            self._log.scores(published.t, labels, np.array(scores))

    def finish(self) -> GestureFindings:
        findings, extent = self._findings, self._findings.extent
        findings.detections = self._log.detections
        if self._intervals is None:
            return findings
        findings.intervals = [own._replace(end=extent.last) if own.end == WHOLE else own for own in self._intervals]
        # Stored results may come from another model than the one at hand.
        known = {*(self._log.labels or self._labels), *(own.label for own in findings.detections)}
        findings.unknown_labels = sorted({own.label for own in findings.intervals} - known)
        if late := sum(own.start > extent.last or own.end < extent.first for own in findings.intervals):
            findings.warnings.append(f"{late} labels lie before its first event or after its last")
        findings.tally, findings.mistakes = self._log.score(findings.intervals, extent.seconds)
        findings.mistake_count = len(findings.mistakes)
        return findings
