"""Scores gestures: as trimmed clips, the way the paper does, and as a stream, the way a robot meets them."""

from array import array
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from evstream.evaluation.figures import rate, spread
from evt_ros.evaluation.label_files import Interval
from evt_ros.labels import NONE

_EARLY_US, _LATE_US = (300_000, 500_000)  # A start counts for a label from this much before it to this much after.


class Detection(NamedTuple):
    label: str
    start: int
    end: int
    score: float


class Mistake(NamedTuple):
    kind: str  # false, wrong, repeated or missed
    t: int
    truth: str
    found: str
    score: float


@dataclass
class GestureTally:
    """Adds up over recordings."""

    seconds: float = 0.0
    confusion: Counter[tuple[str, str]] = field(default_factory=Counter)  # The truth, and the first start.
    clips: Counter[str] = field(default_factory=Counter)
    ranked: list[tuple[float, bool]] = field(default_factory=list)
    delays_ms: list[float] = field(default_factory=list)

    def add(self, other: "GestureTally") -> None:
        self.seconds += other.seconds
        self.confusion += other.confusion
        self.clips += other.clips
        self.ranked += other.ranked
        self.delays_ms += other.delays_ms

    def metrics(self) -> dict[str, Any]:
        hits, starts = len(self.delays_ms), len(self.ranked)
        confusion: dict[str, dict[str, int]] = {}
        for (truth, found), count in sorted(self.confusion.items()):
            confusion.setdefault(truth, {})[found] = count
        return {
            "clip_accuracy": rate(self.clips["top"], self.clips["scored"]),
            "clips_right": rate(self.clips["right"], self.clips["all"]),
            "precision": rate(hits, starts),
            "recall": rate(hits, self.clips["gestures"]),
            "time_to_detection_ms": spread(self.delays_ms),
            "false_per_hour": {
                "value": round((starts - hits) / self.seconds * 3600, 2) if self.seconds else None,
                "count": starts - hits,
                "hours": round(self.seconds / 3600, 4),
            },
            "per_label": {
                label: rate(self.clips[f"top {label}"], self.clips[f"scored {label}"]) for label in confusion
            },
            "confusion": confusion,
        }


class GestureLog:
    """What one recording gave."""

    def __init__(self) -> None:
        self.detections: list[Detection] = []
        self._open: dict[int, int] = {}  # From a gesture's id to its detection's index.
        self.labels: list[str] = []
        self._times, self._scores = array("q"), bytearray()

    def change(self, t: int, id: int, label: str, started: bool, score: float) -> None:
        if started:
            self._open[id] = len(self.detections)
            self.detections.append(Detection(label, t, t, score))
        elif (index := self._open.pop(id, None)) is not None:
            self.detections[index] = self.detections[index]._replace(end=t)

    def scores(self, t: int, labels: list[str], scores: np.ndarray) -> None:
        self.labels = self.labels or labels
        if labels == self.labels:
            self._times.append(t)
            self._scores += np.asarray(scores, np.float16).tobytes()

    def score(self, intervals: list[Interval], seconds: float) -> tuple[GestureTally, list[Mistake]]:
        tally, mistakes = GestureTally(seconds), []
        starts = np.array([detection.start for detection in self.detections], int)
        hits, has_none = set[int](), any(own.label == NONE for own in intervals)
        for truth in intervals:
            near = np.flatnonzero((starts >= truth.start - _EARLY_US) & (starts <= truth.end + _LATE_US))
            hit = next(
                (index for index in near if self.detections[index].label == truth.label and index not in hits), None
            )
            inside = [
                self.detections[index].label
                for index in near
                if index == hit
                or (truth.start <= starts[index] <= truth.end and not self._is_anothers(index, truth, intervals))
            ]
            tally.confusion[truth.label, inside[0] if inside else NONE] += 1
            tally.clips.update(
                all=1, right=int(set(inside) == {truth.label} - {NONE}), gestures=int(truth.label != NONE)
            )
            if top := self._top_label(truth, has_none):
                is_top = int(top == truth.label)
                tally.clips.update(
                    {"scored": 1, "top": is_top, f"scored {truth.label}": 1, f"top {truth.label}": is_top}
                )
            if hit is not None:
                hits.add(int(hit))
                tally.delays_ms.append(max(starts[hit] - truth.start, 0) / 1000)
            elif truth.label != NONE and not inside:
                mistakes.append(Mistake("missed", (truth.start + truth.end) // 2, truth.label, NONE, 0.0))
        for index, detection in enumerate(self.detections):
            tally.ranked.append((detection.score, index in hits))
            if index not in hits:
                label = next(
                    (own.label for own in intervals if own.start <= detection.start <= own.end + _LATE_US), NONE
                )
                kind = "false" if label == NONE else "repeated" if label == detection.label else "wrong"
                mistakes.append(Mistake(kind, detection.start, label, detection.label, detection.score))
        return tally, mistakes

    def _is_anothers(self, index: int, truth: Interval, intervals: list[Interval]) -> bool:
        """Whether a detection is right for someone else, who gestures at the same time."""
        label, start = self.detections[index][:2]
        return any(own is not truth and own.label == label and own.start <= start <= own.end for own in intervals)

    def _top_label(self, truth: Interval, may_be_none: bool) -> str:
        """The best label over a whole clip. As in the paper, `none` competes only where it is a class."""
        if not self.labels:
            return ""
        times = np.frombuffer(self._times, np.int64)
        rows = np.frombuffer(self._scores, np.float16).reshape(len(times), -1)[
            (times >= truth.start) & (times <= truth.end + 50_000)
        ]
        totals = rows.sum(0, dtype=float) * [may_be_none or label != NONE for label in self.labels]
        return self.labels[totals.argmax()] if totals.any() else NONE
