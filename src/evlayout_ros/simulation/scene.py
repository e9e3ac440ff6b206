"""Collects a room's shapes, lamps and labelled lines, and keeps things out of each other's way. Metres, with z up."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from evlayout_ros.simulation.models import Model
from evlayout_ros.simulation.shapes import BOX, PANEL, SLAB, VARIANTS, Mesh
from evlayout_ros.simulation.textures import SIDE, Textures
from evlayout_ros.wireframe import LINE_KINDS
from evstream.simulation.rng import Rng

Span = tuple[float, float]
Point = tuple[float, float, float]

MIRROR = 0.8  # The gloss of one.


class Material(NamedTuple):
    brightness: float  # Logarithmic, like everything that an event camera sees.
    texture: int = 0
    contrast: float = 0.0
    repeat_metres: float = 1.0  # 0 stretches the texture over the shape.
    glows: bool = False  # Then it takes no light and casts no shadow.
    gloss: float = 0.0  # The share of light that it mirrors.
    is_furniture: bool = True
    grain: float = 0.0  # The contrast of a fine speckle, beside the texture.
    edge: float = 0.0  # How much brighter its edges are, as bevels catch the light.
    sheen: float = 0.0  # How much brighter it is where it turns away or upwards.

    def shifted(self, change: float) -> "Material":
        return self._replace(brightness=self.brightness + change)

    def built_in(self) -> "Material":
        return self._replace(is_furniture=False)


class Lamp(NamedTuple):
    position: Point
    power: float
    radius: float = 0.3
    aim: Point = (0, 0, -1)
    cone: float = -2.0  # The cosine of the beam's half angle,
    blur: float = 0.2  # and the range of cosines over which its edge fades.
    spill: float = 0.0  # The share that shines outside the beam.
    is_two_way: bool = False  # As from a lampshade.
    length: Point = (0, 0, 0)  # Of a strip.
    shadow_blur: float = 0.0  # In radians. At 0 it casts none.


class Place(NamedTuple):
    """A vertical plane, such as a wall. `out` is to the left of `along`: into the room."""

    x: float
    y: float
    heading: float
    length: float = 0.0

    def point(self, along: float, out: float, up: float) -> Point:
        cos, sin = math.cos(self.heading), math.sin(self.heading)
        return self.x + along * cos - out * sin, self.y + along * sin + out * cos, up

    def moved(self, along: float, out: float = 0.0, turn: float = 0.0) -> "Place":
        return Place(*self.point(along, out, 0)[:2], self.heading + turn)

    def outline(self, along: Span, out: Span) -> list[tuple[float, float]]:
        return [self.point(along[i], out[j], 0)[:2] for i, j in ((0, 0), (1, 0), (1, 1), (0, 1))]


class Geometry(NamedTuple):
    corners: np.ndarray  # (triangles, 3, 3)
    normals: np.ndarray  # At each corner, of any length.
    shades: np.ndarray
    parts: np.ndarray  # Each triangle's row in what follows.
    materials: np.ndarray  # A `Material` a row.
    charts: (
        np.ndarray
    )  # The cosine and sine of the heading, then the texture's origin and scale, and the box's middle and half size.


def about(middle: float, size: float) -> Span:
    return middle - size / 2, middle + size / 2


def inset(span: Span, margin: float) -> Span:
    return span[0] + margin, span[1] - margin


def divided(span: Span, size: float) -> list[Span]:
    """Into equal pieces of roughly that size."""
    count = max(1, round((span[1] - span[0]) / size))
    return list(itertools.pairwise(span[0] + (span[1] - span[0]) * index / count for index in range(count + 1)))


def walls_of(plan: np.ndarray) -> list[Place]:
    return [
        Place(x, y, math.atan2(next_y - y, next_x - x), math.hypot(next_x - x, next_y - y))
        for (x, y), (next_x, next_y) in zip(plan.tolist(), np.roll(plan, -1, 0).tolist(), strict=True)
    ]


class Scene:
    def __init__(self, rng: Rng, textures: Textures, plan: np.ndarray, height: float) -> None:
        self.rng, self.height, self._textures = rng, height, textures
        self.lamps: list[Lamp] = []
        self.obstacles: list[tuple[float, ...]] = []  # Boxes, as their lowest and highest x, y and z.
        self._claims: list[tuple[float, ...]] = []
        self._parts: dict[Mesh, list[tuple[float, ...]]] = defaultdict(list)
        self._lines: list[tuple[Point, Point]] = []
        self._line_kinds: list[int] = []
        self.enter(plan)
        # The things in one room tend to match.
        self._woods, self._cloths = [self.plain() for _ in range(2)], [self.fabric() for _ in range(3)]
        self.joinery = (self.white() if rng.happens(0.5) else self.wood()).built_in()
        self.daylight = rng.between(-0.2, 1.8) if rng.happens(0.85) else -3  # The log brightness outside.
        self.lamps_are_on = self.daylight < 0 or rng.happens(0.65)
        self.untidiness = rng.log_between(1.5, 8)  # Things a metre, on tables and shelves.

    def enter(self, plan: np.ndarray, dimming: float = 0.0) -> None:
        """What follows goes into the room with that plan."""
        self.plan, self.walls, self._dimming = plan.astype(np.float32), walls_of(plan), dimming

    def material(self, use: str, contrast: float, repeat: Span = (0.6, 2.0)) -> Material:
        rng = self.rng
        return Material(rng.between(-3, -0.1), self._textures.pick(use, rng), contrast, rng.between(*repeat))

    def plain(self) -> Material:
        rng = self.rng
        brightness = rng.between(-3.8, -0.4)
        return self.material("furniture", rng.log_between(0.15, 1.3))._replace(
            brightness=brightness,
            gloss=rng.log_between(0.004, 0.04) * rng.happens(0.6),
            edge=rng.around(0.2, 0.7) - 0.4 * brightness,
            sheen=rng.between(0, 1.3),
        )

    def white(self) -> Material:
        return Material(self.rng.between(-0.5, 0), edge=self.rng.around(-0.3, 0.4))

    def dark(self) -> Material:
        return Material(self.rng.between(-4, -2.2), gloss=0.02, edge=self.rng.between(0, 3))

    def fabric(self) -> Material:
        rng = self.rng
        if rng.happens(0.35):
            material = self.material("pattern", rng.log_between(0.5, 2.2), (0.3, 1.2))
        else:
            material = self.material("cloth", rng.log_between(0.2, 1.2))
        return material._replace(grain=rng.log_between(0.1, 1) * rng.happens(0.6), sheen=rng.around(0.6, 0.7))

    def wood(self) -> Material:
        return self.rng.one_of(self._woods) if self.rng.happens(0.8) else self.plain()

    def cloth(self) -> Material:
        return self.rng.one_of(self._cloths) if self.rng.happens(0.7) else self.fabric()

    def picture(self, contrast: float) -> Material:
        return self.material("picture", contrast, (0, 0))._replace(brightness=self.rng.between(-2, -0.5))

    def bulb(self) -> Material:
        return Material(self.rng.between(0.3, 2.2), glows=True) if self.lamps_are_on else self.white()

    def variant(self, shape: Callable[..., Mesh], *options: object) -> Mesh:
        return shape(self.rng.count(0, VARIANTS - 1), *options)

    def model(self, use: str) -> Model | None:
        models = self._textures.models.get(use)
        return self.rng.one_of(models) if models else None

    def add(
        self,
        mesh: Mesh,
        place: Place,
        along: Span,
        up: Span,
        out: Span,
        material: Material,
        tilt: float = 0.0,
        roll: float = 0.0,
    ) -> None:
        """Stretches a mesh over a box, which is then turned round its middle: `tilt` about along, `roll` about out."""
        self._parts[mesh].append(
            (*place[:3], tilt, roll, *along, *out, *up, material[0] - self._dimming, *material[1:])
        )

    def box(self, place: Place, along: Span, up: Span, out: Span, material: Material) -> None:
        self.add(BOX, place, along, up, out, material)

    def panel(self, place: Place, along: Span, up: Span, out: float, material: Material) -> None:
        self.add(PANEL, place, along, up, (out, out), material)

    def slab(self, place: Place, along: Span, out: Span, up: float, material: Material) -> None:
        self.add(SLAB, place, along, (up, up), out, material)

    def upright(self, mesh: Mesh, place: Place, width: float, up: Span, material: Material) -> None:
        """Centred on the place, and as deep as it is wide."""
        self.add(mesh, place, about(0, width), up, about(0, width), material)

    def frame(
        self, place: Place, along: Span, up: Span, width: float, out: Span, material: Material
    ) -> tuple[Span, Span]:
        """Bars just inside a rectangle, but none along the floor. Returns the opening."""
        (left, right), (bottom, top) = along, up
        inner = inset(along, width), (bottom + width * (bottom > 0), top - width)
        self.box(place, (left, left + width), up, out, material)
        self.box(place, (right - width, right), up, out, material)
        self.box(place, inner[0], (top - width, top), out, material)
        if bottom > 0:
            self.box(place, inner[0], (bottom, bottom + width), out, material)
        return inner

    def claim(self, place: Place, along: Span, up: Span, out: Span, is_solid: bool = True) -> bool:
        """Takes that box, if it is inside the room, on its wall and free. No camera is put in a solid one."""
        outline = place.outline(inset(along, 0.01), inset(out, 0.01))
        box = west, south, bottom, east, north, top = _bounds(outline, up)
        if (
            top > self.height
            or (place.length and not 0 <= along[0] <= along[1] <= place.length)
            or any(
                west < c[3] and c[0] < east and south < c[4] and c[1] < north and bottom < c[5] and c[2] < top
                for c in self._claims
            )
            or any(cv2.pointPolygonTest(self.plan, corner, False) < 0 for corner in outline)
            or any(west < wall.x < east and south < wall.y < north for wall in self.walls)
        ):
            return False
        self._claims.append(box)
        if is_solid:
            self.obstacles.append(box)
        return True

    def obstruct(self, place: Place, along: Span, up: Span, out: Span) -> None:
        """Takes that box, free or not."""
        self._claims.append(box := _bounds(place.outline(along, out), up))
        self.obstacles.append(box)

    def at_shares(self, along_x: float, along_y: float) -> Place:
        """That far across the box round the plan."""
        x, y = (self.plan.min(0) + np.ptp(self.plan, axis=0) * (along_x, along_y)).tolist()
        return Place(x, y, 0)

    def is_against_a_wall(self, place: Place) -> bool:
        return cv2.pointPolygonTest(self.plan, place.point(0.05, -0.05, 0)[:2], False) < 0

    def by_a_wall(self, width: float, up: Span, depth: float) -> Place | None:
        """The left end of a free stretch of wall, which is then taken."""
        walls, rng = [wall for wall in self.walls if wall.length > width], self.rng
        for _ in range(10 if walls else 0):
            wall = rng.one_of(walls, [wall.length for wall in walls])
            share = rng.one_of([0, 1, rng.between(0, 1), rng.between(0.3, 0.7)], [1, 1, 3, 2])
            for gap in (0, 0.25):  # It may have to stand clear of a curtain or radiator.
                place = wall.moved(share * (wall.length - width), gap)
                if self.claim(place, (0, width), up, (0, depth)):
                    return place
        return None

    def in_the_open(self, width: float, up: Span, depth: float) -> Place | None:
        """The back left corner of a free patch, which is then taken."""
        rng = self.rng
        for _ in range(8):
            middle = self.at_shares(*rng.arrays.random(2))
            heading = rng.count(0, 3) * math.pi / 2 + rng.around(0, 0.5) * rng.happens(0.6 if width < 1.1 else 0.1)
            place = middle.moved(0, 0, heading).moved(-width / 2, -depth / 2)
            if self.claim(place, (0, width), up, (0, depth)):
                return place
        return None

    def label(self, kind: str, *path: Point) -> None:
        for ends in itertools.pairwise(path):
            self._lines.append(ends)
            self._line_kinds.append(LINE_KINDS.index(kind))

    def labels(self) -> tuple[np.ndarray, np.ndarray]:
        return np.array(self._lines), np.array(self._line_kinds)

    def geometry(self) -> Geometry:
        rows = np.array([row for rows in self._parts.values() for row in rows])
        (x, y, heading, tilt, roll), spans, materials = rows[:, :5].T, rows[:, 5:11].reshape(-1, 3, 2), rows[:, 11:]
        sizes = np.abs(spans[..., 1] - spans[..., 0]).clip(1e-4)
        facing = _turns(heading, 0, 1)
        turns = facing @ _turns(roll, 2, 0) @ _turns(tilt, 1, 2)
        origins = np.stack([x, y, 0 * x], 1)
        middles = (origins + (facing @ spans.mean(2)[..., None])[..., 0]).astype(np.float32)
        stretch, bend = ((turns * scale[:, None]).astype(np.float32).swapaxes(1, 2) for scale in (sizes, 1 / sizes))
        pieces, first = [], 0
        for mesh, instances in self._parts.items():
            own = slice(first, first := first + len(instances))
            pieces.append(
                (
                    ((mesh.corners.reshape(-1, 3) - 0.5) @ stretch[own] + middles[own, None]).reshape(-1, 3, 3),
                    (mesh.normals.reshape(-1, 3) @ bend[own]).reshape(-1, 3, 3),
                    np.tile(mesh.shades, len(instances)),
                    np.arange(own.start, own.stop, dtype=np.int32).repeat(len(mesh.shades)),
                )
            )
        repeats = materials[:, Material._fields.index("repeat_metres"), None]
        own_origins, scales = (origins[:, None] @ facing)[:, 0], SIDE / np.where(repeats, repeats, sizes)
        starts = own_origins + spans.min(2) * (repeats == 0)
        charts = np.hstack([facing[:, :2, 0], starts, scales, own_origins + spans.mean(2), sizes / 2])
        # No two boards or cushions take the light alike.
        materials[:, 0] += self.rng.arrays.normal(0, 0.13, len(rows)) * materials[:, Material._fields.index("sheen")]
        corners, normals, shades, parts = map(np.concatenate, zip(*pieces, strict=True))
        return Geometry(corners, normals, shades, parts, materials.astype(np.float32), charts.astype(np.float32))


def _bounds(outline: list[tuple[float, float]], up: Span) -> tuple[float, ...]:
    xs, ys = zip(*outline, strict=True)
    return min(xs), min(ys), up[0], max(xs), max(ys), up[1]


def _turns(angles: np.ndarray, first: int, second: int) -> np.ndarray:
    """Rotations from one axis towards another."""
    turns = np.tile(np.eye(3), (len(angles), 1, 1))
    turns[:, first, first] = turns[:, second, second] = np.cos(angles)
    turns[:, second, first], turns[:, first, second] = np.sin(angles), -np.sin(angles)
    return turns
