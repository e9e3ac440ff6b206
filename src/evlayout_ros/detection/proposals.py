"""Junction and line proposals from the network's dense output.

As in HAWP, each cell votes for the line that attracts it, and lines end at proposed junctions.
Votes are pooled into one straight fit per line, which places a long, faint line far better than
any one cell can. All positions are in cells.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from evlayout_ros.detection import fields

MAX_LINES = 96
_MAX_JUNCTIONS = 48
_MAX_FITS = 40
_PER_FIT = 5
_LEAST_VOTE = 0.06
_LEAST_JUNCTION = 0.04
_STEP = 0.5
_LOOSE_END = 0.06  # The standing of an end at no junction, as a junction's score.


class Proposals(NamedTuple):
    junctions: np.ndarray  # x, y, then a score per kind.
    lines: np.ndarray  # Both ends, from left to right or from top to bottom.
    end_junctions: np.ndarray  # An index into `junctions` for each end, or -1.


def propose(maps: np.ndarray) -> Proposals:
    """`maps` has the channels of `fields`, with probabilities where the network has logits."""
    on_line = 1 - maps[fields.LINE.start]
    junctions = junction_peaks(maps[fields.JUNCTION], maps[fields.OFFSET], _LEAST_JUNCTION, _MAX_JUNCTIONS)
    fits = _fit_lines(on_line, maps[fields.FOOT], maps[fields.DIRECTION])
    segments = _segments(fits, junctions, on_line)
    segments = segments[np.argsort(-segments[:, 6], kind="stable")[:MAX_LINES]]
    return Proposals(junctions, segments[:, :4].reshape(-1, 2, 2), segments[:, 4:6].astype(int))


@njit(cache=True)
def junction_peaks(heat: np.ndarray, offsets: np.ndarray, least: float, most: int) -> np.ndarray:
    """The strongest first, as rows of `Proposals.junctions`."""
    total = heat[0] + heat[1]
    height, width = total.shape
    peaks = np.empty((total.size, 4))
    count = 0
    for row in range(height):
        for column in range(width):
            value = total[row, column]
            if value > least and value >= total[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2].max():
                peaks[count, 0] = min(max(column + 0.5 + offsets[0, row, column], 0), width)
                peaks[count, 1] = min(max(row + 0.5 + offsets[1, row, column], 0), height)
                peaks[count, 2], peaks[count, 3] = heat[0, row, column], heat[1, row, column]
                count += 1
    return peaks[np.argsort(-peaks[:count, 2] - peaks[:count, 3])[:most]]


@njit(cache=True, fastmath=True, error_model="numpy")
def _fit_lines(on_line: np.ndarray, feet: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Rows of a point and a unit direction, each grown from the strongest vote not yet used."""
    rows, columns = np.nonzero(on_line > _LEAST_VOTE)
    votes = np.empty((len(rows), 5))
    for i in range(len(rows)):
        row, column = rows[i], columns[i]
        votes[i, 0], votes[i, 1] = column + 0.5 + feet[0, row, column], row + 0.5 + feet[1, row, column]
        votes[i, 2], votes[i, 3] = directions[0, row, column], directions[1, row, column]
        votes[i, 4] = on_line[row, column]
    used = np.zeros(len(votes), np.bool_)
    fits = np.empty((_MAX_FITS, 4))
    count = 0
    for seed in np.argsort(-votes[:, 4] * np.hypot(votes[:, 2], votes[:, 3])):
        if used[seed]:
            continue
        x, y, angle = votes[seed, 0], votes[seed, 1], math.atan2(votes[seed, 3], votes[seed, 2]) / 2
        for reach in (3.0, 7.0, 16.0, 1000.0):
            x, y, angle = _refit(votes, used, x, y, angle, reach)
        cos, sin, cos2, sin2 = math.cos(angle), math.sin(angle), math.cos(2 * angle), math.sin(2 * angle)
        support = 0.0
        for i in range(len(votes)):
            near = abs((votes[i, 1] - y) * cos - (votes[i, 0] - x) * sin) < 0.75
            if not used[i] and near and votes[i, 2] * cos2 + votes[i, 3] * sin2 > 0.2:
                used[i] = True
                support += votes[i, 4]
        if support > 0.6:
            sign = 1.0 if cos + sin > 0 else -1.0
            fits[count] = x, y, cos * sign, sin * sign
            count += 1
            if count == _MAX_FITS:
                break
    return fits[:count]


@njit(cache=True, fastmath=True, error_model="numpy")
def _refit(
    votes: np.ndarray, used: np.ndarray, x: float, y: float, angle: float, reach: float
) -> tuple[float, float, float]:
    """Total least squares on the votes that agree, steadied by their own directions."""
    cos, sin, cos2, sin2 = math.cos(angle), math.sin(angle), math.cos(2 * angle), math.sin(2 * angle)
    total = sum_x = sum_y = spread_cos = spread_sin = 0.0
    for i in range(len(votes)):
        dx, dy = votes[i, 0] - x, votes[i, 1] - y
        off = (dy * cos - dx * sin) / 0.7
        agreement = votes[i, 2] * cos2 + votes[i, 3] * sin2
        if used[i] or abs(off) > 1 or agreement < 0.4 or abs(dx * cos + dy * sin) > reach:
            continue
        weight = (votes[i, 4] * agreement) ** 2 * (1 - off * off)
        total, sum_x, sum_y = total + weight, sum_x + weight * dx, sum_y + weight * dy
        spread_cos += weight * (dx * dx - dy * dy + 2 * votes[i, 2])
        spread_sin += weight * (2 * dx * dy + 2 * votes[i, 3])
    if total == 0:
        return x, y, angle
    spread_cos -= (sum_x * sum_x - sum_y * sum_y) / total
    spread_sin -= 2 * sum_x * sum_y / total
    return x + sum_x / total, y + sum_y / total, math.atan2(spread_sin, spread_cos) / 2


@njit(cache=True, error_model="numpy")
def _segments(fits: np.ndarray, junctions: np.ndarray, on_line: np.ndarray) -> np.ndarray:
    """Rows of both ends, their junctions and a rank: the likeliest stretches of each fit."""
    height, width = on_line.shape
    segments = np.empty((len(fits) * _PER_FIT, 7))
    count = 0
    for x, y, cos, sin in fits:
        left, right, top, bottom = (
            -x / (cos + 1e-9),
            (width - x) / (cos + 1e-9),
            -y / (sin + 1e-9),
            (height - y) / (sin + 1e-9),
        )
        first, last = max(min(left, right), min(top, bottom)), min(max(left, right), max(top, bottom))
        if not last - first > 1:
            continue
        profile = np.empty(int((last - first) / _STEP) + 1)
        for i in range(len(profile)):
            along = first + i * _STEP
            profile[i] = on_line[
                min(max(int(y + along * sin), 0), height - 1), min(max(int(x + along * cos), 0), width - 1)
            ]
        stops = _stops(x, y, cos, sin, first, last, junctions, profile)
        summed = np.cumsum(profile)
        pairs = np.zeros((len(stops), len(stops)))
        for a in range(len(stops)):
            for b in range(len(stops)):
                start, end = int((stops[a, 0] - first) / _STEP), int((stops[b, 0] - first) / _STEP)
                mean = (summed[end] - summed[start]) / max(end - start, 1)
                if end - start >= 3 and mean > _LEAST_VOTE:
                    pairs[a, b] = mean * (stops[a, 2] * stops[b, 2]) ** 0.35 * (end - start) ** 0.25
        for pair in np.argsort(-pairs.ravel())[:_PER_FIT]:
            a, b = divmod(pair, len(stops))
            if pairs[a, b] > 0:
                begins, ends = stops[a, 0], stops[b, 0]
                segments[count] = (
                    x + begins * cos,
                    y + begins * sin,
                    x + ends * cos,
                    y + ends * sin,
                    stops[a, 1],
                    stops[b, 1],
                    pairs[a, b],
                )
                count += 1
    return segments[:count]


@njit(cache=True, error_model="numpy")
def _stops(
    x: float, y: float, cos: float, sin: float, first: float, last: float, junctions: np.ndarray, profile: np.ndarray
) -> np.ndarray:
    """Where a fit may end, as (distance along it, junction, score): junctions, borders, fades."""
    stops = np.empty((len(junctions) + len(profile) + 2, 3))
    count = 0
    for index in range(len(junctions)):
        dx, dy = junctions[index, 0] - x, junctions[index, 1] - y
        if abs(dy * cos - dx * sin) < 1.2:
            along = min(max(dx * cos + dy * sin, first), last)
            along = first if along < first + 0.7 else last if along > last - 0.7 else along
            stops[count] = along, float(index), junctions[index, 2] + junctions[index, 3]
            count += 1
    for border in (first, last):
        if count == 0 or np.abs(stops[:count, 0] - border).min() > 1.5:
            stops[count] = border, -1.0, 3 * _LOOSE_END
            count += 1
    level = 0.4 * profile.max()
    for i in range(1, len(profile)):
        along = first + (i - 0.5) * _STEP
        if (profile[i] > level) != (profile[i - 1] > level) and np.abs(stops[:count, 0] - along).min() > 2.5:
            stops[count] = along, -1.0, _LOOSE_END
            count += 1
    return stops[:count]
