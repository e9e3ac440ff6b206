"""Seeded simulated clips that training never sees."""

from collections.abc import Iterator
from dataclasses import replace

from evstream.events import Size
from evstream.inference.model_file import ModelFile
from evstream.simulation import interference
from evstream.simulation.rng import Rng
from evt_ros.labels import GESTURES
from evt_ros.model import model_from
from evt_ros.recogniser import started_gestures
from evt_ros.simulation.clip import Act, Clip
from evt_ros.simulation.people import random_clip
from evt_ros.simulation.scenes import as_recorded

CLIP_SECONDS = 3.0


def gesture_clips(split: str, count: int, size: Size = Size(128, 128), like_dvs128: bool = False) -> Iterator[Clip]:
    for index in range(count):
        rng = Rng(split, index)
        clip = random_clip([Act(GESTURES[index % len(GESTURES)], -1)], CLIP_SECONDS, rng, size, like_dvs128)
        if like_dvs128:
            noise = interference.background_noise(size, clip.duration, 0.3, rng, 0.8)
            yield replace(clip, events=interference.mixed(clip.events, noise))
        else:
            yield as_recorded(clip, rng)


def clip_accuracy(file: ModelFile, split: str, count: int) -> dict[str, int]:
    """A clip is right when its gesture starts and no other does."""
    model = model_from(file)
    right = sum(
        {gesture.label for gesture in started_gestures(model, [clip.events], clip.size)} == {clip.script[0].label}
        for clip in gesture_clips(split, count)
    )
    return {"clips": count, "right": right}
