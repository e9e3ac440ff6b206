"""What arms do when they make no gesture."""

import math
from dataclasses import replace

import numpy as np

from evt_ros.simulation.motion import Arm, Arms, Mover, eased, unit, vectors


def stand(mover: Mover) -> Arms:
    return mover.resting_arm(), mover.resting_arm()


def fidget(mover: Mover) -> Arms:
    """Hands busy with each other, a phone or the face."""
    rng = mover.rng

    def busy() -> Arm:
        spot = mover.spot((0, 0.15), (-0.5, -0.2) if rng.happens(0.7) else (-0.05, 0.2), (0.12, 0.3))
        jitter = mover.wander(rng.between(0.8, 2.2)) * rng.log_between(0.004, 0.025)
        return mover.arm(spot + jitter, bend=mover.wander(1.2) * rng.between(0, 0.3))

    return (busy(), busy()) if rng.happens(0.5) else mover.one_armed(busy(), rng.happens(0.5))


def _reaching_arm(mover: Mover) -> Arm:
    rng = mover.rng
    rest = mover.resting_arm().wrist[0]
    wrist, now = np.zeros((len(mover.t), 3)) + rest, rng.between(-1.5, 0)
    goal = rest
    while now < mover.t[-1]:
        start, seconds = goal, rng.between(0.35, 1.1)
        goal = rest if rng.happens(0.3) else mover.spot((-0.15, 0.65), (-0.45, 0.45), (0.1, 0.5))
        share = eased((mover.t - now) / seconds)[:, None]
        wrist += (goal - start) * share + share * (1 - share) * (0, 0, 0.4)
        now += seconds + rng.log_between(0.1, 1.2)
    return mover.arm(wrist, drift=0.005)


def reach(mover: Mover) -> Arms:
    """Pointing, stretching, picking things up, raising a hand and holding it."""
    arm = _reaching_arm(mover)
    style = mover.rng.one_of(["one", "both", "together"], [0.6, 0.25, 0.15])
    if style == "one":
        return mover.one_armed(arm, mover.rng.happens(0.5))
    return arm, arm if style == "together" else _reaching_arm(mover)


def talk(mover: Mover) -> Arms:
    rng = mover.rng
    hertz, size = rng.between(0.5, 1.2), rng.between(0.03, 0.1)
    together, shared = rng.between(0, 1), mover.wander(hertz)

    def talking() -> Arm:
        path = (together * shared + (1 - together) * mover.wander(hertz)) * size
        emphasis = eased(0.6 + 0.6 * mover.wander(0.4, 1))
        return mover.arm(
            mover.spot((0.1, 0.3), (-0.42, -0.15), (0.2, 0.35)) + path * emphasis, bend=mover.wander(hertz) * 0.4
        )

    return (talking(), talking()) if rng.happens(0.7) else mover.one_armed(talking(), rng.happens(0.5))


def swing(mover: Mover, stride: np.ndarray) -> Arms:
    """The arms of someone who walks."""
    size = mover.rng.between(0.05, 0.25)
    left, right = (
        mover.arm(vectors(0.23, -0.54 + 0.3 * size * np.sin(angle), 0.06 + size * np.sin(angle)), (0.25, -0.3, -0.3))
        for angle in (stride + math.pi, stride)
    )
    return left, right


def _one_or_both(mover: Mover, arm: Arm, both: float) -> Arms:
    if not mover.rng.happens(both):
        return mover.one_armed(arm, mover.rng.happens(0.5))
    if mover.rng.happens(0.6):
        return arm, arm
    # Both hands hold one thing.
    other = replace(arm, wrist=arm.wrist * (-1, 1, 1) + (mover.rng.between(0.1, 0.4), 0, 0))
    return (arm, other) if mover.rng.happens(0.5) else (other, arm)


def strokes(mover: Mover) -> Arms:
    """A few brisk strokes between rests: swiping, throwing, pushing, folding the arms, tracing a shape."""
    rng, rest = mover.rng, mover.resting_arm().wrist[0]
    wrist, now, goal = np.zeros((len(mover.t), 3)) + rest, rng.between(-0.5, 0.5), rest
    while now < mover.t[-1]:
        haste = rng.between(0, 0.14)  # A stroke may begin before the last has ended.
        height, depth = rng.between(-0.3, 0.15), rng.between(0.2, 0.5)
        across = [
            np.array([x, height + rng.around(0, 0.05), depth]) for x in (rng.between(0.4, 0.75), -rng.between(0, 0.3))
        ]
        anywhere = [mover.spot((-0.25, 0.65), (-0.45, 0.5), (0, 0.55)) for _ in range(rng.count(2, 3))]
        left, right, low, high = (
            rng.between(-0.2, 0.1),
            rng.between(0.3, 0.6),
            -rng.between(0.15, 0.4),
            rng.between(0.1, 0.4),
        )
        corners = [np.array([x, y, depth]) for x, y in ((left, low), (right, low), (right, high), (left, high))]
        shape = rng.arrays.permutation(corners)[: rng.count(3, 4)]
        lunge = [mover.spot((0.1, 0.35), (-0.2, 0.3), (-0.1, 0.15)), mover.spot((0, 0.25), (-0.3, 0.35), (0.4, 0.55))]
        ways = [across[:: rng.sign()], anywhere, [*shape, *shape[: rng.count(0, 1)]], lunge]
        for point in [*rng.one_of(ways, [0.36, 0.26, 0.22, 0.16]), rest]:
            seconds = rng.between(0.25, 0.45) + rng.between(0.1, 0.4) * float(np.linalg.norm(point - goal))
            share = eased((mover.t - now) / seconds)[:, None]
            bulge = (rng.between(0, 1), 0, 0.5) if point is rest or goal is rest else rng.arrays.normal(0, 0.08, 3)
            wrist += (point - goal) * share + share * (1 - share) * bulge
            goal, now = point, now + seconds + rng.log_between(0.01, 0.35) - haste
        now += rng.between(0.1, 0.8)
    return _one_or_both(mover, mover.arm(wrist, drift=0.005), 0.35)


def work(mover: Mover) -> Arms:
    """The same stroke again and again: knocking, punching, lifting a weight, sawing, stirring, scratching."""
    rng, phase = mover.rng, mover.phase(0.6, 3.5)
    size = min(rng.between(0.1, 0.35) * mover.period, 0.3)
    kind = rng.one_of(["ahead", "upright", "level circle", "head"], [0.42, 0.28, 0.15, 0.15])
    centre = mover.spot((0.1, 0.35), (-0.35, 0.15), (0.25, 0.35))

    def arm(angle: np.ndarray) -> Arm:
        if kind == "head":
            return mover.arm(
                mover.spot((0.05, 0.15), (0.05, 0.22), (0, 0.12)) + direction * 0.02 * np.sin(angle)[:, None]
            )
        if kind == "level circle":
            return mover.arm(centre * (1, 0, 1) + vectors(np.cos(angle), -0.45 / size, np.sin(angle)) * size)
        return mover.arm(centre + direction * size * np.sin(angle)[:, None], openness=rng.between(0, 1) ** 2)

    direction = unit(rng.arrays.normal((0, 0, 1) if kind == "ahead" else (0, 1, 0), (0.1, 0.2, 0.25)))
    if kind == "ahead" and mover.period > 0.55 and rng.happens(0.4):
        return arm(phase), arm(phase + math.pi)
    return _one_or_both(mover, arm(phase), 0.4 if mover.period > 0.7 else 0)


ACTIVITIES = (stand, fidget, reach, reach, talk, talk, *[strokes] * 8, work, work, work)
