"""What the network should answer for a labelled window. Positions are in cells."""

import math

import cv2
import numpy as np
from numba import njit

from evlayout_ros.detection import fields
from evlayout_ros.evaluation.average_precision import LINE_THRESHOLDS, SCORING_SIDE
from evlayout_ros.mapping.cylinder import BEARINGS, COLUMNS, ROWS, places
from evlayout_ros.wireframe import CEILING, DOOR, FLOOR, LINE_KINDS, WALL, WINDOW, Wireframe, end_distances
from evstream.geometry.lens import points_along

FIELD_WEIGHT, OFFSET_WEIGHT = fields.CHANNELS, fields.CHANNELS + 1
_LINE_SIGMA, _JUNCTION_SIGMA, _CORNER_SIGMA = 0.7, 0.8, 1.0
_FIELD_REACH = 1.7


def dense_targets(truth: Wireframe, side: int) -> np.ndarray:
    """The channels of `fields`, then where the line field and the junction offsets count."""
    maps = np.zeros((fields.CHANNELS + 2, side, side), np.float32)
    _draw_lines(
        np.ascontiguousarray(truth.lines), truth.line_kinds,
        maps[fields.LINE], maps[fields.FOOT], maps[fields.DIRECTION], maps[FIELD_WEIGHT],
    )  # fmt: skip
    _draw_junctions(
        np.ascontiguousarray(truth.junctions), truth.junction_kinds,
        maps[fields.JUNCTION], maps[fields.OFFSET], maps[OFFSET_WEIGHT],
    )  # fmt: skip
    return maps


def line_targets(lines: np.ndarray, truth: Wireframe, side: int) -> np.ndarray:
    """Each proposal's class distribution: a near miss is its true line's kind only in part."""
    targets = np.zeros((len(lines), 1 + len(LINE_KINDS)), np.float32)
    if len(truth.lines) and len(lines):
        distances = end_distances(lines, truth.lines) * (SCORING_SIDE / side) ** 2
        hits = (distances.min(1, keepdims=True) <= LINE_THRESHOLDS).mean(1)
        targets[np.arange(len(lines)), 1 + truth.line_kinds[distances.argmin(1)]] = hits
    targets[:, 0] = 1 - targets.sum(1)
    return targets


@njit(cache=True, fastmath=True, error_model="numpy")
def _draw_lines(
    lines: np.ndarray,
    kinds: np.ndarray,
    classes: np.ndarray,
    feet: np.ndarray,
    directions: np.ndarray,
    weights: np.ndarray,
) -> None:
    side = len(weights)
    classes[0] = 1
    nearest = np.full((side, side), _FIELD_REACH**2)
    for index in range(len(lines)):
        x0, y0 = lines[index, 0, 0], lines[index, 0, 1]
        dx, dy = lines[index, 1, 0] - x0, lines[index, 1, 1] - y0
        squared_length = dx * dx + dy * dy + 1e-9
        for row in range(max(int(min(y0, y0 + dy)) - 2, 0), min(int(max(y0, y0 + dy)) + 3, side)):
            for column in range(max(int(min(x0, x0 + dx)) - 2, 0), min(int(max(x0, x0 + dx)) + 3, side)):
                x, y = column + 0.5 - x0, row + 0.5 - y0
                share = min(max((x * dx + y * dy) / squared_length, 0.0), 1.0)
                to_x, to_y = share * dx - x, share * dy - y
                squared = to_x * to_x + to_y * to_y
                if squared < nearest[row, column]:
                    nearest[row, column] = squared
                    presence = math.exp(-((squared / (2 * _LINE_SIGMA**2)) ** 2))
                    classes[:, row, column] = 0
                    classes[0, row, column], classes[1 + kinds[index], row, column] = 1 - presence, presence
                    feet[0, row, column], feet[1, row, column] = to_x, to_y
                    directions[0, row, column] = (dx * dx - dy * dy) / squared_length
                    directions[1, row, column] = 2 * dx * dy / squared_length
                    weights[row, column] = 0.2 + 0.8 * presence


@njit(cache=True, fastmath=True)
def _draw_junctions(
    junctions: np.ndarray, kinds: np.ndarray, heat: np.ndarray, offsets: np.ndarray, weights: np.ndarray
) -> None:
    side = len(weights)
    for index in range(len(junctions)):
        x, y = junctions[index, 0], junctions[index, 1]
        for row in range(max(int(y) - 2, 0), min(int(y) + 3, side)):
            for column in range(max(int(x) - 2, 0), min(int(x) + 3, side)):
                dx, dy = x - column - 0.5, y - row - 0.5
                value = min(1.0, 1.2 * math.exp(-(dx * dx + dy * dy) / (2 * _JUNCTION_SIGMA**2)))
                heat[kinds[index], row, column] = max(heat[kinds[index], row, column], value)
                if value > weights[row, column]:
                    weights[row, column], offsets[0, row, column], offsets[1, row, column] = value, dx, dy


def room_targets(lines: np.ndarray, kinds: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What the room network should answer, for lines in the level frame.

    These are the rows of the ceiling and the floor, each column's likeness to a corner, and the outlines.
    """
    sides = lines[..., 1, None] * np.cos(BEARINGS) - lines[..., 0, None] * np.sin(BEARINGS)
    rows = np.full((2, COLUMNS), np.nan, np.float32)
    for own, kind in zip(rows, (CEILING, FLOOR), strict=True):
        which, columns = np.nonzero((kinds == kind)[:, None] & (sides[:, 0] * sides[:, 1] < 0))
        starts, ends = sides[which, :, columns].T
        found = places(points_along(lines[which], (starts / (starts - ends))[:, None])[:, 0])
        is_ahead = np.abs(found[:, 0] - columns) < 1
        own[columns[is_ahead]] = found[is_ahead, 1]
    apart = _wrapped(places(points_along(lines[kinds == WALL], np.array([[0.5]])))[..., 0] - np.arange(COLUMNS))
    corners = np.exp(-(apart**2) / (2 * _CORNER_SIGMA**2)).max(0, initial=0).astype(np.float32)
    outlines = np.zeros((2, ROWS, COLUMNS), np.uint8)
    for outline, kind in zip(outlines, (WINDOW, DOOR), strict=True):
        curves = places(points_along(lines[kinds == kind], np.linspace(0, 1, 12)[None]))
        curves[..., 0] = curves[:, :1, 0] + _wrapped(curves[..., 0] - curves[:, :1, 0])
        for shift in (-COLUMNS, 0, COLUMNS):
            cv2.polylines(outline, list(((curves + (shift, 0)) * 16).astype(np.int32)), False, 255, 1, cv2.LINE_AA, 4)
    return rows, corners, outlines


def _wrapped(columns: np.ndarray) -> np.ndarray:
    return (columns + COLUMNS / 2) % COLUMNS - COLUMNS / 2
