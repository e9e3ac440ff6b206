"""Which triangle lies along each ray of a pinhole camera or a panorama: a depth-buffered scan, column by column."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from evlayout_ros.simulation.camera import PinholeCamera
from evstream.events import Size

# Kernels allocate nothing. Without numba's reference counting, they can hand arrays to each other at no cost.
_OPTIONS: dict[str, Any] = {"fastmath": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
kernel = njit(cache=True, **_OPTIONS)
inlined = njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)  # Only kernels may call these.

_BINS = 8192


class Rays(NamedTuple):
    """The ray of a pixel is `headings[column] + slopes[row] * axes[2]`."""

    origin: np.ndarray
    axes: np.ndarray  # Ahead, left and up.
    headings: np.ndarray
    slopes: np.ndarray
    radians: float  # Between neighbours.
    wraps: bool

    @classmethod
    def of_camera(cls, camera: PinholeCamera) -> "Rays":
        right, down, ahead = camera.rotation
        across, slopes = (_centres(side) / camera.focal_length for side in camera.size)
        axes = np.stack([ahead, -right, -down])
        return cls(camera.position * 1.0, axes, ahead - across[:, None] * right, slopes, 1 / camera.focal_length, False)

    @classmethod
    def all_round(cls, origin: np.ndarray, size: Size) -> "Rays":
        """Equirectangular with square pixels, and the x axis in the middle."""
        radians = math.tau / size.width
        bearings, latitudes = (_centres(side) * radians for side in size)
        headings = np.stack([np.cos(bearings), np.sin(bearings), 0 * bearings], 1)
        return cls(origin.astype(float), np.eye(3), headings, np.tan(latitudes), radians, True)


class Scan(NamedTuple):
    seen: np.ndarray  # (columns, rows) of triangles
    nearness: np.ndarray  # 1 / the multiple of the ray that reaches it
    weights: np.ndarray  # For each triangle that is seen, from a ray to its corners' shares times the nearness.


def _centres(count: int) -> np.ndarray:
    return count / 2 - 0.5 - np.arange(count)


def scan(corners: np.ndarray, rays: Rays) -> Scan:
    shape = len(rays.headings), len(rays.slopes)
    found = Scan(np.zeros(shape, np.int32), np.full(shape, 0.01, np.float32), np.zeros(corners.shape, np.float32))
    ahead, left = rays.axes[:2] @ rays.headings.T
    bearings, slopes = -_bearing.py_func(ahead, left), -rays.slopes
    columns = np.searchsorted(bearings, np.linspace(-2, 2, _BINS + 1))
    rows = np.searchsorted(slopes, _slope_bins())
    _scan(
        corners, rays, np.append(bearings, 9), columns, np.append(slopes, 1e30), rows, rays.slopes.astype("f4"), found
    )
    return found


@cache
def _slope_bins() -> np.ndarray:
    squashed = np.linspace(-1, 1, _BINS + 1)
    return squashed / (1 + 1e-9 - np.abs(squashed))


@inlined
def _bearing(ahead: float, left: float) -> float:
    """Grows with the true bearing, from -2 to 2, and costs far less."""
    return np.copysign(1 - ahead / (np.abs(ahead) + np.abs(left) + 1e-12), left)


@inlined
def _first_from(value: float, share: float, values: np.ndarray, starts: np.ndarray) -> int:
    """A sorted search that starts from a table. `share` runs from -1 to 1 over the table."""
    index = starts[min(max(int((share + 1) * (_BINS / 2)), 0), _BINS)]
    while values[index] < value:
        index += 1
    return index


@inlined
def _relative(corners: np.ndarray, triangle: int, corner: int, origin: np.ndarray) -> tuple[float, float, float]:
    return (
        corners[triangle, corner, 0] - origin[0],
        corners[triangle, corner, 1] - origin[1],
        corners[triangle, corner, 2] - origin[2],
    )


@inlined
def dot(vector: tuple[float, float, float], rows: np.ndarray, row: int) -> float:
    return vector[0] * rows[row, 0] + vector[1] * rows[row, 1] + vector[2] * rows[row, 2]


@inlined
def _cross(a: tuple[float, ...], b: tuple[float, ...], scale: float) -> tuple[float, float, float]:
    return (a[1] * b[2] - a[2] * b[1]) * scale, (a[2] * b[0] - a[0] * b[2]) * scale, (a[0] * b[1] - a[1] * b[0]) * scale


@kernel
def _scan(
    corners: np.ndarray,
    rays: Rays,
    bearings: np.ndarray,
    columns: np.ndarray,
    falls: np.ndarray,
    rows: np.ndarray,
    slopes: np.ndarray,
    found: Scan,
) -> None:
    seen, nearness, weights = found
    origin, axes, headings, width = rays.origin, rays.axes, rays.headings, len(seen)
    for triangle in range(len(corners)):
        a, b = _relative(corners, triangle, 0, origin), _relative(corners, triangle, 1, origin)
        c = _relative(corners, triangle, 2, origin)
        p, q = -_bearing(dot(a, axes, 0), dot(a, axes, 1)), -_bearing(dot(b, axes, 0), dot(b, axes, 1))
        r = -_bearing(dot(c, axes, 0), dot(c, axes, 1))
        least, most = min(p, q, r), max(p, q, r)
        first, last = _first_from(least, least / 2, bearings, columns), _first_from(most, most / 2, bearings, columns)
        if most - least > 2:  # It lies across the seam, or round the pole.
            middle = p + q + r - least - most
            if middle - least > 2:
                first, last = _first_from(middle, middle / 2, bearings, columns), first + width
            elif most - middle > 2:
                first, last = last, _first_from(middle, middle / 2, bearings, columns) + width
            else:
                first, last = 0, width
        if first >= last:
            continue
        normal = _cross(b, c, 1.0)
        volume = normal[0] * a[0] + normal[1] * a[1] + normal[2] * a[2]
        if abs(volume) < 1e-10:
            continue
        edges = _cross(b, c, 1 / volume), _cross(c, a, 1 / volume), _cross(a, b, 1 / volume)
        for corner in range(3):
            weights[triangle, corner, 0], weights[triangle, corner, 1], weights[triangle, corner, 2] = edges[corner]
        rises = dot(edges[0], axes, 2) + 1e-12, dot(edges[1], axes, 2) + 1e-12, dot(edges[2], axes, 2) + 1e-12
        runs, rise = (1 / rises[0], 1 / rises[1], 1 / rises[2]), np.float32(rises[0] + rises[1] + rises[2])
        for unwrapped in range(first, last):
            column = unwrapped - width if unwrapped >= width else unwrapped
            top, bottom, level = -1e6, 1e6, 0.0
            for corner in range(3):
                share = dot(edges[corner], headings, column)
                level += share
                if runs[corner] > 0:
                    bottom = min(bottom, share * runs[corner])
                else:
                    top = max(top, share * runs[corner])
            if top < bottom:
                start = _first_from(top, top / (1 + abs(top)), falls, rows)
                end = _first_from(bottom, bottom / (1 + abs(bottom)), falls, rows)
                for row in range(np.uint64(start), np.uint64(end)):
                    near, before = np.float32(level) + rise * slopes[row], nearness[column, row]
                    seen[column, row] = np.int32(triangle) if near > before else seen[column, row]
                    nearness[column, row] = max(near, before)
