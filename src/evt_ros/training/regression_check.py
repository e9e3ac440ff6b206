"""Checks that teaching has not hurt what a model knew."""

from collections.abc import Iterator
from typing import NamedTuple

from evstream.simulation.rng import Rng
from evt_ros.inference.gesture_model import GestureModel
from evt_ros.labels import GESTURES, NONE
from evt_ros.recogniser import started_gestures
from evt_ros.simulation.clip import Act, Clip
from evt_ros.simulation.people import random_clip
from evt_ros.simulation.scenes import as_recorded
from evt_ros.simulation.things import thing_clip
from evt_ros.training.lessons import Lesson

_CLIPS, _NON_GESTURE_CLIPS, _SECONDS = 12, 36, 2.5
_TOLERATED_SHARE = 0.1  # A clip or so is always on the edge, and tips with any change.


class Comparison(NamedTuple):
    """How many clips of one label were right."""

    label: str
    clips: int
    before: int
    after: int

    @property
    def has_suffered(self) -> bool:
        return self.before - self.after > _TOLERATED_SHARE * self.clips


def compared(old: GestureModel, new: GestureModel, earlier: list[Lesson]) -> Iterator[Comparison]:
    """On simulated people that no training has seen, and on variations of the `earlier` lessons."""
    for label in old.labels:
        if clips := list(_clips(label, [lesson for lesson in earlier if lesson.label == label])):
            before, after = (sum(_is_right(model, clip, label) for clip in clips) for model in (old, new))
            yield Comparison(label, len(clips), before, after)


def _clips(label: str, lessons: list[Lesson]) -> Iterator[Clip]:
    for index in range(_NON_GESTURE_CLIPS if label == NONE else _CLIPS):
        rng = Rng("teaching check", label, index)
        if label == NONE and index % 4 == 0:
            yield as_recorded(thing_clip(_SECONDS, rng), rng)
        elif label in (*GESTURES, NONE):
            yield as_recorded(random_clip([Act(label, -1)], _SECONDS, rng, like_dvs128=index % 2 == 1), rng)
        if lessons:
            yield lessons[index % len(lessons)].varied(rng)


def _is_right(model: GestureModel, clip: Clip, label: str) -> bool:
    return {gesture.label for gesture in started_gestures(model, [clip.events], clip.size)} == {label} - {NONE}
