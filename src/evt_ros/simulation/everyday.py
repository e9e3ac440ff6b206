"""What arms do when they make no gesture."""

import math

import numpy as np

from evt_ros.simulation.motion import Arm, Arms, Mover, eased, vectors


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


ACTIVITIES = (stand, fidget, fidget, reach, reach, reach, talk, talk, talk)
