"""What is fixed to walls and ceilings: doors and windows, and things that only look like them."""

from evlayout_ros.simulation.scene import Material, Place, Scene, Span


def _shifted(material: Material, change: float) -> Material:
    return material._replace(brightness=material.brightness + change)


def _outline(wall: Place, along: Span, up: Span) -> list[tuple[float, float, float]]:
    return [wall.point(along[i], 0, up[j]) for i, j in ((0, 0), (0, 1), (1, 1), (1, 0))]


def door(scene: Scene, wall: Place, along: Span) -> None:
    chance = scene.chance
    up = (0.0, min(chance.between(1.95, 2.35), scene.height - 0.12))
    scene.label("door", *_outline(wall, along, up))
    wood = scene.plain()
    (left, right), (_, top) = scene.frame(wall, along, up, chance.between(0.02, 0.11), chance.between(0.02, 0.07), wood)
    if chance.happens(0.2):
        beyond = scene.material("picture", chance.between(0.3, 1.2), (2, 4))
        scene.panel(wall, (left, right), (0, top), 0.004, beyond)
        return
    leaf = _shifted(wood, chance.around(0, 0.2)) if chance.happens(0.6) else scene.plain()
    scene.panel(wall, (left, right), (0, top), 0.003, _shifted(leaf, -1.2))
    leaves = 2 if right - left > 1.2 else 1
    width = (right - left) / leaves
    insets = chance.one_of([[], [], [(0.2, 0.85), (1.05, top - 0.15)], [(1.1, top - 0.2)]])
    for index in range(leaves):
        start = left + index * width
        scene.panel(wall, (start + 0.008, start + width - 0.008), (0.01, top - 0.008), 0.006, leaf)
        inset = _shifted(leaf, chance.around(0, 0.5))
        for span in insets:
            scene.panel(wall, (start + 0.14, start + width - 0.14), span, 0.009, inset)
    handle = chance.one_of([left + 0.05, right - 0.17]) if leaves == 1 else left + width - 0.06
    scene.box(wall, (handle, handle + 0.12), (1.0, 1.04), (0, 0.06), scene.plain())


def window(scene: Scene, wall: Place, along: Span) -> None:
    chance = scene.chance
    up = (chance.between(0.4, 1.15), min(chance.between(1.9, 2.9), scene.height - chance.between(0.12, 0.4)))
    corners = _outline(wall, along, up)
    scene.label("window", *corners, corners[0])
    bars = scene.plain()
    (left, right), (bottom, top) = scene.frame(wall, along, up, chance.between(0.03, 0.1), 0.04, bars)
    outside = scene.material("picture", chance.log_between(0.05, 1.2), (1.5, 4))
    daylight = chance.between(0, 2.5) if chance.happens(0.85) else -3
    scene.panel(wall, along, up, 0.004, outside._replace(brightness=daylight, glows=True))
    panes = max(1, round((right - left) / chance.between(0.45, 1.1)))
    half = chance.between(0.012, 0.04)
    for index in range(1, panes):
        middle = left + (right - left) * index / panes
        scene.box(wall, (middle - half, middle + half), (bottom, top), (0, 0.035), bars)
    for _ in range(chance.one_of([0, 1, 1, 2])):
        middle = chance.between(bottom + 0.25, top - 0.25)
        scene.box(wall, (left, right), (middle - half, middle + half), (0, 0.03), bars)
    if chance.happens(0.4):
        scene.box(wall, (along[0] - 0.04, along[1] + 0.04), (up[0] - 0.03, up[0]), (0, 0.1), bars)
    _dress_window(scene, wall, along, up)


def _dress_window(scene: Scene, wall: Place, along: Span, up: Span) -> None:
    chance = scene.chance
    cloth = scene.material("cloth", chance.between(0.2, 1.5), (0.4, 1.4))
    if chance.happens(0.25):
        lowest = chance.between(up[0], up[1] - 0.2)
        corners = [(along[0], lowest), (along[0], up[1]), (along[1], lowest)]
        corner, above, beside = (wall.point(s, 0.05, z) for s, z in corners)
        scene.face(corner, above, beside, cloth)
    elif chance.happens(0.3):
        drop = (chance.one_of([0.05, up[0] - 0.1]), up[1] + 0.08)
        for edge in along:
            half = chance.between(0.1, 0.3)
            scene.panel(wall, (edge - half, edge + half), drop, 0.11, cloth._replace(is_furniture=True))


def picture(scene: Scene, wall: Place, along: Span) -> None:
    """A framed picture, a board or a screen."""
    chance = scene.chance
    bottom = chance.between(0.8, 1.6)
    tall = min((along[1] - along[0]) * chance.between(0.5, 1.5), 1.4)
    up = (bottom, min(bottom + tall, scene.height - 0.2))
    depth = chance.between(0.015, 0.08)
    inner = scene.frame(wall, along, up, chance.log_between(0.01, 0.09), depth, scene.plain())
    scene.panel(wall, *inner, 0.006, scene.plain())
    if chance.happens(0.75):
        mount = chance.one_of([0, chance.between(0.03, 0.2) * (along[1] - along[0])])
        (left, right), (low, high) = inner
        art = scene.material("picture", chance.between(0.3, 1.3), (0.5, 1.5))
        scene.panel(wall, (left + mount, right - mount), (low + mount, high - mount), 0.009, art)


def small_fixture(scene: Scene, wall: Place) -> None:
    """A switch, clock, sign, conduit or air conditioner."""
    chance = scene.chance
    start, bottom = chance.between(0, wall.length), chance.between(0.2, scene.height - 0.35)
    width, tall = chance.log_between(0.07, 0.9), chance.log_between(0.07, 0.35)
    if chance.happens(0.15):
        width, tall = chance.between(0.02, 0.05), chance.between(0.3, scene.height - bottom)
    along, up = (start, min(start + width, wall.length)), (bottom, bottom + tall)
    if chance.happens(0.25):
        scene.panel(wall, along, up, 0.02, scene.material("picture", 1, (0.3, 0.8))._replace(is_round=True))
    else:
        scene.box(wall, along, up, (0, chance.log_between(0.01, 0.25)), scene.plain())


def light_patch(scene: Scene, wall: Place, paint: Material) -> None:
    """Sun or a hard shadow, slanting across a wall."""
    chance = scene.chance
    start, bottom = chance.between(0, wall.length * 0.6), chance.between(0, 1.2)
    width, slant = chance.between(0.1, 0.4) * wall.length, chance.around(0, 0.4)
    corners = [(start, bottom), (start + width, bottom + slant), (start, bottom + chance.between(0.4, 1.2))]
    corner, beside, above = (wall.point(s, 0.001, z) for s, z in corners)
    scene.face(corner, beside, above, _shifted(paint, chance.around(0, 0.5))._replace(edge_shadow=0))


def trim(scene: Scene, walls: list[Place]) -> None:
    """Skirting, cornice and dado rail, which run beside the true lines."""
    chance = scene.chance
    rail = chance.between(0.8, 1.3)
    cornice = chance.log_between(0.012, 0.12)
    for probability, up, depth in (
        (0.65, (0, chance.between(0.04, 0.14)), 0.0025),
        (0.4, (scene.height - cornice, scene.height), chance.between(0.003, cornice)),
        (0.12, (chance.one_of([0, rail - 0.05]), rail), 0.002),
    ):
        if chance.happens(probability):
            material = scene.plain()
            if chance.happens(0.5):
                material = material._replace(brightness=chance.between(-0.8, 0))
            for wall in walls:
                scene.box(wall, (0, wall.length), up, (0, depth), material)


def ceiling_fixtures(scene: Scene, width: float, depth: float) -> None:
    """Lamps, vents and ducts."""
    chance = scene.chance
    top = scene.height
    for _ in range(chance.count(0, 3)):
        is_round = chance.happens(0.4)
        size = chance.log_between(0.1, 0.7)
        length = size if is_round else chance.one_of([size, 1.2])
        lamp = scene.material(chance.one_of(["picture", "ceiling"]), chance.between(0, 1.2), (0.3, 1))
        lamp = lamp._replace(brightness=chance.between(-1.5, 2), glows=True, is_round=is_round)
        drop = chance.one_of([0.01, 0.01, 0.07])
        for _ in range(chance.count(1, 1 + int(width * depth / 7))):
            place = Place(chance.between(0.2, width - 0.5), chance.between(0.2, depth - 0.5), 0)
            scene.slab(place, (0, length), (0, size), top - drop - 0.002, lamp)
            if not is_round:
                scene.box(place, (-0.02, length + 0.02), (top - drop, top), (-0.02, size + 0.02), scene.plain())
    if chance.happens(0.08):
        place, size = Place(0, chance.between(0.5, depth), 0), chance.between(0.05, 0.3)
        scene.box(place, (0, width), (top - size, top), (0, size), scene.plain()._replace(is_furniture=True))
