"""Matches two sets of lines that one camera saw from about one place. Lines are pairs of unit rays."""

import numpy as np

from evstream.frames import turn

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


def likeness(known: np.ndarray, seen: np.ndarray, tolerance: float) -> np.ndarray:
    """(..., known, seen): 1 for the same line, and 0 from `tolerance` radians apart or without overlap."""
    ends = seen.reshape(-1, 3).T
    shape = (*known.shape[:-2], len(seen), 2)
    apart = np.abs(_normals(known) @ ends).reshape(shape).mean(-1)
    steps = known[..., 1, :] - known[..., 0, :]
    lengths = np.linalg.norm(steps, axis=-1, keepdims=True) + 1e-12
    along = ((steps @ ends - (steps * known[..., 0, :]).sum(-1, keepdims=True)) / lengths).reshape(shape)
    low, high = along.min(-1), along.max(-1)
    overlap = (np.minimum(high, lengths) - np.maximum(low, 0)) / (np.maximum(high, lengths) - np.minimum(low, 0))
    return (1 - apart / tolerance).clip(0) * np.sqrt(overlap.clip(0))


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
    support = (likeness(known @ guesses.transpose(0, 2, 1)[:, None], seen, 1.5 * tolerance) * weights).max(1).sum(1)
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
    for index in np.argsort(-scores[rows, columns], kind="stable"):
        if rows[index] not in chosen and columns[index] not in chosen.values():
            chosen[rows[index]] = columns[index]
    return np.array(list(chosen), int), np.array(list(chosen.values()), int)
