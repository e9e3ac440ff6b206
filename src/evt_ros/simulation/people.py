"""A person who acts out a script in front of a simulated event camera."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from evstream.events import Events, Size
from evstream.simulation.rng import Rng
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


def mover_for(seconds: float, rng: Rng) -> Mover:
    return Mover(np.arange(0, seconds * 1e6 + 1, FRAME_US) / 1e6, rng)


def acted(script: Sequence[Act], mover: Mover) -> Arms:
    def arms_of(act: Act) -> Arms:
        if act.perform:
            return act.perform(mover)
        return (mover.rng.one_of(everyday.ACTIVITIES) if act.label == NONE else PERFORMANCES[act.label])(mover)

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


def filmed(chunks: Iterator[np.ndarray], pixels: Pixels, rng: Rng) -> Events:
    first = next(chunks)
    sensor = Sensor(pixels, first[0], FRAME_US, rng)
    return Events.join([sensor.watch(first[1:]), *map(sensor.watch, chunks)])


def random_clip(
    script: Sequence[Act], seconds: float, rng: Rng, size: Size = Size(128, 128), like_dvs128: bool = False
) -> Clip:
    """A random person, place and sensor, without noise. `like_dvs128` frames as that data set does."""
    mover = mover_for(seconds, rng)
    limbs, landmarks = Body(rng).limbs(acted(script, mover), mover, None)
    framing = _dvs128_framing(mover, size) if like_dvs128 else _random_framing(mover, size, landmarks)
    rows = strokes(limbs, framing)
    if rng.happens(0.2):
        scale = framing.pixels_per_metre[0]
        cast = shadow(rows, (rng.around(0, 0.3) * scale, rng.between(0, 0.25) * scale), rng.between(0.05, 0.3))
        rows = np.concatenate([rows, cast], 1)
    events = filmed(painted(rows, _background(size, rng)), Pixels.random(rng), rng)
    return Clip(events, size, round(seconds * 1e6), script, framing.project(landmarks)[0])


def passing_clip(seconds: float, rng: Rng, size: Size = Size(128, 128)) -> Clip:
    """No gesture: someone walks by or comes closer, the camera moves, or a lamp is switched."""
    mover = mover_for(seconds, rng)
    t, script = mover.t, [Act(NONE, 0)]
    cause = rng.one_of(["walking", "camera", "lamp"], [0.55, 0.35, 0.1])
    stride = mover.phase(0.7, 1.2) if cause == "walking" else None
    limbs, landmarks = Body(rng).limbs(
        acted(script, mover) if stride is None else everyday.swing(mover, stride), mover, stride
    )
    scale, distance = rng.log_between(0.2, 0.8) * min(size), rng.between(1.5, 4)
    neck = np.zeros((len(t), 2)) + (rng.between(0.3, 0.7) * size.width, rng.between(0.15, 0.5) * size.height)
    scales, shifts, turn = np.full(len(t), scale), None, rng.around(0, 0.4)
    if stride is not None:
        turn, walked = rng.between(-math.pi, math.pi), (t - seconds / 2) * rng.between(0.2, 1.2)
        scales = scale * distance / (distance - walked * math.cos(turn)).clip(0.7)
        neck += np.stack([walked * math.sin(turn), 0.015 * np.sin(2 * stride)], 1) * scales[:, None]
    elif cause == "camera":
        shifts = mover.wander(rng.log_between(0.3, 5), 2) * rng.log_between(0.3, 6)
        shifts += (t[:, None] - seconds / 2) * rng.arrays.normal(0, rng.log_between(2, 60), 2)
        neck += shifts + size.width * 9 * rng.happens(0.4)
    framing = Framing(neck, scales, distance, turn)
    chunks = painted(strokes(limbs, framing), _background(size, rng, busy=cause == "camera"), shifts)
    if cause == "lamp":
        chunks = _lit(chunks, np.tanh(mover.wander(rng.between(0.3, 3), 1) * 8), _background(size, rng, busy=True))
    return Clip(
        filmed(chunks, Pixels.random(rng), rng), size, round(seconds * 1e6), script, framing.project(landmarks)[0]
    )


def _lit(chunks: Iterator[np.ndarray], power: np.ndarray, lit: np.ndarray) -> Iterator[np.ndarray]:
    for index, chunk in enumerate(chunks):
        yield chunk + power[index * _CHUNK :][: len(chunk), None].astype(np.float32) * lit.clip(0)


def _dvs128_framing(mover: Mover, size: Size) -> Framing:
    rng = mover.rng
    neck = rng.around(0.5, 0.03) * size.width, rng.between(0.42, 0.55) * size.height
    return still_framing(
        mover, neck, rng.between(0.5, 0.68) * size.height, rng.between(1.3, 1.9), turn=rng.around(0, 0.08)
    )


def _random_framing(mover: Mover, size: Size, landmarks: np.ndarray) -> Framing:
    """Anywhere in the picture, from a third of its height to as close as the hands still fit."""
    rng, shorter = mover.rng, min(size)
    angles = {"turn": rng.around(0, 0.22), "tilt": rng.around(0, 0.13), "roll": rng.around(0, 0.06)}
    distance = rng.log_between(0.95, 3.0)
    wrists = still_framing(mover, (0, 0), 1, distance, **angles).project(landmarks)[0][:, 1:]
    travel = np.linalg.norm(np.diff(wrists, axis=0), axis=2).sum(0)
    moving = wrists[:, travel > 0.2 * travel.max()].reshape(-1, 2)
    low: np.ndarray
    low, high = moving.min(0) - (0.08, 0.18), moving.max(0) + (0.08, 0.05)
    span = rng.one_of([(0.2, 0.42), (0.42, 0.85), (0.85, 2.8)], [0.25, 0.68, 0.07])
    if span[0] < 0.85:  # Short of a close-up, people keep their head in the picture.
        low, high = np.minimum(low, (-0.12, -0.28)), np.maximum(high, (0.12, 0.1))
    scale = min(rng.log_between(*span), 1.25 / (high - low).max()) * shorter
    slack = (np.array(size) - (high - low) * scale).clip(0)
    neck = np.array(size) / 2 - (low + high) / 2 * scale + slack * rng.arrays.uniform(-0.5, 0.5, 2)
    if rng.happens(0.5) and scale < 0.85 * shorter:
        neck = np.array([rng.around(0.5, 0.06), rng.between(0.3, 0.6)]) * size
    return still_framing(mover, tuple(neck), scale, distance, **angles)


def _background(size: Size, rng: Rng, busy: bool = False) -> np.ndarray:
    coarse = rng.arrays.normal(0, rng.log_between(0.02, 0.3), (5, 5)).astype(np.float32)
    picture = cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)
    for _ in range(rng.count(2, 25) if busy or rng.happens(0.45) else 0):
        x, y = rng.count(0, size.width), rng.count(0, size.height)
        across, down = (int(rng.log_between(0.02, 0.6) * side) for side in size)
        picture[max(y - down, 0) : y, max(x - across, 0) : x] = rng.around(0, 0.5)
    return cv2.GaussianBlur(picture, (3, 3), 0.6)
