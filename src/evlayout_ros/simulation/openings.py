"""Doors and windows, with their labels, and what hangs around them."""

from evlayout_ros.simulation.scene import OPENING, Material, Place, Scene, Span


def _outline(wall: Place, along: Span, up: Span) -> list[tuple[float, float, float]]:
    return [wall.point(along[i], 0, up[j]) for i, j in ((0, 0), (0, 1), (1, 1), (1, 0))]


def door(scene: Scene, wall: Place, along: Span) -> None:
    rng = scene.rng
    up = (0.0, min(rng.between(1.95, 2.35 if rng.happens(0.85) else 2.9), scene.height - 0.1))
    scene.label("door", *_outline(wall, along, up))
    wood = scene.plain()
    (left, right), (_, top) = scene.frame(wall, along, up, rng.between(0.02, 0.11), rng.between(0.02, 0.07), wood)
    leaf = wood.shifted(rng.around(0, 0.2)) if rng.happens(0.6) else scene.plain()
    if rng.happens(0.22):
        scene.panel(wall, (left, right), (0, top), 0.004, scene.picture(rng.between(0.3, 1.5)))
        if rng.happens(0.4):
            swung = Place(*wall.point(left, 0.03, 0)[:2], wall.heading + rng.between(0.5, 1.9))
            _leaf(scene, swung, (0, min(right - left, 0.9)), top, leaf._replace(is_furniture=True))
        return
    scene.panel(wall, (left, right), (0, top), 0.003, leaf.shifted(-1.2))
    middle = (left + right) / 2
    for span in ((left, middle), (middle, right)) if right - left > 1.2 else ((left, right),):
        _leaf(scene, wall, span, top, leaf)
    if top > 2.35:
        scene.panel(wall, (left, right), (2.1, top), 0.012, scene.picture(rng.between(0.1, 1)))


def _leaf(scene: Scene, wall: Place, along: Span, top: float, material: Material) -> None:
    rng, (left, right) = scene.rng, along
    scene.panel(wall, (left + 0.008, right - 0.008), (0.01, top - 0.008), 0.006, material)
    is_glazed = rng.happens(0.35)
    inset = scene.picture(rng.between(0.3, 1.5)) if is_glazed else material.shifted(rng.around(0, 0.4))
    margin = rng.between(0.06, 0.2)
    for span in rng.one_of([[], [], [(0.2, 0.85), (1.05, top - 0.15)], [(1.1, top - 0.2)], [(0.2, top - 0.12)]]):
        scene.panel(wall, (left + margin, right - margin), span, 0.009, inset)
    handle = rng.one_of([left + 0.05, right - 0.17])
    scene.box(wall, (handle, handle + 0.12), (1.0, 1.04), (0, 0.06), scene.plain())
    if rng.happens(0.25):
        start, bottom = rng.between(left, right - 0.3), rng.one_of([1.4, top - 0.2])
        scene.panel(wall, (start, start + 0.25), (bottom, bottom + rng.between(0.06, 0.2)), 0.02, scene.picture(1))


def window(scene: Scene, wall: Place, along: Span) -> None:
    rng = scene.rng
    top = scene.height - rng.log_between(0.1, 0.7)
    up = (rng.between(0.6, 1.15) if rng.happens(0.8) else rng.between(0.2, 0.6), top)
    corners = _outline(wall, along, up)
    scene.label("window", *corners, corners[0])
    bars, glazing = scene.plain(), wall
    if rng.happens(0.5):
        depth = rng.between(0.06, 0.25)
        glazing = Place(*wall.point(0, -depth, 0)[:2], wall.heading)
        scene.panel(wall, along, up, 0, Material(0, shape=OPENING))
        scene.sides(wall, along, up, (-depth, 0), scene.plain()._replace(brightness=rng.between(-0.8, 0.8)))
    (left, right), (bottom, top) = scene.frame(glazing, along, up, rng.between(0.03, 0.1), 0.04, bars)
    daylight = rng.between(0, 2.5) if rng.happens(0.8) else -3
    outside = scene.picture(rng.log_between(0.05, 1.5))._replace(brightness=daylight, glows=True)
    scene.panel(glazing, along, up, 0.004, outside)
    panes = max(1, round((right - left) / rng.log_between(0.3, 2)))
    half = rng.between(0.008, 0.04)
    for index in range(1, panes):
        middle = left + (right - left) * index / panes
        scene.box(glazing, (middle - half, middle + half), (bottom, top), (0, 0.035), bars)
    for _ in range(rng.one_of([0, 0, 1, 1, 2])):
        middle = rng.between(bottom + 0.25, top - 0.25)
        scene.box(glazing, (left, right), (middle - half, middle + half), (0, 0.03), bars)
    if rng.happens(0.4):
        scene.box(wall, (along[0] - 0.04, along[1] + 0.04), (up[0] - 0.03, up[0]), (0, 0.1), bars)
    _dress_window(scene, wall, along, up)


def _dress_window(scene: Scene, wall: Place, along: Span, up: Span) -> None:
    rng = scene.rng
    cloth = scene.material("cloth", rng.log_between(0.02, 1.2), (0.4, 1.4))
    overhang = rng.log_between(0.02, 0.3)
    wide = (along[0] - overhang, along[1] + overhang)
    head = rng.one_of([scene.height, min(up[1] + 0.12, scene.height)])
    dressing = rng.one_of(["none", "blind", "curtains"], [0.45, 0.35, 0.2])
    if dressing == "blind":
        lowest = up[1] - rng.log_between(0.02, up[1] - up[0])
        corners = (along[0], lowest), (along[0], up[1]), (along[1], lowest)
        corner, above, beside = (wall.point(s, 0.05, z) for s, z in corners)
        scene.face(corner, above, beside, cloth._replace(brightness=rng.between(-1.5, 1)))
        scene.panel(wall, along, (lowest, lowest + 0.025), 0.06, scene.plain())
        for edge in wide[: rng.count(0, 2)]:
            scene.panel(wall, (edge, edge + 0.012), (rng.between(0.6, 1.5), head), 0.08, scene.plain())
    elif dressing == "curtains":
        drop = (rng.one_of([0.05, up[0] - 0.1]), head)
        for edge, outwards in zip(along, (-1, 1), strict=True):
            span = edge - outwards * rng.log_between(0.02, 0.3), edge + outwards * rng.between(0.1, 0.35)
            scene.panel(wall, span, drop, 0.11, cloth._replace(is_furniture=True))
    if dressing != "none" and rng.happens(0.75):
        thick = rng.log_between(0.02, 0.22)
        scene.box(wall, wide, (head - thick, head), (0.02, rng.between(0.07, 0.18)), scene.plain())
