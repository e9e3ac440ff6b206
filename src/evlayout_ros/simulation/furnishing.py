"""The kinds of room, and how each is furnished."""

import math
from typing import NamedTuple

from evlayout_ros.simulation import fittings, ornaments
from evlayout_ros.simulation import furniture as f
from evlayout_ros.simulation.furniture import Piece
from evlayout_ros.simulation.scene import Scene, Span, about, inset


class Kind(NamedTuple):
    share: float
    width: Span
    depth: Span
    essentials: tuple[Piece, ...]  # By the walls, in this order.
    by_walls: tuple[Piece, ...]  # As many of these as the walls' length suits,
    in_the_open: tuple[Piece, ...]  # and of these as the floor's area does.
    is_workplace: bool = False
    entry: float = 0.15  # The chance of an entry passage.


_HOMELY = (f.CHEST, f.CHEST, f.CHAIR, f.ARMCHAIR, f.TABLE, f.PLANT, f.FLOOR_LAMP, f.BUNDLE, f.BOOKCASE)
_LOUNGE = (f.SOFA, f.ARMCHAIR, f.ARMCHAIR, f.LOW_TABLE, f.DINING_TABLE, f.DINING_TABLE, f.BUNDLE, f.CHEST)
_SPARE = (f.CHAIR, f.ARMCHAIR, f.LOW_TABLE, f.BUNDLE)
_OFFICE = (f.DESK, f.DESK, f.BOOKCASE, f.BOOKCASE, f.WARDROBE, f.CHEST, f.PLANT, f.BUNDLE, f.CHAIR)
KINDS = {
    "bedroom": Kind(15, (3, 5.5), (2.6, 4.5), (f.BED, f.WARDROBE), (*_HOMELY, f.DESK, f.SINGLE_BED), _SPARE),
    "hotel room": Kind(
        12, (4, 7), (3, 5), (f.BED, f.TELEVISION, f.DESK), (*_HOMELY, f.WARDROBE, f.SOFA), _SPARE, entry=0.55
    ),
    "twin room": Kind(6, (3.8, 7), (3, 4.5), (f.TWIN_BEDS, f.DESK), (*_HOMELY, f.TELEVISION), _SPARE, entry=0.45),
    "living room": Kind(
        22, (4, 9), (3.2, 6), (f.SOFA, f.TELEVISION), (*_HOMELY, f.SOFA, f.SOFA, f.FIREPLACE, f.STAIRS), _LOUNGE
    ),
    "studio": Kind(
        7, (5, 10), (3.5, 6.5), (f.COUNTER, f.SOFA, f.FRIDGE, f.TELEVISION), _HOMELY, (*_LOUNGE, f.BAR, f.BAR)
    ),
    "kitchen": Kind(6, (2.8, 5.5), (2.2, 4.2), (f.COUNTER, f.COUNTER, f.FRIDGE), _HOMELY, (f.DINING_TABLE, f.BAR)),
    "bathroom": Kind(3, (2, 3.8), (1.7, 2.8), (f.BATH, f.BASIN, f.TOILET), (f.BUNDLE, f.CHEST), ()),
    "office": Kind(13, (3.2, 11), (2.8, 7), (f.DESK, f.DESK), _OFFICE, (f.DESK, f.CUBICLE, f.CHAIR), True),
    "meeting room": Kind(
        5, (4.5, 11), (3.4, 7), (), (f.CHAIR, f.CHEST, f.PLANT, f.TELEVISION), (f.MEETING_TABLE,), True
    ),
    "corridor": Kind(9, (5, 18), (1.3, 3), (), (f.PLANT, f.BUNDLE, f.CHAIR, f.CHEST), (), True),
    "bare room": Kind(3, (2.8, 9), (2.5, 6), (), (f.BUNDLE,), ()),
}
_MODEL_SHARE = 0.4


def furnish(scene: Scene, kind: Kind, fullness: float) -> None:
    rng = scene.rng
    perimeter, area = sum(wall.length for wall in scene.walls), math.prod(scene.plan.max(0) - scene.plan.min(0))
    for piece in kind.essentials:
        if not _put(scene, piece, True):
            _put(scene, piece._replace(width=(piece.width[0],) * 2, model=""), True)
    wall = rng.one_of(scene.walls)
    if 1 < wall.length < 3.5 and rng.happens(0.5):
        f.fitted_wardrobe(scene, wall, (0.08, min(wall.length - 0.08, rng.between(1.2, 3.5))))
    if area > 30 and rng.happens(0.12):
        _put(scene, f.COLUMN, False)
    for _ in range(round(min(area * 0.22, 10) * fullness) if kind.in_the_open else 0):
        _put(scene, rng.one_of(kind.in_the_open), False)
    for _ in range(round(perimeter * fullness * (0.6 if kind.essentials else 0.15))):
        _put(scene, rng.one_of(kind.by_walls), True)
    for _ in range(round(perimeter * fullness * 0.9)):
        fittings.hang_something(scene, kind.is_workplace)
    for _ in range(rng.count(1, 3) if rng.happens(0.2 * fullness) else 0):
        _put(scene, f.PERSON, False)


def rug(scene: Scene) -> None:
    rng = scene.rng
    size = scene.plan.max(0) - scene.plan.min(0)
    place = scene.at_shares(*rng.arrays.uniform(0.35, 0.65, 2)).moved(0, 0, rng.around(0, 0.04))
    along, out = (about(0, min(side * rng.between(0.25, 0.65), 4)) for side in size.tolist())
    pattern = scene.material("pattern", rng.log_between(0.4, 2)).built_in()
    for layer in range(rng.count(1, 3)):
        margin = 0.1 * layer
        scene.slab(place, inset(along, margin), inset(out, margin), 0.004 + 0.002 * layer, pattern)
        pattern = pattern.shifted(rng.around(0, 0.6))


def _put(scene: Scene, piece: Piece, is_by_a_wall: bool) -> bool:
    rng = scene.rng
    model = scene.model(piece.model) if rng.happens(_MODEL_SHARE) else None
    width, depth, height = model.size if model else (rng.between(*span) for span in piece[1:4])
    height = min(height, scene.height)
    place = (scene.by_a_wall if is_by_a_wall else scene.in_the_open)(width, (0, height), depth)
    if place is None:
        return False
    if model:
        ornaments.put_model(scene, model, place.moved(width / 2, depth / 2), 0, scene.cloth() if depth > 0.75 else None)
    else:
        piece.build(scene, place, width, depth, height)
    if is_by_a_wall and height < 1.4 and width > 0.7 and rng.happens(0.5):
        fittings.pictures(scene, place, about(width / 2, width * rng.between(0.5, 0.9)), max(height + 0.3, 1.2))
    if (
        piece is f.SOFA
        and rng.happens(0.75)
        and scene.claim(place, about(width / 2, 1), (0, 0.45), (depth + 0.35, depth + 0.95))
    ):
        f.LOW_TABLE.build(scene, place.moved(width / 2 - 0.5, depth + 0.35), 1, 0.6, 0.42)
    return True
