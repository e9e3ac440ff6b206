"""Fits walls to the evidence: the search's answer, refined by least squares, with ends and with how sure each part is.

Lengths are in camera heights, in the level frame with the camera at its origin. So the floor lies at -1.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from evlayout_ros.mapping.cylinder import BEARINGS, COLUMNS, ROWS, STEP
from evlayout_ros.mapping.evidence import Evidence
from evlayout_ros.mapping.wall_search import DIRECTIONS, Found, find_walls

# For the ceiling's half of the cylinder and the floor's: the horizon's row, and rows a radian away from it.
_HORIZON, _OUTWARDS = np.array([[ROWS / 2 - 0.5], [-0.5]]), np.array([[-1 / STEP], [1 / STEP]])
_NEAR_ROWS = np.arange(-3, 4)[:, None]
_REACH = 1.3 * STEP  # Evidence within about this angle of a line is for that line.
_NEAR_CORNER = np.arange(-3, 3)
_CORNER_WEIGHT = 6.0  # In columns.
_SQUARENESS = 60.0  # How firmly a wall that the search found square is held so.
_MEETING = 4 * STEP  # Two walls meet if they cross this close to where the search changed between them.
_FEWEST_COLUMNS = 2


@dataclass(frozen=True)
class Wall:
    normal: float  # The bearing of its nearest point, within a quarter turn of its ends.
    distance: float
    start: float  # Bearings, counter-clockwise, so `end` is the greater.
    end: float
    ceiling_support: float  # From 0 to 1.
    floor_support: float
    start_corner: float = 0.0  # How sure an upright line is at that end. 0 where the wall runs out of sight.
    end_corner: float = 0.0
    is_open: tuple[bool, bool] = (False, False)  # Whether it goes on into what has not been seen.
    meets_next: bool = False
    id: int = 0

    def ranges(self, bearings: np.ndarray) -> np.ndarray:
        return self.distance / np.maximum(np.cos(bearings - self.normal), 0.05)

    def points(self, bearings: np.ndarray) -> np.ndarray:
        return np.stack([np.cos(bearings), np.sin(bearings)], -1) * self.ranges(bearings)[..., None]

    @property
    def ends(self) -> np.ndarray:
        return self.points(np.array([self.start, self.end]))


def fit_walls(evidence: Evidence, camera_height: float, squareness: float = 1.0) -> tuple[list[Wall], float]:
    """The walls, counter-clockwise, and the ceiling's height above the camera.

    `squareness` is under 1 where a doubtful level or focal length may make right angles look otherwise.
    """
    weights = evidence.seen.max(0)
    fit = _Fit(evidence, weights, find_walls(evidence, weights, camera_height, squareness), squareness)
    for _ in range(3):
        fit.improve()
    return fit.walls(), math.exp(fit.log_ceiling)


class _Fit:
    def __init__(self, evidence: Evidence, weights: np.ndarray, found: Found, squareness: float) -> None:
        directions, log_distances, starts = found.directions, found.log_distances, found.starts
        ends = np.append(starts[1:], starts[0] + COLUMNS)
        is_alike = directions[0] == directions[-1] and abs(log_distances[0] - log_distances[-1]) < 0.08
        if len(starts) > 1 and weights.all() and is_alike:  # The search began in the middle of a wall.
            ends[-1] = ends[0] + COLUMNS
            directions, log_distances, starts, ends = directions[1:], log_distances[1:], starts[1:], ends[1:]
        self.normals = found.heading + directions * (math.tau / DIRECTIONS)
        self.log_distances, self.log_ceiling = log_distances.copy(), found.log_ceiling
        self._squareness = (directions % (DIRECTIONS // 4) == 0) * squareness**3
        columns = np.arange(starts[0], ends[-1])
        self._owners, self._bearings = np.arange(len(starts)).repeat(ends - starts), BEARINGS[0] + columns * STEP
        self._borders, self._weights = evidence.borders[:, :, columns % COLUMNS], weights[columns % COLUMNS]
        self._support = np.zeros((2, COLUMNS))
        # The corner at each wall's end.
        near = ends[:, None] + _NEAR_CORNER
        chances = evidence.corners[near % COLUMNS] * (weights[near % COLUMNS] > 0)
        sharp = chances**2 + 1e-9
        self._corners, self._corner_bearings = chances.max(1), BEARINGS[0] + STEP * (sharp * near).sum(1) / sharp.sum(1)

    def _slopes(self, owners: np.ndarray, bearings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The logarithm of range, and how it changes with each distance, each normal, the heading and the ceiling."""
        count, angles = len(self.normals), bearings - self.normals[owners]
        cosines = np.maximum(np.cos(angles), 0.05)
        slopes, rows = np.zeros((len(owners), 2 * count + 2)), np.arange(len(owners))
        slopes[rows, owners], slopes[rows, count + owners] = 1, -np.sin(angles) / cosines
        slopes[:, -2] = slopes[rows, count + owners]
        return self.log_distances[owners] - np.log(cosines), slopes

    def improve(self) -> None:
        count = len(self.normals)
        log_ranges, slopes = self._slopes(self._owners, self._bearings)
        angles = np.arctan(np.exp(np.array([[self.log_ceiling], [0]]) - log_ranges))
        rows = np.round(_HORIZON + angles * _OUTWARDS).astype(int)[:, None] + _NEAR_ROWS
        offsets = (rows - _HORIZON[:, None]) / _OUTWARDS[:, None] - angles[:, None]
        near = np.take_along_axis(self._borders, rows.clip(0, ROWS // 2 - 1), 1) * ((rows >= 0) & (rows < ROWS // 2))
        near = near * np.exp(np.square(offsets / _REACH) * -0.5)
        self._support = near.sum(1)
        misses, trust = (near * offsets).sum(1) / (self._support + 1e-9), self._support**1.5 * self._weights
        gains, above = -np.sin(2 * angles)[..., None] / 2, slopes.copy()
        above[:, -1] = -1
        blocks = [(gains[0] * above, 1.3 * misses[0], trust[0]), (gains[1] * slopes, 1.3 * misses[1], trust[1])]

        own = np.arange(count)
        (ranges, own_slopes), (next_ranges, next_slopes) = (
            self._slopes(owners, self._corner_bearings) for owners in (own, np.roll(own, -1))
        )
        crossing = np.abs(own_slopes[:, -2] - next_slopes[:, -2]) + 1e-3
        gaps = (next_ranges - ranges) / crossing
        corner_trust = _CORNER_WEIGHT * self._corners**2 * (np.abs(gaps) < _MEETING) * (crossing > 0.3)
        blocks.append(((own_slopes - next_slopes) / crossing[:, None], gaps, corner_trust))

        matrix, wanted, weights = map(np.concatenate, zip(*blocks, strict=True))
        damping = np.concatenate([np.full(count, 0.02), _SQUARENESS * self._squareness + 0.02, (0.02, 0.1)])
        change = np.linalg.solve(matrix.T * weights @ matrix + np.diag(damping), matrix.T @ (weights * wanted))
        change = change.clip(-0.1, 0.1)
        self.log_distances += change[:count]
        self.normals += change[count:-2] + change[-2]
        self.log_ceiling += float(change[-1])

    def walls(self) -> list[Wall]:
        walls = []
        for index in range(len(self.normals)):
            columns = np.flatnonzero((self._owners == index) & (self._weights > 0))
            if len(columns) >= _FEWEST_COLUMNS:
                weights, (first, last) = self._weights[columns], columns[[0, -1]]
                above, below = (self._support[:, columns] @ weights / weights.sum()).tolist()
                is_open = self._weights[first - 1] == 0, self._weights[(last + 1) % COLUMNS] == 0
                normal = self._bearings[first] + math.remainder(self.normals[index] - self._bearings[first], math.tau)
                walls.append(Wall(
                    normal, math.exp(self.log_distances[index]),
                    self._bearings[first] - STEP / 2, self._bearings[last] + STEP / 2, above, below,
                    end_corner=0 if is_open[1] else float(self._corners[index]), is_open=is_open,
                ))  # fmt: skip
        for index in range(len(walls)):
            following = (index + 1) % len(walls)
            if not walls[index].is_open[1] and following != index:
                walls[index], walls[following] = _joined(walls[index], walls[following])
        return walls


def _joined(wall: Wall, following: Wall) -> tuple[Wall, Wall]:
    """They meet at a corner, or else the nearer one ends in an edge that hides some of the other."""
    if abs(sine := math.sin(following.normal - wall.normal)) > 0.15:
        aside = (following.distance - wall.distance * math.cos(following.normal - wall.normal)) / sine
        shift = math.remainder(wall.normal + math.atan2(aside, wall.distance) - wall.end, math.tau)
        start = following.start + math.remainder(wall.end + shift - following.start, math.tau)
        if abs(shift) < _MEETING and wall.start < wall.end + shift and start < following.end:
            joined = replace(following, start=start, start_corner=wall.end_corner)
            return replace(wall, end=wall.end + shift, meets_next=True), joined
    if wall.ranges(np.array(wall.end)) < following.ranges(np.array(following.start)):
        return wall, following
    return replace(wall, end_corner=0), replace(following, start_corner=wall.end_corner)
