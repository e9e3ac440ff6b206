"""Everything round one spot in a room, as an equirectangular picture with exact labels."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from evlayout_ros.simulation.renderer import render_panorama
from evlayout_ros.simulation.room import Room, random_room
from evlayout_ros.simulation.textures import Textures
from evlayout_ros.simulation.view import lines_seen_from
from evstream.events import Size
from evstream.simulation.rng import Rng

SIZE = Size(1280, 560)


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
        picture = cv2.GaussianBlur(render_panorama(room, position, SIZE), (3, 3), 0.45)
        lines, kinds, cut_ends, _ = lines_seen_from(room, position)
        plan = room.plan - position[:2]
        return cls(picture.astype(np.float16), plan, float(position[2]), room.height, lines, kinds, cut_ends)


def random_panoramas(rng: Rng, textures: Textures) -> Iterator[Panorama]:
    while True:
        room = random_room(rng, textures)
        for _ in range(2):
            height = rng.between(1.1, 1.85) if rng.happens(0.7) else rng.between(0.25, 1.1)
            spot = room.free_spot(rng, height, in_the_middle=rng.happens(0.55))
            yield Panorama.of(room, np.array([*spot, height]))
