"""A ceiling, and what runs round it or hangs from it."""

import math

import numpy as np

from evlayout_ros.simulation import ornaments, shapes
from evlayout_ros.simulation.scene import Lamp, Material, Place, Scene, Span, about, divided

_ORIGIN = Place(0, 0, 0)


def ceiling(scene: Scene, paint: Material, is_workplace: bool) -> None:
    rng = scene.rng
    along, out = np.stack([scene.plan.min(0), scene.plan.max(0)], 1).tolist()
    kind = rng.one_of(["flat", "tiled", "tray", "boards"], [5, 5, 0.7, 0.2] if is_workplace else [6.5, 0.3, 1.9, 0.7])
    surface = scene.material("boards", rng.between(0.4, 1.2)).built_in() if kind == "boards" else paint
    top = scene.height + (rng.between(0.1, 0.35) if kind == "tray" else 0)
    scene.slab(_ORIGIN, (-30, 50), (-30, 50), top, surface)
    if kind == "tray":
        _tray(scene, paint, top)
    elif kind == "tiled":
        _tiles(scene, along, out, paint)
    elif rng.happens(0.6 if kind == "boards" else 0.12):
        _beams(scene, along, out, paint if rng.happens(0.5) else scene.wood())
    if kind != "tray" and rng.happens(0.1 if is_workplace else 0.5):
        _cornice(scene, paint if rng.happens(0.7) else scene.joinery)
    if is_workplace and kind == "flat" and rng.happens(0.4):  # Ducts and cable trays.
        for _ in range(rng.count(1, 4)):
            wall, size, out_of = rng.one_of(scene.walls), rng.log_between(0.03, 0.35), rng.between(0.1, 1.2)
            scene.box(
                wall, (0, wall.length), about(top - 0.05 - size / 2, size), (out_of, out_of + size), scene.plain()
            )
    if rng.happens(0.22):  # A soffit that hides a duct or a beam.
        wall = rng.one_of(scene.walls)
        box = (0, wall.length), (scene.height - rng.between(0.12, 0.4), top), (0, rng.log_between(0.12, 0.7))
        scene.box(wall, *box, paint)
        scene.claim(wall, box[0], (box[1][0], scene.height), box[2])
    for wall, before in zip(scene.walls, scene.walls[-1:] + scene.walls, strict=False):
        if 0.95 < wall.length < 2 and rng.happens(0.4):
            _lowered(scene, wall, before, paint)
    if kind != "tiled":
        for index in range(rng.one_of([0, 1, 1, 1, 2, 3])):
            share = rng.around(0.5, 0.05 if index == 0 else 0.25), rng.around(0.5, 0.05 if index == 0 else 0.25)
            _pendant(scene, scene.at_shares(*share), top)
    if rng.happens(0.6 if is_workplace and kind != "tiled" else 0.4):
        _downlights(scene, along, out, top, is_workplace and rng.happens(0.7))
    for _ in range(rng.count(0, 5 if is_workplace else 2)):  # Detectors, vents and hatches.
        place, size = Place(rng.between(*along), rng.between(*out), 0), rng.log_between(0.07, 0.5)
        mesh, material = (shapes.BOX, scene.material("folds", 1.5)) if size > 0.25 else (shapes.CYLINDER, paint)
        scene.upright(mesh, place, size, (top - 0.03, top), material._replace(brightness=rng.between(-1, 0)))


def _lowered(scene: Scene, wall: Place, before: Place, paint: Material) -> None:
    """Over a passage or alcove that ends at this wall, as deep as the wall before it is long."""
    bottom = max(scene.height - scene.rng.between(0.15, 0.45), 2.2)
    box = (0, wall.length), (bottom, scene.height), (0, min(before.length, 2.5))
    if before.length < 3.6 and math.sin(wall.heading - before.heading) > 0.9 and scene.claim(wall, *box):
        scene.box(wall, *box, paint)


def _cornice(scene: Scene, paint: Material) -> None:
    rng = scene.rng
    drop, steps, is_coved = rng.log_between(0.03, 0.18), rng.count(1, 3), rng.happens(0.5)
    reach, paint = drop * rng.between(0.3, 1.2), paint.shifted(rng.around(0.05, 0.1))._replace(edge=rng.around(0, 0.5))
    for wall in scene.walls:
        if is_coved:
            scene.add(shapes.COVING, wall, (0, wall.length), (scene.height - drop, scene.height), (0, reach), paint)
        for step in range(steps):
            share = step / max(steps - 1, 1) if is_coved else (step + 1) / steps
            out, down = reach * share + 0.008, drop * (1 - (share if is_coved else step / steps)) + 0.012
            scene.box(wall, (-out, wall.length + out), (scene.height - down, scene.height), (0, out), paint)


def _tray(scene: Scene, paint: Material, top: float) -> None:
    """The middle is raised, and may be lit from a hidden ledge. The walls end at the rim."""
    rng = scene.rng
    rim, is_lit = rng.between(0.25, 0.8), scene.lamps_are_on and rng.happens(0.6)
    power, edge = rng.log_between(0.08, 0.4), paint if rng.happens(0.7) else scene.joinery
    for wall in scene.walls:
        scene.slab(wall, (-rim, wall.length + rim), (-0.3, rim), scene.height, paint)
        scene.box(wall, (-rim, wall.length + rim), (scene.height + 0.002, top), (0, rim - 0.04), paint)
        scene.box(wall, (-rim, wall.length + rim), (scene.height + 0.002, scene.height + 0.06), (0, rim), edge)
        if is_lit and wall.length > 2:
            length = wall.length * math.cos(wall.heading), wall.length * math.sin(wall.heading), 0
            scene.lamps.append(Lamp(wall.point(0, rim, scene.height + 0.03), power, 0.3, (0, 0, 1), 0, length=length))


def _tiles(scene: Scene, along: Span, out: Span, paint: Material) -> None:
    rng, top = scene.rng, scene.height
    bar, lamp = paint.shifted(rng.around(-0.25, 0.3)), scene.bulb()
    if rng.happens(0.5):
        lamp = scene.material("tiles", 1.2, (0.3, 0.6))._replace(brightness=lamp.brightness, glows=lamp.glows)
    columns, rows, every = divided(along, rng.one_of([0.6, 0.6, 1.2])), divided(out, 0.6), rng.count(3, 5)
    for start, _ in columns:
        scene.slab(_ORIGIN, about(start, 0.024), out, top - 0.002, bar)
    for start, _ in rows:
        scene.slab(_ORIGIN, along, about(start, 0.024), top - 0.002, bar)
    for column in columns[1::every]:
        for row in rows[1::every]:
            scene.slab(_ORIGIN, column, row, top - 0.004, lamp)
            if scene.lamps_are_on:
                scene.lamps.append(Lamp((sum(column) / 2, sum(row) / 2, top - 0.05), 0.7, 0.8, cone=0.35, blur=0.7))
    if rng.happens(0.6):
        for wall in scene.walls:
            scene.box(wall, (0, wall.length), (top - 0.02, top), (0, 0.025), bar)


def _beams(scene: Scene, along: Span, out: Span, material: Material) -> None:
    rng = scene.rng
    width, up = rng.between(0.07, 0.3), (scene.height - rng.between(0.06, 0.3), scene.height)
    pitch, directions = rng.log_between(0.5, 3), rng.one_of(["x", "y", "xy"])
    for start, _ in divided(along, pitch)[1:] if "y" in directions else ():
        scene.box(_ORIGIN, about(start, width), up, out, material)
    for start, _ in divided(out, pitch)[1:] if "x" in directions else ():
        scene.box(_ORIGIN, along, (up[0] + 0.01, up[1]), about(start, width), material)


def _pendant(scene: Scene, place: Place, top: float) -> None:
    rng = scene.rng
    kind = rng.one_of(["dome", "shade", "chandelier", "fan", "model"], [3, 2, 2, 1, 1])
    size, metal, bulb = rng.between(0.25, 0.6), scene.plain(), scene.bulb()
    low = top - 0.06 if kind == "dome" else max(top - rng.between(0.25, 0.8), 2.05)
    if not scene.claim(place, about(0, size), (low - 0.15, scene.height), about(0, size)):
        return
    scene.upright(shapes.ROD, place, 0.02, (low, top), metal)
    scene.upright(shapes.CYLINDER, place, size if kind == "dome" else 0.12, (top - 0.03, top), metal)
    if kind == "model" and (model := scene.model("ceiling")):
        ornaments.put_model(scene, model, place, top - model.size[2])
    elif kind in ("fan", "chandelier"):
        arms = rng.count(3, 5 if kind == "fan" else 9)
        scene.upright(scene.variant(shapes.vase), place, 0.16, about(low, 0.22), metal)
        for index in range(arms):
            arm = place.moved(0, 0, math.tau * index / arms + size * 9)
            reach, width = (0.62, 0.13) if kind == "fan" else (size * 0.7, 0.015)
            scene.box(arm, (0.06, reach), about(low, 0.015), about(0, width), metal)
            if kind == "chandelier":
                scene.upright(shapes.BALL, arm.moved(reach), size / 4, (low, low + 0.12), bulb)
    elif kind == "dome":
        scene.upright(rng.one_of([shapes.BALL, shapes.PADDING]), place, size * 0.9, about(top - 0.02, 0.2), bulb)
    else:
        scene.upright(scene.variant(shapes.lampshade), place, size, about(low, 0.25), rng.one_of([bulb, metal]))
    if scene.lamps_are_on:
        shadow = rng.log_between(0.04, 0.1)
        where, power = place.point(0, 0, low - 0.2), rng.log_between(0.8, 5)
        scene.lamps.append(Lamp(where, power, 0.7, cone=0, blur=1, spill=rng.between(0.05, 0.5), shadow_blur=shadow))


def _downlights(scene: Scene, along: Span, out: Span, top: float, are_tubes: bool) -> None:
    """Those close to a wall throw scallops of light on it."""
    rng, bulb = scene.rng, scene.bulb().shifted(1.5 * (scene.lamps_are_on and not are_tubes))
    pitch, size, margin = rng.between(1.2, 2.4), rng.between(0.06, 0.14), rng.between(0.3, 0.9)
    power, cone, blur = rng.log_between(0.3, 2), rng.between(0.4, 0.85), rng.log_between(0.08, 0.5)
    xs, ys = (np.linspace(low + margin, high - margin, round((high - low) / pitch)) for low, high in (along, out))
    for x in xs.tolist():
        for y in ys.tolist():
            if are_tubes:
                scene.box(Place(x, y, 0), about(0, 1.2), (top - 0.07, top), about(0, size * 1.5), bulb)
            else:
                scene.upright(shapes.CYLINDER, Place(x, y, 0), size, about(top, 0.02), bulb)
            if scene.lamps_are_on:
                scene.lamps.append(Lamp((x, y, scene.height - 0.05), power, 0.5, cone=cone, blur=blur))
