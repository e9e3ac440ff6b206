"""Doors and windows, with their labels, and what hangs around them.

A label follows the outside of the frame. A window has one if a third of it shows between its curtains.
"""

import math

from evlayout_ros.simulation import fittings, shapes
from evlayout_ros.simulation.scene import Lamp, Material, Place, Scene, Span, about, divided, inset

Hole = tuple[Span, Span]  # Along and up.
WALL_THICKNESS = 0.14
_SUN = 100.0  # Its power. It is a lamp just outside one window.


def _outline(wall: Place, along: Span, up: Span) -> list[tuple[float, float, float]]:
    return [wall.point(along[i], 0, up[j]) for i, j in ((0, 0), (0, 1), (1, 1), (1, 0))]


def _reveal(scene: Scene, wall: Place, along: Span, up: Span, depth: float, material: Material) -> None:
    grown = (up[0] - 0.02 if up[0] else 0, up[1] + 0.02)
    scene.frame(wall, inset(along, -0.02), grown, 0.021, (-depth, -0.001), material)


def door(scene: Scene, wall: Place, along: Span, paint: Material, is_open: bool) -> Hole:
    rng = scene.rng
    up = (0.0, min(rng.between(2.0, 2.2 if rng.happens(0.85) else 2.7), scene.height - 0.08))
    scene.label("door", *_outline(wall, along, up))
    wood = scene.joinery if rng.happens(0.85) else scene.plain().built_in()
    leaf = wood.shifted(rng.around(0, 0.1)) if rng.happens(0.75) else scene.plain().built_in()
    if is_open and rng.happens(0.3):
        _reveal(scene, wall, along, up, WALL_THICKNESS, paint)
        if rng.happens(0.3):
            scene.add(shapes.ARCH, wall, along, (up[1] - rng.between(0.2, 0.5), up[1]), (-WALL_THICKNESS, 0), paint)
        return along, up
    (left, right), (_, top) = hole = scene.frame(wall, along, up, rng.between(0.04, 0.11), (0, 0.025), wood)
    if rng.happens(0.5):
        scene.frame(wall, along, up, 0.02, (0, 0.04), wood)
    _reveal(scene, wall, *hole, WALL_THICKNESS, wood)
    if not is_open:
        closed = wall.moved(0, -rng.one_of([0.04, 0.05, 0.12]))
        scene.panel(closed, inset(hole[0], -0.02), up, -0.01, leaf.shifted(-2))
        for span in divided(hole[0], 0.85):
            _leaf(scene, closed, span, top, leaf)
        return hole
    width, (hinge, side) = min(right - left, 0.85), rng.one_of([(left, 1), (right, -1)])
    angle = rng.between(0.7, 1.8) * rng.sign()
    swung = wall.moved(hinge, 0.03 if angle > 0 else -WALL_THICKNESS, angle if side > 0 else math.pi - angle)
    if rng.happens(0.7):
        _leaf(scene, swung, (0, width), top, leaf)
        scene.obstruct(swung, (0, width), (0, top), (0, 0.04))
    return hole


def _leaf(scene: Scene, place: Place, along: Span, top: float, material: Material) -> None:
    rng, (left, right) = scene.rng, along
    scene.box(place, inset(along, 0.005), (0.01, top - 0.006), (0, 0.035), material)
    is_glazed, out = rng.happens(0.15), (-0.008, 0.043)
    glass = scene.picture(rng.between(0.2, 1.2))._replace(brightness=rng.between(-2, 1), glows=True)
    rows = rng.one_of([[], [], [(0.2, 0.85), (1.05, top - 0.15)], [(0.2, 0.8), (0.95, 1.5), (1.6, top - 0.15)]])
    columns = divided(inset(along, 0.08), rng.one_of([0.33, 0.8]))
    for up in [(rng.one_of([0.25, 1.1]), top - 0.15)] if is_glazed else rows:
        for span in columns:
            inner = scene.frame(place, inset(span, 0.04), up, 0.02, out, material.shifted(rng.around(-0.3, 0.1)))
            if is_glazed:
                scene.box(place, *inner, inset(out, 0.004), glass)
    handle = rng.one_of([left + 0.05, right - 0.17])
    scene.box(place, (handle, handle + 0.12), (1.0, 1.035), (-0.05, 0.085), scene.plain())
    if rng.happens(0.15):
        scene.panel(place, about((left + right) / 2, 0.22), about(1.55, rng.between(0.1, 0.3)), 0.05, scene.picture(1))


def window(scene: Scene, wall: Place, along: Span, bay: Span, paint: Material, curtained: float) -> Hole:
    """`curtained` is the chance that it has curtains. They stay within the `bay`."""
    rng = scene.rng
    is_tall = rng.happens(0.5 if along[1] - along[0] > 1.4 else 0.15)
    top = min(scene.height - rng.log_between(0.12, 0.7), 3.2)
    up = (rng.between(0.04, 0.2) if is_tall else rng.between(0.6, 1.1), max(top, 1.9))
    scene.claim(wall, along, (max(up[0], 0.9), up[1]), (0, 0.3), is_solid=False)
    bars = scene.joinery if rng.happens(0.6) else rng.one_of([scene.white(), scene.dark()]).built_in()
    hole = along, up
    if rng.happens(0.45):
        hole = scene.frame(wall, along, up, rng.between(0.04, 0.1), (0, 0.025), bars)
    depth = rng.between(0.06, 0.25)
    _reveal(scene, wall, *hole, depth + 0.01, paint)
    _glazing(scene, wall.moved(0, -depth), *hole, bars)
    if not is_tall and rng.happens(0.5):
        scene.box(wall, inset(along, -0.04), (up[0] - 0.03, up[0] + 0.003), (-0.02, 0.07), bars)
    shown = 1.0
    if rng.happens(curtained):
        shown = _curtains(scene, wall, along, bay, up)
    elif rng.happens(0.45):
        _blind(scene, wall.moved(0, rng.one_of([0.04, -0.02])), *hole)
    if not is_tall and rng.happens(0.3):
        fittings.radiator(scene, wall, inset(along, 0.1), up[0] - 0.1)
    if shown > 1 / 3:
        corners = _outline(wall, along, up)
        scene.label("window", *corners, corners[0])
    if scene.daylight > 0:
        aim, size = Place(0, 0, wall.heading).point(0, 0.9, -0.43), (along[1] - along[0]) * (up[1] - up[0])
        power = math.exp(scene.daylight) * min(size, 4) * (0.2 + shown) * 0.45
        where, shadow = wall.point(sum(along) / 2, 0.3, up[1] - 0.6), rng.log_between(0.04, 0.12)
        scene.lamps.append(Lamp(where, power, 1.2, aim, 0.3, 1.2, shadow_blur=shadow))
    if scene.daylight > 0.7 and rng.happens(0.25) and not any(lamp.power == _SUN for lamp in scene.lamps):
        where = wall.point(sum(along) / 2 + rng.around(0, 0.7), -rng.between(0.9, 1.6), scene.height - 0.05)
        scene.lamps.append(Lamp(where, _SUN, rng.between(3, 7), aim, 0.3, shadow_blur=0.012))
    return hole


def _glazing(scene: Scene, place: Place, along: Span, up: Span, bars: Material) -> None:
    rng = scene.rng
    outside = scene.picture(rng.log_between(0.4, 2))._replace(glows=True, gloss=0.1 * (scene.daylight < 0))
    outside = outside._replace(brightness=scene.daylight + rng.around(0, 0.3)).built_in()
    scene.panel(place, inset(along, -0.02), inset(up, -0.02), 0, outside)
    if up[0] < 0.3 and rng.happens(0.6):  # A balcony's railing.
        iron = outside._replace(contrast=0).shifted(-rng.between(0.5, 2))
        scene.panel(place, along, (1.0, 1.04), 0.002, iron)
        for start, _ in divided(along, 0.09):
            scene.panel(place, about(start, 0.015), (0.3, 1.0), 0.002, iron)
    width, thin = rng.between(0.025, 0.07), rng.between(0.012, 0.035)
    across, down = rng.one_of([(9, 9), (9, 0.7), (0.3, 0.4)], [4, 1.5, 1])
    for span in divided(along, rng.log_between(0.5, 1.5)):
        scene.frame(place, span, up, width, (0, 0.05), bars)
        for start, _ in divided(span, across)[1:]:
            scene.box(place, about(start, thin), up, (0, 0.03), bars)
    for start, _ in divided(up, down)[1:]:
        scene.box(place, along, about(start, thin), (0, 0.03), bars)


def _backlit(scene: Scene, cloth: Material) -> Material:
    if scene.daylight < 0:
        return cloth
    return cloth._replace(brightness=scene.daylight - scene.rng.between(0.6, 2), glows=True, gloss=0)


def _blind(scene: Scene, place: Place, along: Span, up: Span) -> None:
    rng = scene.rng
    drop, material = (up[1] - rng.between(0.1, 1) * (up[1] - up[0]), up[1]), _backlit(scene, scene.white())
    kind, pitch = rng.one_of(["roller", "slats", "strips"]), rng.between(0.04, 0.09)
    if kind == "roller":
        scene.panel(place, along, drop, 0, _backlit(scene, scene.cloth()))
    for span in divided(drop, pitch) if kind == "slats" else ():
        scene.panel(place, along, inset(span, pitch / 6), 0, material)
    for span in divided(along, 2 * pitch) if kind == "strips" else ():
        scene.panel(place, inset(span, pitch / 6), up, 0, material)
    scene.box(place, along, (up[1] - 0.06, up[1]), (0, 0.05), scene.white())


def _curtains(scene: Scene, wall: Place, along: Span, bay: Span, up: Span) -> float:
    """Returns the share of the window that they leave open."""
    rng = scene.rng
    cloth = scene.cloth()._replace(sheen=rng.between(0.6, 2.2) * rng.sign())
    overhang = rng.log_between(0.15, 2.2)
    left, right = max(along[0] - overhang, bay[0] + 0.02), min(along[1] + overhang, bay[1] - 0.02)
    head = min(rng.one_of([9, up[1] + rng.between(0.08, 0.3)]), scene.height - 0.01)
    drop = (0.03 if rng.happens(0.75) else max(up[0] - 0.15, 0.03), head)
    scene.obstruct(wall, (left, right), drop, (0, 0.2))
    shown = rng.one_of([0, rng.between(0.1, 0.6), rng.between(0.6, 1)], [1, 1, 3])
    gap, is_tied = about(sum(along) / 2, shown * (along[1] - along[0])), shown > 0 and rng.happens(0.25)
    for end, span in enumerate([(left, gap[0]), (gap[1], right)]):
        folds = min(max(round((span[1] - span[0]) / rng.between(0.09, 0.2)), 2), 16)
        mesh = shapes.curtain(rng.count(0, 3), folds, end if is_tied else None)
        scene.add(mesh, wall, span, drop, (0.09, rng.between(0.16, 0.24)), cloth)
    if shown and rng.happens(0.4):  # Net curtains, through which the window still shows.
        net = scene.material("folds", rng.between(0.3, 1.2), (0.7, 1.6))._replace(brightness=-0.3)
        for span in rng.one_of([[along], divided(along, (along[1] - along[0]) / 3)[::2]]):
            scene.panel(wall, span, drop, 0.075, net)
            scene.panel(wall, span, up, 0.08, _backlit(scene, net))
    top = rng.one_of(["pelmet", "valance", "rod", "none"])
    if top == "pelmet":
        pelmet = rng.one_of([cloth, scene.joinery, scene.white()])
        scene.box(wall, (left, right), (head - rng.between(0.1, 0.3), head), (0, 0.26), pelmet)
    elif top == "valance":
        scene.add(shapes.curtain(0, 16), wall, (left, right), (head - rng.between(0.2, 0.45), head), (0.22, 0.3), cloth)
    elif top == "rod":
        scene.box(wall, (left - 0.08, right + 0.08), (head - 0.03, head), (0.14, 0.17), scene.dark())
    return shown
