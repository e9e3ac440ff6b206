"""A room's walls and doorways, seen from above."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class PlanWall:
    """The room lies to the left of the way from `start` to `end`."""

    id: int
    start: tuple[float, float]
    end: tuple[float, float]
    uncertainty: float  # A standard deviation of its distance.


@dataclass(frozen=True)
class Doorway:
    id: int
    wall_id: int
    centre: tuple[float, float]
    width: float
    height: float


@dataclass(frozen=True)
class FloorPlan:
    """In metres, in a level frame on the floor, with z up. What has not been seen is left out."""

    walls: tuple[PlanWall, ...]  # Counter-clockwise.
    doorways: tuple[Doorway, ...]
    ceiling_height: float
    is_closed: bool  # Whether the camera has seen all round.

    @property
    def wall_ends(self) -> np.ndarray:
        """(wall, start and end, x and y)."""
        return np.array([(wall.start, wall.end) for wall in self.walls], float).reshape(-1, 2, 2)

    @property
    def outline(self) -> np.ndarray:
        """The walls' ends in order, with a shared corner given once."""
        ends = self.wall_ends.reshape(-1, 2)
        return ends[np.linalg.norm(ends - np.roll(ends, 1, 0), axis=1) > 1e-6]
