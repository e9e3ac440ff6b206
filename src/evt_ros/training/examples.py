"""Labelled window sequences, cut from simulated streams."""

from dataclasses import dataclass

import numpy as np

from evstream.conditioning.conditioner import Conditioner, FilterSettings
from evstream.events import Events, Size
from evstream.simulation.rng import Rng
from evt_ros.labels import LABELS, NONE
from evt_ros.simulation.people import FRAME_US, Clip
from evt_ros.simulation.streams import as_recorded, excerpt, mirror_image
from evt_ros.tokens.tokeniser import Tokeniser, TokenSettings, Window

_SETTLE_SECONDS = 0.25  # How long after a change the old answer is still fair.
_EVIDENCE_SECONDS = 0.45  # How long a gesture takes to become certain.


@dataclass(frozen=True)
class Example:
    windows: list[Window]
    labels: np.ndarray
    weights: np.ndarray
    landmarks: np.ndarray  # Relative to each window's region; NaN where unknown.


def windows_of(events: Events, size: Size, settings: TokenSettings) -> list[Window]:
    """The windows that have tokens, filtered as a node would."""
    tokeniser = Tokeniser(settings, size)
    runs = filter(None, Conditioner(size, FilterSettings()).runs(events))
    return [window for run in runs for window in tokeniser.feed(run.events, run.until) if len(window.tokens)]


def filmed(
    clip: Clip, settings: TokenSettings, steps: int, rng: Rng, may_mirror: bool = True
) -> tuple[Clip, int, list[Window]]:
    """The clip through a random camera, mirrored or not; a random start; and up to `steps` windows from there."""
    clip = as_recorded(mirror_image(clip) if may_mirror and rng.happens(0.5) else clip, rng)
    length = (steps + 1) * settings.window_us
    start = rng.count(0, max(clip.duration - length, 0))
    return clip, start, windows_of(excerpt(clip.events, start, start + length), clip.size, settings)[:steps]


def example_from(clip: Clip, settings: TokenSettings, steps: int, rng: Rng) -> Example:
    clip, start, windows = filmed(clip, settings, steps, rng)
    ends = np.array([window.end for window in windows], int)
    seconds = ends / 1e6

    classes, weights = np.full(len(windows), LABELS.index(NONE)), np.ones(len(windows), np.float32)
    for label, begins, stops in clip.gestures():
        during = (seconds >= begins) & (seconds <= stops + 0.1)
        weights[(seconds > begins - _SETTLE_SECONDS) & (seconds < stops + 0.1 + _SETTLE_SECONDS)] = 0
        classes[during] = LABELS.index(label)
        weights[during] = ((seconds[during] - max(begins, start / 1e6)) / _EVIDENCE_SECONDS).clip(0.2, 1)

    boxes = np.array([window.box for window in windows]).reshape(-1, 1, 4)
    landmarks = clip.landmarks[(ends // FRAME_US).clip(0, len(clip.landmarks) - 1)]
    relative = ((landmarks - boxes[..., :2]) / boxes[..., 2:] * 2 - 1).clip(-2, 2)
    return Example(windows, classes, weights, relative.reshape(-1, 6).astype(np.float32))
