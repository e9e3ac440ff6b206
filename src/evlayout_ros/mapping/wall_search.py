"""Finds the upright walls that explain the evidence best, to within a few degrees and per cent.

Lengths are in camera heights. A point on the floor and the point of the ceiling above it have the same range, so in
the logarithm of range their likelihoods differ only by a shift, which the ceiling's height sets. A wall shifts them by
the cosine of its angle to each column. That makes the search a dynamic programme over the columns.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from evlayout_ros.mapping.cylinder import BEARINGS, COLUMNS, ELEVATIONS, STEP
from evlayout_ros.mapping.evidence import Evidence

_BINS, _BIN, _NEAREST = 200, 0.025, -1.0  # Of the logarithm of range.
_LOG_RANGES = _NEAREST + _BIN * np.arange(_BINS)
_ANGLES = np.arctan(np.exp(-_LOG_RANGES))[:, None]
_TO_BINS = (1 - np.abs(_ANGLES.clip(max=ELEVATIONS[0]) - np.abs(ELEVATIONS.reshape(2, 1, -1))) / STEP).clip(0)
_TO_BINS = np.ascontiguousarray(_TO_BINS.transpose(0, 2, 1), np.float32)
_ROWS_PER_BIN = (np.sin(2 * _ANGLES[:, 0]) / 2 * _BIN / STEP).astype(np.float32)
_SHIFTS = np.arange(-80, 115)
_OUTLIER = 0.004
_USUAL_CEILING, _CEILING_SPREAD = 2.75, 0.2  # Metres, and the deviation of their logarithm.
_COLUMN_WORTH = 0.12  # Neighbouring columns err together.
_CHORDS = np.array([8, 16])  # Columns between two points whose direction is a vote for the heading.
_GUESSES, _FOCUS = np.linspace(0, math.tau, 60, endpoint=False), 10  # Of four times the heading.
_LIKENESS = np.exp(_FOCUS * (np.cos(_GUESSES[:, None] - _GUESSES) - 1))

DIRECTIONS = 48
_STEEPEST = 0.13  # The cosine of a wall's angle to a column, beyond which it is an edge-on step.
_CORNER_COST, _STEP_COST, _SLANT_COST, _SLANT_COST_A_COLUMN = 14.0, 25.0, 24.0, 0.35
_CORNER_WORTH = 3.5
_SLACK = 2  # Bins by which two walls may miss each other at a corner.


class Found(NamedTuple):
    """Arrays over the walls, counter-clockwise."""

    heading: float
    log_ceiling: float  # Its height above the camera.
    directions: np.ndarray  # Of the way to the wall, in steps of a turn over `DIRECTIONS` from the heading.
    log_distances: np.ndarray
    starts: np.ndarray  # Columns, which run on past the cylinder's last. A wall ends where the next starts.


def find_walls(evidence: Evidence, weights: np.ndarray, camera_height: float, squareness: float) -> Found:
    """`weights` are per column. `camera_height` is in metres, or 0. `squareness` scales the cost of a slanted wall."""
    ceiling, floor = evidence.borders.transpose(0, 2, 1) @ _TO_BINS
    shift = _ceiling_shift(ceiling, floor, weights, camera_height)
    likelihoods = (floor + _OUTLIER) * (ceiling[:, (np.arange(_BINS) - shift).clip(0, _BINS - 1)] + _OUTLIER)
    heading = _heading(likelihoods, weights)
    # The search is not circular, so it starts in a gap or else at the clearest corner.
    first = int(np.argmax(np.where(weights > 0, evidence.corners, 2)))
    columns = np.roll(np.arange(COLUMNS), -first)
    scores = np.log(likelihoods[columns]) * weights[columns, None].astype(np.float32)
    cornerness = np.maximum(evidence.corners, np.roll(evidence.corners, 1))[columns]
    bonuses = _CORNER_WORTH * np.log(cornerness / 0.15 + 0.15) * weights[columns]
    directions, bins, starts = _best_path(scores, bonuses.astype(np.float32), BEARINGS[first] - heading, squareness).T
    return Found(heading, shift * _BIN, directions, _NEAREST + _BIN * bins, starts + first)


def _ceiling_shift(ceiling: np.ndarray, floor: np.ndarray, weights: np.ndarray, camera_height: float) -> int:
    above, below = (np.fft.rfft(own[::4] * _ROWS_PER_BIN, 2 * _BINS) for own in (ceiling, floor))
    agreement = np.fft.irfft(below * above.conj())[:, _SHIFTS]
    scores = 4 * _COLUMN_WORTH * weights[::4] @ np.log(agreement.clip(0) + _OUTLIER)
    if camera_height:
        misses = np.log(camera_height * (1 + np.exp(_SHIFTS * _BIN)) / _USUAL_CEILING) / _CEILING_SPREAD
        scores -= 3 * np.log1p(misses**2 / 5)
    return int(_SHIFTS[scores.argmax()])


def _heading(likelihoods: np.ndarray, weights: np.ndarray) -> float:
    """The direction that most of the outline runs along or across."""
    points = np.exp(_LOG_RANGES[likelihoods.argmax(1)] + 1j * BEARINGS)
    sureness, ahead = np.sqrt(likelihoods.max(1)) * weights, (np.arange(COLUMNS) + _CHORDS[:, None]) % COLUMNS
    angles, votes = 4 * np.angle(points[ahead] - points).ravel(), np.minimum(sureness, sureness[ahead]).ravel()
    counts = np.bincount(np.round(angles / _GUESSES[1]).astype(int) % len(_GUESSES), votes, len(_GUESSES))
    best = _GUESSES[(_LIKENESS @ counts).argmax()]
    return float(np.angle(np.exp(_FOCUS * (np.cos(angles - best) - 1) + 1j * angles) @ votes) / 4)


@njit(cache=True, fastmath=True, error_model="numpy")
def _offset(angle: float) -> int:
    """Bins from a wall's distance to its range at this angle."""
    return int(0.5 - math.log(max(math.cos(angle), _STEEPEST)) / _BIN)


@njit(cache=True, fastmath=True, error_model="numpy")
def _best_path(scores: np.ndarray, bonuses: np.ndarray, first_bearing: float, squareness: float) -> np.ndarray:
    """Rows of direction, distance bin and first column."""
    never = np.float32(-1e9)
    totals, begun = np.full((DIRECTIONS, _BINS), never), np.zeros((DIRECTIONS, _BINS), np.int32)
    # For the border before each column and each range: the best wall that ends there, and where a new one comes from.
    ended = np.zeros((COLUMNS + 1, _BINS), np.int32)
    sources = np.zeros((COLUMNS, _BINS), np.int32)
    exits, entries = np.zeros(_BINS, np.float32), np.zeros(_BINS, np.float32)
    for column in range(COLUMNS):
        best = int(exits.argmax())
        for own in range(_BINS):
            source, value = best, exits[best] - _STEP_COST
            for other in range(max(own - _SLACK, 0), min(own + _SLACK + 1, _BINS)):
                if exits[other] - _CORNER_COST > value:
                    source, value = other, exits[other] - _CORNER_COST
            sources[column, own], entries[own] = source, value + bonuses[column]
        exits[:] = never
        for direction in range(DIRECTIONS):
            angle = first_bearing + column * STEP - direction * math.tau / DIRECTIONS
            total, start = totals[direction], begun[direction]
            if math.cos(angle) < _STEEPEST:
                total[:] = never
                continue
            slant = squareness * (direction % (DIRECTIONS // 4) > 0)
            cost, toll = np.float32(_SLANT_COST * slant), np.float32(_SLANT_COST_A_COLUMN * slant)
            before, here, after = _offset(angle - STEP / 2), _offset(angle), _offset(angle + STEP / 2)
            count, mark = _BINS - max(before, after), np.int32(column * DIRECTIONS + direction)
            entry, score, out, wall = entries[before:], scores[column, here:], exits[after:], ended[column + 1, after:]
            for own in range(count):
                fresh = entry[own] - cost
                start[own] = mark if fresh > total[own] else start[own]
                total[own] = max(fresh, total[own]) + score[own] - toll
            for own in range(count):
                wall[own] = start[own] if total[own] > out[own] else wall[own]
                out[own] = max(total[own], out[own])
            total[count:] = never
    walls, count, end, own = np.empty((COLUMNS, 3), np.int64), 0, COLUMNS, int(exits.argmax())
    while end:
        column, direction = divmod(ended[end, own], DIRECTIONS)
        angle = first_bearing - STEP / 2 - direction * math.tau / DIRECTIONS
        distance = own - _offset(angle + end * STEP)
        walls[count, 0], walls[count, 1], walls[count, 2] = direction, distance, column
        count, end = count + 1, column
        own = sources[column, min(max(distance + _offset(angle + column * STEP), 0), _BINS - 1)]
    return walls[:count][::-1].copy()
