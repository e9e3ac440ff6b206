"""Finds windows and doors as upright rectangles on a wall. Lengths are in camera heights."""

from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

from evlayout_ros.mapping.cylinder import BEARINGS, COLUMNS, ROWS, STEP
from evlayout_ros.mapping.evidence import Evidence
from evlayout_ros.mapping.walls import Wall
from evlayout_ros.wireframe import DOOR, WINDOW

_LEVELS = 48
_LEAST_CHANCE = 0.08
_LOWEST_DOOR = 0.5  # Of the room's height.
_NARROWEST, _WIDEST_DOOR = 0.08, 0.85  # The same.
_MOST_PER_WALL = 8


@dataclass(frozen=True)
class Opening:
    kind: int
    wall: Wall
    bearings: tuple[float, float]
    heights: tuple[float, float]
    scores: tuple[float, float, float, float]  # Of its sides in the order of `bearings`, its bottom and its top.
    id: int = 0


def find_openings(evidence: Evidence, wall: Wall, ceiling: float) -> list[Opening]:
    first, last = (round((bearing - BEARINGS[0]) / STEP) for bearing in (wall.start, wall.end))
    columns = np.arange(first, last + 1)
    if evidence.outlines[:, :, columns % COLUMNS].max() < 2 * _LEAST_CHANCE:
        return []
    bearings, heights = BEARINGS[0] + columns * STEP, np.linspace(-1, ceiling, _LEVELS)
    rows = (ROWS / 2 - 0.5 - np.arctan(heights[:, None] / wall.ranges(bearings)) / STEP).astype(np.float32)
    across = np.broadcast_to(columns % COLUMNS, rows.shape).astype(np.float32)
    seen = cv2.remap(evidence.seen, across, rows, cv2.INTER_LINEAR).clip(max=0.3) / 0.3
    along = wall.distance * np.tan((bearings - wall.normal).clip(-1.5, 1.5)) / (1 + ceiling)
    levels_per_row = _LEVELS * STEP * float(wall.ranges(bearings).mean()) / (1 + ceiling)
    openings = []
    for kind, outline in zip((WINDOW, DOOR), evidence.outlines, strict=True):
        chances = cv2.remap(outline, across, rows, cv2.INTER_LINEAR)
        for left, right, low, high in _rectangles(
            (chances - _LEAST_CHANCE) * seen, along, levels_per_row, kind == DOOR
        ):
            upright, level = slice(low, high + 1), slice(left, right + 1)
            sides = (upright, left), (upright, right), (low, level), (high, level)
            a, b, bottom, top = (float(chances[own] @ seen[own] / (seen[own].sum() + 1)) for own in sides)
            profile = chances[upright].sum(0)
            spans = [float(bearings[0] + STEP * _peak(profile, column)) for column in (left, right)]
            start, end = (min(max(bearing, wall.start), wall.end) for bearing in spans)
            scores = a, b, bottom * (kind == WINDOW), top
            openings.append(Opening(kind, wall, (start, end), (heights[low], heights[high]), scores))
    return openings


def _peak(profile: np.ndarray, index: int) -> float:
    near = np.arange(max(index - 1, 0), min(index + 2, len(profile)))
    return float(near @ (profile[near] + 1e-6) / (profile[near] + 1e-6).sum())


@njit(cache=True, error_model="numpy")
def _rectangles(gains: np.ndarray, along: np.ndarray, levels_per_row: float, is_door: bool) -> np.ndarray:
    """Rows of left, right, low and high. Each has the most gain along its outline among those that are left."""
    levels, columns = gains.shape
    upwards, sideways = np.zeros((levels + 1, columns)), np.zeros((levels, columns + 1))
    strength = np.zeros(columns)
    for level in range(levels):
        for column in range(columns):
            upwards[level + 1, column] = upwards[level, column] + gains[level, column] / levels_per_row
            sideways[level, column + 1] = sideways[level, column] + gains[level, column]
            strength[column] += max(gains[level, column], 0)
    sides = [
        c for c in range(columns) if c in (0, columns - 1) or strength[c - 1] <= strength[c] > max(strength[c + 1], 0.5)
    ]
    found, is_taken = np.zeros((_MOST_PER_WALL, 4), np.int64), np.zeros(columns, np.bool_)
    for count in range(_MOST_PER_WALL):
        best = 1.0
        for left in sides:
            for right in sides:
                width = along[right] - along[left]
                if (
                    width < _NARROWEST
                    or right < left + 2
                    or (is_door and width > _WIDEST_DOOR)
                    or is_taken[left : right + 1].any()
                ):
                    continue
                low, below = 0, -1e9
                for high in range(levels // 8, levels):
                    level = high - levels // 8
                    sill = sideways[level, right] - sideways[level, left] - upwards[level, left] - upwards[level, right]
                    if is_door:
                        below = 0.0
                    elif sill > below:
                        low, below = level, sill
                    head = sideways[high, right] - sideways[high, left] + upwards[high, left] + upwards[high, right]
                    if head + below > best and (not is_door or high >= _LOWEST_DOOR * levels):
                        best = head + below
                        found[count, 0], found[count, 1], found[count, 2], found[count, 3] = left, right, low, high
        if best == 1.0:
            return found[:count]
        is_taken[found[count, 0] : found[count, 1] + 1] = True
    return found
