"""A room's floor and walls, with their labels, and the rooms that show through its doorways."""

import math
from typing import NamedTuple

import numpy as np

from evlayout_ros.simulation import fittings, openings
from evlayout_ros.simulation.openings import WALL_THICKNESS, Hole
from evlayout_ros.simulation.plans import overlap
from evlayout_ros.simulation.scene import Material, Place, Scene, Span, divided, inset


class _Band(NamedTuple):
    """Skirting, a dado or a rail. They run beside the true lines."""

    up: Span
    depth: float
    material: Material


def paint(scene: Scene) -> Material:
    rng = scene.rng
    return (
        scene.material("paint", rng.log_between(0.01, 0.15))._replace(brightness=-rng.log_between(0.1, 0.9)).built_in()
    )


def covering(scene: Scene, use: str) -> Material:
    rng = scene.rng
    if use == "floor":
        material = scene.material(use, rng.log_between(0.25, 1.4)).built_in()
        if rng.happens(0.4):  # A carpet.
            return material._replace(
                contrast=material.contrast * rng.one_of([0.1, 0.1, 1]), grain=rng.between(0.2, 1.3)
            )
        return material._replace(gloss=rng.log_between(0.01, 0.1), grain=rng.between(0, 0.3))
    material = scene.material(use, rng.log_between(0.08, 1.0)).built_in()
    return material._replace(brightness=-rng.log_between(0.2, 2), grain=rng.between(0, 0.25))


def walls(scene: Scene, finish: Material, is_workplace: bool, is_corridor: bool) -> list[np.ndarray]:
    """Returns the plans of the rooms behind open doors."""
    rng, height = scene.rng, scene.height
    bands, plans = _bands(scene, finish), [scene.plan]
    long = [wall for wall in scene.walls if wall.length > 1.6]
    outer = rng.arrays.permutation(len(long))[: rng.one_of([0, 1, 2, 3], [9 if is_corridor else 1, 5, 3, 1])]
    panels = (rng.between(0.5, 1.3), rng.one_of([None, None, 0.9])) if rng.happens(0.1) else None
    curtained = 0.1 if is_workplace else rng.one_of([0.1, 0.95, 0.95, 0.95])
    for wall in scene.walls:
        own = finish.shifted(rng.around(0, 0.07))
        if wall.length > 1 and rng.happens(0.1):
            own = covering(scene, rng.one_of(["wall", "paint", "boards"]))
        if any(wall is long[index] for index in outer):
            holes = [openings.window(scene, wall, *spans, own, curtained) for spans in _window_spans(scene, wall)]
        else:
            holes = _doors(scene, wall, own, plans, 0.25 if is_corridor else 0.5 if 1 < wall.length < 1.6 else 0.11)
        for along, up in _around(holes, (0, wall.length), (0, height)):
            scene.panel(wall, inset(along, -0.0005), inset(up, -0.0005), 0, own)
            if panels and up == (0, height):
                fittings.panelling(scene, wall, along, own, *panels)
            if up == (0, height) and along[1] - along[0] > 1.2 and rng.happens(0.12):
                fittings.wall_panel(scene, wall, along, own)
        for band in bands:
            for along, up in _around(holes, (-band.depth, wall.length + band.depth), band.up):
                scene.box(wall, along, up, (0, band.depth), band.material)
        scene.label("wall", wall.point(0, 0, 0), wall.point(0, 0, height))
        scene.label("floor", wall.point(0, 0, 0), wall.point(wall.length, 0, 0))
        scene.label("ceiling", wall.point(0, 0, height), wall.point(wall.length, 0, height))
    return plans[1:]


def next_door(scene: Scene, finish: Material) -> None:
    """The first of its walls is the main room's."""
    rng = scene.rng
    near, side = scene.walls[:2]
    scene.slab(near, (0, near.length), (0, side.length), scene.height - 0.005, finish)
    scene.slab(near, (0, near.length), (0, side.length), 0.002, covering(scene, "floor"))
    for wall in scene.walls[1:]:
        scene.panel(wall, (-0.001, wall.length + 0.001), (0, scene.height), 0, finish)
        scene.box(wall, (0, wall.length), (0, 0.08), (0, 0.012), scene.joinery)
        start = rng.between(0, wall.length - 1)
        if start > 0 and rng.happens(0.4) and scene.claim(wall, (start, start + 1), (0, 2.1), (0, 0.3), False):
            view = scene.picture(0.8)._replace(brightness=scene.daylight, glows=True)
            bottom, filling = rng.one_of([(0, scene.joinery.shifted(-0.2)), (0.9, view)])
            scene.panel(
                wall,
                *scene.frame(wall, (start, start + 1), (bottom, 2.1), 0.07, (0, 0.04), scene.joinery),
                0.02,
                filling,
            )
    scene.walls = scene.walls[1:]


def _bands(scene: Scene, finish: Material) -> list[_Band]:
    rng, bands = scene.rng, []
    if rng.happens(0.75):
        bands.append(
            _Band((0, rng.between(0.05, 0.16)), 0.015, scene.joinery if rng.happens(0.7) else scene.plain().built_in())
        )
    level = rng.between(0.75, 1.3)
    if rng.happens(0.08):
        bands.append(_Band((0, level), 0.006, covering(scene, rng.one_of(["boards", "tiles", "paint"]))))
    if rng.happens(0.09):
        bands.append(_Band((level, level + rng.between(0.03, 0.12)), 0.018, scene.joinery))
    if rng.happens(0.08):
        level = scene.height - rng.between(0.15, 0.55)
        bands.append(
            _Band((level, rng.one_of([level + 0.04, scene.height])), 0.012, finish.shifted(rng.around(0, 0.3)))
        )
    return bands


def _window_spans(scene: Scene, wall: Place) -> list[tuple[Span, Span]]:
    """Of each window, and of its share of the wall."""
    rng = scene.rng
    count = rng.count(1, max(1, int(wall.length / 2.1)))
    pitch = wall.length / count
    width = min(max(pitch * rng.between(0.3, 0.85), 0.7), 4)
    start = 0.08 + (pitch - width - 0.16) * rng.one_of([0.5, rng.between(0, 1)])
    return [((bay[0] + start, bay[0] + start + width), bay) for bay in divided((0, wall.length), pitch)]


def _doors(scene: Scene, wall: Place, finish: Material, plans: list[np.ndarray], per_metre: float) -> list[Hole]:
    """Adds to `plans` a room for each that is open."""
    rng, holes = scene.rng, []
    for _ in range(rng.arrays.poisson(per_metre * (wall.length + 1.5))):
        width = rng.between(0.8, 1.05) if rng.happens(0.8) else rng.between(1.3, 2.4)
        slack = wall.length - width - 0.12
        start = 0.06 + slack * rng.one_of([rng.between(0, 0.1), rng.between(0.9, 1), rng.between(0, 1)], [1, 1, 2])
        along = (start, start + width)
        if slack > 0 and scene.claim(wall, inset(along, -0.04), (0, 2.2), (0, 0.45), is_solid=False):
            wider = start - rng.log_between(0.1, 2), start + width + rng.log_between(0.1, 2)
            behind = wall.moved(wider[1], -WALL_THICKNESS, math.pi)
            plan = np.array(behind.outline((0, wider[1] - wider[0]), (0, rng.between(1.1, 4.5))))
            is_open = rng.happens(0.5 if width < 1.2 else 0.8) and not overlap(plan, plans)
            if is_open:
                plans.append(plan)
            holes.append(openings.door(scene, wall, along, finish, is_open))
    return holes


def _around(holes: list[Hole], along: Span, up: Span) -> list[Hole]:
    """Rectangles that cover one but for its holes."""
    pieces, start = [], along[0]
    for (left, right), (bottom, top) in sorted(holes):
        pieces += [((start, left), up), ((left, right), (up[0], min(bottom, up[1])))]
        pieces.append(((left, right), (max(top, up[0]), up[1])))
        start = right
    return [piece for piece in (*pieces, ((start, along[1]), up)) if piece[1][0] < piece[1][1]]
