"""A person, or nobody, before a camera that turns, drives or sways."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from evstream.events import Size
from evstream.simulation.rng import Rng
from evstream.simulation.sensor import Pixels
from evt_ros.simulation.captures import Motions
from evt_ros.simulation.clip import (
    CHUNK,
    Act,
    Clip,
    Turning,
    clip_without_person,
    filmed,
    mover_for,
    random_background,
    stride_for,
)
from evt_ros.simulation.motion import Mover
from evt_ros.simulation.painter import paint, strokes
from evt_ros.simulation.people import posed, random_framing


class CameraMotion(NamedTuple):
    turn_rate: float = 0.0  # Radians a second, to the right.
    speed: float = 0.0  # Metres a second, ahead.
    sway: float = 0.0  # Radians, which no gyro reports.

    @classmethod
    def random(cls, rng: Rng) -> "CameraMotion":
        turn_rate, speed = rng.sign() * rng.between(0.08, 0.5), rng.one_of([1, 1, -1]) * rng.between(0.1, 0.5)
        ways = [cls(turn_rate), cls(0, speed), cls(turn_rate, speed), cls(sway=rng.log_between(0.002, 0.15))]
        return rng.one_of(ways, [0.42, 0.26, 0.1, 0.22])


def _swaying(mover: Mover) -> np.ndarray:
    """Across and down: at random as in a hand, or in time as on a mast, a leg or a head that nods."""
    rng = mover.rng
    if rng.happens(0.5):
        return mover.wander(rng.log_between(0.3, 2), 2)
    across = mover.phase(0.4, 2.5)
    down = across + rng.between(0, 6.3) if rng.happens(0.6) else mover.phase(0.4, 2.5)
    return np.sin(np.stack([across, down], 1)) * rng.arrays.uniform(0, 1, 2) + 0.2 * mover.wander(0.5, 2)


def moving_camera_clip(
    script: Sequence[Act] | None,
    seconds: float,
    motion: CameraMotion,
    rng: Rng,
    size: Size = Size(172, 128),
    motions: Motions | None = None,
) -> Clip:
    """Without a script nobody is there. Half way through, the camera faces the person. The wall behind is flat."""
    mover, focal, centre = mover_for(seconds, rng), size.width * rng.between(0.6, 1.05), np.array(size) / 2
    turning, half = Turning(np.array([0, motion.turn_rate, 0]), focal, size), round(seconds * 5e5)
    driven = motion.speed * (mover.t - seconds / 2)
    # Wheels shake a camera too.
    sway = _swaying(mover) * motion.sway + mover.wander(6, 2) * 1e-3 * abs(motion.speed)
    turns = turning.warps(half - mover.t * 1e6)
    turns[:, :2] += sway[:, :, None] * focal * turns[:, 2:]
    rows: np.ndarray
    rows, clip = np.zeros((len(mover.t), 0, 12), np.float32), None
    distance = rng.between(2, 3.5)
    if script:
        limbs, landmarks = posed(script, mover, motions)
        framing = random_framing(mover, size, landmarks, rng.one_of(["far", "middle"]))
        distance = max(focal / framing.pixels_per_metre[0], 1.6)
        zoom = distance / (distance - driven).clip(0.7)
        # Where the person would leave the picture, they stand nearer to its middle.
        place = (framing.neck - centre) * (max(0.6 - 2 * abs(motion.turn_rate), 0), 0.8) * zoom[:, None] + centre
        neck = (turns @ np.c_[place, np.ones(len(place))][..., None])[..., 0]
        framing = replace(framing, neck=neck[:, :2] / neck[:, 2:], pixels_per_metre=framing.pixels_per_metre * zoom)
        rows, scale = strokes(limbs, framing), float(framing.pixels_per_metre.mean())
        clip = framing.project(landmarks)[0], scale
    stride = stride_for(rows) if motion.sway < 0.03 else 1
    rows, turns, driven = rows[::stride], turns[::stride], driven[::stride]
    wall, wall_distance = Size(size.width * 3, size.height * 2), distance + rng.between(0.5, 3)
    background = random_background(wall, rng, busy=True)

    def chunks() -> Iterator[np.ndarray]:
        for first in range(0, len(rows), CHUNK):
            frames = []
            for index in range(first, min(first + CHUNK, len(rows))):
                zoom = wall_distance / (wall_distance - driven[index])
                x, y = centre - zoom * np.array(wall) / 2
                warp = turns[index] @ np.array([[zoom, 0, x], [0, zoom, y], [0, 0, 1]])
                frames.append(cv2.warpPerspective(background, warp, size, borderMode=cv2.BORDER_REPLICATE))
            yield paint(np.stack(frames), rows[first : first + CHUNK])

    empty = clip_without_person(filmed(chunks(), Pixels.random(rng), rng, stride), size, round(mover.t[-1] * 1e6))
    empty = replace(empty, shows_background=True, turning=turning if motion.turn_rate else None)
    return replace(empty, script=script, landmarks=clip[0], pixels_per_metre=clip[1]) if script and clip else empty
