"""Scenes of several people and things, put together from single clips, as real cameras deliver them."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from evstream.conditioning.filters import BackgroundFilter
from evstream.events import Events, Size
from evstream.simulation import interference
from evstream.simulation.rng import Rng
from evt_ros.simulation.captures import Motions
from evt_ros.simulation.clip import Act, Clip
from evt_ros.simulation.moving_camera import CameraMotion, moving_camera_clip
from evt_ros.simulation.people import HAND_SHOT, captured_clip, random_clip, walking_clip
from evt_ros.simulation.scripts import hand_script, random_script
from evt_ros.simulation.things import thing_clip

_LEAST_PIXELS_PER_METRE, _PLENTY_PER_SECOND = 25, 9_000
_COMPANIONS, _WALKER_WEIGHT = 150, 20


@dataclass(frozen=True)
class Scene:
    """Its clips are all in the one picture. They do not hide each other."""

    events: Events
    clips: list[Clip]


def any_clip(seconds: float, rng: Rng, motions: Motions | None = None) -> Clip:
    """One person or thing, without noise. The script keeps only labels and times, so that the clip can be stored."""
    shares = {"script": 0.5, "hand": 0.04, "capture": 0.17 * bool(motions), "walk": 0.01, "thing": 0.12, "camera": 0.16}
    kind = rng.one_of(list(shares), list(shares.values()))
    if kind == "capture" and motions:
        return captured_clip(*motions.lively_excerpt(seconds, rng), rng)
    if kind == "walk":
        return walking_clip(seconds, rng, Size(200, 128))
    if kind == "thing":
        return thing_clip(seconds, rng)
    script = random_script(seconds, rng)
    if kind == "camera":
        motion = CameraMotion.random(rng)
        is_empty = rng.happens(0.1 + 20 * motion.sway)  # A strong sway would hide any gesture.
        clip = moving_camera_clip(None if is_empty else script, seconds, motion, rng, motions=motions)
    elif kind == "hand":
        script = hand_script(seconds, rng)
        clip = random_clip(script, seconds, rng, shot=HAND_SHOT)
    else:
        clip = random_clip(script, seconds, rng, motions=motions)
    return replace(clip, script=[act._replace(perform=None) for act in clip.script])


def random_scenes(clips: Iterable[Clip], rng: Rng) -> Iterator[Scene]:
    """One for each clip, varied, and often beside one or two of the clips before it."""
    recent = deque[Clip](maxlen=_COMPANIONS)
    for clip in clips:
        if clip.shows_background:
            yield recorded_scene([clip if rng.happens(0.85) else replace(clip, turning=None)], rng)
            continue
        weights = [_WALKER_WEIGHT if _crosses(own) else 1 for own in recent]
        others = [rng.one_of(recent, weights) for _ in range(rng.one_of([0, 1, 2], [0.71, 0.26, 0.03])) if recent]
        recent.append(clip)
        yield recorded_scene(side_by_side([clip, *others], rng), rng)


def recorded_scene(clips: list[Clip], rng: Rng) -> Scene:
    events = interference.mixed(*(thinned(clip, rng) for clip in clips))
    return Scene(with_camera_faults(events, clips, rng), clips)


def side_by_side(clips: list[Clip], rng: Rng) -> list[Clip]:
    """Each at another size and tempo, a random gap from the last. Someone who walks may cross the others."""
    placed, right = list[tuple[Clip, float, float, float]](), 0.0
    for clip in clips:
        scale = rng.log_between(0.5, 1) if rng.happens(0.3 if len(clips) == 1 else 0.6) else 1.0
        scale = max(scale, min(_LEAST_PIXELS_PER_METRE / clip.pixels_per_metre, 1.0))
        low, high = np.quantile(clip.events.x[::37], (0.03, 0.97)) * scale if len(clip.events) else (0, 0)
        crosses = _crosses(clip)
        left = right + rng.between(0, 0.45) * (high - low + 20) - low if placed and not crosses else 0.0
        placed.append((clip, scale, max(left, 0), rng.between(0, 1 - scale) * clip.size.height))
        right = right if crosses else max(left, 0) + high
    width = max(round(left + clip.size.width * scale) for clip, scale, left, _ in placed)
    size = Size(max(width, clips[0].size.height), clips[0].size.height)
    return [
        moved(clip, size, scale, (left, top), rng.log_between(0.85, 1.18), rng) for clip, scale, left, top in placed
    ]


def _crosses(clip: Clip) -> bool:
    """Only someone who walks by is filmed in a wide picture."""
    return clip.size.width > clip.size.height


def moved(clip: Clip, size: Size, scale: float, corner: tuple[float, float], slowing: float, rng: Rng) -> Clip:
    """Scaled, put with its corner somewhere in a picture of `size`, and made to last `slowing` times as long."""
    events, corner = clip.events, (round(corner[0]), round(corner[1]))
    x, y = (
        (values + rng.arrays.random(len(events), np.float32)) * np.float32(scale) + offset
        if scale != 1
        else values + offset
        for values, offset in zip((events.x, events.y), corner, strict=True)
    )
    frames = (np.arange(int(len(clip.landmarks) * slowing) + 1) / slowing).astype(int).clip(max=len(clip.landmarks) - 1)
    return Clip(
        Events.of(events.t * slowing, x, y, events.p).inside(size),
        size,
        round(clip.duration * slowing),
        [Act(act.label, act.start * slowing, act.lead * slowing) for act in clip.script],
        clip.landmarks[frames] * scale + corner,
        clip.pixels_per_metre * scale,
    )


def _plenty(clip: Clip) -> float:
    """Enough events to show a gesture. A moving camera spends most of its events on the background."""
    return (_PLENTY_PER_SECOND * (8 if clip.shows_background else 1)) * clip.duration / 1e6


def thinned(clip: Clip, rng: Rng) -> Events:
    """Often a sensor loses events."""
    events, plenty = clip.events, _plenty(clip)
    if not rng.happens(0.5) or len(events) <= plenty:
        return events
    return events.where(
        rng.arrays.random(len(events), np.float32) < rng.log_between(max(0.15, plenty / len(events)), 1)
    )


def as_recorded(clip: Clip, rng: Rng) -> Clip:
    return replace(clip, events=with_camera_faults(thinned(clip, rng), [clip], rng))


def with_camera_faults(events: Events, clips: list[Clip], rng: Rng) -> Events:
    """A random camera's noise, hot pixels and flicker, or its denoiser."""
    size, duration, plenty = clips[0].size, max(clip.duration for clip in clips), _plenty(clips[0])
    denoised = rng.happens(0.3)
    if denoised:
        cleaned = BackgroundFilter(size, int(rng.log_between(3_000, 30_000)), rng.count(1, 3))(events)
        events = cleaned if len(cleaned) > max(0.25 * len(events), plenty / 2) else events
    hertz = rng.log_between(0.002, 0.05) if rng.happens(0.7 if denoised else 0.3) else rng.log_between(0.05, 3.5)
    sources = [events, interference.background_noise(size, duration, hertz, rng, rng.between(0.3, 0.9))]
    if rng.happens(0.15):
        sources.append(interference.hot_pixels(size, duration, rng.count(1, 25), rng.log_between(20, 1000), rng))
    if rng.happens(0.04):
        sources.append(interference.flicker(size, duration, rng.one_of([100, 120]), rng.log_between(0.05, 2), rng))
    return interference.mixed(*sources)
