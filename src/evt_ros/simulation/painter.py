"""Paints limbs over a background, as log brightness."""

import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numba import njit

from evstream.simulation.rng import Rng
from evt_ros.simulation.body import Limb

_PATTERN_SIDE = 128
_DEPTH, BRIGHTNESS, _PATTERN, _PATTERN_SCALE, _SHADING, _IS_SHADOW = range(6, 12)


@dataclass(frozen=True)
class Framing:
    """How a camera sees a person. Arrays run over time."""

    neck: np.ndarray  # In pixels.
    pixels_per_metre: np.ndarray  # At the neck.
    distance: float
    turn: float = 0.0
    tilt: float = 0.0
    roll: float = 0.0

    def project(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Pixels, pixels per metre and depth of (time, point, 3)."""
        tilted, turned, rolled = (cv2.Rodrigues(axis)[0] for axis in np.diag([self.tilt, self.turn, self.roll]))
        points = points @ (rolled @ tilted @ turned).T
        depth = (self.distance - points[..., 2]).clip(0.2)
        scale = self.pixels_per_metre[:, None] * self.distance / depth
        return self.neck[:, None] + points[..., :2] * (1, -1) * scale[..., None], scale, depth


def strokes(limbs: list[Limb], framing: Framing) -> np.ndarray:
    """(time, limb, 12): both ends, both radii, the depth, then the surface."""
    starts, start_scale, start_depth = framing.project(np.stack([limb.start for limb in limbs], 1))
    ends, end_scale, end_depth = framing.project(np.stack([limb.end for limb in limbs], 1))
    rows = np.zeros((*start_depth.shape, 12), np.float32)
    rows[..., :2], rows[..., 2:4] = starts, ends
    rows[..., 4] = start_scale * [limb.start_radius for limb in limbs]
    rows[..., 5] = end_scale * [limb.end_radius for limb in limbs]
    # The order stays fixed for the trunk, where swapping two equally deep parts would flash.
    depth = (start_depth + end_depth) / 2
    rows[..., _DEPTH] = np.where(depth.std(0) < 0.03, depth.mean(0), depth)
    rows[..., BRIGHTNESS:_IS_SHADOW] = [limb.surface for limb in limbs]
    rows[..., _PATTERN_SCALE] *= _PATTERN_SIDE / start_scale
    return rows


def lit_from_the_camera(rows: np.ndarray, gain: float) -> None:
    """What comes nearer to a lamp gets brighter, by `gain` a metre."""
    rows[..., BRIGHTNESS] += gain * (rows[:, :1, _DEPTH] - rows[..., _DEPTH])


def shadow(rows: np.ndarray, offset: tuple[float, float], darkness: float) -> np.ndarray:
    """The shadow of the larger strokes on the wall behind."""
    cast = rows[:, rows[0, :, 4] > 0.18 * rows[0, :, 4].max()].copy()
    cast[..., :4] += offset * 2
    cast[..., _DEPTH], cast[..., BRIGHTNESS], cast[..., _IS_SHADOW] = 1e3, -darkness, 1
    return cast


def paint(backgrounds: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A frame per step of `rows`, from as many backgrounds or from one."""
    frames = np.broadcast_to(backgrounds, (len(rows), *backgrounds.shape[-2:])).astype(np.float32, order="C")
    _paint(frames, rows, _pattern())
    return frames


@cache
def _pattern() -> np.ndarray:
    noise = Rng("cloth").arrays.standard_normal((_PATTERN_SIDE, _PATTERN_SIDE))
    smooth = cv2.GaussianBlur(np.tile(noise, (3, 3)), (0, 0), 3)[
        _PATTERN_SIDE:-_PATTERN_SIDE, _PATTERN_SIDE:-_PATTERN_SIDE
    ]
    return (smooth / smooth.std()).astype(np.float32)


@njit(cache=True, fastmath=True, error_model="numpy")
def _paint(frames: np.ndarray, rows: np.ndarray, pattern: np.ndarray) -> None:
    _, height, width = frames.shape
    one, half, zero = np.float32(1), np.float32(0.5), np.float32(0)
    for step in range(len(frames)):
        frame = frames[step]
        for index in np.argsort(-rows[step, :, _DEPTH], kind="mergesort"):
            x0, y0, x1, y1, r0, r1, _, brightness, contrast, scale, shading, is_shadow = rows[step, index]
            length = np.float32(math.hypot(x1 - x0, y1 - y0) + 1e-3)
            cos, sin, reach = (x1 - x0) / length, (y1 - y0) / length, max(r0, r1) + one
            for row in range(max(int(min(y0, y1) - reach), 0), min(int(max(y0, y1) + reach) + 1, height)):
                dy = np.float32(row) + half - y0
                left, right = min(x0, x1) - reach, max(x0, x1) + reach
                if abs(sin) > 0.2:
                    middle = x0 + dy * cos / sin
                    left, right = max(left, middle - reach / abs(sin)), min(right, middle + reach / abs(sin))
                for column in range(max(int(left), 0), min(int(right) + 1, width)):
                    dx = np.float32(column) + half - x0
                    along, across = dx * cos + dy * sin, dy * cos - dx * sin
                    nearest = min(max(along, zero), length)
                    radius = r0 + (r1 - r0) * nearest / length
                    distance = np.float32(math.sqrt((along - nearest) ** 2 + across * across))
                    cover = min(radius - distance + half, one, radius + radius)
                    if cover <= 0:
                        continue
                    if is_shadow:
                        frame[row, column] += brightness * min((radius - distance + half) / radius, one)
                        continue
                    grain = pattern[
                        int(along * scale + 4096 + 17 * index) & (_PATTERN_SIDE - 1),
                        int(across * scale + 4096) & (_PATTERN_SIDE - 1),
                    ]
                    value = brightness + contrast * grain - shading * (distance / (radius + half)) ** 2
                    frame[row, column] += cover * (value - frame[row, column])
