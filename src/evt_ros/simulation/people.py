"""A person who acts out a script, or a captured take, in front of a still event camera."""

import math
from collections.abc import Sequence

import numpy as np

from evstream.events import Size
from evstream.simulation.rng import Rng
from evt_ros.labels import NONE
from evt_ros.simulation import everyday
from evt_ros.simulation.body import Body, Limb
from evt_ros.simulation.bvh import Capture
from evt_ros.simulation.captures import Motions, fitted
from evt_ros.simulation.clip import Act, Clip, filmed_strokes, mover_for, random_background
from evt_ros.simulation.gestures import PERFORMANCES
from evt_ros.simulation.motion import Arms, Mover, eased
from evt_ros.simulation.painter import Framing, lit_from_the_camera, shadow, strokes
from evt_ros.simulation.trunk import upright_trunk

# Pictures' shorter sides per metre, with how often each is drawn.
SHOTS = {"far": ((0.2, 0.45), 0.4), "middle": ((0.42, 0.9), 0.53), "close": ((0.9, 2.5), 0.07)}
HAND_SHOT, _HAND_SCALES = "hand", (2.0, 3.2)  # A waving hand fills half the picture, and may swing out of it.


def acted(script: Sequence[Act], mover: Mover) -> Arms:
    rng = mover.rng

    def arms_of(act: Act) -> Arms:
        if act.perform:
            return act.perform(mover)
        return (rng.one_of(everyday.ACTIVITIES) if act.label == NONE else PERFORMANCES[act.label])(mover)

    left, right = arms_of(script[0])
    for act in script[1:]:
        share, (next_left, next_right) = eased(1 + (mover.t - act.start) / act.lead), arms_of(act)
        outwards = rng.between(0, 1) ** 2  # Some raise an arm before the chest, some round the side.
        bulge = 0.55 * outwards, 0, 0.3 * (1 - outwards)
        left, right = left.blended(next_left, share, bulge), right.blended(next_right, share, bulge)
    return left, right


def posed(script: Sequence[Act], mover: Mover, motions: Motions | None = None) -> tuple[list[Limb], np.ndarray]:
    """A random body's limbs and landmarks. Given `motions`, its trunk is often a captured one."""
    arms = acted(script, mover)
    captured = motions.calm_trunk(mover) if motions and mover.rng.happens(0.4) else None
    return Body(mover.rng).limbs(arms, captured or upright_trunk(arms, mover))


def still_framing(
    mover: Mover, neck: tuple[float, float], pixels_per_metre: float, distance: float, **angles: float
) -> Framing:
    count = len(mover.t)
    return Framing(np.tile(neck, (count, 1)), np.full(count, pixels_per_metre), distance, **angles)


def random_clip(
    script: Sequence[Act],
    seconds: float,
    rng: Rng,
    size: Size = Size(128, 128),
    like_dvs128: bool = False,
    motions: Motions | None = None,
    shot: str = "",
) -> Clip:
    """A random person, place and sensor, without noise. `like_dvs128` frames as that data set does."""
    mover = mover_for(seconds, rng)
    limbs, landmarks = posed(script, mover, motions)
    framing = _dvs128_framing(mover, size) if like_dvs128 else random_framing(mover, size, landmarks, shot)
    return _clip(limbs, landmarks, framing, script, mover, size)


def captured_clip(capture: Capture, start: float, seconds: float, rng: Rng, size: Size = Size(128, 128)) -> Clip:
    """No gesture: part of a take, from any side, but mostly from the front."""
    mover = mover_for(seconds, rng)
    trunk, arms = fitted(capture, start + mover.t, rng)
    limbs, landmarks = Body(rng).limbs(arms, trunk)
    scale = rng.log_between(0.2, 0.8)
    neck = rng.between(0.35, 0.65) * size.width, rng.between(0.15, 0.25 + 0.35 * scale) * size.height
    turn = rng.around(0, 0.35) if rng.happens(0.65) else rng.between(-math.pi, math.pi)
    distance = rng.between(1.3, 3.5) + float(np.linalg.norm(trunk.neck, axis=1).max())
    framing = still_framing(mover, neck, scale * min(size), distance, turn=turn, tilt=rng.around(0, 0.15))
    return _clip(limbs, landmarks, framing, [Act(NONE, 0)], mover, size)


def walking_clip(seconds: float, rng: Rng, size: Size = Size(128, 128)) -> Clip:
    """No gesture: someone walks by or comes closer."""
    mover = mover_for(seconds, rng)
    stride = mover.phase(0.7, 1.3)
    arms = everyday.swing(mover, stride)
    limbs, landmarks = Body(rng).limbs(arms, upright_trunk(arms, mover, stride))
    scale, distance = rng.log_between(0.2, 0.8) * min(size), rng.between(1.5, 4)
    turn = rng.sign() * rng.around(math.pi / 2, 0.3) if rng.happens(0.7) else rng.between(-math.pi, math.pi)
    walked = (mover.t - seconds / 2) * rng.between(0.3, 1.5)
    scales = scale * distance / (distance - walked * math.cos(turn)).clip(0.9)
    neck = np.stack([walked * math.sin(turn), 0.015 * np.sin(2 * stride)], 1) * scales[:, None]
    neck += rng.between(0.3, 0.7) * size.width, rng.between(0.15, 0.5) * size.height
    return _clip(limbs, landmarks, Framing(neck, scales, distance, turn), [Act(NONE, 0)], mover, size)


def _clip(
    limbs: list[Limb], landmarks: np.ndarray, framing: Framing, script: Sequence[Act], mover: Mover, size: Size
) -> Clip:
    rng, rows, scale = mover.rng, strokes(limbs, framing), float(framing.pixels_per_metre.mean())
    if rng.happens(0.4):
        lit_from_the_camera(rows, rng.between(0.3, 2.5))
    if rng.happens(0.35):  # Loose clothes and hair never keep quite still.
        flutter = mover.wander(rng.log_between(1.5, 10), 4 * len(limbs)).reshape(len(rows), -1, 4)
        rows[..., :4] += flutter * np.minimum(rows[..., 4:5], 0.06 * scale) * rng.log_between(0.01, 0.08)
    if rng.happens(0.2):
        cast = shadow(rows, (rng.around(0, 0.3) * scale, rng.between(0, 0.25) * scale), rng.between(0.05, 0.3))
        rows = np.concatenate([rows, cast], 1)
    events, pixels = filmed_strokes(rows, random_background(size, rng), rng), framing.project(landmarks)[0]
    if rng.happens(0.12):  # Behind a table.
        events = events.where(events.y < pixels[:, 0, 1].mean() + rng.between(0.42, 0.7) * scale)
    return Clip(events, size, round(mover.t[-1] * 1e6), script, pixels, scale)


def _dvs128_framing(mover: Mover, size: Size) -> Framing:
    rng = mover.rng
    neck = rng.around(0.5, 0.03) * size.width, rng.between(0.42, 0.55) * size.height
    return still_framing(
        mover, neck, rng.between(0.5, 0.68) * size.height, rng.between(1.3, 1.9), turn=rng.around(0, 0.08)
    )


def random_framing(mover: Mover, size: Size, landmarks: np.ndarray, shot: str = "") -> Framing:
    """Anywhere that the moving hands fit, so that the place in the picture says nothing about the arm."""
    rng, shorter = mover.rng, min(size)
    shot = shot or rng.one_of(list(SHOTS), [share for _, share in SHOTS.values()])
    angles = {"turn": rng.around(0, 0.27), "tilt": rng.around(0, 0.15), "roll": rng.around(0, 0.06)}
    distance = rng.log_between(
        *{
            "far": (2, 5),
            "middle": (0.9, 2.6),
        }.get(shot, (0.8, 1.5))
    )
    distance += float(landmarks[:, 0, 2].max())
    wrists = still_framing(mover, (0, 0), 1, distance, **angles).project(landmarks)[0][:, 1:]
    travel = np.linalg.norm(np.diff(wrists, axis=0), axis=2).sum(0)
    moving = wrists[:, travel >= 0.35 * travel.max()].reshape(-1, 2)
    low: np.ndarray
    low, high = moving.min(0) - (0.08, 0.18), moving.max(0) + (0.08, 0.02)
    if shot == HAND_SHOT:
        scale = rng.between(*_HAND_SCALES) * shorter
        neck = np.array(size) * rng.arrays.uniform(0.4, 0.6, 2) - (np.median(moving, 0) - (0, 0.06)) * scale
        return still_framing(mover, tuple(neck), scale, distance, **angles)
    if shot != "close" and rng.happens(0.8):  # Mostly people keep their head in the picture.
        low, high = np.minimum(low, (-0.12, -0.28)), np.maximum(high, (0.12, 0.1))
    scale = min(rng.log_between(*SHOTS[shot][0]), 1.2 / (high - low).max()) * shorter
    if shot == "far":
        high = np.maximum(high, (-1, min(1.45, low[1] + size.height / scale)))
    slack = (np.array(size) - (high - low) * scale).clip(0)
    neck = np.array(size) / 2 - (low + high) / 2 * scale + slack * rng.arrays.uniform(-0.5, 0.5, 2)
    return still_framing(mover, tuple(neck), scale, distance, **angles)
