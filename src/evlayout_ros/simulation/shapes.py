"""Triangle meshes that fill the unit cube, to be stretched into place. Their axes are along, out and up."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from evstream.simulation.rng import Rng

VARIANTS = 24  # Of each shape that takes a `variant`.
_CREASE_COSINE = 0.75


@dataclass(frozen=True, eq=False)
class Mesh:
    corners: np.ndarray  # (triangles, 3, 3)
    normals: np.ndarray  # At each corner.
    shades: np.ndarray  # Each triangle's log brightness, beside its material's.

    @classmethod
    def of(cls, points: np.ndarray, triangles: np.ndarray, shades: np.ndarray | None = None) -> "Mesh":
        """Smooth, except across creases."""
        corners = points[triangles]
        flat = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        shared = np.stack([np.bincount(triangles.ravel(), axis.repeat(3)) for axis in flat.T], 1)
        smooth, flat = _unit(shared)[triangles], _unit(flat)[:, None]
        normals = np.where((smooth * flat).sum(2, keepdims=True) > _CREASE_COSINE, smooth, flat)
        low, size = corners.min((0, 1)), np.ptp(corners, axis=(0, 1)).clip(1e-6)
        shades = np.zeros(len(triangles)) if shades is None else shades
        return cls(*(values.astype(np.float32) for values in ((corners - low) / size, normals * size, shades)))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-20)


def _surface(along: np.ndarray, out: np.ndarray, up: np.ndarray) -> Mesh:
    points = np.stack(np.broadcast_arrays(along, out, up), 2)
    index = np.arange(points.size // 3).reshape(points.shape[:2])
    quads = np.stack([index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]], 2)
    return Mesh.of(points.reshape(-1, 3), quads[..., [0, 1, 2, 0, 2, 3]].reshape(-1, 3))


def _flat(*quads: list[int]) -> Mesh:
    """Quadrilaterals between the cube's corners, whose bits are along, out and up."""
    points = (np.array(quads)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 1) >> np.arange(3)) & 1
    return Mesh.of(points.astype(float), np.arange(len(points)).reshape(-1, 3))


def _turned(radii: np.ndarray, heights: np.ndarray, sides: int = 12) -> Mesh:
    angles = np.linspace(0, math.tau, sides + 1)[:, None]
    return _surface(radii * np.cos(angles), radii * np.sin(angles), heights)


def _rounded(plan: float, profile: float, sides: int = 20) -> Mesh:
    """A superellipsoid: an exponent of 1 is round, and one near 0 is square."""
    around, rise = np.linspace(0, math.tau, sides + 1)[:, None] + 0.15, np.linspace(-1, 1, sides // 2) * math.pi / 2

    def power(values: np.ndarray, exponent: float) -> np.ndarray:
        return np.sign(values) * np.abs(values) ** exponent

    radius = power(np.cos(rise), profile)
    along, out = (radius * power(wave(around), plan) for wave in (np.cos, np.sin))
    return _surface(along, out, power(np.sin(rise), profile))


def _waves(rng: Rng, x: np.ndarray, y: np.ndarray, frequency: float) -> np.ndarray:
    waves = (np.sin(x * rng.around(0, frequency) + y * rng.around(0, frequency) + rng.between(0, 7)) for _ in range(8))
    return sum(waves, np.zeros(1)) / 2


def _arch() -> Mesh:
    angles = np.linspace(0, math.pi, 17)[:, None]
    curve = 0.99 * np.sin(angles)
    return _surface(np.cos(angles), np.array([0, 0, 0, 1, 1, 1]), np.maximum(curve, (1, 0, 0, 0, 0, 1)))


def _disc() -> Mesh:
    angles, radii = np.linspace(0, math.tau, 25)[:, None], np.arange(2)
    return _surface(radii * np.cos(angles), 0 * radii, radii * np.sin(angles))


ARCH, DISC = _arch(), _disc()
PANEL, SLAB = _flat([0, 1, 5, 4]), _flat([0, 1, 3, 2])
BOX = _flat([0, 1, 5, 4], [2, 3, 7, 6], [0, 1, 3, 2], [4, 5, 7, 6], [0, 2, 6, 4], [1, 3, 7, 5])
COVING = _flat([0, 1, 7, 6], [0, 4, 6, 6], [1, 5, 7, 7])
ROD = _turned(np.ones(2), np.arange(2.0), 6)
CYLINDER = _turned(np.array([0, 1, 1, 1, 1, 0]), np.array([0, 0, 0, 1, 1, 1]), 20)
BALL, PADDING, PILLOW = _rounded(1, 1, 12), _rounded(0.2, 0.35), _rounded(0.35, 1.2, 16)


@cache
def lampshade(variant: int) -> Mesh:
    return _turned(np.array([1, min(0.3 + variant / VARIANTS, 1)]), np.arange(2.0), 4 if variant % 6 == 0 else 14)


@cache
def vase(variant: int) -> Mesh:
    rng, heights = Rng("vase", variant), np.linspace(0, 1, 7)
    return _turned(1 + 0.6 * np.sin(heights * rng.between(2, 8) + rng.between(-1, 1)), heights, 8)


@cache
def heap(variant: int) -> Mesh:
    """Clothes, a bag or a crumpled blanket."""
    rng = Rng("heap", variant)
    angles, rise = np.linspace(0, math.tau, 19)[:, None], np.linspace(0, math.pi / 2, 8)
    x, y = np.cos(angles) * np.cos(rise), np.sin(angles) * np.cos(rise)
    swell = 1 + 0.17 * _waves(rng, x, y, 4)
    return _surface(x * swell, y * swell, np.sin(rise) * swell)


@cache
def cover(variant: int, is_round: bool = False) -> Mesh:
    """A cloth that lies wrinkled on a bed or table, and hangs round it in folds."""
    rng, angles = Rng("cover", variant), np.linspace(0, math.tau, 81)[:, None]
    reach = 1 / np.linalg.norm([np.cos(angles), np.sin(angles)], 2 if is_round else rng.between(8, 24), axis=0)
    radii = np.array([*np.linspace(0, 0.9, 9), 0.96, 0.99, 1, 1.01, 1.02])
    drops = np.array([*np.zeros(9), 0.015, 0.06, 0.14, 0.35, 0.6])
    folds = np.sin(angles * rng.count(12, 24) + 3 * np.sin(angles * 5 + variant)) * rng.log_between(0.02, 0.1)
    x, y = (wave(angles) * reach * (radii + folds * drops) for wave in (np.cos, np.sin))
    return _surface(x, y, _waves(rng, x, y, 7) * rng.log_between(0.005, 0.02) - drops)


@cache
def curtain(variant: int, folds: int, tied_to: int | None = None) -> Mesh:
    """`tied_to` is the end, 0 or 1, to which a cord draws it."""
    rng = Rng("curtain", variant, folds)
    along = np.linspace(0, 1, 5 * folds + 1)[:, None]
    up = np.linspace(0, 1, 3 if tied_to is None else 9)
    phase = along * folds * math.tau + 2.5 * _waves(rng, along * folds, up * 0.6, 1)
    out = np.sin(phase) * (1 - 0.4 * up) * (1 + 0.3 * _waves(rng, along * folds, up, 1)) * 0.25 / folds
    if tied_to is not None:
        along = tied_to + (along - tied_to) * (0.3 + 0.7 * np.sqrt(((up - 0.375) / 0.625).clip(0)) + 0.15 * (up < 0.3))
    return _surface(along, out, up)


@cache
def foliage(variant: int) -> Mesh:
    """Leaves or blades, spreading from the middle of the base."""
    rng = Rng("foliage", variant)
    count, arrays = round(rng.log_between(30, 320)), rng.arrays
    tips = _unit(arrays.normal((0, 0, 0.9), (0.6, 0.6, 0.6), (count, 3))) * arrays.uniform(0.4, 1, (count, 1))
    is_grassy = count < 110 and rng.happens(0.5)
    bases = tips * (0.05 if is_grassy else 0.75)
    ends = tips if is_grassy else bases + _unit(tips + arrays.normal(0, 0.6, (count, 3))) * 2.4 / math.sqrt(count)
    sides = np.cross(ends - bases, _unit(arrays.normal(0, 1, (count, 3)))) * (0.04 if is_grassy else 0.3)
    middles = (bases + ends) / 2 + (0, 0, 0.15 * is_grassy)
    stems = (bases, bases + 0.012, bases * 0)
    points = np.stack([bases, middles + sides, ends, bases, ends, middles - sides, *stems], 1).reshape(-1, 3)
    return Mesh.of(points, np.arange(len(points)).reshape(-1, 3), arrays.normal(0, 0.6, count).repeat(3))


@cache
def books(variant: int) -> Mesh:
    rng = Rng("books", variant)
    edges = np.cumsum(rng.arrays.uniform(0.4, 1.6, 13))
    sizes = np.stack([np.diff(edges), *rng.arrays.uniform(0.65, 1, (2, 12))], 1)
    points = (BOX.corners * sizes[:, None, None] + edges[:-1, None, None, None] * (1, 0, 0)).reshape(-1, 3)
    return Mesh.of(points, np.arange(len(points)).reshape(-1, 3), rng.arrays.normal(0, 0.9, 12).repeat(12))
