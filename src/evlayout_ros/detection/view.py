"""What a picture shows of how its camera is held, in terms that do not depend on the picture's shape."""

import numpy as np

from evlayout_ros.detection import fields
from evlayout_ros.wireframe import DOOR, WALL, WINDOW
from evstream.events import Size
from evstream.geometry.lens import Lens

_LEAST_VOTE = 0.3
_TOLERANCES = 0.3, 0.08, 0.04  # Radians by which a vote may slant, in turn.
_FIRMNESS = 0.1, 0.002  # Against upright lines: of the network's own answer, and of a camera being level.


def view_numbers(up: np.ndarray, half_tangents: np.ndarray) -> np.ndarray:
    """How upright lines slant at the centre, where the horizon lies, and the logarithm of the view's size.

    `up` is in the optical frame. `half_tangents` are of half the field of view, across and down.
    """
    across, down = half_tangents
    return np.stack([up[0] / -up[1] * down / across, up[2] / -up[1] / down, np.log(across * down) / 2])


def seen_focal(maps: np.ndarray, size: Size) -> float:
    return float(np.sqrt(size.width * size.height) / 2 / np.exp(maps[fields.VIEW][2].mean().clip(-2, 2)))


def seen_up(maps: np.ndarray, lens: Lens, has_view: bool) -> np.ndarray:
    """In the optical frame: the network's answer if it gives one, corrected by upright lines."""
    left, top, right, bottom = lens.bounds
    spans, middle = np.array([right - left, bottom - top]), np.array([right + left, bottom + top]) / 2
    slant, horizon = maps[fields.VIEW][:2].mean((1, 2)) if has_view else (0, 0)
    up = np.array([slant * spans[0] / spans[1], -1, horizon * spans[1] / 2 + middle[1]])
    chances = maps[fields.LINE][1:][[WALL, WINDOW, DOOR]].sum(0)
    rows, columns = np.nonzero((chances > _LEAST_VOTE) & (maps[fields.DIRECTION][0] < -0.5))
    points = ((np.stack([columns, rows], 1) + 0.5) / len(chances) - 0.5) * spans + middle
    cos, sin = maps[fields.DIRECTION][:, rows, columns]
    dx, dy = np.cos(angles := np.arctan2(sin, cos) / 2) * spans[0], np.sin(angles) * spans[1]
    normals = np.stack([-dy, dx, points[:, 0] * dy - points[:, 1] * dx], 1) / np.hypot(dx, dy)[:, None]
    slopes, first, firmness = normals[:, ::2], up[::2].copy(), _FIRMNESS[not has_view]
    for tolerance in _TOLERANCES:
        weights = chances[rows, columns] ** 2 / len(chances) / (1 + (normals @ up / tolerance) ** 2)
        stiffness = slopes.T * weights @ slopes + firmness * np.eye(2)
        up[::2] = np.linalg.solve(stiffness, slopes.T @ (weights * normals[:, 1]) + firmness * first)
    return up / np.linalg.norm(up)
