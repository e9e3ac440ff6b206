"""Gives walls and openings ids that last from one fit to the next."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from evlayout_ros.mapping.openings import Opening
from evlayout_ros.mapping.walls import Wall

Part = TypeVar("Part", Wall, Opening)
IDS_PER_PART = 8  # Its lines and junctions take the ids that follow its own.
_REMEMBERED = 64


class Identities:
    """A part that one fit loses is remembered, so that it has its old id if a later one finds it."""

    def __init__(self, first_id: int = 1) -> None:
        self.next_id = first_id
        self._walls: list[Wall] = []
        self._openings: list[Opening] = []

    def forget(self) -> None:
        self._walls, self._openings = [], []

    def of_walls(self, walls: list[Wall]) -> list[Wall]:
        return self._named(walls, self._walls, _wall_likeness)

    def of_openings(self, openings: list[Opening]) -> list[Opening]:
        return self._named(
            openings, self._openings, lambda a, b: (a.kind == b.kind) * _overlap(a.bearings, b.bearings)[0]
        )

    def _named(self, parts: list[Part], known: list[Part], likeness: Callable[[Part, Part], float]) -> list[Part]:
        # Of two that are alike, the one that was found more lately comes first, and wins.
        pairs = [
            (likeness(new, old) * 0.97**j, i, old.id) for i, new in enumerate(parts) for j, old in enumerate(known)
        ]
        ids: dict[int, int] = {}
        for alike, index, old_id in sorted(pairs, reverse=True):
            if alike > 0 and index not in ids and old_id not in ids.values():
                ids[index] = old_id
        named = [replace(part, id=ids[index] if index in ids else self._new_id()) for index, part in enumerate(parts)]
        known[:] = (named + [old for old in known if old.id not in ids.values()])[:_REMEMBERED]
        return named

    def _new_id(self) -> int:
        self.next_id += IDS_PER_PART
        return (self.next_id - IDS_PER_PART) % (1 << 30) or self._new_id()


def _overlap(span: tuple[float, float], other: tuple[float, float]) -> tuple[float, float]:
    """The share of their bearings that they have in common, and the middle of those."""
    turns = math.tau * round((sum(span) - sum(other)) / 2 / math.tau)
    start, end = max(span[0], other[0] + turns), min(span[1], other[1] + turns)
    return max(end - start, 0) / (max(span[1], other[1] + turns) - min(span[0], other[0] + turns) + 1e-9), (
        start + end
    ) / 2


def _wall_likeness(wall: Wall, other: Wall) -> float:
    shared, middle = _overlap((wall.start, wall.end), (other.start, other.end))
    if not shared or math.cos(wall.normal - other.normal) < 0.85:
        return 0.0
    return shared * max(1 - 2 * abs(math.log(wall.ranges(np.array(middle)) / other.ranges(np.array(middle)))), 0)
