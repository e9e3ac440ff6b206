"""A random furnished room or corridor."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from evlayout_ros.simulation import fittings, furniture, openings
from evlayout_ros.simulation.scene import Place, Scene
from evlayout_ros.simulation.textures import Textures
from evstream.simulation.rng import Rng


@dataclass(frozen=True)
class Light:
    lamps: np.ndarray  # x, y, z, power
    ambient: np.ndarray  # The level, then how much it varies with a face's direction.
    shadow: float  # How dark the first lamp's shadows are,
    contact: float  # and those close around things.
    softness: float  # Of both, in radians.
    gloss: float  # The share of light that the floor mirrors.
    glare: float


@dataclass(frozen=True)
class Room:
    plan: np.ndarray  # The floor's corners, counter-clockwise.
    height: float
    faces: np.ndarray
    light: Light
    lines: np.ndarray
    line_kinds: np.ndarray
    textures: Textures

    def clearance(self, x: float, y: float) -> float:
        """The distance to the nearest wall; negative outside."""
        return cv2.pointPolygonTest(self.plan.astype(np.float32), (x, y), True)


def random_room(rng: Rng, textures: Textures, furnished: bool = True) -> Room:
    is_corridor = rng.happens(0.2)
    width = rng.between(6, 14) if is_corridor else rng.log_between(3, 9)
    depth = rng.between(1.6, 3) if is_corridor else rng.log_between(2.8, 7)
    scene = Scene(rng, textures, rng.between(2.4, 3.5))
    plan = _floor_plan(rng, width, depth)
    walls = [
        Place(x, y, math.atan2(next_y - y, next_x - x), math.hypot(next_x - x, next_y - y))
        for (x, y), (next_x, next_y) in zip(plan, plan[1:] + plan[:1], strict=True)
    ]
    _shell(scene, walls, width, depth)
    fittings.trim(scene, walls)
    fittings.ceiling_fixtures(scene, width, depth)
    busy = rng.between(0.2, 1) * furnished
    for wall in walls:
        _fit_wall(scene, wall, busy)
    for _ in range(0 if is_corridor else round(busy * width * depth * rng.between(0, 0.2))):
        place = Place(rng.between(0.5, width - 1), rng.between(0.5, depth - 1), rng.between(0, 6.3))
        rng.one_of(furniture.FREE_STANDING)(scene, place)
    light = _random_light(rng, width, depth, scene.height)
    return Room(np.array(plan), scene.height, scene.faces(), light, *scene.labels(), textures)


def _random_light(rng: Rng, width: float, depth: float, height: float) -> Light:
    lamps = [
        (
            rng.between(0.2, width - 0.2),
            rng.between(0.2, depth - 0.2),
            height - rng.log_between(0.1, 1.5),
            power,
        )
        for power in (rng.log_between(0.5, 8), rng.log_between(0.2, 4))
    ]
    return Light(
        np.array(lamps),
        np.array([rng.log_between(0.2, 1.5), *(rng.around(0, 0.15) for _ in range(3))]),
        rng.log_between(0.08, 0.7) * rng.happens(0.7),
        rng.between(0, 0.3),
        rng.log_between(0.004, 0.02),
        rng.log_between(0.02, 0.25) * rng.happens(0.35),
        rng.log_between(0.01, 0.2),
    )


def _floor_plan(rng: Rng, width: float, depth: float) -> list[tuple[float, float]]:
    """A rectangle whose corners may be notched or cut, and whose sides may carry a pillar."""
    corners = np.array([(0, 0), (width, 0), (width, depth), (0, depth)], float)
    plan = []
    for index, corner in enumerate(corners):
        back, onward = corners[index - 1] - corner, corners[(index + 1) % 4] - corner
        before, after = back * rng.between(0.08, 0.36), onward * rng.between(0.08, 0.36)
        shape = rng.one_of(["square", "notched", "cut"], [0.84, 0.14, 0.02])
        if shape == "notched":
            plan += [corner + before, corner + before + after, corner + after]
        else:
            plan += [corner + before, corner + after] if shape == "cut" else [corner]
        if rng.happens(0.06):
            start, end = (corner + onward * rng.between(0.39, 0.46), corner + onward * rng.between(0.53, 0.6))
            jut = back / np.hypot(*back) * rng.between(0.2, 0.45)
            plan += [start, start + jut, end + jut, end]
    return [(float(x), float(y)) for x, y in plan]


def _shell(scene: Scene, walls: list[Place], width: float, depth: float) -> None:
    rng, height = scene.rng, scene.height
    origin = Place(0, 0, 0)
    scene.slab(origin, (0, width), (0, depth), 0, scene.material("floor", rng.log_between(0.05, 1)))
    if rng.happens(0.25):
        rug = Place(rng.between(0.3, width / 2), rng.between(0.3, depth / 2), 0)
        pattern = scene.material("picture", rng.log_between(0.05, 0.8))
        scene.slab(rug, (0, width * 0.4), (0, depth * 0.4), 0.005, pattern)
    paint = scene.material("wall", rng.log_between(0.005, 0.12) if rng.happens(0.88) else 0.5)
    paint = paint._replace(brightness=rng.between(-0.8, 0), edge_shadow=rng.between(0, 0.25))
    tiles = scene.material("ceiling", rng.log_between(0.1, 1.2), (1.2, 2.4))
    ceiling = tiles if rng.happens(0.4) else paint._replace(contrast=0.02)
    shade = paint.brightness + rng.around(0, 0.25)
    scene.slab(origin, (0, width), (0, depth), height, ceiling._replace(brightness=shade))
    is_panelled = rng.happens(0.12)
    for wall in walls:
        own = paint.shifted(rng.around(0, 0.06))
        if rng.happens(0.1):
            own = scene.material("wall", rng.log_between(0.05, 1))
        scene.panel(wall, (0, wall.length), (0, height), 0, own)
        if rng.happens(0.12):
            fittings.light_patch(scene, wall, own)
        if rng.happens(0.7 if is_panelled else 0.02):
            fittings.panelling(scene, wall, own._replace(edge_shadow=0))
        scene.label("wall", wall.point(0, 0, 0), wall.point(0, 0, height))
        scene.label("floor", wall.point(0, 0, 0), wall.point(wall.length, 0, 0))
        scene.label("ceiling", wall.point(0, 0, height), wall.point(wall.length, 0, height))


def _fit_wall(scene: Scene, wall: Place, busy: float) -> None:
    rng = scene.rng
    position = rng.log_between(0.12, 1.0)
    while True:
        fit, widths = rng.one_of(
            [
                (openings.door, (0.8, 1.1) if rng.happens(0.8) else (1.45, 1.9)),
                (openings.window, (0.8, 2.8)),
                (fittings.picture, (0.35, 1.7)),
                (None, (0.4, 1.6)),
            ],
            [0.22, 0.22, 0.4 * busy, 0.25],
        )
        end = position + rng.between(*widths)
        if end > wall.length - 0.12:
            break
        if fit:
            fit(scene, wall, (position, end))
        if fit is not openings.door and rng.happens(0.5 * busy):
            x, y, _ = wall.point(position + rng.around(-0.1, 0.15), rng.between(0.03, 0.2), 0)
            rng.one_of(furniture.BY_A_WALL)(scene, Place(x, y, wall.heading))
        position = end + rng.log_between(0.2, 1.2)
    for fixture, per_metre in ((fittings.small_fixture, 0.5), (fittings.high_fixture, 0.11), (fittings.conduit, 0.15)):
        for _ in range(rng.arrays.poisson(wall.length * busy * per_metre)):
            fixture(scene, wall)
