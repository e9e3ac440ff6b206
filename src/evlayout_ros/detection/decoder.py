"""The decoder of pooled votes: one window's lines and junctions, by which training scores a network."""

import math

import numpy as np
from numba import njit

from evlayout_ros.detection.proposals import Proposals, propose
from evlayout_ros.wireframe import ENDPOINT, INTERSECTION, Wireframe
from evstream.inference.runtime import Graph

_LEAST_SCORE = 0.02
_SAME_LINE_CELLS = 0.7
_SAME_ENDS_CELLS = 6.0  # Squared and summed.
_FORKED_ENDS_CELLS = 16.0  # The same, for two of one kind that start together.


def decoded(maps: np.ndarray, classifier: Graph) -> Wireframe:
    """Every candidate with its score, in cells."""
    proposals = propose(maps)
    if not len(proposals.lines):
        return Wireframe()
    (classes,) = classifier(maps[None], proposals.lines[None].astype(np.float32))
    return _assembled(proposals, classes[0, :, 1:].astype(float))


def _assembled(proposals: Proposals, classes: np.ndarray) -> Wireframe:
    kept = _strongest_of_overlapping(proposals.lines, classes)
    lines, scores, ends = proposals.lines[kept], classes[kept].max(1), proposals.end_junctions[kept].ravel()

    # An end at no proposed junction becomes a junction of its own.
    loose = ends < 0
    ends[loose] = len(proposals.junctions) + np.arange(loose.sum())
    heat = np.zeros((loose.sum(), 2))
    heat[:, ENDPOINT] = 0.1
    junctions = np.vstack([proposals.junctions, np.hstack([lines.reshape(-1, 2)[loose], heat])])
    used, ends = np.unique(ends, return_inverse=True)
    junctions, end_scores = junctions[used], scores.repeat(2)

    positions = _where_lines_meet(lines, ends, end_scores, junctions[:, :2])
    support = np.zeros(len(used))
    np.maximum.at(support, ends, end_scores)
    heat = junctions[:, 2:]
    return Wireframe(
        positions[ends].reshape(-1, 2, 2),
        classes[kept].argmax(1),
        scores,
        positions,
        np.where(heat[:, INTERSECTION] > heat[:, ENDPOINT], INTERSECTION, ENDPOINT),
        np.sqrt(support * heat.max(1)),
    )


def _strongest_of_overlapping(lines: np.ndarray, classes: np.ndarray) -> np.ndarray:
    scores = classes.max(1)
    order = np.argsort(-scores, kind="stable")[: (scores > _LEAST_SCORE).sum()]
    return order[_unrivalled(np.ascontiguousarray(lines[order]), classes.argmax(1)[order])]


@njit(cache=True, error_model="numpy")
def _unrivalled(lines: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """Which lines neither lie along, nor have the ends of, an earlier one that is kept."""
    alive = np.ones(len(lines), np.bool_)
    for index, ((x0, y0), (x1, y1)) in enumerate(lines):
        length = math.hypot(x1 - x0, y1 - y0)
        cos, sin = (x1 - x0) / length, (y1 - y0) / length
        for other in range(index + 1, len(lines) if alive[index] else 0):
            (ax, ay), (bx, by) = lines[other]
            (first, aside), (last, beside) = (
                ((ax - x0) * cos + (ay - y0) * sin, (ay - y0) * cos - (ax - x0) * sin),
                ((bx - x0) * cos + (by - y0) * sin, (by - y0) * cos - (bx - x0) * sin),
            )
            first, last = min(first, last), max(first, last)
            shares_half = min(last, length) - max(first, 0) > 0.5 * min(length, math.hypot(bx - ax, by - ay))
            lies_along = shares_half and max(abs(aside), abs(beside)) < _SAME_LINE_CELLS
            gaps = first**2 + (last - length) ** 2 + aside**2 + beside**2
            forks = kinds[index] == kinds[other] and min(abs(aside), abs(beside)) < _SAME_LINE_CELLS
            if lies_along or gaps < (_FORKED_ENDS_CELLS if forks else _SAME_ENDS_CELLS):
                alive[other] = False
    return alive


def _where_lines_meet(lines: np.ndarray, ends: np.ndarray, scores: np.ndarray, peaks: np.ndarray) -> np.ndarray:
    """Least squares between a junction's peak and its lines, which are the more precise."""
    steps = (lines[:, 1] - lines[:, 0]).repeat(2, 0)
    normals = steps[:, ::-1] * (1, -1) / np.linalg.norm(steps, axis=1, keepdims=True)
    pulls = scores[:, None, None] * (4 * normals[:, :, None] * normals[:, None] + 0.5 * np.eye(2))
    stiffness = np.tile(0.05 * np.eye(2), (len(peaks), 1, 1))
    forces = 0.05 * peaks[:, :, None]
    np.add.at(stiffness, ends, pulls)
    np.add.at(forces, ends, pulls @ lines.reshape(-1, 2, 1))
    return np.linalg.solve(stiffness, forces)[:, :, 0]
