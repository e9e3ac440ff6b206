"""Cuts a region out at one size and one event density. This is what lets one model serve every sensor.

A crop is sharpest in its middle, and takes in more and more towards its rim. Two of its channels have a wider view,
where a head, a shoulder or another hand tells one arm from the other. None shows where in the picture it was cut.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numba import njit

from evt_ros.tokens.activity import BLOCK, ActivityMap
from evt_ros.tokens.regions import Region

EXTRA_CHANNELS = 3  # After the window's bins: the recent path and, in the wide view, the outline and other regions.
NEAR, WIDE = (1.4, 2.0), (2.8, 3.7)  # At u from -1 to 1 across a crop, the offset is a u + b u^3 radii.
ROOT_SCALE = 2.5  # A pixel is this times the fourth root of one plus its density, less one.
_FAINTEST_OUTLINE = 0.0015  # Of the hands' events. A body that keeps still gives about so many.
_LEAST_RADIUS = 5.0  # Cells.


class View(NamedTuple):
    """A crop's centre, and the radius of what moves there."""

    x: float
    y: float
    radius: float

    @classmethod
    def of(cls, region: Region) -> "View":
        """In cells."""
        x, y, spread = region.view
        return cls(x * BLOCK, y * BLOCK, math.hypot(math.sqrt(spread) * BLOCK, _LEAST_RADIUS))


@cache
def crop_edges(side: int, view: tuple[float, float] = NEAR) -> np.ndarray:
    """The borders of a crop's pixels, in radii from its centre."""
    across = np.linspace(-1, 1, side + 1)
    return view[0] * across + view[1] * across**3


def crop(activity: ActivityMap, owners: np.ndarray, region: Region, side: int) -> np.ndarray:
    """(columns, rows, channels) of compressed event densities, relative to the region's own."""
    (x, y, radius), (heat_span, path_span, outline_span) = View.of(region), activity.spans
    bins, usual = len(activity.bins), region.density / heat_span / BLOCK**2 + 0.03
    near, wide = (radius * crop_edges(side, view) for view in (NEAR, WIDE))
    densities, is_own = np.zeros((side, side, bins + EXTRA_CHANNELS), np.float32), owners == region.slot
    _resample(activity.bins, 0.0, is_own, x + near, y + near, densities, 0)
    _resample(activity.path[None], 0.0, is_own, x + near, y + near, densities, bins)
    _resample(activity.outline[None], activity.outline_noise, owners >= 0, x + wide, y + wide, densities, bins + 1)
    if (is_other := (owners > 0) ^ is_own).any():
        _resample(activity.counts[None], 0.0, is_other, x + wide, y + wide, densities, bins + 2)
    faintest = _FAINTEST_OUTLINE * usual * outline_span + 0.3 * math.sqrt(activity.outline_noise)
    gains = [*[2 * bins / usual] * bins, 3 / path_span / usual, 1 / faintest, 3 / usual]
    return _compressed(densities, np.array(gains, np.float32))


@njit(cache=True, fastmath=True)
def _compressed(densities: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """A fourth root lifts faint parts as a logarithm would, and is faster."""
    lines, one = densities.reshape(len(densities), -1), np.float32(1)
    line_gains = gains[np.arange(lines.shape[1]) % len(gains)]
    for line in lines:
        for i in range(len(line)):
            line[i] = np.float32(ROOT_SCALE) * (np.sqrt(np.sqrt(max(one + line[i] * line_gains[i], one))) - one)
    return densities


@njit(cache=True, fastmath=True, error_model="numpy")
def _resample(
    planes: np.ndarray, noise: float, blocks: np.ndarray, column_edges: np.ndarray, row_edges: np.ndarray,
    picture: np.ndarray, first_channel: int,
) -> None:  # fmt: skip
    """Each pixel becomes the mean of the cells that it covers in the chosen `blocks`: first down, then across."""
    (count, rows, columns), side, floor = planes.shape, len(picture), np.float32(noise)
    first = min(max(int(column_edges[0]), 0), columns)
    last = max(min(int(column_edges[-1]) + 1, columns), first)
    strips, mask, known = np.zeros((count, side, last - first), np.float32), np.zeros(last - first, np.float32), -1
    for pixel in range(side):
        top, bottom = row_edges[pixel], row_edges[pixel + 1]
        for row in range(max(int(top), 0), min(math.ceil(bottom), rows)):
            if row // BLOCK != known:
                known = row // BLOCK
                for c in range(len(mask)):
                    mask[c] = blocks[known, (first + c) // BLOCK]
            share = np.float32((min(bottom, row + 1) - max(top, row)) / (bottom - top))
            for channel in range(count):
                line, out = planes[channel, row, first:last], strips[channel, pixel]
                for c in range(len(out)):
                    out[c] += (line[c] - floor) * mask[c] * share
    by_column, out = strips.reshape(count * side, last - first).T.copy(), np.empty(count * side, np.float32)
    for pixel in range(side):
        left, right, out[:] = column_edges[pixel], column_edges[pixel + 1], 0
        for column in range(max(int(left), first), min(math.ceil(right), last)):
            line = by_column[column - first]
            share = np.float32((min(right, column + 1) - max(left, column)) / (right - left))
            for i in range(len(out)):
                out[i] += line[i] * share
        for channel in range(count):
            for row in range(side):
                picture[pixel, row, first_channel + channel] = out[channel * side + row]
