"""A window's events as a small, sharp picture of the edges that fired."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

from evstream.events import Events, Size
from evstream.geometry.lens import Lens

_PIXELS = 19_000
_MOST_EVENTS = 16_000
_SMALLEST_SIDE = 16
_ROOTS = (48 * np.sqrt(np.arange(256))).clip(0, 255).astype(np.uint8)  # So that strong edges do not drown faint ones.


class EdgePicture(NamedTuple):
    """Levels of a pyramid, each half the size of the one before. Their local means are zero."""

    fine: np.ndarray
    middle: np.ndarray
    coarse: np.ndarray


def _binning(size: Size) -> tuple[int, Size]:
    """A whole number of pixels goes into each bin. Any other would leave a pattern that never moves."""
    factor = max(round(math.sqrt(size.width * size.height / _PIXELS)), 1)
    return factor, Size(*(max(side // factor, _SMALLEST_SIDE) for side in size))


def intrinsics(lens: Lens) -> np.ndarray:
    """fx, fy, cx and cy of the finest level, which is a pinhole's picture."""
    (fx, _, cx), (_, fy, cy), _ = lens.straight.matrix.tolist()
    factor = _binning(lens.size)[0]
    return np.array([fx, fy, cx + 0.5 - factor / 2, cy + 0.5 - factor / 2]) / factor


def edge_picture(events: Events, lens: Lens, camera: np.ndarray, t: int, rate: np.ndarray) -> EdgePicture:
    """As seen at `t` by a camera with those `intrinsics` that turns at `rate` rad/s.

    Polarity is left out, since it changes with the direction of the turn.
    """
    factor, (width, height) = _binning(lens.size)
    counts = np.zeros((height, width), np.uint8)
    _count(events.t, events.x, events.y, -(-len(events) // _MOST_EVENTS), factor, camera, t, rate / 1e6, counts)
    fine = cv2.GaussianBlur(lens.straightened(cv2.LUT(counts, _ROOTS)[None])[0], (5, 5), 0)
    middle = cv2.GaussianBlur(np.ascontiguousarray(fine[::2, ::2]), (5, 5), 0)
    coarse = np.ascontiguousarray(middle[::2, ::2])
    return EdgePicture(_contrast(fine, 11), _contrast(middle, 11), _contrast(coarse, 7))


def _contrast(level: np.ndarray, side: int) -> np.ndarray:
    return cv2.subtract(level, cv2.blur(level, (side, side)), dtype=cv2.CV_32F)


@njit(cache=True, fastmath=True, error_model="numpy")
def _count(
    times: np.ndarray, columns: np.ndarray, rows: np.ndarray, step: int, factor: int,
    camera: np.ndarray, t: int, rate: np.ndarray, counts: np.ndarray,
) -> None:  # fmt: skip
    (fx, fy, cx, cy), (pitch, yaw, roll), (height, width) = camera, rate, counts.shape
    bin_size, across, down = 1 / factor, 1 / fx, 1 / fy
    for i in range(0, len(times), step):
        u, v, elapsed = (columns[i] + 0.5) * bin_size, (rows[i] + 0.5) * bin_size, times[i] - t
        x, y = (u - 0.5 - cx) * across, (v - 0.5 - cy) * down
        outwards = x * yaw - y * pitch
        u += fx * elapsed * (x * outwards + yaw - y * roll)
        v += fy * elapsed * (y * outwards - pitch + x * roll)
        if 0 <= u < width and 0 <= v < height:
            row, column = np.uint32(v), np.uint32(u)
            counts[row, column] += counts[row, column] < 255
