"""Finds the turn that lays one edge picture on another."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

from evlayout_ros.tracking.edge_picture import EdgePicture
from evstream.geometry.frames import turn, turn_angle

Vector = tuple[float, float, float]

_TILE = 8  # Samples on a side. A sample is two pixels.
_AGREEING = 0.6  # The correlation from which a tile shows the same thing in both pictures.
_LEAST_TILES, _LEAST_SIMILARITY = 4, 0.3
_PLAIN_SIMILARITY, _SEARCH_MARGIN = 0.7, 0.08  # From the first on, no better place is looked for.
_CHANCE = 0.2  # The correlation that noise reaches in a tile.
_STRAIGHT = 0.08  # Of a tile's stiffness across an edge. With less than this along it, the edge is straight.
_FAST = {"contract", "reassoc", "arcp"}  # All of fastmath that leaves NaN alone.
_SHARED_ERROR = 6.0  # Neighbouring tiles and successive windows err alike, so each says this much less.


class Match(NamedTuple):
    rotation: np.ndarray  # From the new picture's optical frame to the old one's.
    information: np.ndarray  # 4x4, about a further turn on the new axes and the focal length's logarithm,
    gradient: np.ndarray  # whose best values solve `information @ x = gradient`.
    similarity: float  # Up to 1.
    parallax: float  # Pixels by which the parts of the picture disagree with the turn.
    spread: float  # The share of the pictures' overlap that a box round the agreeing parts takes up.


def register(
    new: EdgePicture, old: EdgePicture, camera: np.ndarray, guess: np.ndarray, reach: float, focal_reach: float
) -> Match | None:
    """`guess` is the rotation to within about `reach` radians.

    `camera` is the pictures' `intrinsics`, whose focal length may be off by the share `focal_reach`.
    """
    rotation, half = guess.copy(), camera / 2
    similarity = _refine(new.middle, old.middle, half, rotation, 5, 0.25)[3]
    if similarity < _PLAIN_SIMILARITY and reach * camera[0] > 3:
        other = guess @ _search(new.coarse, old.coarse, camera / 4, guess, reach)
        gain = _refine(new.middle, old.middle, half, other, 5, 0.25)[3] - similarity
        if gain > _SEARCH_MARGIN * min(turn_angle(rotation.T @ other) * camera[0] / 4, 1):
            rotation = other
    information, gradient, tiles, similarity = _refine(new.fine, old.fine, camera, rotation, 3, 0.08)
    _discount_focal(tiles, information, gradient, camera, rotation, focal_reach)
    variance, parallax, agreeing, area = _judge(tiles)
    if agreeing < _LEAST_TILES or similarity < _LEAST_SIMILARITY:
        return None
    height, width = new.middle.shape
    overlap = max(width - abs(rotation[0, 2]) * half[0], _TILE) * max(height - abs(rotation[1, 2]) * half[1], _TILE)
    trust, spread = 1 / (_SHARED_ERROR * variance), area / overlap
    return Match(rotation, information * trust, gradient * trust, similarity, 2 * parallax, spread)


def _search(new: np.ndarray, old: np.ndarray, camera: np.ndarray, guess: np.ndarray, reach: float) -> np.ndarray:
    """The pan and tilt at which the pictures correlate best."""
    shape = [cv2.getOptimalDFTSize(side * 4 // 3) for side in new.shape]
    padded, warped = np.zeros((2, *shape), np.float32)
    padded[: new.shape[0], : new.shape[1]] = new
    _warp(old, camera, guess, 1, warped[: new.shape[0], : new.shape[1]], 0.0)
    product = cv2.mulSpectrums(cv2.dft(warped), cv2.dft(padded), 0, conjB=True)
    across, down = _peak(cv2.idft(product, flags=cv2.DFT_REAL_OUTPUT), reach * camera[0])
    return turn(-0.85 * down / camera[1], 0.85 * across / camera[0], 0)  # The borders move faster than the middle.


@njit(cache=True)
def _peak(correlation: np.ndarray, reach: float) -> tuple[int, int]:
    (height, width), best, place = correlation.shape, 0.0, (0, 0)
    for down in range(-height // 3, height // 3 + 1):
        for across in range(-width // 3, width // 3 + 1):
            value = correlation[down, across] / (1 + 0.3 * (across**2 + down**2) / reach**2)
            if value > best:
                best, place = value, (across, down)
    return place


@njit(cache=True, fastmath=_FAST, error_model="numpy")
def _warp(old: np.ndarray, camera: np.ndarray, r: np.ndarray, step: int, warped: np.ndarray, unseen: float) -> None:
    (fx, fy, cx, cy), (height, width) = camera, old.shape
    dx, dy, dz = fx * r[0, 0] * step / fx, fy * r[1, 0] * step / fx, r[2, 0] * step / fx
    for row in range(warped.shape[0]):
        x, y = -cx / fx, (row * step - cy) / fy
        kx, ky = fx * (r[0, 0] * x + r[0, 1] * y + r[0, 2]), fy * (r[1, 0] * x + r[1, 1] * y + r[1, 2])
        kz = r[2, 0] * x + r[2, 1] * y + r[2, 2]
        for column in range(warped.shape[1]):
            scale = 1 / (kz + column * dz)
            u, v = (kx + column * dx) * scale + cx, (ky + column * dy) * scale + cy
            if scale > 0 and 1 <= u < width - 2 and 1 <= v < height - 2:
                left, top = np.uint32(u), np.uint32(v)
                right, bottom = left + np.uint32(1), top + np.uint32(1)
                upper = old[top, left] + (u - left) * (old[top, right] - old[top, left])
                lower = old[bottom, left] + (u - left) * (old[bottom, right] - old[bottom, left])
                warped[row, column] = upper + (v - top) * (lower - upper)
            else:
                warped[row, column] = unseen


@njit(cache=True, fastmath=_FAST, error_model="numpy")
def _tiles(new: np.ndarray, warped: np.ndarray, damping: float) -> np.ndarray:
    """A row per tile: its column, row, correlation and energy, then the pull and the stiffness of its shift."""
    height, width = warped.shape
    tiles, count = np.empty(((height // _TILE + 1) * (width // _TILE + 1), 9)), 0
    for top in range(1, height - 4, _TILE):
        for left in range(1, width - 4, _TILE):
            aa = bb = ab = rx = ry = xx = xy = yy = at_x = at_y = slopes = 0.0
            samples = 0
            for row in range(top, min(top + _TILE, height - 2)):
                for column in range(left, min(left + _TILE, width - 2)):
                    b, bx, by = _cell(warped, row, column)
                    if math.isnan(b):
                        continue
                    a, ax, ay = _cell(new, row, column)
                    aa, bb, ab, samples = aa + a * a, bb + b * b, ab + a * b, samples + 1
                    # This is zero where the two line up, whatever their contrasts.
                    rx, ry = rx + bx * a - ax * b, ry + by * a - ay * b
                    xx, xy, yy = xx + ax * bx, xy + ax * by + ay * bx, yy + ay * by
                    slope = ax * ax + ay * ay
                    at_x, at_y, slopes = at_x + slope * column, at_y + slope * row, slopes + slope
            if samples > _TILE and aa * bb * slopes > 1e-9:
                energy = math.sqrt(aa * bb)
                place = at_x / slopes + 0.5, at_y / slopes + 0.5, ab / energy, energy
                row_values = place + _steadied(rx, ry, 4 * xx, 2 * xy, 4 * yy, damping * 2 * slopes * energy / aa)
                for index in range(9):
                    tiles[count, index] = row_values[index]
                count += 1
    return tiles[:count]


@njit(cache=True, fastmath=_FAST, inline="always")
def _cell(picture: np.ndarray, row: int, column: int) -> Vector:
    """The sum of four samples, and their slopes to the right and down."""
    top, left, bottom, right = np.uint32(row), np.uint32(column), np.uint32(row + 1), np.uint32(column + 1)
    a, b, c, d = picture[top, left], picture[top, right], picture[bottom, left], picture[bottom, right]
    return a + b + c + d, b - a + d - c, c - a + d - b


@njit(cache=True, error_model="numpy")
def _steadied(rx: float, ry: float, xx: float, xy: float, yy: float, lift: float) -> tuple[float, ...]:
    """A tile's pull and stiffness. Along a straight edge, noise alone would give it both."""
    middle, half = (xx + yy) / 2, math.hypot((xx - yy) / 2, xy) + 1e-12
    strong, weak = max(middle + half, 0) + lift, max(middle - half, 0) + lift
    kept = min(max((middle - half) / strong / _STRAIGHT - 1, 0.002), 1)
    cosine, sine = (xx - yy) / 2 / half, xy / half
    sxx, sxy, syy = (1 + cosine) / 2, sine / 2, (1 - cosine) / 2  # It projects on the strong direction.
    weak *= kept
    return (
        kept * rx + (1 - kept) * (sxx * rx + sxy * ry),
        kept * ry + (1 - kept) * (sxy * rx + syy * ry),
        weak + (strong - weak) * sxx,
        (strong - weak) * sxy,
        weak + (strong - weak) * syy,
    )


@njit(cache=True, error_model="numpy")
def _flow(column: float, row: float, camera: np.ndarray, r: np.ndarray) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Samples that a place moves by, across and down, with a turn about each axis and the focal length's logarithm."""
    fx, fy = camera[0] / 2, camera[1] / 2
    x, y = (column - camera[2] / 2) / fx, (row - camera[3] / 2) / fy
    depth = r[2, 0] * x + r[2, 1] * y + r[2, 2]
    return (
        (-fx * x * y, fx * (1 + x * x), -fx * y, -fx * (depth * (r[2, 0] - x * r[2, 2]) + x)),
        (-fy * (1 + y * y), fy * x * y, fy * x, -fy * (depth * (r[2, 1] - y * r[2, 2]) + y)),
    )


@njit(cache=True, error_model="numpy")
def _refine(
    new: np.ndarray, old: np.ndarray, camera: np.ndarray, r: np.ndarray, steps: int, damping: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Gauss-Newton steps on `r`, in place. Returns the information, the gradient, the tiles and their similarity.

    A tile counts by how well it correlates, so a passer-by does not. Its energy gives way to that weight.
    """
    samples = new[::2, ::2].copy()
    warped = np.empty_like(samples)
    for _ in range(steps):
        _warp(old, camera, r, 2, warped, np.nan)
        tiles, information, gradient = _tiles(samples, warped, damping), np.zeros((4, 4)), np.zeros(4)
        usual, similarity, salience = tiles[:, 3].sum() / len(tiles), 0.0, 1e-12
        for tile in tiles:
            column, row, correlation, energy, rx, ry, xx, xy, yy = tile
            share = energy / (energy + usual)
            similarity, salience = similarity + share * correlation, salience + share
            tile[3] = share * max(correlation - _CHANCE, 0) ** 2
            weight = tile[3] / energy
            du, dv = _flow(column, row, camera, r)
            for i in range(4):
                gradient[i] += weight * (du[i] * rx + dv[i] * ry)
                for j in range(4):
                    information[i, j] += weight * (
                        du[i] * (xx * du[j] + xy * dv[j]) + dv[i] * (xy * du[j] + yy * dv[j])
                    )
            for i in range(4, 9):
                tile[i] *= weight
        step = _solve(information, gradient, damping**2 / 2)
        for i in range(4):
            gradient[i] -= information[i, 0] * step[0] + information[i, 1] * step[1] + information[i, 2] * step[2]
        _turn_by(r, step)
        if math.hypot(math.hypot(step[0], step[1]), step[2]) * camera[0] < 0.08:
            break
    return information, gradient, tiles, similarity / salience


@njit(cache=True, error_model="numpy")
def _discount_focal(
    tiles: np.ndarray, information: np.ndarray, gradient: np.ndarray, camera: np.ndarray, r: np.ndarray, most: float
) -> None:
    """Takes out of the tiles' pulls what another focal length would explain, up to `most` of its logarithm."""
    pitch, yaw, roll = _solve(information, information[3], 1e-4)
    own = information[3, 3] - information[3, 0] * pitch - information[3, 1] * yaw - information[3, 2] * roll
    pull = gradient[3] - gradient[0] * pitch - gradient[1] * yaw - gradient[2] * roll
    change = min(max(pull / (own + 1e-12), -most), most)
    for tile in tiles:
        du, dv = _flow(tile[0], tile[1], camera, r)
        u = change * (du[3] - du[0] * pitch - du[1] * yaw - du[2] * roll)
        v = change * (dv[3] - dv[0] * pitch - dv[1] * yaw - dv[2] * roll)
        tile[4] -= tile[6] * u + tile[7] * v
        tile[5] -= tile[7] * u + tile[8] * v


@njit(cache=True, error_model="numpy")
def _judge(tiles: np.ndarray) -> tuple[float, float, int, float]:
    """The variance of a weighted shift, the parallax, and how many tiles agree, and the area of their box.

    Neighbours share their parallax but not their noise, so it is measured by their products.
    """
    misfit = shared = stiffness = weights = squares = 1e-12
    agreeing, left, right, top, bottom = 0, np.inf, -np.inf, np.inf, -np.inf
    for index, (column, row, correlation, weight, rx, ry, xx, xy, yy) in enumerate(tiles):
        if weight == 0:
            continue
        if correlation > _AGREEING:
            agreeing += 1
            left, right, top, bottom = min(left, column), max(right, column), min(top, row), max(bottom, row)
        misfit += (yy * rx * rx - 2 * xy * rx * ry + xx * ry * ry) / (xx * yy - xy * xy) + 1e-3 * (xx + yy)
        weights, squares = weights + weight, squares + weight * weight
        for other in tiles[:index]:
            if _TILE < max(abs(other[0] - column), abs(other[1] - row)) < 2.5 * _TILE:
                shared += rx * other[4] + ry * other[5]
                stiffness += xx * other[6] + 2 * xy * other[7] + yy * other[8]
    return (
        misfit / max(weights**2 / squares - 2, 0.5),
        math.sqrt(max(shared, 0) / (stiffness + 1e-9)),
        agreeing,
        (right - left) * (bottom - top),
    )


@njit(cache=True, error_model="numpy")
def _solve(information: np.ndarray, gradient: np.ndarray, damping: float) -> Vector:
    """For the turn alone, by Cramer's rule: numba's own solver needs SciPy."""
    m, lift = information, damping * max(information[0, 0], information[1, 1]) + 1e-9
    a, b, c = (m[0, 0] + lift, m[0, 1], m[0, 2]), (m[1, 0], m[1, 1] + lift, m[1, 2]), (m[2, 0], m[2, 1], m[2, 2] + lift)
    g = gradient[0], gradient[1], gradient[2]
    whole = _volume(a, b, c)
    return _volume(g, b, c) / whole, _volume(a, g, c) / whole, _volume(a, b, g) / whole


@njit(cache=True, error_model="numpy")
def _turn_by(r: np.ndarray, step: Vector) -> None:
    """By Cayley's formula, which is a true rotation however large the step."""
    scale = 1 / (1 + (step[0] ** 2 + step[1] ** 2 + step[2] ** 2) / 4)
    for i in range(3):
        once = _cross((r[i, 0], r[i, 1], r[i, 2]), step)
        twice = _cross(once, step)
        for j in range(3):
            r[i, j] += (once[j] + twice[j] / 2) * scale


@njit(cache=True)
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@njit(cache=True)
def _volume(a: Vector, b: Vector, c: Vector) -> float:
    x, y, z = _cross(a, b)
    return x * c[0] + y * c[1] + z * c[2]
