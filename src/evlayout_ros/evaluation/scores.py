"""Scores layouts as they come, each against the truth that is nearest in time."""

import bisect
from array import array
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from evlayout_ros.evaluation.average_precision import JUNCTION_THRESHOLDS, LINE_THRESHOLDS, SCORING_SIDE, LayoutScore
from evlayout_ros.evaluation.truth import TrueLayout
from evlayout_ros.wireframe import JUNCTION_KINDS, LINE_KINDS, Tracked, Wireframe, end_distances
from evstream.evaluation.figures import rate, spread
from evstream.events import Size

SLICES = {
    "angular_velocity": ((0.5, 2, 4, 6, 8, 10), "rad/s"),
    "lux": ((50, 100, 400, 800), "lux"),
    "window_ms": ((2, 4, 7, 15, 40), "ms"),
}
_NEAREST_US = 40_000
_WAITING = 300
_WALL_METRES = 5.0
_STRUCTURE = 3  # Wall, floor and ceiling are the first kinds.


class Found(NamedTuple):
    t: int
    shown: Tracked
    candidates: Wireframe  # With the lines below the threshold, where those are known.
    walls: dict[int, float]
    conditions: dict[str, float]


class BadLayout(NamedTuple):
    errors: int
    t: int
    truth: Wireframe
    found: Wireframe


@dataclass
class LayoutTally:
    overall: LayoutScore = field(default_factory=LayoutScore)
    sliced: dict[tuple[str, int], LayoutScore] = field(default_factory=lambda: defaultdict(LayoutScore))
    counts: Counter[str] = field(default_factory=Counter)
    offsets: array = field(default_factory=lambda: array("f"))
    wall_errors: array = field(default_factory=lambda: array("f"))

    def add(self, other: "LayoutTally") -> None:
        self.overall.merge(other.overall)
        for key, score in other.sliced.items():
            self.sliced[key].merge(score)
        self.counts.update(other.counts)
        self.offsets += other.offsets
        self.wall_errors += other.wall_errors

    def metrics(self) -> dict[str, Any]:
        score, counts = self.overall, self.counts
        kinds = dict.fromkeys(LINE_KINDS, LINE_THRESHOLDS) | dict.fromkeys(JUNCTION_KINDS, JUNCTION_THRESHOLDS)
        seconds = counts["us in view"] / 1e6
        return _precisions(score) | {
            "recall": rate(counts["found"], counts["true"]),
            "precision": rate(counts["found"], counts["shown"]),
            "false_structure_per_window": {
                "value": round(counts["false structure"] / max(score.pictures, 1), 2),
                "of": score.pictures,
            },
            "line_offset_px": spread(self.offsets),
            "wall_distance_error_percent": spread(self.wall_errors),
            "id_switches_per_10s": {
                "value": round(10 * counts["switches"] / seconds, 2) if seconds else None,
                "count": counts["switches"],
                "line_seconds": round(seconds, 1),
            },
            "per_kind": {
                kind: {f"{threshold:g}": score.mean((kind,), threshold) for threshold in thresholds}
                | {"of": score.rankings[kind, thresholds[0]].truths}
                for kind, thresholds in kinds.items()
            },
            "slices": {
                name: {
                    _slice_name(name, index): _precisions(self.sliced[own, index])
                    | {"id_switches": counts[f"switches {name} {index}"]}
                    for own, index in sorted(self.sliced)
                    if own == name
                }
                for name in SLICES
            },
        }


def _precisions(score: LayoutScore) -> dict[str, Any]:
    return {
        name: {"value": score.mean(kinds), "of": score.pictures}
        for name, kinds in (("sAP", LINE_KINDS), ("jAP", JUNCTION_KINDS))
    }


def _slice_name(name: str, index: int) -> str:
    edges, unit = SLICES[name]
    return (
        f"{edges[-1]:g} {unit} and more"
        if index == len(edges)
        else f"{(0, *edges)[index]:g} to {edges[index]:g} {unit}"
    )


class LayoutLog:
    """Both streams must come in about the order of their times, since only the recent past is kept."""

    def __init__(self, size: Size) -> None:
        self._size = size
        self.tally, self.worst = LayoutTally(), list[BadLayout]()
        self.line_counts, self.times = array("B"), array("q")
        self._found: deque[Found] = deque(maxlen=_WAITING)
        self._truths: deque[TrueLayout] = deque()
        self._partners: dict[int, int] = {}
        self._previous: TrueLayout | None = None

    def count_lines(self, t: int, count: int) -> None:
        if not self.times or t - self.times[-1] >= 250_000:
            self.times.append(t)
            self.line_counts.append(min(count, 255))

    def found(self, found: Found) -> None:
        self._found.append(found)
        while self._truths and self._truths[0].t < found.t - _NEAREST_US:
            self._judge(self._truths.popleft())

    def truth(self, truth: TrueLayout) -> None:
        self._truths.append(truth)
        if len(self._truths) > _WAITING:
            self._judge(self._truths.popleft())

    def finish(self) -> None:
        while self._truths:
            self._judge(self._truths.popleft())

    def _judge(self, truth: TrueLayout) -> None:
        found = min(reversed(self._found), key=lambda own: abs(own.t - truth.t), default=None)
        if found is None or abs(found.t - truth.t) > _NEAREST_US:
            found = Found(truth.t, Tracked(), Wireframe(), {}, {})
        candidates = found.candidates if truth.has_junctions else found.candidates.without_junctions()
        own = LayoutScore()
        own.add(candidates, truth.wireframe, self._size)
        slices = [
            (name, bisect.bisect(SLICES[name][0], value))
            for name, value in (found.conditions | truth.conditions).items()
            if name in SLICES
        ]
        for score in (self.tally.overall, *(self.tally.sliced[key] for key in slices)):
            score.merge(own)
        self._judge_shown(found, truth, slices)

    def _judge_shown(self, found: Found, truth: TrueLayout, slices: list[tuple[str, int]]) -> None:
        shown, true, counts = found.shown.wireframe, truth.wireframe, self.tally.counts
        scale = SCORING_SIDE / np.array(self._size)
        distances = np.where(
            shown.line_kinds[:, None] == true.line_kinds, end_distances(shown.lines * scale, true.lines * scale), np.inf
        )
        pairs: dict[int, int] = {}
        for row, column in zip(*np.unravel_index(np.argsort(distances, axis=None), distances.shape), strict=True):
            if distances[row, column] <= LINE_THRESHOLDS[-1] and column not in pairs and row not in pairs.values():
                pairs[int(column)] = int(row)
        false = np.delete(shown.line_kinds, list(pairs.values()))
        # A plain list of lines names only the room's structure, so a door that is found is not held against it.
        false = false if truth.has_junctions else false[(false < _STRUCTURE) | np.isin(false, true.line_kinds)]
        counts.update(
            {
                "true": len(true.lines),
                "found": len(pairs),
                "shown": len(pairs) + len(false),
                "false structure": int((false < _STRUCTURE).sum()),
            }
        )
        for column, row in pairs.items():
            (start, end), id = shown.lines[row], found.shown.line_ids[row]
            normal = (end - start)[::-1] * (1, -1) / (np.linalg.norm(end - start) + 1e-9)
            self.tally.offsets.extend(np.abs((true.lines[column] - start) @ normal))
            if (
                truth.line_ids is not None
                and 0 < (metres := truth.walls.get(truth.line_ids[column], 0)) <= _WALL_METRES
                and id in found.walls
            ):
                self.tally.wall_errors.append(100 * abs(found.walls[id] / metres - 1))
        self._follow_ids(found, truth, pairs, slices)
        if errors := len(true.lines) - len(pairs) + len(false):
            self.worst = sorted([*self.worst, BadLayout(errors, truth.t, true, shown)], key=lambda bad: -bad.errors)[:2]

    def _follow_ids(
        self, found: Found, truth: TrueLayout, pairs: dict[int, int], slices: list[tuple[str, int]]
    ) -> None:
        """A switch is a true line that stays in view and is found again under another id."""
        previous, self._previous = self._previous, truth
        if truth.line_ids is None:
            return
        self._partners = {id: self._partners[id] for id in truth.line_ids.tolist() if id in self._partners}
        self.tally.counts["us in view"] += len(self._partners) * (truth.t - previous.t if previous else 0)
        for column, row in pairs.items():
            id, partner = int(truth.line_ids[column]), int(found.shown.line_ids[row])
            if self._partners.get(id, partner) != partner:
                self.tally.counts.update(["switches", *(f"switches {name} {index}" for name, index in slices)])
            self._partners[id] = partner
