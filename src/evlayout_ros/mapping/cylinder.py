"""A level grid of directions round the camera, on which the network's dense maps are averaged over time.

The level frame has z up. Bearings run counter-clockwise with the columns, and rows run downwards.
"""

import math

import numpy as np
from numba import njit

ROWS, COLUMNS = 96, 256
STEP = math.tau / COLUMNS
BEARINGS = (np.arange(COLUMNS) + 0.5) * STEP - math.pi
ELEVATIONS = (ROWS / 2 - 0.5 - np.arange(ROWS)) * STEP
RAYS = np.stack(
    [
        np.outer(np.cos(ELEVATIONS), np.cos(BEARINGS)),
        np.outer(np.cos(ELEVATIONS), np.sin(BEARINGS)),
        np.outer(np.sin(ELEVATIONS), np.ones(COLUMNS)),
    ],
    2,
).astype(np.float32)
TAPER = 0.25  # Maps count for less within this share of the way from a picture's border to its centre.
_MEMORY = 60.0  # Windows. Beyond so many, the oldest fade.
_LEAST_WEIGHT = 0.002


def places(rays: np.ndarray) -> np.ndarray:
    """Columns and rows, with a cell's centre at a whole number."""
    x, y, z = np.moveaxis(rays, -1, 0)
    return np.stack([(np.arctan2(y, x) + math.pi) / STEP, ROWS / 2 - np.arctan2(z, np.hypot(x, y)) / STEP], -1) - 0.5


class Cylinder:
    """`means` has a last channel more than the maps: how well each cell was seen at best, from 0 to 1."""

    def __init__(self, channels: int) -> None:
        self.means = np.zeros((ROWS, COLUMNS, channels + 1), np.float32)
        self.in_view = np.zeros(COLUMNS, bool)  # The columns that the last window reached.
        self._weights = np.zeros((ROWS, COLUMNS), np.float32)

    def add(self, maps: np.ndarray, projection: np.ndarray, weight: float) -> float:
        """`projection` takes a level ray to the picture, which spans -1 to 1. Returns the share of it that is new."""
        cells, projection = np.ascontiguousarray(maps.transpose(1, 2, 0)), projection.astype(np.float32)
        self.in_view[:] = False
        return _gather(cells, RAYS, projection, float(weight), self.means, self._weights, self.in_view)

    def fade(self, kept: np.ndarray) -> None:
        """By a share for each column. Cells with next to no weight left become unseen."""
        self._weights *= kept
        is_gone = (self._weights < _LEAST_WEIGHT) & (self.means[..., -1] > 0)
        self.means[is_gone] = self._weights[is_gone] = 0


@njit(cache=True, fastmath=True, error_model="numpy")
def _gather(
    cells: np.ndarray, rays: np.ndarray, projection: np.ndarray, weight: float,
    means: np.ndarray, weights: np.ndarray, in_view: np.ndarray,
) -> float:  # fmt: skip
    side, _, channels = cells.shape
    new = whole = 1e-9
    (ax, ay, az), (bx, by, bz), (cx, cy, cz) = projection
    for row in range(ROWS):
        for column in range(COLUMNS):
            x, y, z = rays[row, column, 0], rays[row, column, 1], rays[row, column, 2]
            across, down, ahead = ax * x + ay * y + az * z, bx * x + by * y + bz * z, cx * x + cy * y + cz * z
            if not max(abs(across), abs(down)) < ahead:
                continue
            across, down = across / ahead, down / ahead
            taper = min((1 - abs(across)) / TAPER, 1) * min((1 - abs(down)) / TAPER, 1)
            total = min(weights[row, column], _MEMORY) + weight * taper + 1e-9
            gain, weights[row, column], in_view[column] = np.float32(weight * taper / total), total, True
            u = min(max((across + 1) * side / 2 - 0.5, 0), side - 1.001)
            v = min(max((down + 1) * side / 2 - 0.5, 0), side - 1.001)
            left, top = int(u), int(v)
            right, below = np.float32(u - left), np.float32(v - top)
            for i in range(channels):
                upper = cells[top, left, i] + right * (cells[top, left + 1, i] - cells[top, left, i])
                lower = cells[top + 1, left, i] + right * (cells[top + 1, left + 1, i] - cells[top + 1, left, i])
                means[row, column, i] += gain * (upper + below * (lower - upper) - means[row, column, i])
            gained = max(taper - means[row, column, channels], 0)
            means[row, column, channels] += gained
            new, whole = new + gained, whole + taper
    return new / whole
