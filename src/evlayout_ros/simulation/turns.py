"""A camera that looks round from one spot: where each of its windows points, how it moves, and what it should find."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from evlayout_ros.detection.view import view_numbers
from evlayout_ros.simulation.camera import orientation
from evlayout_ros.simulation.panorama import Panorama
from evlayout_ros.wireframe import ENDPOINT, INTERSECTION, Wireframe
from evstream.geometry.frames import turn
from evstream.geometry.lens import points_along, spans_within
from evstream.simulation.rng import Rng

_BORDERS = np.array([(1, 0, 1), (0, 1, 1), (-1, 0, 1), (0, -1, 1)])
_SHORTEST_LINE = 0.07  # In a picture that spans -1 to 1.


@dataclass(frozen=True)
class Turn:
    """Pictures span -1 to 1 both ways. Arrays are over the windows."""

    panorama: Panorama
    rotations: np.ndarray  # From the room's axes to the optical ones. They may mirror.
    half_tangents: np.ndarray
    axes: np.ndarray  # What the camera turns about, in its own frame.

    @property
    def matrix(self) -> np.ndarray:
        return np.diag([*1 / self.half_tangents, 1])

    @property
    def projections(self) -> np.ndarray:
        return self.matrix @ self.rotations

    @property
    def flows(self) -> np.ndarray:
        """How fast each picture's homogeneous points change."""
        return self.matrix @ np.cross(np.eye(3), self.axes[:, None]) @ np.linalg.inv(self.matrix)

    @property
    def views(self) -> np.ndarray:
        return view_numbers(self.rotations[:, :, 2].T, np.tile(self.half_tangents[:, None], len(self.axes))).T

    def truths(self, side: int) -> list[Wireframe]:
        """In a picture of that side. A junction is listed once for each of its lines."""
        room, count = self.panorama, len(self.axes)
        lines = (room.lines @ self.projections.transpose(0, 2, 1)[:, None]).reshape(-1, 2, 3)
        spans = spans_within(lines, _BORDERS)
        seen = np.flatnonzero(spans[:, 0] < spans[:, 1])
        ends = points_along(lines[seen], spans[seen])
        ends = ends[..., :2] / ends[..., 2:]
        is_long = np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1) > _SHORTEST_LINE
        seen, ends = seen[is_long], (ends[is_long] + 1) * (side / 2)
        windows, own = np.divmod(seen, len(room.lines))
        end_kinds = np.where(room.cut_ends[own] | (spans[seen] != (0, 1)), ENDPOINT, INTERSECTION)
        bounds, kinds, ones = windows.searchsorted(np.arange(count + 1)), room.line_kinds[own], np.ones(2 * len(own))
        return [
            Wireframe(
                ends[a:b], kinds[a:b], ones[a:b], ends[a:b].reshape(-1, 2), end_kinds[a:b].ravel(), ones[2 * a : 2 * b]
            )
            for a, b in pairwise(bounds)
        ]


def random_turn(panorama: Panorama, windows: int, rng: Rng) -> Turn:
    """A robot turns on the spot, where level edges fire almost nothing. A hand or a head also nods."""
    across = math.tan(math.radians(rng.between(48, 102)) / 2)
    half_tangents = np.array([across, across / rng.one_of([4 / 3, 16 / 9, 1], [5, 4, 0.5])])
    is_robot, arrays = rng.happens(0.25 if panorama.camera_height > 1.1 else 0.6), rng.arrays
    arc = math.tau if rng.happens(0.45) else rng.log_between(0.3, math.tau)
    yaws = rng.between(0, math.tau) + arc * (np.arange(windows) + arrays.random(windows)) / windows
    base = rng.around(0.03, 0.05 if rng.happens(0.5) else 0.2)
    pitches = (base + arrays.normal(0, 0 if is_robot else rng.between(0.03, 0.22), windows)).clip(-0.6, 0.7)
    rolls = arrays.normal(0, rng.log_between(0.003, 0.02) if is_robot else rng.log_between(0.015, 0.15), windows)
    rotations = np.stack([orientation(*angles) for angles in zip(yaws, pitches, rolls, strict=True)])
    wobble = rng.log_between(0.002, 0.1) if is_robot else rng.log_between(0.4, 2)
    axes = rotations[:, :, 2] * rng.sign() + wobble * arrays.standard_normal((windows, 3)) * (1, 0.5, 0.35)
    order = arrays.permutation(windows)
    return Turn(panorama, rotations[order] * (1, rng.sign(), 1), half_tangents, axes[order])


def random_belief(own: Turn, is_single: bool, rng: Rng) -> np.ndarray:
    """From a ray as an estimator would have it to the true one. Without an IMU it is unsure of up.

    A single window's focal length may be off as well.
    """
    first = own.rotations[0]
    belief = np.diag([1, np.sign(np.linalg.det(first)), 1]) @ turn(0, 0, rng.between(0, math.tau))
    if rng.happens(0.6 if is_single else 0.2):
        belief = turn(*rng.arrays.normal(0, 0.035 if is_single else 0.02, 3) * (1, 1, 0)) @ belief
        if is_single:
            belief = first.T @ np.diag([1, 1, math.exp(rng.around(0, 0.12))]) @ first @ belief
    return belief
