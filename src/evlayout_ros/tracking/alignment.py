"""Matches two sets of lines that one camera saw from about one place. Lines are pairs of unit rays."""

import math

import numpy as np
from numba import njit

from evstream.geometry.frames import turn

_MOST_GUESSES = 32
_NEXT, _LAST = np.array([1, 2, 0]), np.array([2, 0, 1])


def _cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Several times faster than np.cross on arrays this small."""
    return a[..., _NEXT] * b[..., _LAST] - a[..., _LAST] * b[..., _NEXT]


def _normals(lines: np.ndarray) -> np.ndarray:
    normals = _cross(lines[..., 0, :], lines[..., 1, :])
    return normals / (np.linalg.norm(normals, axis=-1, keepdims=True) + 1e-12)


def onto_lines(ends: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """Each pair of ends, moved sideways onto its line."""
    normals = _normals(lines)[:, None]
    return ends - normals * (ends * normals).sum(2, keepdims=True)


def similarity(known: np.ndarray, seen: np.ndarray, tolerance: float) -> np.ndarray:
    """(..., known, seen): 1 for the same line, and 0 from `tolerance` radians apart or without overlap."""
    scores = np.zeros((*known.shape[:-2], len(seen)))
    _fill_likeness(*(np.array(lines).reshape(-1, 6) for lines in (known, seen)), tolerance, scores.ravel())
    return scores


@njit(cache=True, error_model="numpy")
def _fill_likeness(known: np.ndarray, seen: np.ndarray, tolerance: float, scores: np.ndarray) -> None:
    for row, (x, y, z, to_x, to_y, to_z) in enumerate(known):
        dx, dy, dz = to_x - x, to_y - y, to_z - z
        nx, ny, nz = y * dz - z * dy, z * dx - x * dz, x * dy - y * dx
        length, normal = math.sqrt(dx * dx + dy * dy + dz * dz) + 1e-12, math.sqrt(nx * nx + ny * ny + nz * nz) + 1e-12
        for column, (ax, ay, az, bx, by, bz) in enumerate(seen):
            apart = (abs(nx * ax + ny * ay + nz * az) + abs(nx * bx + ny * by + nz * bz)) / (2 * normal)
            first = (dx * (ax - x) + dy * (ay - y) + dz * (az - z)) / length
            last = (dx * (bx - x) + dy * (by - y) + dz * (bz - z)) / length
            low, high = min(first, last), max(first, last)
            overlap = (min(high, length) - max(low, 0)) / (max(high, length) - min(low, 0))
            if apart < tolerance and overlap > 0:
                scores[row * len(seen) + column] = (1 - apart / tolerance) * math.sqrt(overlap)


def best_rotation(
    known: np.ndarray, seen: np.ndarray, weights: np.ndarray, tolerance: float, reach: float
) -> np.ndarray:
    """The turn of at most `reach` that best lays `known` on `seen`. `weights` is per pair.

    Each guess lays one end of a likely pair on the other's.
    """
    pairs = np.abs(_normals(known) @ _normals(seen).T) ** 8 * weights
    rows, columns = np.unravel_index(np.argsort(-pairs, axis=None)[: _MOST_GUESSES // 2], pairs.shape)
    starts, goals = known[rows], seen[columns]
    is_reversed = ((starts[:, 1] - starts[:, 0]) * (goals[:, 1] - goals[:, 0])).sum(1) < 0
    axes: np.ndarray = _cross(starts, np.where(is_reversed[:, None, None], goals[:, ::-1], goals)).reshape(-1, 3)
    axes = np.vstack([np.zeros(3), axes[np.linalg.norm(axes, axis=1) < reach]])
    guesses = np.stack([turn(*axis) for axis in axes])
    support = (similarity(known @ guesses.transpose(0, 2, 1)[:, None], seen, 1.5 * tolerance) * weights).max(1).sum(1)
    return guesses[np.argmax(support * (1 - 0.3 * np.linalg.norm(axes, axis=1) / reach))]


def refinement(known: np.ndarray, seen: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The small turn that lays each known line on its partner, by damped least squares."""
    normals = _normals(seen).repeat(2, 0)
    ends, weights = known.reshape(-1, 3), weights.repeat(2)
    slopes = _cross(ends, normals)
    stiffness = slopes.T * weights @ slopes + 0.01 * np.eye(3)
    return turn(*np.linalg.solve(stiffness, -slopes.T @ (weights * (normals * ends).sum(1))))


def pairs_by_likeness(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows and columns, each used once, the best first."""
    rows, columns = np.nonzero(scores)
    chosen: dict[int, int] = {}
    order = np.argsort(-scores[rows, columns], kind="stable")
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if row not in chosen and column not in chosen.values():
            chosen[row] = column
    return np.array(list(chosen), int), np.array(list(chosen.values()), int)
