"""Cuts out the largest moving region, for patch models with `focus` set, such as those of release 0.1.

Histograms are (channels, rows, columns), on a
grid of cells whose shorter side is about 128.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

TRAIL_SECONDS = (0.15, 0.7)
_SURROUND_SIDE, _SURROUND_ZOOM, _SURROUND_SECONDS = 14, 2.2, 1.2
CONTEXT_SIZE = 7 + _SURROUND_SIDE**2

_BLOCK = 4
_LINK_BLOCKS = (6, 12)  # Moving parts this close belong to one person: a far one, a near one.
_SIDE_PER_DEVIATION = 6.3
_SMALLEST, _LARGEST = 0.35, 1.2  # The region's side, as a share of the picture's shorter one.
_MEAN_COUNT = 0.5  # Per pixel of the region and window of 48 ms, after normalising.


class Region(NamedTuple):
    """A square, by its centre and side."""

    x: float
    y: float
    side: float


class Focus:
    """Its arrays are replaced, never changed, so a shallow copy can try a window out."""

    def __init__(self, rows: int, columns: int, side: int) -> None:
        self._side = side
        self._trails = np.zeros((len(TRAIL_SECONDS), rows, columns), np.float32)
        self._surround = np.zeros((-(-rows // _BLOCK), -(-columns // _BLOCK)), np.float32)
        self._settled = np.zeros(len(TRAIL_SECONDS), np.float32)
        self.region = Region(columns / 2, rows / 2, min(rows, columns))

    def look(self, histogram: np.ndarray, seconds: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Move on by one window. Returns its cut-out, each channel's gain, and the context.

        The cut-out is (columns, rows, channels), with one more channel per trail: the recent event
        rate, which shows the path of the hands and the faint outline of the body. The context says
        how the region itself moved, and shows its surroundings, where a head or a shoulder tells
        the left arm from the right.
        """
        counts, weights, activity = _signal(histogram)
        self._surround = self._surround * np.float32(math.exp(-seconds / _SURROUND_SECONDS)) + activity
        fading = np.exp(-seconds / np.array(TRAIL_SECONDS, np.float32))
        is_first = not self._settled[0]
        self._settled = self._settled * fading + (1 - fading)
        self._trails = _faded(self._trails, counts, fading, (1 - fading) / np.float32(seconds))
        old, new = self.region, Region(*_largest_moving_region(self._trails[-1], *self.region))
        self.region = new
        picture = _cut_out(histogram, weights, self._trails, *new, self._side)
        rate = float(picture[..., -1].sum() / self._settled[-1])
        gain = _MEAN_COUNT * self._side**2 / (rate * 0.048 + 20)
        bins = len(histogram)
        gains = np.array([*[gain * 0.048 / seconds] * bins, *(gain * 0.048 / self._settled)], np.float32)
        moved = (
            (0.0, 0.0, 0.0)
            if is_first
            else ((new.x - old.x) / new.side, (new.y - old.y) / new.side, math.log(new.side / old.side))
        )
        context = [
            *(math.tanh(8 * change) for change in moved),
            math.log(new.side / 64),
            seconds / 0.048 - 1,
            2 - 2 * self._settled[-1],
        ]
        # People tend to stand before the camera, which decides between arms where nothing else does.
        aside = (new.x - histogram.shape[2] / 2) / new.side
        context.append(2 * aside * math.exp(-aside * aside))
        return (picture, gains, np.concatenate([context, _surroundings(self._surround, *new)], dtype=np.float32))


@njit(cache=True, fastmath=True, error_model="numpy")
def _block_sums(plane: np.ndarray, block: int) -> np.ndarray:
    rows, columns = plane.shape
    sums = np.zeros(((rows - 1) // block + 1, (columns - 1) // block + 1), np.float32)
    strip = np.zeros(sums.shape[1] * block, np.float32)
    for index in range(len(sums)):
        strip[:] = 0
        for row in range(index * block, min((index + 1) * block, rows)):
            line = plane[row]
            for column in range(columns):
                strip[column] += line[column]
        for column in range(sums.shape[1]):
            for within in range(block):
                sums[index, column] += strip[column * block + within]
    return sums


@njit(cache=True, fastmath=True, error_model="numpy")
def _signal(histogram: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each cell's count without noise, that as a share of its raw count, and each block's activity."""
    channels, rows, columns = histogram.shape
    raw = np.zeros((rows + 2, columns + 2), np.float32)
    for channel in range(channels):
        for row in range(rows):
            line, out = histogram[channel, row], raw[row + 1]
            for c in range(columns):
                out[c + 1] += line[c]
    # Most of the picture is still, so its lower quantiles measure the noise.
    ranked = np.sort(_block_sums(raw, 8)[: max(rows // 8, 1), : max(columns // 8, 1)].copy().ravel())
    usual = ranked[len(ranked) * 2 // 5]
    deviation = max(usual - ranked[len(ranked) // 10], math.sqrt(usual))
    floor = np.float32(usual / 64)
    enough = np.float32(25 * floor + 2.8 * deviation * 5 / 8)

    capped = np.zeros((rows + 4, columns + 4), np.float32)
    for row in range(rows):
        above, here, below, out = raw[row], raw[row + 1], raw[row + 2], capped[row + 2]
        for c in range(columns):
            around = (
                above[c] + above[c + 1] + above[c + 2] + here[c] + here[c + 2] + below[c] + below[c + 1] + below[c + 2]
            )
            out[c + 2] = min(here[c + 1], around)
    counts, weights = np.empty((rows, columns), np.float32), np.empty((rows, columns), np.float32)
    stacked, zero = np.zeros(columns + 4, np.float32), np.float32(0)
    for row in range(rows):
        for c in range(columns + 4):
            stacked[c] = (
                capped[row, c] + capped[row + 1, c] + capped[row + 2, c] + capped[row + 3, c] + capped[row + 4, c]
            )
        own, count, weight, total = capped[row + 2], counts[row], weights[row], raw[row + 1]
        for c in range(columns):
            nearby = stacked[c] + stacked[c + 1] + stacked[c + 2] + stacked[c + 3] + stacked[c + 4]
            count[c] = max(own[c + 2] - floor, zero) * np.float32(nearby > enough)
        for c in range(columns):
            weight[c] = count[c] / (total[c + 1] + np.float32(1e-6))
    return counts, weights, _block_sums(np.sqrt(raw[1:-1, 1:-1]), _BLOCK)


@njit(cache=True, fastmath=True)
def _faded(trails: np.ndarray, counts: np.ndarray, fading: np.ndarray, gains: np.ndarray) -> np.ndarray:
    fresh, faded = counts.ravel(), np.empty_like(trails)
    for index in range(len(trails)):
        trail, out, keep, gain = trails[index].ravel(), faded[index].ravel(), fading[index], gains[index]
        for i in range(len(trail)):
            value = trail[i] * keep + fresh[i] * gain
            out[i] = value if value > np.float32(1e-2) else np.float32(0)
    return faded


@njit(cache=True, fastmath=True, error_model="numpy")
def _largest_moving_region(trail: np.ndarray, x: float, y: float, side: float) -> tuple[float, float, float]:
    """The region at (x, y, side) is the present one. Another must be clearly larger to take over."""
    rows, columns = trail.shape
    heat = _block_sums(trail, _BLOCK)
    level = max(0.06 * heat.max(), 1.5 * heat.mean())
    block_rows, block_columns = np.nonzero(heat > level)
    link = min(max(1.6 * math.sqrt(len(block_rows)), _LINK_BLOCKS[0]), _LINK_BLOCKS[1])
    order, tail = np.arange(len(block_rows)), 0
    best, found = 0.0, (x, y, side)
    while tail < len(order):
        # A flood fill that swaps each block it reaches to the front of those still waiting.
        first = head = tail
        tail += 1
        mass = sum_x = sum_y = sum_squares = 0.0
        while head < tail:
            row, column = block_rows[order[head]], block_columns[order[head]]
            head += 1
            weight = math.sqrt(heat[row, column] - level)
            px, py = (column + 0.5) * _BLOCK, (row + 0.5) * _BLOCK
            mass, sum_x, sum_y = mass + weight, sum_x + weight * px, sum_y + weight * py
            sum_squares += weight * (px * px + py * py)
            for i in range(tail, len(order)):
                if (block_rows[order[i]] - row) ** 2 + (block_columns[order[i]] - column) ** 2 <= link * link:
                    order[tail], order[i] = order[i], order[tail]
                    tail += 1
        mean_x, mean_y = sum_x / mass, sum_y / mass
        standing = (tail - first) * (1.4 if max(abs(mean_x - x), abs(mean_y - y)) < side / 2 else 1.0)
        if standing > best:
            deviation = math.sqrt(max(sum_squares / mass - mean_x**2 - mean_y**2, 0.0) / 2 + 4)
            shorter = min(rows, columns)
            best = standing
            found = (mean_x, mean_y, min(max(_SIDE_PER_DEVIATION * deviation, _SMALLEST * shorter), _LARGEST * shorter))
    return found


@njit(cache=True, fastmath=True, error_model="numpy")
def _cut_out(
    histogram: np.ndarray, weights: np.ndarray, trails: np.ndarray, x: float, y: float, side: float, size: int
) -> np.ndarray:
    """Share each cell among the four pixels around it: first down, then across."""
    bins, rows, columns = histogram.shape
    channels, scale = bins + len(trails), size / side
    left, top = x - side / 2, y - side / 2
    first, last = max(int(left + 0.5), 0), min(int(left + side + 0.5), columns)
    strips = np.zeros((size + 2, channels, last - first), np.float32)
    for row in range(max(int(top + 0.5), 0), min(int(top + side + 0.5), rows)):
        place = min(max((row + 0.5 - top) * scale + 0.5, 0.0), size + 0.999)
        weight = weights[row, first:last]
        for channel in range(channels):
            line = histogram[channel, row, first:last] if channel < bins else trails[channel - bins, row, first:last]
            for step in range(2):
                out, share = strips[int(place) + step, channel], np.float32(abs(1 - step - place % 1))
                if channel < bins:
                    for c in range(len(out)):
                        out[c] += line[c] * weight[c] * share
                else:
                    for c in range(len(out)):
                        out[c] += line[c] * share
    by_column = strips[1:-1].reshape(size * channels, last - first).T.copy()
    picture = np.zeros((size + 2, size * channels), np.float32)
    for column in range(first, last):
        place = min(max((column + 0.5 - left) * scale + 0.5, 0.0), size + 0.999)
        line = by_column[column - first]
        for step in range(2):
            out, share = picture[int(place) + step], np.float32(abs(1 - step - place % 1))
            for i in range(len(out)):
                out[i] += line[i] * share
    return picture[1:-1].reshape(size, size, channels)


@njit(cache=True, fastmath=True, error_model="numpy")
def _surroundings(activity: np.ndarray, x: float, y: float, side: float) -> np.ndarray:
    """A coarse, wide view of all that has stirred above the noise, with faint parts lifted."""
    sample = np.sort(activity.ravel()[::7])
    noise = 1.5 * sample[len(sample) * 2 // 5] - 0.5 * sample[len(sample) // 10]
    excess = np.maximum(activity - np.float32(noise), np.float32(0))
    blocks = side * _SURROUND_ZOOM / _BLOCK
    planes = excess.reshape(1, *excess.shape)
    view = _cut_out(planes, np.ones_like(excess), planes[:0], x / _BLOCK, y / _BLOCK, blocks, _SURROUND_SIDE).ravel()
    return np.log1p(view * np.float32(200 / (view.max() + 1))) / np.float32(2.5)
