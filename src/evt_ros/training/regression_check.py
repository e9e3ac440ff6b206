"""Checks that teaching has not hurt what a model knew."""

from collections.abc import Collection, Iterator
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
_LOOKALIKE_CLIPS = 48
_TOLERATED_SHARE = 0.1  # A clip or so is always on the edge, and tips with any change.
_TOLERATED_TAKEN_SHARE = 0.05


class Comparison(NamedTuple):
    """How many clips of one label were right."""

    label: str
    clips: int
    before: int
    after: int
    taken: int  # Were right, and now start the gesture that was taught.

    @property
    def has_suffered(self) -> bool:
        return (
            self.before - self.after > _TOLERATED_SHARE * self.clips or self.taken > _TOLERATED_TAKEN_SHARE * self.clips
        )


def compared(
    old: GestureModel, new: GestureModel, taught: str, earlier: list[Lesson], lookalikes: Collection[str] = ()
) -> Iterator[Comparison]:
    """On simulated people that no training has seen, and on variations of the `earlier` lessons.

    The old gestures that are `lookalikes` of the one that was `taught` get more clips.
    """
    for label in old.labels:
        count = _LOOKALIKE_CLIPS if label in lookalikes else _NON_GESTURE_CLIPS if label == NONE else _CLIPS
        if clips := list(_clips(label, count, [lesson for lesson in earlier if lesson.label == label])):
            before, after = ([_started(model, clip) for clip in clips] for model in (old, new))
            right = {label} - {NONE}
            taken = sum(was == right and taught in now - right for was, now in zip(before, after, strict=True))
            yield Comparison(label, len(clips), before.count(right), after.count(right), taken * (label != NONE))


def _clips(label: str, count: int, lessons: list[Lesson]) -> Iterator[Clip]:
    for index in range(count):
        rng = Rng("teaching check", label, index)
        if label == NONE and index % 4 == 0:
            yield as_recorded(thing_clip(_SECONDS, rng), rng)
        elif label in (*GESTURES, NONE):
            yield as_recorded(random_clip([Act(label, -1)], _SECONDS, rng, like_dvs128=index % 2 == 1), rng)
        if lessons:
            yield lessons[index % len(lessons)].varied(rng)


def _started(model: GestureModel, clip: Clip) -> set[str]:
    return {gesture.label for gesture in started_gestures(model, [clip.events], clip.size)}
