"""Structural and junction average precision, as the Ev-Layout paper defines them."""

from array import array
from collections import defaultdict

import numpy as np

from evlayout_ros.wireframe import JUNCTION_KINDS, LINE_KINDS, Wireframe, end_distances
from evstream.events import Size

SCORING_SIDE = 64
LINE_THRESHOLDS = (5, 10, 15)
JUNCTION_THRESHOLDS = (0.5, 1.0, 2.0)


class Ranking:
    """The detections of one kind at one threshold, pooled over pictures."""

    def __init__(self) -> None:
        self.scores, self.hits = array("f"), array("B")
        self.truths = 0

    def add(self, scores: np.ndarray, distances: np.ndarray, threshold: float) -> None:
        """In score order, each detection claims the nearest true item that is still free."""
        free = np.ones(distances.shape[1], bool)
        self.truths += len(free)
        for index in np.argsort(-scores, kind="stable"):
            reachable = np.flatnonzero(free & (distances[index] <= threshold))
            if len(reachable):
                free[reachable[distances[index, reachable].argmin()]] = False
            self.scores.append(scores[index])
            self.hits.append(bool(len(reachable)))

    def curve(self) -> tuple[np.ndarray, np.ndarray]:
        """Recall, and the envelope of precision."""
        found = np.cumsum(np.array(self.hits, int)[np.argsort(-np.array(self.scores), kind="stable")])
        precision = found / np.arange(1, len(found) + 1)
        return found / max(self.truths, 1), np.maximum.accumulate(precision[::-1])[::-1]

    def average_precision(self) -> float:
        recall, precision = self.curve()
        return 100 * float(np.diff(recall, prepend=0) @ precision)


class LayoutScore:
    """Kinds with no true item are left out of the means."""

    def __init__(self) -> None:
        self.rankings: dict[tuple[str, float], Ranking] = defaultdict(Ranking)
        self.pictures = 0

    def add(self, found: Wireframe, truth: Wireframe, size: Size) -> None:
        self.pictures += 1
        found, truth = (w.scaled(SCORING_SIDE / size.width, SCORING_SIDE / size.height) for w in (found, truth))
        for index, kind in enumerate(LINE_KINDS):
            ours = found.line_kinds == index
            distances = end_distances(found.lines[ours], truth.lines[truth.line_kinds == index])
            for threshold in LINE_THRESHOLDS:
                self.rankings[kind, threshold].add(found.line_scores[ours], distances, threshold)
        for index, kind in enumerate(JUNCTION_KINDS):
            ours = found.junction_kinds == index
            steps = found.junctions[ours, None] - truth.junctions[truth.junction_kinds == index]
            for radius in JUNCTION_THRESHOLDS:
                self.rankings[kind, radius].add(found.junction_scores[ours], np.linalg.norm(steps, axis=2), radius)

    def merge(self, other: "LayoutScore") -> None:
        self.pictures += other.pictures
        for key, theirs in other.rankings.items():
            own = self.rankings[key]
            own.scores += theirs.scores
            own.hits += theirs.hits
            own.truths += theirs.truths

    def mean(self, kinds: tuple[str, ...], threshold: float | None = None) -> float | None:
        values = [
            ranking.average_precision()
            for (kind, own), ranking in self.rankings.items()
            if kind in kinds and ranking.truths and threshold in (None, own)
        ]
        return round(float(np.mean(values)), 1) if values else None

    def summary(self) -> dict[str, float | None]:
        means = {"sAP": self.mean(LINE_KINDS), "jAP": self.mean(JUNCTION_KINDS)}
        return {"windows": self.pictures} | means | {kind: self.mean((kind,)) for kind in LINE_KINDS + JUNCTION_KINDS}
