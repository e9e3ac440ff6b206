"""A fitted room, as lines in space, as a camera sees those, and as a floor plan.

Lengths are in camera heights, in the level frame with the camera at its origin, until a height is given.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from evlayout_ros.floor_plan import Doorway, FloorPlan, PlanWall
from evlayout_ros.mapping.cylinder import STEP
from evlayout_ros.mapping.openings import Opening
from evlayout_ros.mapping.placement import Placement
from evlayout_ros.mapping.walls import Wall
from evlayout_ros.wireframe import CEILING, DOOR, ENDPOINT, FLOOR, INTERSECTION, WALL, Tracked, Wireframe
from evstream.geometry.lens import Lens, points_along, spans_within

_BEYOND_SIGHT = (
    0.3  # Radians by which an open wall is taken to go on, so that it reaches the border until the next fit.
)
_SHORTEST = 0.045  # Of the picture.
_HOLD_SHARE = 0.8  # Of the threshold: a line that is shown stays until its score falls this far.
_SURE_SUPPORT = 0.43  # Of a line or a room that leaves no doubt. Evidence is a row or so wide, so it never reaches 1.
_STEP_DOUBT = 0.55  # A corner counts for this much where its walls do not meet, as furniture makes such steps too.


class _End(NamedTuple):
    point: tuple[float, float, float]
    id: int
    kind: int = INTERSECTION
    sureness: float = 1.0


class _Line(NamedTuple):
    id: int
    kind: int
    score: float
    ends: tuple[_End, _End]


class Room:
    def __init__(self, walls: list[Wall], openings: list[Opening], ceiling: float) -> None:
        self.walls, self.openings, self.ceiling = walls, openings, ceiling
        spans = np.array([wall.end - wall.start for wall in walls])
        supports = np.array([(wall.ceiling_support, wall.floor_support) for wall in walls]).reshape(-1, 2)
        self._ceiling_support, self._floor_support = (spans @ supports / (spans.sum() + 1e-9)).tolist()
        lines = [line for index in range(len(walls)) for line in self._wall_lines(index)]
        lines += [line for opening in openings for line in _outline(opening)]
        self._ids, self._kinds = (np.array([line[field] for line in lines], int) for field in range(2))
        self._scores = np.array([line.score for line in lines], float).clip(0, 1)
        ends = [end for line in lines for end in line.ends]
        self._points = np.array([end.point for end in ends]).reshape(-1, 2, 3)
        self._end_ids, self._end_kinds = (
            np.array([end[field] for end in ends], int).reshape(-1, 2) for field in (1, 2)
        )
        self._sureness = np.array([end.sureness for end in ends]).reshape(-1, 2)

    def _wall_lines(self, index: int) -> Iterator[_Line]:
        wall, before = self.walls[index], self.walls[index - 1]
        bearings = np.array([wall.start, wall.end])
        further = wall.normal + (bearings + (-_BEYOND_SIGHT, _BEYOND_SIGHT) - wall.normal).clip(-1.45, 1.45)
        points = wall.points(np.where(wall.is_open, further, bearings)).tolist()
        if before.meets_next:
            points[0] = before.ends[1].tolist()
        corners, ids = (
            (wall.start_corner, wall.end_corner),
            (before.id + 2 if before.meets_next else wall.id, wall.id + 2),
        )
        chances = np.where((before.meets_next, wall.meets_next), 1, _STEP_DOUBT) * corners
        kinds, sureness = np.where(corners, INTERSECTION, ENDPOINT), np.where(wall.is_open, 1, _end_sureness(chances))
        floor, ceiling = (
            [
                _End((x, y, height), ids[side] + (height > 0), kinds[side], sureness[side])
                for side, (x, y) in enumerate(points)
            ]
            for height in (-1, self.ceiling)
        )
        # All walls share one ceiling and one floor, so each line is as good as the whole room is, in part.
        whole = 0.7 * self._ceiling_support + 0.3 * self._floor_support
        above = math.sqrt(wall.ceiling_support * whole) / _SURE_SUPPORT
        below = (wall.floor_support * self._floor_support * whole) ** (1 / 3) / _SURE_SUPPORT
        yield _Line(wall.id, FLOOR, 0.8 * below + 0.2 * above, (floor[0], floor[1]))
        yield _Line(wall.id + 1, CEILING, above, (ceiling[0], ceiling[1]))
        for side in (0, 1):
            if corners[side] and (side or not before.meets_next):
                ends = floor[side]._replace(sureness=1), ceiling[side]._replace(sureness=1)
                yield _Line(
                    wall.id + 2 + side, WALL, (chances[side] * whole / _SURE_SUPPORT) ** 0.7, (ends[0], ends[1])
                )

    def seen(
        self, rotation: np.ndarray, lens: Lens, threshold: float, shown: set[int], height: float
    ) -> tuple[Tracked, Placement | None]:
        """`rotation` takes the optical frame to the level one. `shown` has the ids of the lines that were shown last.

        With the camera's `height` in metres, there is a placement.
        """
        points = self._points @ rotation
        spans = spans_within(points, lens.borders * (1, 1, 1.002))
        is_cut = spans != (0, 1)
        scores = self._scores * np.where(is_cut, 1, self._sureness).prod(1)
        needed = threshold * np.array([_HOLD_SHARE if id in shown else 1 for id in self._ids.tolist()])
        kept = np.flatnonzero((spans[:, 0] < spans[:, 1]) & (scores >= needed))
        points = points_along(points[kept], spans[kept])
        pixels = lens.pixels(points).clip(0, lens.size)
        is_long = np.linalg.norm((pixels[:, 0] - pixels[:, 1]) / lens.size, axis=1) > _SHORTEST
        kept, points, pixels = kept[is_long], points[is_long], pixels[is_long]
        ids, kinds, scores, is_cut = self._ids[kept], self._kinds[kept], scores[kept], is_cut[kept]
        # A junction that has left the picture gives way to one on the border for each of its lines.
        end_ids = np.where(is_cut, (1 << 31) + 2 * ids[:, None] + (0, 1), self._end_ids[kept]) % (1 << 32)
        end_ids, first, owners = np.unique(end_ids.ravel(), return_index=True, return_inverse=True)
        junctions, junction_scores = pixels.reshape(-1, 2)[first], np.zeros(len(first))
        np.maximum.at(junction_scores, owners, scores.repeat(2))
        end_kinds = np.where(is_cut, ENDPOINT, self._end_kinds[kept]).ravel()[first]
        wireframe = Wireframe(junctions[owners].reshape(-1, 2, 2), kinds, scores, junctions, end_kinds, junction_scores)
        if not height or not len(kept):
            return Tracked(wireframe, ids, end_ids), None
        floors, by_id = np.flatnonzero(kinds == FLOOR), {wall.id: wall for wall in self.walls}
        walls = [by_id[id] for id in ids[floors].tolist()]
        normals = np.array([(-math.cos(wall.normal), -math.sin(wall.normal), 0) for wall in walls]).reshape(-1, 3)
        distances, metres = height * np.array([wall.distance for wall in walls]), height * points
        placement = Placement(metres, metres.reshape(-1, 3)[first], floors, normals @ rotation, distances)
        return Tracked(wireframe, ids, end_ids), placement

    def plan(self, height: float, pose: np.ndarray, threshold: float) -> FloorPlan:
        """`pose` takes the level frame, in metres, to the plan's."""

        def placed(point: np.ndarray) -> tuple[float, float]:
            return tuple((pose[:2, :2] @ (height * point) + pose[:2, 3]).tolist())

        walls, doorways = [], []
        for wall in self.walls:
            start, end = map(placed, wall.ends)
            walls.append(PlanWall(wall.id, start, end, height * self._uncertainty(wall)))
        for door in self.openings:
            if door.kind == DOOR and min(_outline_scores(door)[:2]) >= threshold:
                sides = door.wall.points(np.array(door.bearings))
                size = height * math.dist(*sides), height * (1 + float(door.heights[1]))
                doorways.append(Doorway(door.id, door.wall.id, placed(sides.mean(0)), *size))
        is_closed = bool(walls) and not any(any(wall.is_open) for wall in self.walls)
        return FloorPlan(tuple(walls), tuple(doorways), height * (1 + self.ceiling), is_closed)

    def _uncertainty(self, wall: Wall) -> float:
        """A wall's own evidence sets its distance beside the others', and all floors together set the scale."""
        of_scale = STEP * 0.5 / (self._floor_support + 0.05)
        of_own = STEP * 0.5 / (max(wall.ceiling_support, wall.floor_support) + 0.05)
        return math.hypot(of_scale, of_own) * (1 + wall.distance**2)


def _end_sureness(chances: np.ndarray) -> np.ndarray:
    return (0.1 + 1.3 * chances).clip(max=1) ** 0.5


def _outline_scores(opening: Opening) -> list[float]:
    """A side is surer where the other sides are clear too."""
    whole = sum(opening.scores) / (3 if opening.kind == DOOR else 4)
    return [1.75 * (own * own * whole) ** (1 / 3) for own in opening.scores]


def _outline(opening: Opening) -> Iterator[_Line]:
    sides = opening.wall.points(np.array(opening.bearings)).tolist()
    ends = [
        _End((x, y, height), opening.id + 2 * side + level)
        for side, (x, y) in enumerate(sides)
        for level, height in enumerate(opening.heights)
    ]
    for index, (score, (a, b)) in enumerate(
        zip(_outline_scores(opening), ((0, 1), (2, 3), (0, 2), (1, 3)), strict=True)
    ):
        if score:
            yield _Line(opening.id + index, opening.kind, score, (ends[a], ends[b]))
