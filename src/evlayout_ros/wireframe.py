"""A room's lines and junctions in one picture."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

LINE_KINDS = ("wall", "floor", "ceiling", "window", "door")
WALL, FLOOR, CEILING, WINDOW, DOOR = range(5)
JUNCTION_KINDS = ("intersection", "endpoint")
INTERSECTION, ENDPOINT = range(2)


def _none(*shape: int, kind: type = float) -> np.ndarray:
    return field(default_factory=lambda: np.empty((0, *shape), kind))


@dataclass(frozen=True)
class Wireframe:
    """Parallel arrays, in pixels. Kinds index `LINE_KINDS` and `JUNCTION_KINDS`."""

    lines: np.ndarray = _none(2, 2)
    line_kinds: np.ndarray = _none(kind=int)
    line_scores: np.ndarray = _none()
    junctions: np.ndarray = _none(2)
    junction_kinds: np.ndarray = _none(kind=int)
    junction_scores: np.ndarray = _none()

    def end_junctions(self) -> np.ndarray:
        """The index of the junction at each end of each line."""
        if not len(self.lines):
            return np.empty((0, 2), int)
        return ((self.lines[:, :, None] - self.junctions) ** 2).sum(-1).argmin(-1)

    def without_junctions(self) -> Wireframe:
        return Wireframe(self.lines, self.line_kinds, self.line_scores)

    def mirrored(self, width: float) -> Wireframe:
        flip, shift = np.array([-1, 1]), np.array([width, 0])
        return replace(self, lines=self.lines * flip + shift, junctions=self.junctions * flip + shift)

    def scaled(self, x: float, y: float) -> Wireframe:
        return replace(self, lines=self.lines * (x, y), junctions=self.junctions * (x, y))


@dataclass(frozen=True)
class Tracked:
    """A wireframe whose lines and junctions have lasting ids."""

    wireframe: Wireframe = field(default_factory=Wireframe)
    line_ids: np.ndarray = _none(kind=int)
    junction_ids: np.ndarray = _none(kind=int)


def end_distances(lines: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each pair, the summed squared distance of their ends, in the better of both orders."""
    same = ((lines[:, None] - others[None]) ** 2).sum((2, 3))
    swapped = ((lines[:, None] - others[None, :, ::-1]) ** 2).sum((2, 3))
    return np.minimum(same, swapped)
