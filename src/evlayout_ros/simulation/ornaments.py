"""Small and loose things: lamps, plants, clutter and people. Each stands centred on its place."""

import math

from evlayout_ros.simulation import shapes
from evlayout_ros.simulation.models import Model
from evlayout_ros.simulation.scene import Lamp, Material, Place, Scene, Span, about


def put_model(scene: Scene, model: Model, place: Place, level: float, material: Material | None = None) -> None:
    width, depth, tall = model.size
    scene.add(model.mesh, place, about(0, width), (level, level + tall), about(0, depth), material or scene.wood())


def shaded_lamp(scene: Scene, place: Place, level: float, tall: float) -> None:
    """It throws a pool of light upwards and another downwards."""
    rng, top = scene.rng, level + tall
    width, shade, stand = rng.between(0.2, 0.42), rng.between(0.15, 0.3), scene.plain()
    scene.upright(shapes.ROD, place, 0.025, (level, top - shade), stand)
    scene.upright(scene.variant(shapes.vase), place, width / 2, (level, level + rng.between(0.03, 0.3)), stand)
    scene.upright(scene.variant(shapes.lampshade), place, width, (top - shade, top), scene.bulb())
    if scene.lamps_are_on:
        beam = rng.between(0.4, 0.75), rng.log_between(0.04, 0.4), rng.between(0.15, 0.6), True
        scene.lamps.append(Lamp(place.point(0, 0, top - shade / 2), rng.log_between(0.15, 1.2), 0.3, (0, 0, 1), *beam))


def plant(scene: Scene, place: Place, level: float, tall: float) -> None:
    rng = scene.rng
    pot, crown = level + tall * rng.between(0.2, 0.35), level + tall * rng.between(0.15, 0.45)
    leaves = scene.dark().shifted(rng.between(0, 1.5))._replace(gloss=0)
    scene.upright(scene.variant(shapes.vase), place, tall * 0.22, (level, pot), scene.plain())
    scene.upright(shapes.ROD, place, 0.03, (pot, level + tall * 0.6), leaves)
    scene.upright(scene.variant(shapes.foliage), place, tall * rng.between(0.55, 1.0), (crown, level + tall), leaves)


def screen(scene: Scene, place: Place, level: float, width: float) -> None:
    """A television or a monitor."""
    rng, case = scene.rng, scene.dark() if scene.rng.happens(0.8) else scene.plain()
    up, bezel = (level + 0.08, level + 0.08 + width * rng.between(0.58, 0.75)), rng.log_between(0.01, 0.06)
    scene.box(place, about(0, width), up, (-0.03 if rng.happens(0.8) else -0.25, 0.04), case)
    scene.box(place, about(0, width * 0.35), (level, up[0]), (-0.06, 0.02), case)
    glass = scene.picture(1)._replace(glows=True) if rng.happens(0.25) else scene.dark()._replace(gloss=0.06)
    scene.panel(place, about(0, width - 2 * bezel), (up[0] + bezel, up[1] - bezel), 0.043, glass)


def cushion(scene: Scene, place: Place, level: float, width: float, tall: float) -> None:
    """Leaning back."""
    rng = scene.rng
    material = scene.white() if rng.happens(0.3) else scene.cloth()
    lean = math.pi / 2 - rng.between(0.25, 1.0)
    box = about(0, width), about(level + tall * 0.4, 0.16), about(0, tall)
    scene.add(shapes.PILLOW, place, *box, material, -lean, rng.around(0, 0.15))


def clutter(scene: Scene, place: Place, along: Span, out: Span, level: float, headroom: float = 0.6) -> None:
    """Odds and ends on a table or shelf."""
    rng = scene.rng
    for _ in range(rng.arrays.poisson((along[1] - along[0]) * scene.untidiness)):
        spot = place.moved(rng.between(along[0] + 0.06, along[1] - 0.06), rng.between(*out), rng.around(0, 0.4))
        size, tall = rng.log_between(0.09, 0.38), min(rng.log_between(0.1, 0.45), headroom)
        up, kind = (level, level + tall), rng.count(0, 7)
        if kind == 0 and (model := scene.model("small")) and model.size[2] < headroom:
            put_model(scene, model, spot, level)
        elif kind <= 2:
            scene.upright(scene.variant(shapes.vase), spot, size / 2, up, scene.plain())
        elif kind == 3 and headroom > 0.5:
            plant(scene, spot, level, rng.between(0.3, 0.9))
        elif kind == 4:
            scene.upright(scene.variant(shapes.heap), spot, size * 1.3, (level, level + tall / 2), scene.fabric())
        elif kind == 5:
            scene.upright(shapes.BOX, spot, size, (level, level + rng.log_between(0.005, 0.15)), scene.white())
        else:
            scene.box(spot, about(0, size), up, about(0, rng.between(0.02, 0.15)), scene.picture(1.8))


def shelf_contents(scene: Scene, place: Place, along: Span, up: Span, depth: float, bookish: float) -> None:
    """`bookish` is the chance of a row of books."""
    rng, (left, right), (low, high) = scene.rng, along, up
    if rng.happens(bookish):
        row = left + 0.02, left + (right - left) * rng.between(0.5, 0.97)
        scene.add(scene.variant(shapes.books), place, row, (low, high - 0.07), (0, depth - 0.03), Material(-1.5))
    elif rng.happens(0.3):
        scene.panel(place, along, (low, high - 0.08), depth * 0.7, scene.picture(1.8))
    else:
        clutter(scene, place, along, (depth / 2, depth * 0.7), low, high - low - 0.05)


def person(scene: Scene, place: Place) -> None:
    """Standing, or in mid stride."""
    rng = scene.rng
    scale, stride = rng.between(0.85, 1.08), rng.between(0, 0.35) * rng.happens(0.5)
    skin, shirt, trousers = scene.white().shifted(-rng.between(0.3, 2)), scene.fabric(), scene.fabric()
    parts: list[tuple[shapes.Mesh, float, float, float, float, float, float, Material, float]] = [
        (shapes.BALL, 0, 0.01, 1.6, 0.16, 0.2, 0.26, skin, 0.0),
        (shapes.BALL, 0, -0.03, 1.65, 0.18, 0.2, 0.22, scene.dark(), 0.0),
        (shapes.PILLOW, 0, 0, 1.17, 0.42, 0.26, 0.68, shirt, 0.0),
        (shapes.BALL, 0, 0, 1.37, 0.5, 0.22, 0.2, shirt, 0.0),
        (shapes.PILLOW, 0, 0, 0.88, 0.38, 0.26, 0.4, trousers, 0.0),
    ]
    for side in (-1, 1):
        step, swing = side * stride, -side * stride + abs(rng.around(0, 0.3))
        parts += [
            (shapes.PILLOW, side * 0.1, 0.45 * math.sin(step), 0.5, 0.16, 0.17, 1.05, trousers, step),
            (shapes.BALL, side * 0.1, 0.05 + 0.9 * math.sin(step), 0.05, 0.1, 0.27, 0.1, scene.dark(), 0.0),
            (shapes.PILLOW, side * 0.25, 0.3 * math.sin(swing), 1.12, 0.1, 0.11, 0.72, shirt, swing),
        ]
    for mesh, along, out, up, width, depth, tall, material, tilt in parts:
        box = about(along, width), about(up * scale, tall * scale), about(out, depth)
        scene.add(mesh, place, *box, material, tilt)
