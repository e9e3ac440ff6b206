"""What is fixed to walls and ceilings, and may look like a layout line without being one."""

import math

from evlayout_ros.simulation.scene import DISC, Material, Place, Scene, Span


def picture(scene: Scene, wall: Place, along: Span) -> None:
    """A framed picture, a mirror, a board or a screen."""
    rng = scene.rng
    bottom = rng.between(0.7, 1.6)
    tall = min((along[1] - along[0]) * rng.between(0.5, 1.7), 1.6)
    up = (bottom, min(bottom + tall, scene.height - 0.2))
    inner = along, up
    for depth in (rng.between(0.015, 0.08), 0.014, 0.012)[: rng.count(0, 3)]:
        inner = scene.frame(wall, *inner, rng.log_between(0.008, 0.07), depth, scene.plain())
    scene.panel(wall, *inner, 0.006, scene.plain())
    if rng.happens(0.75):
        (left, right), (low, high) = inner
        mount = rng.one_of([0, rng.between(0.03, 0.25) * min(right - left, high - low)])
        art = scene.picture(rng.between(0.3, 1.5))
        scene.panel(wall, (left + mount, right - mount), (low + mount, high - mount), 0.009, art)


def small_fixture(scene: Scene, wall: Place) -> None:
    """A switch, clock, sign, lamp or ornament."""
    rng = scene.rng
    start, bottom = rng.between(0, wall.length), rng.between(0.2, scene.height - 0.2)
    width, tall = rng.log_between(0.07, 0.7), rng.log_between(0.07, 0.45)
    along, up = (start, min(start + width, wall.length)), (bottom, bottom + tall)
    kind = rng.one_of(["disc", "figure", "notice", "box"], [0.15, 0.25, 0.25, 0.35])
    if kind == "box":
        scene.box(wall, along, up, (0, rng.log_between(0.01, 0.25)), scene.plain())
    elif kind == "figure":
        scene.panel(wall, along, up, 0.08, scene.figure())
    else:
        scene.panel(wall, along, up, 0.02, scene.picture(1)._replace(shape=DISC * (kind == "disc")))


def high_fixture(scene: Scene, wall: Place) -> None:
    """An air conditioner, cabinet or shelf, close to the ceiling's line."""
    rng = scene.rng
    width = min(rng.log_between(0.3, 2), wall.length)
    start = rng.one_of([0, wall.length - width, *(rng.between(0, wall.length - width) for _ in range(3))])
    top, tall = scene.height - rng.one_of([0, rng.log_between(0.03, 0.9)]), rng.log_between(0.04, 0.7)
    depth, body = rng.between(0.08, 0.35), scene.plain()._replace(is_furniture=True)
    scene.box(wall, (start, start + width), (top - tall, top), (0, depth), body)
    front = scene.picture(rng.between(0.1, 1.2))._replace(is_furniture=True)
    scene.panel(wall, (start + 0.03, start + width - 0.03), (top - tall * 0.9, top - tall * 0.4), depth + 0.003, front)


def conduit(scene: Scene, wall: Place) -> None:
    """Pipes or cables that run down from the ceiling, up from the floor or along the wall."""
    rng, material = scene.rng, scene.plain()
    thick, beside_corner = rng.log_between(0.008, 0.07), rng.between(0.05, 0.4)
    start = rng.one_of([beside_corner, wall.length - beside_corner, *(rng.between(0, wall.length),) * 2])
    middle = rng.between(0.6, scene.height - 0.3)
    up = rng.one_of([(0, scene.height), (middle, scene.height), (middle, scene.height), (0, middle)])
    for index in range(rng.one_of([1, 1, 2])):
        scene.box(wall, (start + 2 * index * thick, start + (2 * index + 1) * thick), up, (0, thick), material)
    if rng.happens(0.35):
        level = rng.one_of([middle, scene.height - rng.between(0.08, 0.4)])
        scene.box(wall, rng.one_of([(0, start), (start, wall.length)]), (level, level + thick), (0, thick), material)


def panelling(scene: Scene, wall: Place, paint: Material) -> None:
    """Seams from floor to ceiling, or moulded frames."""
    rng = scene.rng
    count, line = round(wall.length / rng.between(0.5, 1.5)), paint.shifted(rng.around(-0.1, 0.4))
    is_moulded, rail, thick = rng.happens(0.4), rng.between(0.7, 1.1), rng.log_between(0.006, 0.03)
    for index in range(count):
        left, right = wall.length * index / count, wall.length * (index + 1) / count
        if is_moulded:
            for up in ((0.22, rail - 0.08), (rail + 0.08, scene.height - 0.3)):
                scene.frame(wall, (left + 0.08, right - 0.08), up, thick, 0.002, line)
        elif index:
            scene.panel(wall, (left, left + thick), (0, scene.height), 0.0015, line)


def light_patch(scene: Scene, wall: Place, paint: Material) -> None:
    """Sun or a hard shadow, slanting across a wall."""
    rng = scene.rng
    start, bottom = rng.between(0, wall.length * 0.6), rng.between(0, 1.2)
    width, slant = rng.between(0.1, 0.4) * wall.length, rng.around(0, 0.4)
    corners = [(start, bottom), (start + width, bottom + slant), (start, bottom + rng.between(0.4, 1.8))]
    corner, beside, above = (wall.point(s, 0.001, z) for s, z in corners)
    scene.face(corner, beside, above, paint.shifted(rng.around(0, 0.4))._replace(edge_shadow=0))


def trim(scene: Scene, walls: list[Place]) -> None:
    """Skirting, cornice and dado rail, which run beside the true lines."""
    rng = scene.rng
    rail = rng.between(0.8, 1.3)
    cornice = rng.log_between(0.012, 0.12)
    for probability, up, depth in (
        (0.65, (0, rng.between(0.04, 0.14)), 0.0025),
        (0.4, (scene.height - cornice, scene.height), rng.between(0.003, cornice)),
        (0.12, (rng.one_of([0, rail - 0.05]), rail), 0.002),
    ):
        if rng.happens(probability):
            material = scene.plain()
            if rng.happens(0.5):
                material = material._replace(brightness=rng.between(-0.8, 0))
            for wall in walls:
                scene.box(wall, (0, wall.length), up, (0, depth), material)


def ceiling_fixtures(scene: Scene, width: float, depth: float) -> None:
    """Lamps, vents, detectors, beams and the bars that hold tiles."""
    rng = scene.rng
    top, origin = scene.height, Place(0, 0, 0)

    def somewhere(heading: float = 0.0) -> Place:
        return Place(rng.between(0.2, width - 0.5), rng.between(0.2, depth - 0.5), heading)

    if rng.happens(0.25):
        bar, pitch = scene.plain()._replace(brightness=rng.between(-1, 0)), rng.one_of([0.6, 0.6, 1.2])
        for index in range(1, int(width / pitch) + 1):
            scene.slab(origin, (index * pitch - 0.12, index * pitch - 0.1), (0, depth), top - 0.001, bar)
        for index in range(1, int(depth / 0.6) + 1):
            scene.slab(origin, (0, width), (index * 0.6 - 0.22, index * 0.6 - 0.2), top - 0.001, bar)
    for _ in range(rng.count(0, 4)):
        is_round = rng.happens(0.4)
        size = rng.log_between(0.06, 0.7)
        length = size if is_round else rng.one_of([size, 1.2])
        lamp = scene.material(rng.one_of(["picture", "ceiling", "cloth"]), rng.between(0, 1.2), (0.3, 1))
        lamp = lamp._replace(brightness=rng.between(-1.5, 2), glows=True, shape=DISC * is_round)
        drop = rng.one_of([0.01, 0.01, 0.07])
        for _ in range(rng.count(1, 1 + int(width * depth / 7))):
            place = somewhere()
            scene.slab(place, (0, length), (0, size), top - drop - 0.002, lamp)
            if not is_round:
                scene.box(place, (-0.02, length + 0.02), (top - drop, top), (-0.02, size + 0.02), scene.plain())
    for _ in range(rng.count(1, 3) if rng.happens(0.25) else 0):
        place, cord, size = somewhere(rng.between(0, math.tau)), rng.between(0, 0.7), rng.between(0.15, 0.6)
        scene.box(place, (0, 0.012), (top - cord, top), (0, 0.012), scene.plain())
        scene.panel(place, (-size / 2, size / 2), (top - cord - size * 0.7, top - cord), 0, scene.figure())
    size, beam = rng.between(0.05, 0.3), scene.plain()._replace(is_furniture=True)
    for _ in range(rng.count(1, 3) if rng.happens(0.1) else 0):
        scene.box(Place(0, rng.between(0.5, depth), 0), (0, width), (top - size, top), (0, size), beam)
