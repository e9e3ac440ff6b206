"""All of a body but its arms, over time: standing, sitting or walking."""

from dataclasses import dataclass

import numpy as np

from evt_ros.simulation.motion import Arms, Mover, unit, vectors


@dataclass(frozen=True)
class Trunk:
    """In metres, with the person about at the origin and facing z."""

    neck: np.ndarray
    axes: np.ndarray  # (time, 3, 3): the chest's left, up and forward directions, as rows.
    head: np.ndarray  # The middle of the skull.
    legs: np.ndarray  # (side, joint, time, 3): the left and the right hip, knee and ankle.

    def placed(self, points: np.ndarray) -> np.ndarray:
        """Points that are given from the neck, along the chest's axes."""
        return self.neck + (points[..., None, :] @ self.axes)[:, 0]


def chest_axes(left: np.ndarray, up: np.ndarray) -> np.ndarray:
    left = unit(left)
    ahead = unit(np.cross(left, up))
    return np.stack([left, np.cross(ahead, left), ahead], 1)


def upright_trunk(arms: Arms, mover: Mover, stride: np.ndarray | None = None) -> Trunk:
    """With a `stride`, the legs step on the spot."""
    rng, left, right = mover.rng, arms[0].wrist, arms[1].wrist * (-1, 1, 1)
    left, right = left - left.mean(0), right - right.mean(0)
    # The trunk answers the arms, which is often all that shows of it.
    neck = (left + right) * rng.sign() * rng.log_between(0.01, 0.08)
    neck = neck + mover.wander(rng.between(0.2, 0.7)) * (1, 0.3, 1) * rng.log_between(0.001, 0.02)
    hips = neck * 0.4 + (0, -0.57, -0.05)
    head = neck * 1.2 + mover.wander(1.0) * rng.log_between(0.001, 0.01) + (0, 0.2, 0)
    twist = (left - right) * (0, rng.between(0, 0.15), rng.between(0, 0.4))
    is_seated, legs = stride is None and rng.happens(0.12), []
    for side in (1, -1):
        step = np.zeros(len(neck)) if stride is None else side * 0.4 * np.sin(stride)
        hip = hips + (side * 0.085, 0, 0)
        knee = hip + 0.43 * (np.array([side * 0.2, -0.1, 1]) if is_seated else vectors(0, -np.cos(step), np.sin(step)))
        legs.append([hip, knee, knee + 0.43 * unit(vectors(0, -1, step - np.abs(step) * 0.6))])
    return Trunk(neck, chest_axes(twist + (1, 0, 0), neck - hips - (0, 0, 0.05)), head, np.array(legs))
