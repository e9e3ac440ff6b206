"""Scores one recording. Offline runs, live runs and stored results all come through here."""

import math
from array import array
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from evlayout_ros.output.messages import wireframe_from
from evlayout_ros.wireframe import Tracked
from evp.evaluation.gesture_scores import Detection, GestureLog, GestureTally, Mistake
from evp.evaluation.layout_scores import BadLayout, Found, LayoutLog, LayoutTally
from evp.evaluation.truth import WHOLE, TrueLayout, Truth
from evstream.events import Events, Size
from evstream.recordings import Recording
from evstream.samples import OTHER_SAMPLES, Annotation, Illuminance, Imu, Sample
from evt_ros.evaluation.label_files import Interval
from evt_ros.output.messages import STARTED


@dataclass
class Outcome:
    path: Path
    error: str = ""
    size: Size = Size(0, 0)
    first: int = 0
    last: int = 0
    streams: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)
    unknown_labels: list[str] = field(default_factory=list)
    intervals: list[Interval] | None = None
    detections: list[Detection] = field(default_factory=list)
    mistakes: list[Mistake] = field(default_factory=list)
    gestures: GestureTally | None = None
    layout: LayoutTally | None = None
    bad_layouts: list[BadLayout] = field(default_factory=list)
    line_counts: list[tuple[int, int]] = field(default_factory=list)
    work: Counter[str] = field(default_factory=Counter)  # Seconds, windows and tokens, per task.
    latencies_ms: dict[str, array] = field(default_factory=lambda: defaultdict(_floats))

    @property
    def seconds(self) -> float:
        return (self.last - self.first) / 1e6


def _floats() -> array:
    return array("f")


class Session:
    def __init__(self, recording: Recording, truth: Truth, tasks: set[str], known_labels: list[str]) -> None:
        self.recording, self.truth, self.tasks, self._known = recording, truth, tasks, known_labels
        self.outcome = Outcome(recording.path, size=recording.size)
        self.gestures, self.layouts = GestureLog(), LayoutLog(recording.size)
        self.conditions: dict[str, float] = {}
        self._filed = deque(truth.layouts)

    def sample(self, sample: Sample) -> list[int]:
        """Returns the times of the true layouts that have come due."""
        outcome, due = self.outcome, []
        if isinstance(sample, Events):
            outcome.first = outcome.first if outcome.streams["events"] else int(sample.t[0])
            outcome.last = int(sample.t[-1])
            outcome.streams["events"] += len(sample)
            while self._filed and self._filed[0].t <= outcome.last:
                due.append(self._filed.popleft())
        elif isinstance(sample, Annotation):
            due += filter(None, [self.truth.note(sample)] if sample.is_truth else [])
        elif type(sample) in OTHER_SAMPLES:
            outcome.streams[OTHER_SAMPLES[type(sample)]] += 1
        if isinstance(sample, Imu):
            self.conditions["angular_velocity"] = math.hypot(*sample.angular_velocity)
        elif isinstance(sample, Illuminance):
            self.conditions["lux"] = sample.lux
        return [self._expect(truth) for truth in due if "layout" in self.tasks]

    def at_end(self) -> list[int]:
        """The times of the true layouts that are left. Those without a time are for the last event."""
        left, self._filed = (
            [replace(truth, t=self.outcome.last) if truth.t == WHOLE else truth for truth in self._filed],
            deque(),
        )
        return [self._expect(truth) for truth in left if "layout" in self.tasks]

    def _expect(self, truth: TrueLayout) -> int:
        self.layouts.truth(replace(truth, conditions=self.conditions | truth.conditions))
        return truth.t

    def message(self, t: int, message: Any) -> None:
        """A Gesture, Classification or Layout, as a node published it."""
        if hasattr(message, "onset"):
            self.gestures.change(t, message.label, message.state == STARTED, message.score)
        elif hasattr(message, "results"):
            self.gestures.scores(
                t, [own.class_id for own in message.results], np.array([own.score for own in message.results])
            )
        else:
            wireframe = wireframe_from(message)
            shown = Tracked(wireframe, np.array([line.id for line in message.lines], int))
            self.layouts.count_lines(t, len(message.lines))
            self.layouts.found(Found(t, shown, wireframe, {wall.id: wall.distance for wall in message.walls}, {}))

    def finish(self) -> Outcome:
        outcome, truth = self.outcome, self.truth
        self.layouts.finish()
        outcome.warnings += self.recording.warnings
        outcome.detections, outcome.line_counts = (
            self.gestures.detections,
            list(zip(self.layouts.times, self.layouts.line_counts, strict=True)),
        )
        if "gestures" in self.tasks and truth.intervals is not None:
            outcome.intervals = [own._replace(end=outcome.last) if own.end == WHOLE else own for own in truth.intervals]
            outcome.unknown_labels += sorted({own.label for own in outcome.intervals} - set(self._known))
            if late := sum(own.start > outcome.last or own.end < outcome.first for own in outcome.intervals):
                outcome.warnings.append(
                    f"{late} labels lie outside its {outcome.seconds:.1f} s; "
                    "without a unit, times are seconds since the first event"
                )
            outcome.gestures, outcome.mistakes = self.gestures.score(outcome.intervals, outcome.seconds)
        if "layout" in self.tasks and truth.has_layouts:
            outcome.unknown_labels += sorted(truth.unknown_kinds)
            outcome.layout, outcome.bad_layouts = self.layouts.tally, self.layouts.worst
        return outcome
