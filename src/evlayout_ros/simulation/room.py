"""A random furnished room or corridor."""

from dataclasses import dataclass

import cv2
import numpy as np

from evlayout_ros.simulation import shell
from evlayout_ros.simulation.ceilings import ceiling
from evlayout_ros.simulation.furnishing import KINDS, furnish, rug
from evlayout_ros.simulation.lighting import Light, lamps_and_shadows, shelter
from evlayout_ros.simulation.plans import random_plan
from evlayout_ros.simulation.scene import Geometry, Lamp, Place, Scene
from evlayout_ros.simulation.textures import Textures
from evstream.simulation.rng import Rng

_SPOTS_TRIED = 60


@dataclass(frozen=True)
class Room:
    plan: np.ndarray  # The floor's corners, counter-clockwise.
    height: float
    geometry: Geometry
    light: Light
    lines: np.ndarray
    line_kinds: np.ndarray
    textures: Textures
    obstacles: np.ndarray  # (n, 2, 3): the lowest and highest corner of a box round each piece of furniture.

    def clearance(self, x: float, y: float) -> float:
        """The distance to the nearest wall; negative outside."""
        return cv2.pointPolygonTest(self.plan.astype(np.float32), (x, y), True)

    def gaps(self, spots: np.ndarray, heights: tuple[float, float] = (0, 1.85)) -> np.ndarray:
        """From each of (n, 2) spots to the nearest furniture between those heights."""
        lows, highs = (np.column_stack([spots, np.full(len(spots), z)])[:, None] for z in heights)
        gaps = np.maximum(self.obstacles[:, 0] - highs, lows - self.obstacles[:, 1]).clip(0)
        return np.linalg.norm(gaps, axis=2).min(1, initial=np.inf)

    def free_spot(self, rng: Rng, height: float | None = None, in_the_middle: bool = False) -> np.ndarray:
        """Where a camera can be at that height, or at any."""
        spots = rng.arrays.uniform(self.plan.min(0), self.plan.max(0), (_SPOTS_TRIED, 2))
        to_walls = np.array([self.clearance(x, y) for x, y in spots.tolist()])
        to_things = self.gaps(spots) if height is None else self.gaps(spots, (height - 0.3, height))
        comfort = np.minimum(np.minimum(to_walls / 0.5, to_things / 0.35 + 0.01), 1)
        best = np.flatnonzero(comfort == comfort.max())[: 8 if in_the_middle else 1]
        return spots[best[np.linalg.norm(spots[best] - spots.mean(0), axis=1).argmin()]]


def random_room(
    rng: Rng, textures: Textures, furnished: bool = True, kind: str | None = None, plan: np.ndarray | None = None
) -> Room:
    """`kind` is one of `KINDS`. A `plan` is (n, 2) corners, counter-clockwise, from 0 to 20 m.

    The middle of a plan that is given stays free of furniture.
    """
    name = kind or rng.one_of(list(KINDS), [kind.share for kind in KINDS.values()])
    style = KINDS[name]
    is_planned = plan is not None
    if plan is None:
        plan = random_plan(rng, rng.log_between(*style.width), rng.log_between(*style.depth), style.entry)
    scene = Scene(rng, textures, plan, rng.between(2.3, 3.0) if rng.happens(0.85) else rng.between(3.0, 4.0))
    scene.slab(Place(0, 0, 0), (-30, 50), (-30, 50), 0, shell.covering(scene, "floor"))
    paint = finish = shell.paint(scene)
    if name == "bathroom" or rng.happens(0.15):
        finish = shell.covering(
            scene, "tiles" if name == "bathroom" else rng.one_of(["wall", "wall", "boards", "paint"])
        )
    neighbours = shell.walls(scene, finish, style.is_workplace, name == "corridor")
    ceiling(scene, paint if rng.happens(0.45) else paint._replace(brightness=rng.between(-0.4, 0)), style.is_workplace)
    _fill_lights(scene)
    if is_planned:
        scene.claim(scene.at_shares(0.5, 0.5), (-0.9, 0.9), (0, 1.85), (-0.9, 0.9), is_solid=False)
    if furnished:
        if not style.is_workplace and rng.happens(0.4):
            rug(scene)
        furnish(scene, style, rng.between(0.5, 1.4))
    for neighbour in neighbours:
        scene.enter(neighbour, dimming=rng.around(0.3, 0.7))
        shell.next_door(scene, finish if rng.happens(0.6) else shell.paint(scene))
        if furnished and len(neighbours) < 4:
            furnish(scene, rng.one_of(list(KINDS.values())), 0.4)
    return room_of(scene, plan, textures)


def room_of(scene: Scene, plan: np.ndarray, textures: Textures) -> Room:
    rng, geometry = scene.rng, scene.geometry()
    light = Light(
        *lamps_and_shadows(scene.lamps, rng.log_between(0.07, 0.4), geometry),
        shelter(geometry, rng.between(0.6, 1)),
        np.array([rng.log_between(0.05, 0.45), rng.around(0, 0.2), rng.around(0, 0.2), rng.around(-0.2, 0.15)]),
        rng.between(0, 1.0),
        rng.between(1.8, 4.5),
        rng.log_between(0.004, 0.06),
    )
    if rng.happens(0.2):  # Pale rooms bounce so much light that their corners barely show.
        light = light._replace(ambient=light.ambient * (0, 0.2, 0.2, 0.2) + (rng.between(0.8, 2), 0, 0, 0))
    return Room(plan, scene.height, geometry, light, *scene.labels(), textures, np.reshape(scene.obstacles, (-1, 2, 3)))


def _fill_lights(scene: Scene) -> None:
    """Broad ones that have no lamp, for all that the other lights leave out."""
    rng = scene.rng
    for shadow_blur in (rng.log_between(0.03, 0.12), 0):
        x, y = rng.arrays.uniform(scene.plan.min(0) + 0.4, scene.plan.max(0) - 0.4).tolist()
        where = x, y, scene.height - rng.between(0.4, 1.0)
        scene.lamps.append(Lamp(where, rng.log_between(0.4, 4), 1.2, shadow_blur=shadow_blur))
