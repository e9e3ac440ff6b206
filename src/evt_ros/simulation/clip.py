"""A simulated recording with its truth, and how one is filmed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from evstream.events import Events, Size
from evstream.geometry.frames import turn
from evstream.simulation.rng import Rng
from evstream.simulation.sensor import Pixels, Sensor
from evt_ros.labels import NONE
from evt_ros.simulation.motion import Arms, Mover
from evt_ros.simulation.painter import paint

FRAME_US = 10_000
_SLOW_PIXELS = 2.2  # A frame. What is slower needs only every other frame.
CHUNK = 32  # Frames that are painted at a time.


class Act(NamedTuple):
    """From `start` on, in seconds. The arms take `lead` seconds before it to get there."""

    label: str
    start: float
    lead: float = 0.45
    perform: Callable[[Mover], Arms] | None = None


class Turning(NamedTuple):
    """A camera's steady turn, as its gyro gives it."""

    rate: np.ndarray  # Radians a second, about the optical frame's axes.
    focal: float
    size: Size

    def warp(self, start: int, end: int) -> np.ndarray:
        """Takes the pixels at one time to those at another."""
        return self.warps(np.array([start - end]))[0]

    def warps(self, earlier_us: np.ndarray) -> np.ndarray:
        lens = np.array([[self.focal, 0, self.size.width / 2], [0, self.focal, self.size.height / 2], [0, 0, 1]])
        return lens @ np.array([turn(*self.rate * own / 1e6) for own in earlier_us]) @ np.linalg.inv(lens)


@dataclass(frozen=True)
class Clip:
    events: Events
    size: Size
    duration: int
    script: Sequence[Act]
    landmarks: np.ndarray  # Per frame, the pixels of the neck, the left wrist and the right one. NaN without a person.
    pixels_per_metre: float = float("nan")
    shows_background: bool = False  # The camera moves, so not every event is the person's.
    turning: Turning | None = None

    def gestures(self) -> list[tuple[str, float, float]]:
        """Each gesture's label, start and end in seconds."""
        seconds = self.duration / 1e6
        ends = [min(act.start - act.lead, seconds) for act in self.script[1:]] + [seconds]
        return [
            (act.label, max(act.start, 0), end)
            for act, end in zip(self.script, ends, strict=True)
            if act.label != NONE and end > max(act.start, 0)
        ]


def clip_without_person(events: Events, size: Size, duration: int) -> Clip:
    return Clip(events, size, duration, [Act(NONE, 0)], np.full((1, 3, 2), np.nan))


def mover_for(seconds: float, rng: Rng) -> Mover:
    return Mover(np.arange(0, max(seconds * 1e6, FRAME_US) + 1, FRAME_US) / 1e6, rng)


def painted(rows: np.ndarray, background: np.ndarray) -> Iterator[np.ndarray]:
    return (paint(background, rows[first : first + CHUNK]) for first in range(0, len(rows), CHUNK))


def filmed(chunks: Iterator[np.ndarray], pixels: Pixels, rng: Rng, stride: int = 1) -> Events:
    """Of every `stride`th frame."""
    first = next(chunks)
    sensor = Sensor(pixels, first[0], FRAME_US * stride, rng)
    return Events.join([sensor.watch(first[1:]), *map(sensor.watch, chunks)])


def stride_for(rows: np.ndarray) -> int:
    steps = np.abs(np.diff(rows[..., :4], axis=0)).max((1, 2), initial=0)
    return 2 if len(steps) > CHUNK and np.quantile(steps, 0.8) < _SLOW_PIXELS else 1


def filmed_strokes(rows: np.ndarray, background: np.ndarray, rng: Rng) -> Events:
    """By a random sensor. Only the part of the picture that the strokes reach is worked out."""
    ends, reach = rows[..., :4].reshape(-1, 2), rows[..., 4:6].max() + 2
    left, top = (ends.min(0) - reach).clip(0, np.array(background.shape[::-1]) - 1).astype(int).tolist()
    right, bottom = (ends.max(0) + reach).clip((left + 1, top + 1)).astype(int).tolist()
    stride = stride_for(rows)
    rows = rows[::stride].copy()
    rows[..., :4] -= (left, top) * 2
    events = filmed(painted(rows, background[top:bottom, left:right]), Pixels.random(rng), rng, stride)
    return Events.of(events.t, events.x + left, events.y + top, events.p)


def excerpt(events: Events, start: int, end: int) -> Events:
    first, last = np.searchsorted(events.t, (start, end))
    return events[first:last]


def random_background(size: Size, rng: Rng, busy: bool = False) -> np.ndarray:
    coarse = rng.arrays.normal(0, rng.log_between(0.02, 0.3), (5, 5)).astype(np.float32)
    picture = cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)
    scale, contrast = min(*size, 128), rng.between(0.25, 0.6)
    for _ in range(rng.count(2, 25) * size.width * size.height // scale**2 if busy or rng.happens(0.45) else 0):
        x, y = rng.count(0, size.width), rng.count(0, size.height)
        across, down = (int(rng.log_between(0.02, 0.7) * scale) for _ in range(2))
        if rng.happens(0.85):
            picture[max(y - down, 0) : y, max(x - across, 0) : x] = rng.around(0, contrast)
        else:
            cv2.ellipse(picture, ((x, y), (across, down), rng.between(0, 180)), rng.around(0, contrast), -1)
    for _ in range(rng.count(2, 30) if busy and rng.happens(0.4) else 0):  # A room's edges, in perspective.
        ends = rng.arrays.integers(0, size, (2, 2)).tolist()
        cv2.line(picture, *ends, rng.around(0, contrast), rng.count(1, 6))
    if rng.happens(0.4):
        grain = rng.arrays.normal(0, rng.log_between(0.02, 0.25), (size.height // 3 + 1, size.width // 3 + 1))
        picture += cv2.resize(grain.astype(np.float32), size, interpolation=cv2.INTER_CUBIC)
    return cv2.GaussianBlur(picture, (3, 3), 0.6)
