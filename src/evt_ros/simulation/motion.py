"""The building blocks of a person's motion, as arrays over time.

Metres from the base of the neck: x to the person's left, y up, z forwards. Each arm is written as
if it were the left one, so x points away from the body.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import ArrayLike

from evstream.simulation.rng import Rng

Vector = np.ndarray | tuple[float, float, float]  # One, or one per time.

SHOULDER = np.array([0.18, -0.04, 0.0])
UPPER_ARM, FOREARM = 0.29, 0.26


@dataclass
class Arm:
    wrist: np.ndarray
    elbow: np.ndarray  # Where the elbow would like to be.
    bend: np.ndarray  # Added to the forearm's direction, it gives the hand's.
    thumb: np.ndarray  # The side of the hand that the thumb is on.
    openness: np.ndarray

    def blended(self, other: Arm, share: np.ndarray, bulge: Vector = (0, 0, 0)) -> Arm:
        """On its way the wrist swings out by `bulge` times the way's length."""
        pairs = ((getattr(self, part.name), getattr(other, part.name)) for part in fields(self))
        arm = Arm(*(own + (theirs - own) * share[:, None] for own, theirs in pairs))
        arm.wrist += (4 * share * (1 - share) * np.linalg.norm(other.wrist - self.wrist, axis=1))[:, None] * bulge
        return arm


Arms = tuple[Arm, Arm]  # Left, right.


def vectors(x: ArrayLike, y: ArrayLike, z: ArrayLike) -> np.ndarray:
    return np.stack(np.broadcast_arrays(x, y, z), -1).astype(float)


def unit(directions: np.ndarray) -> np.ndarray:
    return directions / (np.linalg.norm(directions, axis=-1, keepdims=True) + 1e-9)


def eased(share: np.ndarray) -> np.ndarray:
    """A minimum-jerk step from 0 to 1."""
    share = share.clip(0, 1)
    return share**3 * (10 - 15 * share + 6 * share**2)


class Mover:
    """One person's source of rhythm and unsteadiness, over the seconds `t`."""

    def __init__(self, t: np.ndarray, rng: Rng) -> None:
        self.t, self.rng = t, rng
        self.period = 1.0  # Of the latest `phase`, in seconds.

    def wander(self, hertz: float, axes: int = 3) -> np.ndarray:
        """Smooth noise of deviation 1."""
        position = self.t * hertz * 2 + self.rng.between(0, 1)
        knots = self.rng.arrays.standard_normal((int(position[-1]) + 4, axes))
        index, s = position.astype(int), (position % 1)[:, None]
        spline = (1 - s) ** 3, 3 * s**3 - 6 * s**2 + 4, 3 * (s + s**2 - s**3) + 1, s**3
        return np.sum([knots[index + i] * weight for i, weight in enumerate(spline)], 0) / 4.2

    def varied(self, mean: float, share: float = 0.12) -> np.ndarray:
        return mean * (1 + share * self.wander(0.7, 1)[:, 0])

    def phase(self, slowest: float, fastest: float) -> np.ndarray:
        """The angle of a repeated movement that is neither even nor steady."""
        rng = self.rng
        self.period = 1 / rng.log_between(slowest, fastest)
        hertz = self.varied(1 / self.period, 0.07)
        angle = math.tau * np.cumsum(hertz * np.gradient(self.t)) + rng.between(0, math.tau)
        return angle + rng.between(0, 0.3) * np.sin(angle + rng.between(0, math.tau))

    def spot(self, x: tuple[float, float], y: tuple[float, float], z: tuple[float, float]) -> np.ndarray:
        return np.array([self.rng.between(*span) for span in (x, y, z)])

    def arm(
        self, wrist: np.ndarray, elbow: Vector | None = None, bend: Vector = (0, 0, 0),
        thumb: Vector = (-0.5, 0.8, 0.2), openness: float | None = None, drift: float = 0.012,
    ) -> Arm:  # fmt: skip
        if elbow is None:
            elbow = self.spot((0.2, 0.42), (-0.45, -0.3), (-0.1, 0.05))
        if openness is None:
            openness = self.rng.between(0, 1)
        still = np.zeros((len(self.t), 3))
        return Arm(
            wrist + drift * self.rng.between(0.3, 1.5) * self.wander(0.6),
            still + elbow,
            still + bend + self.rng.arrays.normal(0, 0.12, 3),
            still + thumb + self.rng.arrays.normal(0, 0.2, 3),
            still[:, :1] + openness,
        )

    def resting_arm(self) -> Arm:
        hanging = self.rng.happens(0.75)
        wrist = (
            self.spot((0.19, 0.27), (-0.58, -0.54), (0, 0.12))
            if hanging
            else self.spot((0, 0.22), (-0.5, -0.35), (0.1, 0.3))
        )
        return self.arm(wrist, (0.27, -0.3, -0.2), thumb=(-0.3, 0, 1), drift=self.rng.log_between(0.0001, 0.005))

    def one_armed(self, arm: Arm, left: bool) -> Arms:
        return (arm, self.resting_arm()) if left else (self.resting_arm(), arm)
