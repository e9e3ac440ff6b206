"""Furniture, built from boxes and cut-outs. It may cover layout lines but never cuts them."""

from evlayout_ros.simulation.scene import DISC, Material, Place, Scene


def _material(scene: Scene) -> Material:
    return scene.plain()._replace(is_furniture=True)


def _clutter(scene: Scene, place: Place, width: float, depth: float, level: float) -> None:
    rng = scene.rng
    for _ in range(rng.count(0, 4)):
        start, size = rng.between(0, width * 0.8), rng.log_between(0.05, 0.45)
        up = (level, level + rng.log_between(0.05, 0.4))
        near = rng.between(0, depth * 0.6)
        if rng.happens(0.5):
            scene.panel(place, (start, start + size), up, near, scene.figure())
        else:
            scene.box(place, (start, start + size), up, (near, near + 0.1), _material(scene))


def _legs(scene: Scene, place: Place, width: float, depth: float, top: float) -> None:
    material, thick = _material(scene), scene.rng.between(0.02, 0.06)
    for along in (0, width - thick):
        for out in (0, depth - thick):
            scene.box(place, (along, along + thick), (0, top), (out, out + thick), material)


def table(scene: Scene, place: Place) -> None:
    rng = scene.rng
    width, depth, top = rng.between(0.6, 2), rng.between(0.5, 0.9), rng.between(0.45, 0.9)
    _legs(scene, place, width, depth, top)
    scene.box(place, (0, width), (top, top + 0.04), (0, depth), _material(scene))
    _clutter(scene, place, width, depth, top + 0.04)


def chair(scene: Scene, place: Place) -> None:
    material = _material(scene)
    _legs(scene, place, 0.45, 0.45, 0.44)
    scene.box(place, (0, 0.45), (0.42, 0.48), (0, 0.45), material)
    back = material._replace(shape=DISC * scene.rng.happens(0.5))
    scene.panel(place, (0, 0.45), (0.5, scene.rng.between(0.8, 1.15)), 0.02, back)


def sofa(scene: Scene, place: Place) -> None:
    rng = scene.rng
    width, depth, material = rng.between(0.9, 2.2), rng.one_of([0.85, 0.85, 1.9]), _material(scene)
    scene.box(place, (0, width), (0.05, 0.45), (0, depth), material)
    scene.box(place, (0, width), (0.45, rng.between(0.7, 1.1)), (0, 0.2), material)
    for start in (0, width - 0.18):
        scene.box(place, (start, start + 0.18), (0.45, 0.62), (0, 0.8), material)
    scene.panel(place, (0.2, 0.65), (0.45, 0.8), 0.3, _material(scene)._replace(shape=DISC))


def cupboard(scene: Scene, place: Place) -> None:
    rng = scene.rng
    width, depth, top = rng.between(0.45, 1.8), rng.between(0.3, 0.6), rng.between(0.6, 2.2)
    body = _material(scene)
    scene.box(place, (0, width), (0, top), (0, depth), body)
    rows, columns = rng.count(1, 5), rng.count(1, 3)
    shelves = rng.happens(0.4)
    for row in range(rows):
        for column in range(columns):
            front = body._replace(brightness=body.brightness + 0.3)
            if shelves:
                front = scene.picture(1.2) if rng.happens(0.7) else scene.material("cloth", 1.2, (0.4, 1.2))
            along = (width * column / columns + 0.015, width * (column + 1) / columns - 0.015)
            up = (top * row / rows + 0.015, top * (row + 1) / rows - 0.015)
            scene.panel(place, along, up, depth + 0.004, front._replace(is_furniture=True))
    _clutter(scene, place, width, depth, top)


def figure(scene: Scene, place: Place) -> None:
    rng = scene.rng
    width, top = rng.between(0.4, 1.3), rng.between(0.6, 1.9)
    turned = Place(*place.point(width / 2, width / 3, 0)[:2], place.heading + rng.around(0, 0.4))
    scene.panel(turned, (-width / 2, width / 2), (0, top), 0, scene.figure())


FREE_STANDING = (table, table, chair, sofa, figure, figure, figure)
BY_A_WALL = (table, table, chair, sofa, cupboard, cupboard, cupboard, figure, figure, figure)
