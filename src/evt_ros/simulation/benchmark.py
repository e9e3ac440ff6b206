"""Seeded simulated clips that training never sees."""

from collections.abc import Iterator

from evstream.chance import Chance
from evstream.events import Events, Size
from evt_ros.debounce import Gesture
from evt_ros.labels import GESTURES
from evt_ros.model import GestureModel
from evt_ros.recogniser import Recogniser
from evt_ros.simulation.people import Act, Clip, random_clip
from evt_ros.simulation.streams import as_recorded

CLIP_SECONDS = 3.0


def gesture_clips(split: str, count: int) -> Iterator[Clip]:
    for index in range(count):
        chance = Chance(split, index)
        yield as_recorded(random_clip([Act(GESTURES[index % len(GESTURES)], -1)], CLIP_SECONDS, chance), chance)


def started_gestures(model: GestureModel, events: Events, size: Size) -> list[Gesture]:
    recogniser = Recogniser(model, size)
    readings = recogniser.take(events) + recogniser.flush()
    return [change for reading in readings for change in reading.changes if change.started]


def clip_accuracy(model: GestureModel, split: str, count: int) -> dict[str, int]:
    """A clip is right when its gesture starts and no other does."""
    right = sum(
        {gesture.label for gesture in started_gestures(model, clip.events, clip.size)} == {clip.script[0].label}
        for clip in gesture_clips(split, count)
    )
    return {"clips": count, "right": right}
