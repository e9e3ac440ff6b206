"""Random streams of gestures and everything between them, as real cameras deliver them."""

from dataclasses import replace

import numpy as np

from evstream.conditioning.filters import BackgroundFilter
from evstream.events import Events
from evstream.simulation import interference
from evstream.simulation.rng import Rng
from evt_ros.labels import GESTURES, NONE, mirrored
from evt_ros.simulation import everyday
from evt_ros.simulation.people import Act, Clip, passing_clip, random_clip


def random_stream(seconds: float, rng: Rng) -> Clip:
    if rng.happens(0.1):
        return passing_clip(seconds, rng)

    def act(is_gesture: bool, start: float) -> Act:
        rests = not is_gesture and rng.happens(0.25)
        label = rng.one_of(GESTURES) if is_gesture else NONE
        return Act(label, start, rng.between(0.3, 0.7), everyday.stand if rests else None)

    pattern = rng.one_of(["G", "-", "-G", "G-", "GG"], [0.38, 0.17, 0.22, 0.13, 0.1])
    starts = (-1.0, rng.between(0.3, 0.65) * seconds)
    return random_clip([act(kind == "G", start) for kind, start in zip(pattern, starts, strict=False)], seconds, rng)


def mirror_image(clip: Clip) -> Clip:
    width = clip.size.width
    return replace(
        clip,
        events=replace(clip.events, x=width - 1 - clip.events.x),
        script=[act._replace(label=mirrored(act.label)) for act in clip.script],
        landmarks=clip.landmarks[:, [0, 2, 1]] * (-1, 1) + (width, 0),
    )


def as_recorded(clip: Clip, rng: Rng) -> Clip:
    """With a random camera's faults: lost events, noise, hot pixels, flicker, a denoiser, bad polarity."""
    events, size, duration, arrays = clip.events, clip.size, clip.duration, rng.arrays
    plenty = 9_000 * duration / 1e6
    if rng.happens(0.6) and len(events) > plenty:
        kept = rng.log_between(max(0.15, plenty / len(events)), 1)
        events = events.where(arrays.random(len(events), np.float32) < kept)
    denoised = rng.happens(0.4)
    if denoised:
        cleaned = BackgroundFilter(size, int(rng.log_between(3_000, 30_000)), rng.count(1, 3))(events)
        events = cleaned if len(cleaned) > max(0.25 * len(events), plenty / 2) else events
    quiet = denoised and rng.happens(0.7)
    hertz = rng.log_between(0.003, 0.05) if quiet else rng.log_between(0.05, 3.5)
    sources = [events, interference.background_noise(size, duration, hertz, rng, rng.between(0.3, 0.9))]
    if rng.happens(0.2):
        sources.append(interference.hot_pixels(size, duration, rng.count(1, 25), rng.log_between(20, 1000), rng))
    if rng.happens(0.07):
        sources.append(interference.flicker(size, duration, rng.one_of([100, 120]), rng.log_between(0.05, 2), rng))
    events = interference.mixed(*sources)
    polarity = rng.one_of(["true", "flipped", "useless"], [0.35, 0.35, 0.3])
    if polarity != "true":
        useless = polarity == "useless"
        events = replace(events, p=arrays.integers(0, 2, len(events), np.uint8) if useless else 1 - events.p)
    return replace(clip, events=events)


def excerpt(events: Events, start: int, end: int) -> Events:
    first, last = np.searchsorted(events.t, (start, end))
    return events[first:last]
