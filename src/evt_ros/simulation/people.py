"""A person who acts out a script in front of a simulated event camera."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from evstream.events import Events, Size
from evstream.simulation.rng import Chance
from evstream.simulation.sensor import Pixels, Sensor
from evt_ros.labels import NONE
from evt_ros.simulation import everyday
from evt_ros.simulation.body import Body
from evt_ros.simulation.gestures import PERFORMANCES
from evt_ros.simulation.motion import Arms, Mover, eased
from evt_ros.simulation.painter import Framing, paint, shadow, strokes

FRAME_US = 6_000
_CHUNK = 16


class Act(NamedTuple):
    """From `start` on, in seconds. The arms take `lead` seconds before it to get there."""

    label: str
    start: float
    lead: float = 0.45
    perform: Callable[[Mover], Arms] | None = None


@dataclass(frozen=True)
class Clip:
    events: Events
    size: Size
    duration: int
    script: Sequence[Act]
    landmarks: np.ndarray  # Per frame, the pixels of the neck, the left wrist and the right one.

    def gestures(self) -> list[tuple[str, float, float]]:
        """Each gesture's label, start and end in seconds."""
        ends = [act.start - act.lead for act in self.script[1:]] + [self.duration / 1e6]
        return [
            (act.label, max(act.start, 0), end) for act, end in zip(self.script, ends, strict=True) if act.label != NONE
        ]


def mover_for(seconds: float, chance: Chance) -> Mover:
    return Mover(np.arange(0, seconds * 1e6 + 1, FRAME_US) / 1e6, chance)


def acted(script: Sequence[Act], mover: Mover) -> Arms:
    def arms_of(act: Act) -> Arms:
        if act.perform:
            return act.perform(mover)
        return (mover.chance.one_of(everyday.ACTIVITIES) if act.label == NONE else PERFORMANCES[act.label])(mover)

    left, right = arms_of(script[0])
    for act in script[1:]:
        share, (next_left, next_right) = eased(1 + (mover.t - act.start) / act.lead), arms_of(act)
        left, right = left.blended(next_left, share), right.blended(next_right, share)
    return left, right


def still_framing(
    mover: Mover, neck: tuple[float, float], pixels_per_metre: float, distance: float, **angles: float
) -> Framing:
    count = len(mover.t)
    return Framing(np.tile(neck, (count, 1)), np.full(count, pixels_per_metre), distance, **angles)


def painted(rows: np.ndarray, background: np.ndarray, shifts: np.ndarray | None = None) -> Iterator[np.ndarray]:
    """Chunks of frames. `shifts` moves the background, as a moving camera does."""
    for first in range(0, len(rows), _CHUNK):
        behind = background
        if shifts is not None:
            moves = [np.array([[1, 0, x], [0, 1, y]]) for x, y in shifts[first : first + _CHUNK]]
            behind = np.stack(
                [
                    cv2.warpAffine(background, move, background.shape[::-1], borderMode=cv2.BORDER_REFLECT)
                    for move in moves
                ]
            )
        yield paint(behind, rows[first : first + _CHUNK])


def filmed(chunks: Iterator[np.ndarray], pixels: Pixels, chance: Chance) -> Events:
    first = next(chunks)
    sensor = Sensor(pixels, first[0], FRAME_US, chance)
    return Events.join([sensor.watch(first[1:]), *map(sensor.watch, chunks)])


def random_clip(
    script: Sequence[Act], seconds: float, chance: Chance, size: Size = Size(128, 128), like_dvs128: bool = False
) -> Clip:
    """A random person, place and sensor, without noise. `like_dvs128` frames as that data set does."""
    mover = mover_for(seconds, chance)
    limbs, landmarks = Body(chance).limbs(acted(script, mover), mover, None)
    framing = _dvs128_framing(mover, size) if like_dvs128 else _random_framing(mover, size, landmarks)
    rows = strokes(limbs, framing)
    if chance.happens(0.2):
        scale = framing.pixels_per_metre[0]
        cast = shadow(rows, (chance.around(0, 0.3) * scale, chance.between(0, 0.25) * scale), chance.between(0.05, 0.3))
        rows = np.concatenate([rows, cast], 1)
    events = filmed(painted(rows, _background(size, chance)), Pixels.random(chance), chance)
    return Clip(events, size, round(seconds * 1e6), script, framing.project(landmarks)[0])


def passing_clip(seconds: float, chance: Chance, size: Size = Size(128, 128)) -> Clip:
    """No gesture: someone walks by or comes closer, the camera moves, or a lamp is switched."""
    mover = mover_for(seconds, chance)
    t, script = mover.t, [Act(NONE, 0)]
    cause = chance.one_of(["walking", "camera", "lamp"], [0.55, 0.35, 0.1])
    stride = mover.phase(0.7, 1.2) if cause == "walking" else None
    limbs, landmarks = Body(chance).limbs(
        acted(script, mover) if stride is None else everyday.swing(mover, stride), mover, stride
    )
    scale, distance = chance.log_between(0.2, 0.8) * min(size), chance.between(1.5, 4)
    neck = np.zeros((len(t), 2)) + (chance.between(0.3, 0.7) * size.width, chance.between(0.15, 0.5) * size.height)
    scales, shifts, turn = np.full(len(t), scale), None, chance.around(0, 0.4)
    if stride is not None:
        turn, walked = chance.between(-math.pi, math.pi), (t - seconds / 2) * chance.between(0.2, 1.2)
        scales = scale * distance / (distance - walked * math.cos(turn)).clip(0.7)
        neck += np.stack([walked * math.sin(turn), 0.015 * np.sin(2 * stride)], 1) * scales[:, None]
    elif cause == "camera":
        shifts = mover.wander(chance.log_between(0.3, 5), 2) * chance.log_between(0.3, 6)
        shifts += (t[:, None] - seconds / 2) * chance.arrays.normal(0, chance.log_between(2, 60), 2)
        neck += shifts + size.width * 9 * chance.happens(0.4)
    framing = Framing(neck, scales, distance, turn)
    chunks = painted(strokes(limbs, framing), _background(size, chance, busy=cause == "camera"), shifts)
    if cause == "lamp":
        chunks = _lit(
            chunks, np.tanh(mover.wander(chance.between(0.3, 3), 1) * 8), _background(size, chance, busy=True)
        )
    return Clip(
        filmed(chunks, Pixels.random(chance), chance), size, round(seconds * 1e6), script, framing.project(landmarks)[0]
    )


def _lit(chunks: Iterator[np.ndarray], power: np.ndarray, lit: np.ndarray) -> Iterator[np.ndarray]:
    for index, chunk in enumerate(chunks):
        yield chunk + power[index * _CHUNK :][: len(chunk), None].astype(np.float32) * lit.clip(0)


def _dvs128_framing(mover: Mover, size: Size) -> Framing:
    chance = mover.chance
    neck = chance.around(0.5, 0.03) * size.width, chance.between(0.42, 0.55) * size.height
    return still_framing(
        mover, neck, chance.between(0.5, 0.68) * size.height, chance.between(1.3, 1.9), turn=chance.around(0, 0.08)
    )


def _random_framing(mover: Mover, size: Size, landmarks: np.ndarray) -> Framing:
    """Anywhere in the picture, from a third of its height to as close as the hands still fit."""
    chance, shorter = mover.chance, min(size)
    angles = {"turn": chance.around(0, 0.22), "tilt": chance.around(0, 0.13), "roll": chance.around(0, 0.06)}
    distance = chance.log_between(0.95, 3.0)
    wrists = still_framing(mover, (0, 0), 1, distance, **angles).project(landmarks)[0][:, 1:]
    travel = np.linalg.norm(np.diff(wrists, axis=0), axis=2).sum(0)
    moving = wrists[:, travel > 0.2 * travel.max()].reshape(-1, 2)
    low: np.ndarray
    low, high = moving.min(0) - (0.08, 0.18), moving.max(0) + (0.08, 0.05)
    span = chance.one_of([(0.2, 0.42), (0.42, 0.85), (0.85, 2.8)], [0.25, 0.68, 0.07])
    if span[0] < 0.85:  # Short of a close-up, people keep their head in the picture.
        low, high = np.minimum(low, (-0.12, -0.28)), np.maximum(high, (0.12, 0.1))
    scale = min(chance.log_between(*span), 1.25 / (high - low).max()) * shorter
    slack = (np.array(size) - (high - low) * scale).clip(0)
    neck = np.array(size) / 2 - (low + high) / 2 * scale + slack * chance.arrays.uniform(-0.5, 0.5, 2)
    if chance.happens(0.5) and scale < 0.85 * shorter:
        neck = np.array([chance.around(0.5, 0.06), chance.between(0.3, 0.6)]) * size
    return still_framing(mover, tuple(neck), scale, distance, **angles)


def _background(size: Size, chance: Chance, busy: bool = False) -> np.ndarray:
    coarse = chance.arrays.normal(0, chance.log_between(0.02, 0.3), (5, 5)).astype(np.float32)
    picture = cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)
    for _ in range(chance.count(2, 25) if busy or chance.happens(0.45) else 0):
        x, y = chance.count(0, size.width), chance.count(0, size.height)
        across, down = (int(chance.log_between(0.02, 0.6) * side) for side in size)
        picture[max(y - down, 0) : y, max(x - across, 0) : x] = chance.around(0, 0.5)
    return cv2.GaussianBlur(picture, (3, 3), 0.6)
