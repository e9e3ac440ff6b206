"""Places lines in metres: floor lines on the floor, and the rest on the walls that stand on those."""

from dataclasses import dataclass

import numpy as np

from evlayout_ros.wireframe import ENDPOINT, FLOOR, Wireframe
from evstream.geometry.lens import Lens

_FARTHEST = 30.0
_SHORTEST_WALL = 0.25
_BEYOND_WALL = 0.08  # How far past a wall's end, as a share of the distance, a line may still be on it.


@dataclass(frozen=True)
class Placement:
    """In the optical frame, with NaN where unknown."""

    lines: np.ndarray
    junctions: np.ndarray
    wall_lines: np.ndarray  # The index of each wall's floor line.
    normals: np.ndarray
    distances: np.ndarray


def place(wireframe: Wireframe, lens: Lens, down: np.ndarray, height: float) -> Placement | None:
    """None if no floor line is seen below the horizon."""
    rays, ends = lens.rays(wireframe.lines), wireframe.end_junctions()
    dips = rays @ down
    floors = np.flatnonzero((wireframe.line_kinds == FLOOR) & (dips > height / _FARTHEST).all(1))
    feet = rays[floors] * (height / dips[floors])[..., None]
    lengths = np.linalg.norm(feet[:, 1] - feet[:, 0], axis=1)
    floors, feet, lengths = (part[lengths > _SHORTEST_WALL] for part in (floors, feet, lengths))
    if not len(floors):
        return None
    along = (feet[:, 1] - feet[:, 0]) / lengths[:, None]
    normals = np.cross(along, down)
    normals *= -np.sign((normals * feet[:, 0]).sum(1, keepdims=True))
    distances = -(normals * feet[:, 0]).sum(1)

    # Every end against every wall: (line, end, wall).
    ranges = distances / np.maximum(-rays @ normals.T, 1e-9)
    positions = ranges * (rays @ along.T) - (feet[:, 0] * along).sum(1)
    is_open = wireframe.junction_kinds[ends[floors]] == ENDPOINT
    beyond = np.maximum(
        -positions * np.where(is_open[:, 0], 0.05, 1), (positions - lengths) * np.where(is_open[:, 1], 0.05, 1)
    )
    fits = ((beyond < _BEYOND_WALL * ranges) & (ranges < _FARTHEST)).all(1)
    nearest = np.where(fits, ranges.sum(1) + 10 * beyond.clip(0).sum(1), np.inf).argmin(1)
    lines = rays * np.take_along_axis(ranges, nearest[:, None, None], 2)
    lines[~fits.any(1) | (wireframe.line_kinds == FLOOR)] = np.nan
    lines[floors] = feet

    junctions = np.full((len(wireframe.junctions), 3), np.nan)
    for index in np.flatnonzero(np.isfinite(lines[:, 0, 0]))[::-1]:
        junctions[ends[index]] = lines[index]
    return Placement(lines, junctions, floors, normals, distances)
