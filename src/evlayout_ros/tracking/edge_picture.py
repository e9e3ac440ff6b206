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


@njit(cache=True, fastmath={"contract", "arcp"}, error_model="numpy")
def _count(
    times: np.ndarray, columns: np.ndarray, rows: np.ndarray, step: int, factor: int,
    camera: np.ndarray, t: int, rate: np.ndarray, counts: np.ndarray,
) -> None:  # fmt: skip
    """In three passes, so that the processor can do the arithmetic on several events at once."""
    (fx, fy, cx, cy), (pitch, yaw, roll) = camera.astype(np.float32), rate.astype(np.float32)
    (height, width), count, half = counts.shape, (len(times) + step - 1) // step, np.float32(0.5)
    us, vs, elapsed = np.empty(count, np.float32), np.empty(count, np.float32), np.empty(count, np.float32)
    for i in range(count):
        source = np.uint64(i * step)
        us[i], vs[i], elapsed[i] = columns[source], rows[source], times[source] - t
    bin_size = np.float32(1 / factor)
    for i in range(count):
        u, v = (us[i] + half) * bin_size, (vs[i] + half) * bin_size
        x, y = (u - half - cx) / fx, (v - half - cy) / fy
        outwards = x * yaw - y * pitch
        us[i] = u + fx * elapsed[i] * (x * outwards + yaw - y * roll)
        vs[i] = v + fy * elapsed[i] * (y * outwards - pitch + x * roll)
    right, bottom = np.float32(width), np.float32(height)
    for i in range(count):
        if 0 <= us[i] < right and 0 <= vs[i] < bottom:
            row, column = np.uint32(vs[i]), np.uint32(us[i])
            counts[row, column] += counts[row, column] < 255
