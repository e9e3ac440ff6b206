"""What is fixed to walls, and may look like a layout line without being one."""

from evlayout_ros.simulation import ornaments, shapes
from evlayout_ros.simulation.scene import MIRROR, Material, Place, Scene, Span, about, divided, inset

_HUNG = {  # How often at home, and at work.
    "pictures": (7, 3),
    "gallery": (0.8, 2),
    "board": (0.1, 3),
    "mirror": (0.9, 0.1),
    "switch": (3, 4),
    "sconce": (1.6, 0.3),
    "screen": (0.8, 0.6),
    "shelf": (1.2, 3),
    "high": (1.5, 1),
    "radiator": (0.8, 0.8),
    "conduit": (0.4, 1.5),
    "model": (0.7, 0.5),
}


def framed(scene: Scene, wall: Place, along: Span, up: Span, mirror_share: float = 0.15) -> None:
    """A picture or a mirror, if there is room for it."""
    rng, out = scene.rng, 0.04
    if not (scene.is_against_a_wall(wall) and scene.claim(wall, along, up, (0, 0.06), is_solid=False)):
        return
    smallest, is_mirror = min(along[1] - along[0], up[1] - up[0]), rng.happens(mirror_share)
    face = scene.dark()._replace(gloss=MIRROR) if is_mirror else scene.picture(rng.between(0.7, 2))
    if rng.happens(0.06):
        scene.add(shapes.DISC, wall, along, up, (out, out), scene.joinery)
        scene.add(shapes.DISC, wall, inset(along, smallest / 12), inset(up, smallest / 12), (0.045, 0.045), face)
        return
    if rng.happens(0.8):
        width = min(rng.log_between(0.012, 0.1), smallest / 6)
        along, up = scene.frame(
            wall, along, up, width, (0, out + rng.between(0.005, 0.03)), rng.one_of([scene.wood(), scene.dark()])
        )
    if not is_mirror and rng.happens(0.45):
        scene.panel(wall, along, up, out - 0.004, scene.white())
        along, up = (inset(span, smallest * 0.14) for span in (along, up))
    scene.box(wall, along, up, (0, out), face)


def pictures(scene: Scene, wall: Place, along: Span, bottom: float, mirror_share: float = 0.15) -> None:
    """One, or a row."""
    rng, width = scene.rng, along[1] - along[0]
    spans = divided(along, width / rng.one_of([1, 1, 1, 2, 3] if width > 0.9 else [1]))
    tall = min(width / len(spans) * rng.between(0.5, 1.3), 1.2, scene.height - bottom - 0.2)
    for span in spans if tall > 0.15 else ():
        framed(scene, wall, inset(span, 0.05), (bottom, bottom + tall), mirror_share)


def sconce(scene: Scene, wall: Place, along: float, level: float) -> None:
    if scene.is_against_a_wall(wall) and scene.claim(wall, about(along, 0.3), (level, level + 0.35), (0, 0.3)):
        ornaments.shaded_lamp(scene, wall.moved(along, 0.17), level, 0.33)


def hang_something(scene: Scene, is_workplace: bool) -> None:
    rng = scene.rng
    wall = rng.one_of(scene.walls, [wall.length for wall in scene.walls])
    middle = rng.between(0.1, 0.9) * wall.length
    kind = rng.one_of(list(_HUNG), [shares[is_workplace] for shares in _HUNG.values()])
    if kind == "pictures":
        pictures(scene, wall, about(middle, rng.log_between(0.4, 1.8)), rng.between(1.0, 1.6))
    elif kind == "gallery":
        for _ in range(rng.count(4, 12)):
            along, level = about(rng.around(middle, 0.45), rng.between(0.18, 0.35)), rng.between(1.1, 2)
            framed(scene, wall, along, about(level, rng.between(0.2, 0.35)), 0)
    elif kind == "board":
        _board(scene, wall, about(middle, rng.between(0.9, 2.6)), (rng.between(0.85, 1.2), rng.between(1.9, 2.2)))
    elif kind == "mirror":
        framed(scene, wall, about(middle, rng.log_between(0.4, 1.6)), (rng.between(0.1, 1), rng.between(1.8, 2.2)), 1)
    elif kind == "switch":
        size, level = rng.log_between(0.07, 0.3), rng.one_of([0.3, 1.1, 1.3, rng.between(0.2, scene.height - 0.3)])
        along, up = about(middle, size * rng.between(0.8, 1.5)), about(level, size)
        if scene.claim(wall, along, up, (0, 0.03), is_solid=False):
            scene.box(wall, along, up, (0, 0.02), rng.one_of([scene.white(), scene.picture(1)]))
    elif kind == "sconce":
        sconce(scene, wall, middle, rng.between(1.4, 1.9))
    elif kind == "screen":
        level, width, out, turn = rng.one_of([(1.05, rng.between(0.7, 1.3), 0.08, 0), (1.8, 0.5, 0.35, 0.5)], [2, 1])
        if scene.claim(wall, about(middle, width), (level, level + width * 0.8), (0, out + 0.1)):
            ornaments.screen(scene, wall.moved(middle, out, turn * rng.sign()), level, width)
    elif kind == "shelf":
        _shelves(scene, wall, about(middle, rng.between(0.5, 2.4)))
    elif kind == "high":
        _high_fixture(scene, wall, about(middle, rng.between(0.5, 1.1)))
    elif kind == "radiator":
        radiator(scene, wall, about(middle, rng.between(0.5, 1.4)), rng.between(0.6, 1))
    elif kind == "conduit":
        _conduit(scene, wall)
    elif kind == "model" and (model := scene.model("hanging")):
        (width, depth, tall), level = model.size, rng.between(0.9, 1.6)
        if scene.claim(wall, about(middle, width), (level, level + tall), (0, depth)):
            ornaments.put_model(scene, model, wall.moved(middle, depth / 2), level)


def radiator(scene: Scene, wall: Place, along: Span, top: float) -> None:
    if scene.claim(wall, along, (0.12, top), (0, 0.12)):
        paint = scene.white()
        scene.box(wall, along, (0.15, top - 0.03), (0.03, 0.06), paint.shifted(-scene.rng.between(0.2, 1.5)))
        for span in divided(along, scene.rng.between(0.05, 0.1)):
            scene.box(wall, inset(span, 0.01), (0.12, top), (0.03, 0.11), paint)


def _board(scene: Scene, wall: Place, along: Span, up: Span) -> None:
    """A whiteboard or a notice board, with papers on it."""
    rng = scene.rng
    if scene.claim(wall, along, up, (0, 0.05), is_solid=False):
        face = rng.one_of([scene.picture(0.25)._replace(brightness=-0.1, gloss=0.05), scene.cloth()])
        scene.panel(wall, *scene.frame(wall, along, up, 0.02, (0, 0.045), scene.plain()), 0.034, face)
        for index in range(rng.count(0, 9)):
            sheet = about(rng.between(*inset(along, 0.15)), 0.21), about(rng.between(*inset(up, 0.2)), 0.3)
            scene.panel(wall, *sheet, 0.035 + index / 1000, scene.picture(0.6)._replace(brightness=-0.3))


def _shelves(scene: Scene, wall: Place, along: Span) -> None:
    bottom, wood, bookish = scene.rng.between(1.1, 1.7), scene.wood(), scene.rng.between(0, 0.9)
    for level in (bottom, bottom + 0.35, bottom + 0.7)[: scene.rng.count(1, 3)]:
        if scene.claim(wall, along, (level, level + 0.3), (0, 0.25)):
            scene.box(wall, along, (level, level + 0.03), (0, 0.25), wood)
            for span in divided(along, 0.5):
                ornaments.shelf_contents(scene, wall, span, (level + 0.03, level + 0.35), 0.25, bookish)


def _high_fixture(scene: Scene, wall: Place, along: Span) -> None:
    """An air conditioner or a vent, close to the ceiling's line."""
    rng = scene.rng
    top, depth = scene.height - rng.log_between(0.05, 0.5), rng.one_of([0.02, 0.2, 0.22])
    bottom = top - rng.between(0.15, 0.32)
    if scene.claim(wall, along, (bottom, top), (0, depth + 0.02)):
        scene.box(wall, along, (bottom, top), (0, depth), scene.white())
        for level in (bottom + 0.02, bottom + 0.06, bottom + 0.1)[: rng.count(1, 3)]:
            scene.panel(wall, inset(along, 0.04), (level, level + 0.022), depth + 0.003, scene.dark().shifted(1))


def _conduit(scene: Scene, wall: Place) -> None:
    """Pipes or cables that run down from the ceiling, up from the floor or along the wall."""
    rng, material = scene.rng, scene.white() if scene.rng.happens(0.6) else scene.plain()
    thick, beside_corner = rng.log_between(0.008, 0.07), rng.between(0.05, 0.4)
    start = rng.one_of([beside_corner, wall.length - beside_corner, *(rng.between(0, wall.length),) * 2])
    middle = rng.between(0.6, scene.height - 0.3)
    up = rng.one_of([(0, scene.height), (middle, scene.height), (middle, scene.height), (0, middle)])
    if scene.claim(wall, about(start, 0.1), up, (0, 0.1), is_solid=False):
        scene.add(shapes.ROD, wall, about(start, thick), up, (0.01, 0.01 + thick), material)
        if rng.happens(0.35):
            level = scene.height - rng.between(0.08, 0.3)
            scene.box(wall, rng.one_of([(0, start), (start, wall.length)]), about(level, thick), (0, thick), material)


def wall_panel(scene: Scene, wall: Place, free: Span, paint: Material) -> None:
    """A pilaster, a notice board, or a stretch of wall that is clad in something else."""
    rng = scene.rng
    width = rng.between(0.15, 0.9) * (free[1] - free[0])
    along = about(rng.between(*inset(free, width / 2)), width)
    up = rng.one_of([(0, scene.height), (0, rng.between(1.2, 2.2)), (0.9, 2.1)])
    material = rng.one_of([paint, scene.wood(), scene.cloth(), scene.material("wall", 0.8)])
    for span in divided(along, rng.log_between(0.3, 5)):
        scene.box(wall, inset(span, 0.006), up, (0, 0.03), material)


def panelling(scene: Scene, wall: Place, along: Span, paint: Material, pitch: float, rail: float | None) -> None:
    """Seams from floor to ceiling, or moulded frames on both sides of a rail."""
    for index, span in enumerate(divided(along, pitch)):
        if rail is not None and span[1] - span[0] > 0.3:
            for up in ((0.22, rail - 0.08), (rail + 0.08, scene.height - 0.3)):
                scene.frame(wall, inset(span, 0.08), up, 0.025, (0, 0.015), paint)
        elif index:
            scene.panel(wall, about(span[0], 0.015), (0, scene.height), 0.002, paint.shifted(-0.5))
