"""Collects a room's flat faces and its labelled lines. Metres, with z up."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from evlayout_ros.simulation.textures import Textures
from evlayout_ros.wireframe import LINE_KINDS
from evstream.simulation.rng import Rng

Span = tuple[float, float]
Point = tuple[float, float, float]

# An opening removes the wall that it lies in. What closes it from behind must be added after it.
RECTANGLE, DISC, CUT_OUT, OPENING = range(4)


class Material(NamedTuple):
    brightness: float  # Logarithmic, like everything that an event camera sees.
    texture: int = 0
    contrast: float = 0.0
    repeat_metres: float = 1.0  # 0 stretches the texture over the face.
    glows: bool = False
    shape: int = RECTANGLE
    is_furniture: bool = False
    edge_shadow: float = 0.0

    def shifted(self, change: float) -> "Material":
        return self._replace(brightness=self.brightness + change)


class Place(NamedTuple):
    """A vertical plane, such as a wall. `out` is to the left of `along`: into the room."""

    x: float
    y: float
    heading: float
    length: float = 0.0

    def point(self, along: float, out: float, up: float) -> Point:
        cos, sin = math.cos(self.heading), math.sin(self.heading)
        return self.x + along * cos - out * sin, self.y + along * sin + out * cos, up


class Scene:
    def __init__(self, rng: Rng, textures: Textures, height: float) -> None:
        self.rng, self.height = rng, height
        self._textures = textures
        self._faces: list[tuple[float, ...]] = []
        self._lines: list[tuple[Point, Point]] = []
        self._line_kinds: list[int] = []

    def material(self, use: str, contrast: float, repeat: Span = (0.6, 2.5)) -> Material:
        rng = self.rng
        texture = self._textures.pick(use, rng)
        return Material(rng.between(-2.0, 0), texture, contrast, rng.between(*repeat))

    def plain(self) -> Material:
        return self.material("furniture", self.rng.log_between(0.02, 0.8))

    def picture(self, contrast: float) -> Material:
        return self.material("picture", contrast, (0, 0))

    def figure(self) -> Material:
        """The cut-out of a chair, plant, person or anything else that is not made of boxes."""
        material = self.material("figure", self.rng.between(0.3, 1.2), (0, 0))
        return material._replace(shape=CUT_OUT, is_furniture=True)

    def face(self, corner: Point, first: Point, second: Point, material: Material) -> None:
        """The parallelogram with one corner and its two neighbours."""
        self._faces.append((*corner, *first, *second, *material))

    def panel(self, place: Place, along: Span, up: Span, out: float, material: Material) -> None:
        at = place.point
        corners = at(along[0], out, up[0]), at(along[1], out, up[0]), at(along[0], out, up[1])
        self.face(*corners, material)

    def slab(self, place: Place, along: Span, out: Span, up: float, material: Material) -> None:
        at = place.point
        corners = at(along[0], out[0], up), at(along[1], out[0], up), at(along[0], out[1], up)
        self.face(*corners, material)

    def box(self, place: Place, along: Span, up: Span, out: Span, material: Material) -> None:
        for side in (0, 1):
            self.panel(place, along, up, out[side], material)
        self.sides(place, along, up, out, material)

    def sides(self, place: Place, along: Span, up: Span, out: Span, material: Material) -> None:
        """A box without its front and back."""
        at = place.point
        for side in (0, 1):
            self.slab(place, along, out, up[side], material)
            end = along[side]
            self.face(at(end, out[0], up[0]), at(end, out[1], up[0]), at(end, out[0], up[1]), material)

    def frame(
        self, place: Place, along: Span, up: Span, width: float, depth: float, material: Material
    ) -> tuple[Span, Span]:
        """Four bars just inside a rectangle. Returns the opening."""
        (left, right), (bottom, top) = along, up
        inner = (left + width, right - width), (bottom + width * (bottom > 0), top - width)
        self.box(place, (left, left + width), up, (0, depth), material)
        self.box(place, (right - width, right), up, (0, depth), material)
        self.box(place, inner[0], (top - width, top), (0, depth), material)
        if bottom > 0:
            self.box(place, inner[0], (bottom, bottom + width), (0, depth), material)
        return inner

    def label(self, kind: str, *path: Point) -> None:
        for ends in itertools.pairwise(path):
            self._lines.append(ends)
            self._line_kinds.append(LINE_KINDS.index(kind))

    def faces(self) -> np.ndarray:
        """A row per face: a corner, its two edges, then the `Material`."""
        faces = np.array(self._faces, np.float64)
        faces[:, 3:9] -= np.tile(faces[:, :3], 2)
        return faces

    def labels(self) -> tuple[np.ndarray, np.ndarray]:
        return np.array(self._lines), np.array(self._line_kinds)
