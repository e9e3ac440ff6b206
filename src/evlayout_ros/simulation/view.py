"""Everything seen from one spot in a room, with exact labels for any camera that turns there.

Walls cut a line where they hide it. Lines run straight through furniture. An end that is cut, by a wall
or by the picture's border, is an `endpoint`; every other end is an `intersection`.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

from evlayout_ros.simulation.camera import PinholeCamera, orientation
from evlayout_ros.simulation.renderer import render
from evlayout_ros.simulation.room import Room
from evlayout_ros.wireframe import ENDPOINT, INTERSECTION, Tracked, Wireframe
from evstream.events import Size
from evstream.geometry.lens import points_along, spans_within
from evstream.simulation.rng import Rng

_SHORTEST_LINE = 0.035  # Of the picture's side.
_MASK_STEP = 4


@dataclass(frozen=True)
class View:
    camera: PinholeCamera
    picture: np.ndarray
    furniture: np.ndarray
    lines: np.ndarray  # The parts that no wall hides, relative to the camera's position.
    line_kinds: np.ndarray
    cut_ends: np.ndarray
    line_ids: np.ndarray

    @classmethod
    def of(cls, room: Room, camera: PinholeCamera) -> View:
        picture, furniture = render(room, camera)
        return cls(
            camera,
            cv2.GaussianBlur(picture, (3, 3), 0.7),
            furniture[::_MASK_STEP, ::_MASK_STEP].copy(),
            *lines_seen_from(room, camera.position),
        )

    def labels(self, camera: PinholeCamera) -> Tracked:
        lines, (width, height) = self.lines @ (camera.matrix @ camera.rotation).T, camera.size
        spans = spans_within(lines, np.array([(1, 0, 0), (0, 1, 0), (-1, 0, width), (0, -1, height)]))
        visible = spans[:, 0] < spans[:, 1]
        ends = points_along(lines[visible], spans[visible])
        pixels = ends[..., :2] / ends[..., 2:]
        kept = np.linalg.norm((pixels[:, 0] - pixels[:, 1]) / camera.size, axis=1) > _SHORTEST_LINE
        pixels = pixels[kept]
        cut = (self.cut_ends | (spans != (0, 1)))[visible][kept]
        junctions, first = np.unique(pixels.reshape(-1, 2).round(2), axis=0, return_index=True)
        wireframe = Wireframe(
            pixels,
            self.line_kinds[visible][kept],
            np.ones(len(pixels)),
            junctions,
            np.where(cut.ravel()[first], ENDPOINT, INTERSECTION),
            np.ones(len(junctions)),
        )
        ids = self.line_ids[visible][kept]
        return Tracked(wireframe, ids, (2 * ids[:, None] + (0, 1)).ravel()[first])


def lines_seen_from(room: Room, position: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The parts of lines that no wall hides, relative to `position`, with their kinds, cut ends and ids."""
    parts = _unhidden_parts(room.lines - position, room.plan - position[:2])
    owners, spans = parts[:, 0].astype(int), parts[:, 1:]
    ids = 8 * owners + np.arange(len(owners)) - np.searchsorted(owners, owners) + 1
    return points_along(room.lines[owners] - position, spans), room.line_kinds[owners], spans != (0, 1), ids


def random_camera(room: Room, rng: Rng, size: Size, field_of_view: float) -> PinholeCamera:
    """A camera in a hand, on a head or on a ground robot, mostly facing a corner."""
    spot = room.free_spot(rng)
    corners = room.plan - spot
    target = rng.one_of(list(corners), np.hypot(*corners.T).clip(0, 3) ** 4)
    yaw = math.atan2(target[1], target[0]) + rng.around(0, 0.25 if rng.happens(0.8) else 2)
    on_robot = rng.happens(0.15)
    height = rng.between(0.25, 1.0) if on_robot else rng.between(1.1, 1.85)
    pitch = rng.around(0.08, 0.1) if on_robot else rng.between(-0.4, 0.5)
    return PinholeCamera(np.array([*spot, height]), orientation(yaw, pitch), size, field_of_view)


@njit(cache=True, error_model="numpy")
def _behind_wall(x: float, y: float, plan: np.ndarray) -> bool:
    for i in range(len(plan)):
        ax, ay = plan[i - 1]
        ex, ey = plan[i, 0] - ax, plan[i, 1] - ay
        area = x * ey - y * ex
        if area != 0 and 0 < (ax * ey - ay * ex) / area < 1 - 1e-6 and 0 <= (ax * y - ay * x) / area <= 1:
            return True
    return False


@njit(cache=True, error_model="numpy")
def _unhidden_parts(lines: np.ndarray, plan: np.ndarray) -> np.ndarray:
    """Rows of (line, from, to), for a camera at the origin."""
    parts = np.empty((len(lines) * (len(plan) + 1), 3))
    count = 0
    for index in range(len(lines)):
        x, y = lines[index, 0, 0], lines[index, 0, 1]
        dx, dy = lines[index, 1, 0] - x, lines[index, 1, 1] - y
        # Visibility changes only where the line passes behind a corner.
        passes = (y * plan[:, 0] - x * plan[:, 1]) / (dx * plan[:, 1] - dy * plan[:, 0])
        cuts = np.concatenate((np.zeros(1), np.sort(passes[(passes > 1e-6) & (passes < 1 - 1e-6)]), np.ones(1)))
        continues = False
        for i in range(len(cuts) - 1):
            middle = (cuts[i] + cuts[i + 1]) / 2
            visible = not _behind_wall(x + dx * middle, y + dy * middle, plan)
            if visible and not continues:
                parts[count, 0], parts[count, 1] = index, cuts[i]
                count += 1
            if visible:
                parts[count - 1, 2] = cuts[i + 1]
            continues = visible
    return parts[:count]
