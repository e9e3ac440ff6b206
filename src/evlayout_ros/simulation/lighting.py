"""The light that falls on a surface: lamps with soft shadows, bounced light, and the gloom in corners and gaps."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from evlayout_ros.simulation.raster import Rays, inlined, kernel, scan
from evlayout_ros.simulation.scene import Geometry, Lamp, Material, Point
from evstream.events import Size

_MAP_WIDTH = 256
_MOST_SHADOWS, _MOST_LAMPS = 4, 24
_MOST_BOUNCED = 5  # Of a stronger lamp, such as the sun, most misses the room.
_GLOOM_METRES, _GLOOM_TAPS = 0.8, 8
_SHELTER_START, _SHELTER_CELL, _SHELTER_HEIGHT = -5.0, 0.04, 0.4  # In metres.
_GLOWS, _FURNITURE = map(Material._fields.index, ("glows", "is_furniture"))
_POWER, _RADIUS, _AIM, _CONE, _BLUR, _SPILL, _TWO_WAY, _LENGTH, _BOUNCE = 3, 4, 5, 8, 9, 10, 11, 12, 15


class Light(NamedTuple):
    lamps: np.ndarray  # A `Lamp` a row, with the power that bounces in the last place.
    shadows: np.ndarray  # For the first lamps: the mean distance, and its square, to what each sees all round.
    shelter: np.ndarray  # A map of the share of light that furniture keeps from the floor, from `_SHELTER_START` on.
    ambient: np.ndarray  # The level, then how much it varies with a surface's direction.
    corner_gloom: float  # How much walls darken what is near them,
    contact_gloom: float  # and how much furniture does.
    glare: float  # The share of light that the lens spreads.


def lamps_and_shadows(lamps: list[Lamp], bounce: float, geometry: Geometry) -> tuple[np.ndarray, np.ndarray]:
    lamps = sorted(lamps, key=lambda lamp: (not lamp.shadow_blur, -lamp.power))[:_MOST_LAMPS]
    casting = [lamp for lamp in lamps[:_MOST_SHADOWS] if lamp.shadow_blur]
    opaque = geometry.corners[geometry.materials[geometry.parts, _GLOWS] == 0]
    shadows = np.empty((len(casting), _MAP_WIDTH + 2, _MAP_WIDTH // 2, 2), np.float32)
    for shadow, lamp in zip(shadows, casting, strict=True):
        rays = Rays.all_round(np.array(lamp.position), Size(_MAP_WIDTH, _MAP_WIDTH // 2))
        distance = np.minimum(np.hypot(1, rays.slopes).astype(np.float32) / scan(opaque, rays).nearness, 12)
        moments = np.pad(np.dstack([distance, distance**2]), ((17, 17), (0, 0), (0, 0)), "wrap")
        shadow[:] = cv2.GaussianBlur(moments, (0, 0), lamp.shadow_blur / rays.radians)[16:-16]
    rows = [
        (*lamp.position, *lamp[1:3], *lamp.aim, *lamp[4:8], *lamp.length, bounce * min(lamp.power, _MOST_BOUNCED))
        for lamp in lamps
    ]
    return np.array(rows, np.float32).reshape(-1, _BOUNCE + 1), shadows


def shelter(geometry: Geometry, strength: float) -> np.ndarray:
    """Seen from far below, where the lowest furniture over each spot is the nearest."""
    corners, below = geometry.corners, 90
    corners = corners[(geometry.materials[geometry.parts, _FURNITURE] > 0) & (corners[:, 0, 2] < 1.2)]
    xs, ys = (np.arange(_SHELTER_START, corners[:, 0, axis].max(initial=0) + 1, _SHELTER_CELL) for axis in (0, 1))
    headings = np.stack([xs / below, 0 * xs, 0 * xs + 1], 1)
    axes = np.array([(0, 0, 1), (-1, 0, 0), (0, -1, 0)], float)
    rays = Rays(np.array([0.0, 0, -below]), axes, headings, -ys / below, _SHELTER_CELL / below, False)
    cover = np.exp((below - 1 / scan(corners, rays).nearness) / 1.2) * np.float32(strength / 2)
    return cv2.GaussianBlur(cover, (0, 0), 1.2) + cv2.GaussianBlur(cover, (0, 0), 4)


def with_glare(brightness: np.ndarray, share: float) -> np.ndarray:
    """A lens spreads a share of the light, which shows around windows and lamps."""
    small = cv2.resize(brightness, None, None, 0.25, 0.25, cv2.INTER_AREA) * np.float32(share / 2)
    halo = cv2.GaussianBlur(small, (0, 0), 1.2) + cv2.GaussianBlur(small, (0, 0), 5)
    return brightness + cv2.resize(halo, brightness.shape[::-1])


@inlined
def _angle(y: float, x: float) -> float:
    """atan2, to a ten-thousandth."""
    ratio = min(abs(x), abs(y)) / (max(abs(x), abs(y)) + 1e-12)
    squared = ratio * ratio
    angle = ratio * (0.999214 + squared * (-0.321175 + squared * (0.146264 - 0.038986 * squared)))
    angle = math.pi / 2 - angle if abs(y) > abs(x) else angle
    return math.copysign(math.pi - angle if x < 0 else angle, y)


@inlined
def panorama_shares(x: float, y: float, z: float) -> tuple[float, float]:
    """Where a direction lies in a panorama, in widths from its left edge and below its horizon."""
    return 0.5 - _angle(y, x) / math.tau, -_angle(z, math.sqrt(x * x + y * y)) / math.tau


@inlined
def _unshadowed(shadows: np.ndarray, lamp: int, x: float, y: float, z: float) -> float:
    """A variance shadow map."""
    across, down = panorama_shares(x, y, z)
    across, down = across * _MAP_WIDTH + 0.5, min(max((down + 0.25) * _MAP_WIDTH - 0.5, 0), _MAP_WIDTH / 2 - 1.01)
    column, row, mean, square = int(across), int(down), 0.0, 0.0
    for i in range(2):
        for j in range(2):
            weight = (1 - abs(across - column - i)) * (1 - abs(down - row - j))
            mean += weight * shadows[lamp, column + i, row + j, 0]
            square += weight * shadows[lamp, column + i, row + j, 1]
    behind, variance = max(math.sqrt(x * x + y * y + z * z) - mean, 0.0), max(square - mean * mean, 0.0) + 4e-4
    return variance / (variance + behind * behind)


@inlined
def falling_on(light: Light, point: Point, normal: Point) -> float:
    lamps, ambient, (nx, ny, nz) = light.lamps, light.ambient, normal
    total = ambient[0] * max(1 + nx * ambient[1] + ny * ambient[2] + nz * ambient[3], 0.2)
    for i in range(len(lamps)):
        x, y, z = point[0] - lamps[i, 0], point[1] - lamps[i, 1], point[2] - lamps[i, 2]
        along_x, along_y = lamps[i, _LENGTH], lamps[i, _LENGTH + 1]
        if along_x or along_y:
            share = min(max((x * along_x + y * along_y) / (along_x**2 + along_y**2), 0.0), 1.0)
            x, y = x - share * along_x, y - share * along_y
        squared, towards = x * x + y * y + z * z, -(nx * x + ny * y + nz * z)
        far = 1 / (squared + 3)
        total += lamps[i, _BOUNCE] * far * (1 + 0.15 * towards * math.sqrt(far))
        if towards > 0:
            nearness = 1 / math.sqrt(squared + 1e-6)
            cosine = (x * lamps[i, _AIM] + y * lamps[i, _AIM + 1] + z * lamps[i, _AIM + 2]) * nearness
            cosine = abs(cosine) if lamps[i, _TWO_WAY] else cosine
            beam = min(max((cosine - lamps[i, _CONE]) / lamps[i, _BLUR] + 0.5, 0.0), 1.0)
            beam = lamps[i, _SPILL] + (1 - lamps[i, _SPILL]) * beam * beam * (3 - 2 * beam)
            direct = lamps[i, _POWER] * beam * towards * nearness / (squared + lamps[i, _RADIUS] ** 2)
            if i < len(light.shadows) and direct > 0.004 * total:
                direct *= _unshadowed(light.shadows, i, x + 0.04 * nx, y + 0.04 * ny, z + 0.04 * nz)
            total += direct
    return total


@inlined
def sheltered(cover: np.ndarray, point: Point) -> float:
    if point[2] > _SHELTER_HEIGHT:
        return 0.0
    x = min(max((point[0] - _SHELTER_START) / _SHELTER_CELL, 0), cover.shape[0] - 1.01)
    y = min(max((point[1] - _SHELTER_START) / _SHELTER_CELL, 0), cover.shape[1] - 1.01)
    total = 0.0
    for i in range(int(x), int(x) + 2):
        for j in range(int(y), int(y) + 2):
            total += (1 - abs(x - i)) * (1 - abs(y - j)) * cover[i, j]
    return min(total * (1 - point[2] / _SHELTER_HEIGHT), 0.95)


def _gloom_taps() -> np.ndarray:
    """For each of 4 x 4 neighbours its own few taps, which together fill a spiral: cosine, sine and reach."""
    index = np.arange(16 * _GLOOM_TAPS).reshape(_GLOOM_TAPS, 4, 4).transpose(1, 2, 0)
    angles = index // 16 * 2.4 + index % 16 * 7 / 16 * math.tau
    return np.stack([np.cos(angles), np.sin(angles), ((index + 1) / index.size) ** 2], 3).astype(np.float32, "C")


_TAPS = _gloom_taps()


@kernel
def find_gloom(light: Light, surfaces: np.ndarray, radians: float, wraps: bool, gloom: np.ndarray) -> None:
    """Ambient occlusion. `surfaces` is a picture of points, normals, distances and whether they are furniture."""
    width, height = gloom.shape
    for column in range(width):
        for row in range(height):
            reach, total = min(_GLOOM_METRES / (surfaces[column, row, 6] * radians), width / 8), 0.0
            for tap in range(_GLOOM_TAPS):
                away = 1 + reach * _TAPS[column % 4, row % 4, tap, 2]
                i = int(column + width + 0.5 + away * _TAPS[column % 4, row % 4, tap, 0]) - width
                j = min(max(int(row + 0.5 + away * _TAPS[column % 4, row % 4, tap, 1]), 0), height - 1)
                if not 0 <= i < width:
                    i = i % width if wraps else min(max(i, 0), width - 1)
                squared, above = 1e-4, -0.002
                for axis in range(3):
                    step = surfaces[i, j, axis] - surfaces[column, row, axis]
                    squared, above = squared + step * step, above + step * surfaces[column, row, 3 + axis]
                if above > 0 and squared < _GLOOM_METRES**2:
                    strength = light.contact_gloom if surfaces[i, j, 7] else light.corner_gloom
                    total += strength * above / math.sqrt(squared) * (1 - squared / _GLOOM_METRES**2)
            gloom[column, row] = total / _GLOOM_TAPS
