"""Finds the turn that lays one edge picture on another."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

from evlayout_ros.tracking.edge_picture import EdgePicture
from evstream.geometry.frames import turn

_TILE = 8  # Samples on a side. A sample is two pixels.
_AGREEING = 0.6  # The correlation from which a tile shows the same thing in both pictures.
_LEAST_TILES, _LEAST_SIMILARITY = 4, 0.3
_SHARED_ERROR = 6.0  # Neighbouring tiles and successive windows err alike, so each says this much less.


class Match(NamedTuple):
    rotation: np.ndarray  # From the new picture's optical frame to the old one's.
    information: np.ndarray  # 4x4, about a further turn on the new axes and the focal length's logarithm,
    gradient: np.ndarray  # whose best values solve `information @ x = gradient`.
    similarity: float  # Up to 1.
    parallax: float  # Radians by which the parts of the picture disagree with the turn.
    spread: float  # The share of the picture's width over which they agree.


def register(new: EdgePicture, old: EdgePicture, camera: np.ndarray, guess: np.ndarray, reach: float) -> Match | None:
    """`guess` is the rotation to within about `reach` radians, and `camera` the pictures' `intrinsics`."""
    if reach * camera[0] > 3:
        guess = guess @ _search(new.coarse, old.coarse, camera / 4, guess, reach)
    rotation = guess.copy()
    _refine(new.middle, old.middle, camera / 2, rotation, 5, 0.25)
    information, gradient, tiles = _refine(new.fine, old.fine, camera, rotation, 3, 0.08)
    similarity, misfit, parallax, agreeing, spread = tiles
    if agreeing < _LEAST_TILES or similarity < _LEAST_SIMILARITY:
        return None
    trust = 1 / (_SHARED_ERROR * misfit)
    return Match(rotation, information * trust, gradient * trust, similarity, parallax * 2 / camera[0], spread)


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


@njit(cache=True, fastmath={"contract", "reassoc", "arcp"}, error_model="numpy")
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


@njit(cache=True, fastmath={"contract", "reassoc", "arcp"}, error_model="numpy")
def _tile_sums(new: np.ndarray, warped: np.ndarray, damping: float) -> np.ndarray:
    """A row per tile: column, row, correlation, energy, and its shift as a 2-vector and a 2x2 stiffness."""
    height, width = warped.shape
    tiles, count = np.empty(((height // _TILE + 1) * (width // _TILE + 1), 9)), 0
    for top in range(1, height - 4, _TILE):
        for left in range(1, width - 4, _TILE):
            aa = bb = ab = rx = ry = xx = xy = yy = own = at_x = at_y = weight = 0.0
            samples = 0
            for row in range(top, min(top + _TILE, height - 2)):
                for column in range(left, min(left + _TILE, width - 2)):
                    i, j, one = np.uint32(row), np.uint32(column), np.uint32(1)
                    b, b_right, b_below = warped[i, j], warped[i, j + one], warped[i + one, j]
                    b_across = warped[i + one, j + one]
                    if math.isnan(b + b_right + b_below + b_across):
                        continue
                    a, a_right, a_below = new[i, j], new[i, j + one], new[i + one, j]
                    a_across = new[i + one, j + one]
                    ax, ay = a_right - a + a_across - a_below, a_below - a + a_across - a_right
                    bx, by = b_right - b + b_across - b_below, b_below - b + b_across - b_right
                    a, b = a + a_right + a_below + a_across, b + b_right + b_below + b_across
                    aa, bb, ab, samples = aa + a * a, bb + b * b, ab + a * b, samples + 1
                    # This is zero where the two line up, whatever their contrasts.
                    rx, ry = rx + bx * a - ax * b, ry + by * a - ay * b
                    xx, xy, yy = xx + ax * bx, xy + ax * by + ay * bx, yy + ay * by
                    own = ax * ax + ay * ay
                    at_x, at_y, weight = at_x + own * column, at_y + own * row, weight + own
            if samples > _TILE and aa * bb * weight > 1e-9:
                energy, xx, xy, yy = math.sqrt(aa * bb), 4 * xx, 2 * xy, 4 * yy
                least = (xx + yy) / 2 - math.hypot((xx - yy) / 2, xy)
                lift = max(-least, 0) + damping * 2 * weight * energy / aa
                tiles[count] = (
                    at_x / weight + 0.5,
                    at_y / weight + 0.5,
                    ab / energy,
                    energy,
                    rx,
                    ry,
                    xx + lift,
                    xy,
                    yy + lift,
                )
                count += 1
    return tiles[:count]


@njit(cache=True, error_model="numpy")
def _refine(
    new: np.ndarray, old: np.ndarray, camera: np.ndarray, r: np.ndarray, steps: int, damping: float
) -> tuple[np.ndarray, np.ndarray, tuple[float, float, float, int, float]]:
    """Gauss-Newton steps on `r`, in place. Tiles count by how well they correlate, so a passer-by does not."""
    (fx, fy, cx, cy), samples = camera / 2, new[::2, ::2].copy()
    warped, information, gradient = np.empty_like(samples), np.zeros((4, 4)), np.zeros(4)
    summary = 0.0, 1.0, 0.0, 0, 0.0
    for _ in range(steps):
        _warp(old, camera, r, 2, warped, np.nan)
        tiles = _tile_sums(samples, warped, damping)
        if len(tiles) < 2:
            return information, gradient, (0.0, 1.0, 0.0, 0, 0.0)
        information[:], gradient[:], usual = 0, 0, tiles[:, 3].mean()
        similarity = salience = misfit = stiffness = weights = squares = 1e-12
        agreeing, first, last = 0, np.inf, -np.inf
        for column, row, correlation, energy, rx, ry, xx, xy, yy in tiles:
            share = energy / (energy + usual)
            similarity, salience = similarity + share * correlation, salience + share
            if correlation > _AGREEING:
                agreeing, first, last = agreeing + 1, min(first, column), max(last, column)
            weight = max(correlation, 0) ** 2 / (energy + usual)
            x, y = (column - cx) / fx, (row - cy) / fy
            depth = r[2, 0] * x + r[2, 1] * y + r[2, 2]
            du = -fx * x * y, fx * (1 + x * x), -fx * y, -fx * (depth * (r[2, 0] - x * r[2, 2]) + x)
            dv = -fy * (1 + y * y), fy * x * y, fy * x, -fy * (depth * (r[2, 1] - y * r[2, 2]) + y)
            for i in range(4):
                gradient[i] += weight * (du[i] * rx + dv[i] * ry)
                for j in range(4):
                    information[i, j] += weight * (
                        du[i] * (xx * du[j] + xy * dv[j]) + dv[i] * (xy * du[j] + yy * dv[j])
                    )
            misfit += weight * (yy * rx * rx - 2 * xy * rx * ry + xx * ry * ry) / (xx * yy - xy * xy)
            stiffness += weight * (xx + yy)
            weights, squares = weights + weight * energy, squares + (weight * energy) ** 2
        freedom = max(weights**2 / squares - 2, 0.5)
        parallax = math.sqrt(misfit / stiffness)
        summary = (
            similarity / salience,
            (misfit + 1e-3 * stiffness) / freedom,
            parallax,
            agreeing,
            (last - first) / samples.shape[1],
        )
        step = _solve(information, gradient)
        for i in range(4):
            gradient[i] -= information[i, 0] * step[0] + information[i, 1] * step[1] + information[i, 2] * step[2]
        _turn_by(r, step)
        if np.abs(step).max() * fx < 0.04:
            break
    return information, gradient, summary


@njit(cache=True, error_model="numpy")
def _solve(information: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """For the turn alone, by Cramer's rule: numba's own solver needs SciPy."""
    rows = information[:3, :3] + np.eye(3) * (1e-4 * information[1, 1] + 1e-9)
    a, b, c = np.cross(rows[1], rows[2]), np.cross(rows[2], rows[0]), np.cross(rows[0], rows[1])
    return (a * gradient[0] + b * gradient[1] + c * gradient[2]) / (a * rows[0]).sum()


@njit(cache=True, error_model="numpy")
def _turn_by(r: np.ndarray, step: np.ndarray) -> None:
    """By Cayley's formula, which is a true rotation however large the step."""
    for row in r:
        swept = np.cross(row, step)
        row += (swept + np.cross(swept, step) / 2) / (1 + (step * step).sum() / 4)
