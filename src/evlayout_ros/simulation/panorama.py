"""Everything round one spot in a room, as an equirectangular picture with exact labels."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from evlayout_ros.simulation.camera import PinholeCamera, orientation
from evlayout_ros.simulation.renderer import render
from evlayout_ros.simulation.room import Room, random_room
from evlayout_ros.simulation.textures import Textures
from evlayout_ros.simulation.view import lines_seen_from, random_camera
from evstream.events import Size
from evstream.simulation.rng import Rng

SIZE = Size(1280, 560)
_SIDE, _FIELD = 420, 1.62
_CUBE = np.array(
    [orientation(i * math.pi / 2, 0) for i in range(4)] + [orientation(0, i * math.pi / 2) for i in (1, -1)]
)


@dataclass(frozen=True)
class Panorama:
    """Column c's centre has the bearing pi - (c + 0.5) * 2 pi / 1280, counter-clockwise from the room's x axis."""

    picture: np.ndarray  # float16 (560, 1280): log brightness, from 78.75 degrees above the horizon to as far below.
    plan: np.ndarray  # (n, 2): the floor's corners, counter-clockwise, relative to the camera.
    camera_height: float
    ceiling_height: float
    lines: np.ndarray  # (m, 2, 3): the parts that no wall hides, relative to the camera.
    line_kinds: np.ndarray
    cut_ends: np.ndarray

    @classmethod
    def of(cls, room: Room, position: np.ndarray) -> "Panorama":
        sides = [render(room, PinholeCamera(position, turn, Size(_SIDE, _SIDE), _FIELD))[0] for turn in _CUBE]
        picture = cv2.remap(cv2.GaussianBlur(np.vstack(sides), (3, 3), 0.7), *_cube_maps(), cv2.INTER_LINEAR)
        lines, kinds, cut_ends, _ = lines_seen_from(room, position)
        plan = room.plan - position[:2]
        return cls(picture.astype(np.float16), plan, float(position[2]), room.height, lines, kinds, cut_ends)


def random_panoramas(rng: Rng, textures: Textures) -> Iterator[Panorama]:
    while True:
        room = random_room(rng, textures)
        for _ in range(2):
            yield Panorama.of(room, random_camera(room, rng, SIZE, 1).position)


@cache
def _cube_maps() -> tuple[np.ndarray, np.ndarray]:
    step = math.tau / SIZE.width
    bearing = math.pi - (np.arange(SIZE.width) + 0.5) * step
    latitude = (SIZE.height / 2 - 0.5 - np.arange(SIZE.height))[:, None] * step
    rays = np.stack(np.broadcast_arrays(np.cos(bearing), np.sin(bearing), np.tan(latitude)), 2)
    side = (rays @ _CUBE[:, 2].T).argmax(2)
    own = np.einsum("hwij,hwj->hwi", _CUBE[side], rays)
    pixels = own[..., :2] / own[..., 2:] * _SIDE / 2 / math.tan(_FIELD / 2) + _SIDE / 2 - 0.5
    return pixels[..., 0].astype(np.float32), (pixels[..., 1] + side * _SIDE).astype(np.float32)
