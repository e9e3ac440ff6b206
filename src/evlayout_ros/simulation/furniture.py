"""Pieces of furniture. Each is built from its back left corner, to a width, depth and height."""

import math
from collections.abc import Callable
from typing import NamedTuple

from evlayout_ros.simulation import fittings, ornaments, shapes
from evlayout_ros.simulation.scene import MIRROR, Material, Place, Scene, Span, about, divided, inset


class Piece(NamedTuple):
    build: Callable[[Scene, Place, float, float, float], None]
    width: Span
    depth: Span
    height: Span
    model: str = ""  # The use of the meshes that may stand in for it.


def _legs(scene: Scene, place: Place, along: Span, out: Span, top: float, material: Material) -> None:
    thick = scene.rng.between(0.025, 0.07)
    for x in inset(along, thick):
        for y in inset(out, thick):
            scene.box(place, about(x, thick), (0, top), about(y, thick), material)


def _fronts(scene: Scene, place: Place, along: Span, up: Span, out: float, body: Material, drawers: bool) -> None:
    """A carcass with doors or drawers."""
    rng = scene.rng
    scene.box(place, along, up, (0, out - 0.02), body)
    scene.panel(place, inset(along, 0.02), inset(up, 0.02), out - 0.018, body.shifted(-1.2))
    handle, is_panelled = scene.plain(), rng.happens(0.4)
    front = body if rng.happens(0.8) else scene.wood()
    rows = divided(up, rng.between(0.17, 0.3)) if drawers else [up]
    if up[1] - up[0] > 2.1 and rng.happens(0.5):
        rows = [(up[0], up[1] - 0.45), (up[1] - 0.45, up[1])]
    is_mirror = up[1] - up[0] > 1.7 and rng.happens(0.15)
    for index, column in enumerate(divided(along, rng.between(0.4, 0.8))):
        for row in rows:
            face = scene.dark()._replace(gloss=MIRROR) if is_mirror else front
            scene.box(place, inset(column, 0.005), inset(row, 0.005), (out - 0.02, out), face)
            if is_panelled and not drawers:
                scene.frame(place, inset(column, 0.05), inset(row, 0.06), 0.02, (out, out + 0.01), body.shifted(-0.25))
            grip = about(sum(column) / 2, 0.12) if drawers else about(inset(column, 0.05)[1 - index % 2], 0.02)
            scene.box(place, grip, about(sum(row) / 2, 0.02 if drawers else 0.14), (out, out + 0.03), handle)


def _chair(scene: Scene, place: Place, wood: Material, cloth: Material, style: int) -> None:
    """Centred on its place."""
    seat, back = about(0, 0.45), (-0.24, -0.2)
    scene.add(shapes.PADDING, place, seat, (0.41, 0.49), seat, cloth)
    if style == 0:  # On castors.
        scene.upright(shapes.ROD, place, 0.05, (0.08, 0.42), wood)
        for index in range(5):
            scene.box(place.moved(0, 0, index * math.tau / 5), (0, 0.3), (0.04, 0.08), about(0, 0.04), wood)
        for side in seat:
            scene.box(place, about(side, 0.04), (0.64, 0.67), (-0.22, 0.1), wood)
    else:
        _legs(scene, place, seat, seat, 0.42, wood)
    if style <= 1:
        scene.add(shapes.PADDING, place, seat, (0.5, 1.0), (-0.28, -0.19), cloth, tilt=0.12)
        return
    for x in (-0.21, 0.21, -0.1, 0, 0.1)[: 2 if style == 2 else 5]:
        scene.box(place, about(x, 0.035), (0.45, 0.9), back, wood)
    for level in (0.88, 0.7)[: 4 - style]:
        scene.box(place, seat, about(level, 0.08), back, wood)


def _chairs(scene: Scene, places: list[Place], style: int) -> None:
    rng, wood, cloth = scene.rng, scene.wood(), scene.cloth()
    model = scene.model("chair") if rng.happens(0.45) else None
    for place in places:
        place = place.moved(rng.around(0, 0.04), 0, rng.around(0, 0.2))
        if scene.claim(place, about(0, 0.35), (0, 1), (-0.22, -0.1)):
            scene.obstruct(place, about(0, 0.45), (0, 0.5), about(0, 0.45))
            if model:
                ornaments.put_model(scene, model, place, 0, wood)
            else:
                _chair(scene, place, wood, cloth, style)


def _single_chair(scene: Scene, place: Place, width: float, depth: float, height: float) -> None:
    _chair(scene, place.moved(width / 2, depth / 2), scene.wood(), scene.cloth(), scene.rng.count(0, 3))


def _table(scene: Scene, place: Place, width: float, depth: float, height: float) -> None:
    rng, wood, along, out = scene.rng, scene.wood(), (0, width), (0, depth)
    is_round = width < 1.4 * depth and rng.happens(0.5)
    top = (height - rng.between(0.025, 0.07), height)
    scene.add(shapes.CYLINDER if is_round else shapes.BOX, place, along, top, out, wood._replace(gloss=0.04))
    if is_round:
        scene.upright(scene.variant(shapes.vase), place.moved(width / 2, depth / 2), depth / 3, (0, top[0]), wood)
    else:
        _legs(scene, place, along, out, top[0], wood)
        if height < 0.6 and rng.happens(0.4):
            scene.box(place, along, (0.12, 0.15), out, wood)
    if height > 0.6 and rng.happens(0.25):
        cloth, hem = scene.variant(shapes.cover, is_round), rng.between(0.1, 0.55)
        scene.add(cloth, place, inset(along, -0.06), (hem, height + 0.06), inset(out, -0.06), scene.cloth())
    ornaments.clutter(scene, place, inset(along, 0.1), inset(out, depth / 4), height)


def _dining_table(scene: Scene, place: Place, width: float, depth: float, height: float) -> None:
    _table(scene, place, width, depth, height)
    middles = [sum(span) / 2 for span in divided((0, width), 0.65)]
    seats = [place.moved(x, -0.1) for x in middles] + [place.moved(x, depth + 0.1, math.pi) for x in middles]
    _chairs(scene, seats, scene.rng.count(0, 3))


def _desk(scene: Scene, place: Place, width: float, depth: float, height: float) -> None:
    rng, wood = scene.rng, scene.wood()
    scene.box(place, (0, width), (height - 0.04, height), (0, depth), wood)
    _legs(scene, place, (0, width), (0, depth), height - 0.04, wood)
    for along in ((0, 0.42), (width - 0.42, width))[: rng.count(0, 2)]:
        _fronts(scene, place, along, (0.05, height - 0.04), depth - 0.02, wood, drawers=True)
    if rng.happens(0.6):
        for span in divided((0.2, width - 0.2), rng.between(0.6, 1.5)):
            ornaments.screen(scene, place.moved(sum(span) / 2, 0.2, rng.around(0, 0.2)), height, rng.between(0.4, 0.6))
    else:
        fittings.pictures(scene, place, inset((0, width), 0.15), height + 0.25, mirror_share=0.6)
        ornaments.shaded_lamp(scene, place.moved(0.2, 0.22), height, 0.55)
    ornaments.clutter(scene, place, (0, width), (0.15, depth - 0.1), height)
    _chairs(scene, [place.moved(width / 2, depth + 0.2, math.pi)], rng.one_of([0, 0, 1, 2]))


def _partitioned_desk(scene: Scene, place: Place, width: float, depth: float, height: float) -> None:
    _desk(scene, place, width, depth, 0.74)
    scene.box(place, (0, width), (0.1, height), (0, 0.04), scene.cloth())


def _bed(scene: Scene, place: Place, width: float, depth: float, height: float) -> None:
    """Or twin beds, where it is too wide for one."""
    rng, wood, along = scene.rng, scene.wood(), (0, width)
    board, head = inset(along, -rng.one_of([0, 0.05, 0.55])), rng.log_between(0.85, 1.5 if rng.happens(0.85) else 2.25)
    if rng.happens(0.6):
        scene.box(place, board, (0, head), (0, 0.06), wood)
        for span in divided(board, rng.log_between(0.5, 4)):
            scene.frame(place, span, (0.4, head), 0.07, (0, 0.085), wood.shifted(0.2))
    else:
        padding = scene.cloth()
        for span in divided(board, rng.log_between(0.4, 3)):
            scene.add(shapes.PADDING, place, span, (0.2, head), (0, 0.1), padding)
    quilt = scene.fabric()
    if rng.happens(0.5):
        quilt = quilt._replace(brightness=rng.between(-0.9, -0.1))
    single = width / 2 - rng.one_of([0.05, 0.3])
    for span in [(0, single), (width - single, width)] if width > 2.2 else [along]:
        _bedding(scene, place, span, depth, height, wood, quilt)
    fittings.pictures(scene, place, about(width / 2, rng.between(0.5, 1) * width), head + rng.between(0.15, 0.45), 0)
    lamps = rng.one_of(["table", "wall", "none"], [5, 3, 2])
    for start in (-0.55, width + 0.1):
        if lamps == "wall":
            fittings.sconce(scene, place, start + 0.22, 1.1 + width / 8)
        if scene.claim(place, (start, start + 0.45), (0, 0.55), (0, 0.42)):
            _fronts(scene, place, (start, start + 0.45), (0.06, 0.55), 0.42, wood, drawers=True)
            ornaments.clutter(scene, place, (start, start + 0.45), (0.15, 0.35), 0.55)
            if lamps == "table":
                ornaments.shaded_lamp(scene, place.moved(start + 0.22, 0.24), 0.55, 0.4 + width / 8)


def _bedding(
    scene: Scene, place: Place, along: Span, depth: float, height: float, wood: Material, quilt: Material
) -> None:
    rng, hem = scene.rng, min(scene.rng.between(0.02, 0.3), height - 0.3)
    scene.box(place, inset(along, 0.05), (rng.one_of([0, 0.12]), height - 0.2), (0.05, depth - 0.05), wood)
    mattress = inset(along, 0.06), (height - 0.3, height - 0.07), (0.05, depth - 0.05)
    scene.add(shapes.PADDING, place, *mattress, scene.white())
    out = (rng.one_of([0, 0.5]), depth + 0.07)
    scene.add(scene.variant(shapes.cover), place, inset(along, -0.07), (hem, height + 0.03), out, quilt)
    if rng.happens(0.35):
        out = (depth - rng.between(0.6, 0.9), depth - 0.15)
        scene.add(scene.variant(shapes.cover), place, inset(along, -0.1), (0.25, height + 0.09), out, scene.cloth())
    if rng.happens(0.15):
        scene.box(place, along, (0.1, height + rng.between(0, 0.3)), (depth + 0.05, depth + 0.1), wood)
    for span in divided(along, 0.8):
        for row in range(rng.count(1, 3)):
            spot = place.moved(sum(span) / 2, 0.25 + 0.17 * row)
            ornaments.cushion(scene, spot, height, 0.7 - 0.14 * row, 0.45 - 0.04 * row)
    if rng.happens(0.2):
        ornaments.clutter(scene, place, along, (0.8, depth - 0.3), height + 0.02, 0.3)


def _sofa(scene: Scene, place: Place, width: float, depth: float, height: float) -> None:
    rng, cloth = scene.rng, scene.cloth()
    arm, foot, arm_top = rng.between(0.08, 0.24), rng.one_of([0.02, 0.1, 0.2]), rng.between(0.52, 0.68)
    _legs(scene, place, (0.03, width - 0.03), (0.03, depth - 0.03), foot + 0.05, scene.wood())
    scene.add(shapes.PADDING, place, (0, width), (foot, 0.34), (0, depth), cloth)
    scene.add(shapes.PADDING, place, (0, width), (foot, height - 0.08), (0, 0.2), cloth)
    for along in ((0, arm), (width - arm, width)):
        scene.add(shapes.PADDING, place, along, (foot, arm_top), (0, depth), cloth)
    for span in divided((arm, width - arm), rng.between(0.55, 0.9)):
        scene.add(shapes.PADDING, place, span, (0.31, 0.47), (0.15, depth + 0.02), cloth)
        scene.add(shapes.PADDING, place, span, (0.44, height), (0.13, 0.33), cloth, tilt=0.2)
        if rng.happens(0.6):
            ornaments.cushion(scene, place.moved(rng.between(*inset(span, 0.2)), 0.45), 0.47, 0.42, 0.42)


def _chest(scene: Scene, place: Place, width: float, depth: float, height: float) -> None:
    rng, wood = scene.rng, scene.wood()
    foot = rng.one_of([0.03, 0.08, height * 0.3])
    _legs(scene, place, (0, width), (0, depth), foot, wood)
    _fronts(scene, place, (0, width), (foot, height - 0.03), depth, wood, rng.happens(0.6))
    scene.box(place, (-0.015, width + 0.015), (height - 0.03, height), (0, depth + 0.02), wood)
    ornaments.clutter(scene, place, (0, width), (0.1, depth - 0.1), height)
    if rng.happens(0.3):
        ornaments.shaded_lamp(scene, place.moved(rng.one_of([0.2, width - 0.2]), depth / 2), height, 0.6)


def _television(scene: Scene, place: Place, width: float, depth: float, height: float) -> None:
    rng = scene.rng
    (_chest if rng.happens(0.7) else _bookcase)(scene, place, width, depth, height)
    size = min(width * rng.between(0.5, 0.95), 1.4)
    scene.claim(place, about(width / 2, size), (height, height + size * 0.7), (0, depth))
    ornaments.screen(scene, place.moved(width / 2, depth / 2, rng.around(0, 0.1)), height, size)


def fitted_wardrobe(scene: Scene, wall: Place, along: Span) -> None:
    """Its doors lie in the wall."""
    up = (0.06, min(scene.rng.between(2, 2.9), scene.height - 0.03))
    if scene.claim(wall, along, up, (0, 0.4), is_solid=False):
        _fronts(scene, wall, along, up, 0.06, scene.rng.one_of([scene.wood(), scene.joinery]), drawers=False)


def _wardrobe(scene: Scene, place: Place, width: float, depth: float, height: float) -> None:
    wood = scene.wood() if scene.rng.happens(0.65) else scene.white()
    scene.box(place, (0, width), (0, 0.08), (0, depth - 0.03), wood)
    _fronts(scene, place, (0, width), (0.08, height), depth, wood, drawers=False)
    if height < scene.height - 0.35 and scene.rng.happens(0.4):
        ornaments.clutter(scene, place, (0, width), (0.2, depth), height, 0.3)


def _bookcase(scene: Scene, place: Place, width: float, depth: float, height: float) -> None:
    rng, wood = scene.rng, scene.wood()
    columns, rows, bookish = (
        divided((0, width), rng.between(0.4, 0.9)),
        divided((0.05, height), 0.36),
        rng.between(0, 1),
    )
    scene.panel(place, (0, width), (0, height), 0.02, wood.shifted(-0.5))
    for x in (0, *(end for _, end in columns)):
        scene.box(place, about(x, 0.03), (0, height), (0, depth), wood)
    for level in (0.05, *(top for _, top in rows)):
        scene.box(place, (0, width), (level - 0.03, level), (0, depth - 0.003), wood)
    for column in columns:
        for row in rows:
            ornaments.shelf_contents(scene, place, column, row, depth, bookish)


def _counter(scene: Scene, place: Place, width: float, depth: float, height: float) -> None:
    """A kitchen's, with its splashback and wall cupboards."""
    rng, along = scene.rng, (0, width)
    body = scene.white() if rng.happens(0.5) else scene.wood()
    scene.box(place, along, (0, 0.1), (0, depth - 0.08), body.shifted(-0.5))
    for span in divided(along, 1.0):
        _fronts(scene, place, span, (0.1, height - 0.04), depth - 0.02, body, rng.happens(0.3))
    scene.box(place, along, (height - 0.04, height), (0, depth), scene.plain()._replace(gloss=0.05))
    for _ in range(2):
        ornaments.clutter(scene, place, along, (0.1, depth - 0.15), height, 0.45)
    up = (rng.between(1.35, 1.55), min(rng.between(2.05, 2.6), scene.height))
    tiles = scene.material("tiles", rng.between(0.2, 1), (0.4, 1))
    for span in divided(along, 1.1):
        if scene.is_against_a_wall(place) and scene.claim(place, span, up, (0, 0.34)):
            scene.panel(place, span, (height, up[0]), 0.01, tiles)
            if rng.happens(0.85):
                _fronts(scene, place, span, up, 0.34, body, drawers=False)


def _bar(scene: Scene, place: Place, width: float, depth: float, height: float) -> None:
    """A kitchen island, or a half wall with a top."""
    scene.box(place, (0, width), (0, height), (0, depth * 0.6), scene.rng.one_of([scene.white(), scene.wood()]))
    scene.box(place, (-0.03, width + 0.03), (height, height + 0.05), (-0.03, depth), scene.plain())
    ornaments.clutter(scene, place, (0, width), (0.1, depth - 0.1), height + 0.05)
    _chairs(scene, [place.moved(sum(span) / 2, depth + 0.15, math.pi) for span in divided((0, width), 0.8)], 2)


def _stairs(scene: Scene, place: Place, width: float, depth: float, height: float) -> None:
    wood, steps, is_open = scene.wood(), divided((0, width), 0.23), scene.rng.happens(0.5)
    for index, span in enumerate(steps[:: scene.rng.sign()]):
        top = height * (index + 1) / len(steps)
        scene.box(place, inset(span, -0.015), (top - 0.04, top), (0, depth), wood)
        scene.box(place, about(sum(span) / 2, 0.03), (top, top + 0.9), (depth - 0.05, depth - 0.02), scene.joinery)
        if not is_open:
            scene.box(place, span, (0, top - 0.04), (0, depth - 0.02), Material(-0.3))


def _basin(scene: Scene, place: Place, width: float, depth: float, height: float) -> None:
    _chest(scene, place, width, depth, height - 0.1)
    scene.add(shapes.PILLOW, place, about(width / 2, 0.5), about(height - 0.08, 0.2), (0.03, depth), scene.white())
    fittings.framed(scene, place, (0, width), (height + 0.2, scene.rng.between(1.8, 2.1)), mirror_share=1)


def _bath(scene: Scene, place: Place, width: float, depth: float, height: float) -> None:
    enamel = scene.white()._replace(gloss=0.04)
    for along, out in (((0, width), (0, 0.08)), ((0, width), (depth - 0.08, depth))):
        scene.box(place, along, (0, height), out, enamel)
    for end in (0.04, width - 0.04):
        scene.box(place, about(end, 0.08), (0, height), (0.08, depth - 0.08), enamel)
    if scene.rng.happens(0.5):
        scene.add(shapes.curtain(1, 6), place, (0, width * 0.4), (height, 2.05), about(depth, 0.1), scene.cloth())
        scene.box(place, (0, width), (2.05, 2.08), about(depth, 0.03), scene.plain())


def _toilet(scene: Scene, place: Place, width: float, depth: float, height: float) -> None:
    enamel = scene.white()._replace(gloss=0.04)
    scene.add(shapes.PADDING, place, (0, width), (0.35, height), (0, 0.2), enamel)
    scene.add(shapes.BALL, place, (0, width), (0.15, 0.45), (0.12, depth), enamel)
    scene.add(shapes.CYLINDER, place, inset((0, width), 0.08), (0, 0.3), (0.1, depth - 0.15), enamel)


def _fireplace(scene: Scene, place: Place, width: float, depth: float, height: float) -> None:
    stone = scene.material("wall", 0.8) if scene.rng.happens(0.5) else scene.joinery
    scene.panel(place, *scene.frame(place, (0, width), (0, height), 0.3, (0, depth), stone), 0.03, scene.dark())
    scene.box(place, (-0.06, width + 0.06), (height, height + 0.05), (0, depth + 0.06), scene.wood())
    ornaments.clutter(scene, place, (0, width), (0.08, depth), height + 0.05)


def _column(scene: Scene, place: Place, width: float, depth: float, height: float) -> None:
    mesh = scene.rng.one_of([shapes.BOX, shapes.BOX, shapes.CYLINDER])
    scene.add(mesh, place, (0, width), (0, height + 0.4), (0, depth), scene.white())


def _plant(scene: Scene, place: Place, width: float, depth: float, height: float) -> None:
    ornaments.plant(scene, place.moved(width / 2, depth / 2), 0, height)


def _floor_lamp(scene: Scene, place: Place, width: float, depth: float, height: float) -> None:
    ornaments.shaded_lamp(scene, place.moved(width / 2, depth / 2), 0, height)


def _bundle(scene: Scene, place: Place, width: float, depth: float, height: float) -> None:
    """A bag, bin, box or pouffe."""
    mesh = scene.rng.one_of([scene.variant(shapes.heap), shapes.BOX, shapes.PADDING, shapes.CYLINDER])
    scene.add(mesh, place, (0, width), (0, height), (0, depth), scene.rng.one_of([scene.cloth(), scene.picture(1)]))


def _person(scene: Scene, place: Place, width: float, depth: float, height: float) -> None:
    ornaments.person(scene, place.moved(width / 2, depth / 2))


BED = Piece(_bed, (1.35, 2.0), (1.95, 2.15), (0.48, 0.68), "bed")
SINGLE_BED = BED._replace(width=(0.9, 1.2), model="")
TWIN_BEDS = BED._replace(width=(2.25, 3.0), model="")
SOFA = Piece(_sofa, (1.5, 2.8), (0.8, 1.0), (0.72, 1.0), "sofa")
ARMCHAIR = Piece(_sofa, (0.7, 1.0), (0.7, 0.9), (0.75, 1.05), "armchair")
CHAIR = Piece(_single_chair, (0.5, 0.5), (0.55, 0.55), (1.0, 1.0), "chair")
LOW_TABLE = Piece(_table, (0.5, 1.3), (0.5, 0.7), (0.35, 0.55))
TABLE = Piece(_table, (0.5, 1.4), (0.4, 0.8), (0.62, 0.8), "table")
DINING_TABLE = Piece(_dining_table, (0.9, 2.0), (0.8, 1.1), (0.72, 0.77))
MEETING_TABLE = DINING_TABLE._replace(width=(2.0, 4.0), depth=(1.0, 1.4))
DESK = Piece(_desk, (1.0, 2.0), (0.5, 0.8), (0.72, 0.78))
CUBICLE = Piece(_partitioned_desk, (1.3, 2.4), (0.7, 0.8), (1.1, 1.6))
CHEST = Piece(_chest, (0.5, 1.8), (0.35, 0.55), (0.6, 1.25), "storage")
TELEVISION = Piece(_television, (0.8, 2.2), (0.4, 0.55), (0.4, 0.9))
WARDROBE = Piece(_wardrobe, (0.8, 2.6), (0.45, 0.65), (1.8, 2.7))
BOOKCASE = Piece(_bookcase, (0.6, 2.4), (0.28, 0.4), (0.9, 2.4), "storage")
COUNTER = Piece(_counter, (1.4, 3.8), (0.6, 0.62), (0.86, 0.92))
BAR = Piece(_bar, (1.2, 2.6), (0.45, 0.9), (0.85, 1.1))
STAIRS = Piece(_stairs, (2.4, 3.2), (0.8, 1.0), (9, 9))
FRIDGE = Piece(_wardrobe, (0.55, 0.9), (0.6, 0.7), (1.4, 2.0), "appliance")
BASIN = Piece(_basin, (0.5, 1.4), (0.45, 0.55), (0.85, 0.92))
BATH = Piece(_bath, (1.5, 1.8), (0.7, 0.8), (0.5, 0.6), "sanitary")
TOILET = Piece(_toilet, (0.38, 0.42), (0.65, 0.7), (0.75, 0.85), "sanitary")
FIREPLACE = Piece(_fireplace, (1.1, 1.7), (0.15, 0.4), (1.0, 1.4))
COLUMN = Piece(_column, (0.25, 0.5), (0.25, 0.5), (9, 9))
PLANT = Piece(_plant, (0.45, 0.7), (0.45, 0.7), (0.7, 2.1), "plant")
FLOOR_LAMP = Piece(_floor_lamp, (0.45, 0.5), (0.45, 0.5), (1.35, 1.85))
BUNDLE = Piece(_bundle, (0.25, 0.7), (0.25, 0.5), (0.2, 0.7), "standing")
PERSON = Piece(_person, (0.6, 0.6), (0.5, 0.5), (1.8, 1.8))
