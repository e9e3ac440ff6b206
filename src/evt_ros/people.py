"""Joins moving regions into people, and follows each one's gestures.

Two hands that move apart are two regions. The network says where each region's owner has their neck, and regions
that agree on it are one person.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, count

import numpy as np

from evt_ros.debounce import Debouncer, Gesture
from evt_ros.inference.gesture_model import GestureModel, RegionScores, WindowScores
from evt_ros.labels import NONE
from evt_ros.tokens.upright_view import Box

_SAME_NECK, _OTHER_NECK = 0.3, 0.55  # Metres, across the picture.
_SMOOTHING = 0.35  # Per window.
_LEAST_MASS = 0.15  # Of a person's heaviest region. Lighter ones have no say in the gesture.


@dataclass(frozen=True)
class Person:
    """Someone who moves, in one window."""

    id: int
    box: Box
    label: str  # The gesture that is under way, or `none`.
    scores: np.ndarray  # This window's, one for each of the model's labels.
    regions: Sequence[RegionScores]
    direction: tuple[float, ...] | None = None  # A unit vector in the optical frame, given a calibration.


@dataclass(eq=False)
class _Mover:
    """A person or a thing. It gets a person's id once the network takes it for one."""

    debouncer: Debouncer
    region_ids: set[int] = field(default_factory=set)
    person_score: float = 0.0
    id: int = 0


class People:
    def __init__(self, model: GestureModel, first_gesture_id: int = 1, first_person_id: int = 1) -> None:
        self._model, self._none = model, model.labels.index(NONE)
        self._gesture_ids, self._person_ids = count(first_gesture_id), count(first_person_id)
        self._movers: list[_Mover] = []
        self._gaps: dict[tuple[int, int], float] = {}  # Between the necks of two regions, smoothed.

    @property
    def latest_gesture(self) -> Gesture | None:
        """Of those that are under way."""
        return max(filter(None, (own.debouncer.current for own in self._movers)), key=lambda own: own.id, default=None)

    def update(self, window: WindowScores, threshold: float) -> tuple[list[Person], list[Gesture]]:
        """Who moves in this window, and the gestures that start or end with it."""
        changes, people = list(self._regroup(window)), []
        for mover in self._movers:
            regions = [region for region in window.regions if region.id in mover.region_ids]
            box, scores = _enclosing([region.box for region in regions]), self._scores(regions)
            own = mover.debouncer.update(window.start, window.end, scores, box, threshold)
            if regions:
                heaviest = max(regions, key=lambda region: region.mass)
                mover.person_score += _SMOOTHING * (heaviest.person_score - mover.person_score)
            if regions and (mover.person_score > 0.5 or mover.debouncer.current):
                mover.id, gesture = mover.id or next(self._person_ids), mover.debouncer.current
                people.append(Person(mover.id, box, gesture.label if gesture else NONE, scores, regions))
            changes += (replace(gesture, person=mover.id) for gesture in own)
        self._movers = [mover for mover in self._movers if mover.region_ids or mover.debouncer.current]
        return people, changes

    def flush(self, t: int) -> list[Gesture]:
        """The stream has stopped, so every gesture ends and everyone is forgotten."""
        ended = [replace(gesture, person=mover.id) for mover in self._movers for gesture in mover.debouncer.end(t)]
        self._movers, self._gaps = [], {}
        return ended

    def _scores(self, regions: list[RegionScores]) -> np.ndarray:
        least = _LEAST_MASS * max((region.mass for region in regions), default=0)
        heard = [region.scores for region in regions if region.mass >= least]
        return min(heard, key=lambda scores: scores[self._none], default=self._model.stillness)

    def _regroup(self, window: WindowScores) -> Iterator[Gesture]:
        """Yields the end of a gesture that two who turn out to be one had both started."""
        for region in window.regions:
            if not self._owner(region.id):
                self._add(region.id)
        for gone, kept in window.merged.items():
            yield from self._join(gone, kept, window.end)
        for mover in self._movers:
            mover.region_ids &= window.remembered
        self._gaps = {pair: gap for pair, gap in self._gaps.items() if window.remembered.issuperset(pair)}
        for one, other in combinations(sorted(window.regions, key=lambda region: region.id), 2):
            owner = self._owner(one.id)
            is_joined = owner is self._owner(other.id)
            gap = self._gaps.get((one.id, other.id), _OTHER_NECK)
            self._gaps[one.id, other.id] = gap = gap + _SMOOTHING * (_neck_gap(one, other) - gap)
            if gap < _SAME_NECK and not is_joined:
                yield from self._join(one.id, other.id, window.end)
            elif gap > _OTHER_NECK and is_joined and owner:
                # The one who gestures keeps the id, and else the region that has been there longer.
                is_gesturing = owner.debouncer.current and other.scores[self._none] < one.scores[self._none]
                owner.region_ids.remove(leaving := one.id if is_gesturing else other.id)
                self._add(leaving)

    def _owner(self, region_id: int) -> _Mover | None:
        return next((mover for mover in self._movers if region_id in mover.region_ids), None)

    def _add(self, region_id: int) -> None:
        self._movers.append(
            _Mover(Debouncer(self._model.labels, self._model.start_rule, self._gesture_ids), {region_id})
        )

    def _join(self, one: int, other: int, t: int) -> Iterator[Gesture]:
        movers = [mover for mover in self._movers if mover.region_ids & {one, other}]
        if len(movers) == 2:
            kept, gone = sorted(movers, key=lambda mover: (not mover.debouncer.current, mover.id or math.inf))
            kept.region_ids |= gone.region_ids
            self._movers.remove(gone)
            yield from (replace(gesture, person=gone.id) for gesture in gone.debouncer.end(t))


def _neck_gap(one: RegionScores, other: RegionScores) -> float:
    """In metres, and at most 1. Heights are less certain than sides, so they count half."""
    if not (one.neck and other.neck) or min(one.person_score, other.person_score) < 0.5:
        return 1.0
    pixels = math.hypot(one.neck[0] - other.neck[0], (one.neck[1] - other.neck[1]) / 2)
    return min(pixels / math.sqrt(one.pixels_per_metre * other.pixels_per_metre), 1.0)


def _enclosing(boxes: list[Box]) -> Box:
    left, top = (min((box[axis] for box in boxes), default=0) for axis in (0, 1))
    right, bottom = (max((box[axis] + box[axis + 2] for box in boxes), default=0) for axis in (0, 1))
    return left, top, right - left, bottom - top
