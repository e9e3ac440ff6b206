"""Draws a room as log brightness. Light is smooth, so it is worked out on a coarse lattice and spread from there."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from evlayout_ros.simulation.camera import PinholeCamera
from evlayout_ros.simulation.lighting import Light, falling_on, find_gloom, panorama_shares, sheltered, with_glare
from evlayout_ros.simulation.raster import Rays, Scan, inlined, kernel, scan
from evlayout_ros.simulation.room import Room
from evlayout_ros.simulation.scene import MIRROR, Geometry, Material, Point
from evlayout_ros.simulation.textures import BLUR_LEVELS, GRAIN, SIDE, STEPS_PER_UNIT
from evstream.events import Size

_BRIGHTNESS, _TEXTURE, _CONTRAST, _GLOWS, _GLOSS, _FURNITURE, _GRAIN, _EDGE, _SHEEN = map(
    Material._fields.index,
    ("brightness", "texture", "contrast", "glows", "gloss", "is_furniture", "grain", "edge", "sheen"),
)
_LATTICE_PIXELS = 4
_EDGE_METRES, _GRAIN_METRES = 0.012, 1.1
_SURROUNDINGS = Size(256, 112)  # What a pinhole camera sees in mirrors.


class _Layers(NamedTuple):
    """Pictures of (columns, rows)."""

    light: np.ndarray
    surface: np.ndarray  # Its log brightness.
    gloss: np.ndarray
    mirrored: np.ndarray  # Where in a panorama from the same spot the reflection is found.


def render(room: Room, camera: PinholeCamera) -> tuple[np.ndarray, np.ndarray]:
    """The picture, and a mask of where it shows furniture."""
    layers, seen = _layers(room, Rays.of_camera(camera), 1)
    surroundings = _matt(_layers(room, Rays.all_round(camera.position, _SURROUNDINGS), 1)[0])
    is_furniture = room.geometry.materials[room.geometry.parts, _FURNITURE] > 0
    return _finished(room, layers, _matt(layers), surroundings), is_furniture[seen].T


def render_panorama(room: Room, position: np.ndarray, size: Size) -> np.ndarray:
    """Anti-aliased, with four rays a pixel."""
    layers, _ = _layers(room, Rays.all_round(position, Size(2 * size.width, 2 * size.height)), 2)
    matt = _matt(layers)
    return _finished(room, layers, matt, matt)


def _layers(room: Room, rays: Rays, rays_per_side: int) -> tuple[_Layers, np.ndarray]:
    found, step = scan(room.geometry.corners, rays), _LATTICE_PIXELS * rays_per_side
    coarse = tuple((side - 1) // step + 2 for side in found.seen.shape)
    surfaces, gloom, lit = (np.empty(coarse + last, np.float32) for last in ((8,), (), (2,)))
    _light_lattice(room.geometry, room.light, rays, found, step, surfaces, lit)
    find_gloom(room.light, surfaces, rays.radians * step, rays.wraps, gloom)
    _spread_gloom(room.light.shelter, surfaces, gloom, lit)
    shape = tuple(side // rays_per_side for side in found.seen.shape)
    layers = _Layers(*(np.zeros(shape + last, np.float32) for last in ((), (), (), (2,))))
    bounds = np.array([(*room.plan.min(0), 0), (*room.plan.max(0), room.height)])
    _shade(room.geometry, room.light, room.textures.levels, bounds, rays, found, surfaces, lit, layers)
    return layers, found.seen


def _matt(layers: _Layers) -> np.ndarray:
    return layers.light * np.exp(layers.surface)


def _finished(room: Room, layers: _Layers, matt: np.ndarray, surroundings: np.ndarray) -> np.ndarray:
    def reflection(source: np.ndarray) -> np.ndarray:
        where = cv2.transform(layers.mirrored, np.array([[len(source), 0, source.shape[1] / 2], [0, len(source), 0]]))
        return cv2.remap(source, where - 0.5, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)

    small = cv2.resize(surroundings, _SURROUNDINGS[::-1], interpolation=cv2.INTER_AREA)
    seen = reflection(cv2.GaussianBlur(small, (0, 0), 2, None, 0.7))
    if (is_mirror := layers.gloss > MIRROR / 2).any():
        np.copyto(seen, reflection(surroundings), where=is_mirror)
    return np.log(cv2.transpose(with_glare(matt + layers.gloss * seen, room.light.glare)))


@inlined
def _ray(rays: Rays, column: int, row: int) -> Point:
    headings, axes, slope = rays.headings, rays.axes, rays.slopes[row]
    return (
        headings[column, 0] + slope * axes[2, 0],
        headings[column, 1] + slope * axes[2, 1],
        headings[column, 2] + slope * axes[2, 2],
    )


@inlined
def _hit(geometry: Geometry, rays: Rays, found: Scan, column: int, row: int) -> tuple[Point, Point, float, float]:
    """The point, its normal towards the camera, its distance, and the cosine at which it is seen."""
    triangle, (x, y, z), depth = (
        np.uint64(found.seen[column, row]),
        _ray(rays, column, row),
        1 / found.nearness[column, row],
    )
    weights, normals, nx, ny, nz = found.weights, geometry.normals, 0.0, 0.0, 1e-9
    for corner in range(3):
        share = weights[triangle, corner, 0] * x + weights[triangle, corner, 1] * y + weights[triangle, corner, 2] * z
        nx += share * normals[triangle, corner, 0]
        ny += share * normals[triangle, corner, 1]
        nz += share * normals[triangle, corner, 2]
    facing, length = nx * x + ny * y + nz * z, math.sqrt(x * x + y * y + z * z)
    scale = -math.copysign(1 / math.sqrt(nx * nx + ny * ny + nz * nz), facing)
    point = rays.origin[0] + x * depth, rays.origin[1] + y * depth, rays.origin[2] + z * depth
    return point, (nx * scale, ny * scale, nz * scale), depth * length, -facing * scale / length


@kernel
def _light_lattice(
    geometry: Geometry, light: Light, rays: Rays, found: Scan, step: int, surfaces: np.ndarray, lit: np.ndarray
) -> None:
    width, height = found.seen.shape
    for i in range(lit.shape[0]):
        for j in range(lit.shape[1]):
            column, row = min(i * step, width - 1), min(j * step, height - 1)
            point, normal, surfaces[i, j, 6], _ = _hit(geometry, rays, found, column, row)
            for axis in range(3):
                surfaces[i, j, axis], surfaces[i, j, 3 + axis] = point[axis], normal[axis]
            surfaces[i, j, 7] = geometry.materials[geometry.parts[found.seen[column, row]], _FURNITURE]
            lit[i, j, 0] = falling_on(light, point, normal)


@inlined
def _similarity(surfaces: np.ndarray, i: int, j: int, point: Point, normal: Point) -> float:
    """1 where a lattice point lies in the same plane, down to 0."""
    cosine, above = 0.0, 0.0
    for axis in range(3):
        cosine += surfaces[i, j, 3 + axis] * normal[axis]
        above += (surfaces[i, j, axis] - point[axis]) * normal[axis]
    return max(8 * cosine - 7 - 25 * abs(above), 0.0)


@kernel
def _spread_gloom(shelter: np.ndarray, surfaces: np.ndarray, gloom: np.ndarray, lit: np.ndarray) -> None:
    """Each point of a 4 x 4 block took other taps, so their mean has no grain."""
    width, height = gloom.shape
    for column in range(width):
        for row in range(height):
            point = surfaces[column, row, 0], surfaces[column, row, 1], surfaces[column, row, 2]
            normal = surfaces[column, row, 3], surfaces[column, row, 4], surfaces[column, row, 5]
            total, weights = 0.0, 1e-6
            for i in range(max(column - 2, 0), min(column + 2, width)):
                for j in range(max(row - 2, 0), min(row + 2, height)):
                    weight = _similarity(surfaces, i, j, point, normal)
                    total, weights = total + weight * gloom[i, j], weights + weight
            lit[column, row, 1] = math.exp(-total / weights) * (1 - sheltered(shelter, point))


@inlined
def _light_at(
    light: Light, surfaces: np.ndarray, lit: np.ndarray, across: float, down: float, point: Point, normal: Point
) -> tuple[float, float]:
    """The light on a surface, and the share of it that things nearby let through."""
    column, row = int(across), int(down)
    total, weights, openness = 0.0, 0.0, 0.0
    for right in range(2):
        for below in range(2):
            i, j = np.uint64(column + right), np.uint64(row + below)
            share = (1.001 - abs(across - column - right)) * (1.001 - abs(down - row - below))
            weight = share * _similarity(surfaces, i, j, point, normal)
            total, weights = total + weight * lit[i, j, 0] * lit[i, j, 1], weights + weight
            openness += share * lit[i, j, 1]
    return total / weights if weights > 0.02 else falling_on(light, point, normal) * openness, openness


@inlined
def _texel(textures: np.ndarray, image: int, u: float, v: float, footprint: float) -> float:
    level, u, v = 0, u + 1024 * SIDE, v + 1024 * SIDE
    while footprint > 1.5 and level < BLUR_LEVELS - 1:
        footprint, level, u, v = footprint / 2, level + 1, u / 2, v / 2
    column, row, mask = int(u - 0.5), int(v - 0.5), (SIDE >> level) - 1
    right, down = u - 0.5 - column, v - 0.5 - row
    x0, x1 = np.uint64(column & mask), np.uint64((column + 1) & mask)
    y0, y1, at = np.uint64(row & mask), np.uint64((row + 1) & mask), (np.uint64(image), np.uint64(level))
    upper = textures[at[0], at[1], y0, x0] * (1 - right) + textures[at[0], at[1], y0, x1] * right
    lower = textures[at[0], at[1], y1, x0] * (1 - right) + textures[at[0], at[1], y1, x1] * right
    return (upper * (1 - down) + lower * down) / STEPS_PER_UNIT


@inlined
def _markings(
    geometry: Geometry, textures: np.ndarray, part: int, point: Point, normal: Point, pixel_metres: float
) -> float:
    """The textures and worn edges, laid on from the side of its box that the surface faces."""
    charts, materials, (x, y, z), (nx, ny, nz) = geometry.charts, geometry.materials, point, normal
    cos, sin = charts[part, 0], charts[part, 1]
    if abs(nz) > 0.7:
        u, v, first, second = cos * x + sin * y, cos * y - sin * x, 2, 3
    elif abs(cos * nx + sin * ny) > 0.85:
        u, v, first, second = cos * y - sin * x, z, 3, 4
    else:
        u, v, first, second = cos * x + sin * y, z, 2, 4
    total = 0.0
    if materials[part, _EDGE]:
        to_side = charts[part, first + 9] - abs(u - charts[part, first + 6])
        to_edge = min(abs(to_side), abs(charts[part, second + 9] - abs(v - charts[part, second + 6])))
        width = _EDGE_METRES + pixel_metres
        total = materials[part, _EDGE] * max(1 - to_edge / width, 0.0) * _EDGE_METRES / width
    if materials[part, _GRAIN]:
        scale = SIDE / _GRAIN_METRES
        total += materials[part, _GRAIN] * _texel(textures, GRAIN, u * scale, v * scale, pixel_metres * scale)
    if materials[part, _CONTRAST]:
        scale, image = charts[part, first + 3], int(materials[part, _TEXTURE])
        u, v = (u - charts[part, first]) * scale, (v - charts[part, second]) * charts[part, second + 3]
        total += materials[part, _CONTRAST] * _texel(textures, image, u, v, pixel_metres * scale)
    return total


@inlined
def _mirrored(bounds: np.ndarray, origin: np.ndarray, point: Point, normal: Point) -> tuple[float, float]:
    """Follows the reflected ray to the box round the room."""
    x, y, z = point[0] - origin[0], point[1] - origin[1], point[2] - origin[2]
    twice = 2 * (x * normal[0] + y * normal[1] + z * normal[2])
    ray, reach = (x - twice * normal[0], y - twice * normal[1], z - twice * normal[2]), 1e3
    for axis in range(3):
        reach = min(reach, abs(bounds[int(ray[axis] > 0), axis] - point[axis]) / (abs(ray[axis]) + 1e-9))
    return panorama_shares(x + reach * ray[0], y + reach * ray[1], z + reach * ray[2])


@kernel
def _shade(
    geometry: Geometry,
    light: Light,
    textures: np.ndarray,
    bounds: np.ndarray,
    rays: Rays,
    found: Scan,
    surfaces: np.ndarray,
    lit: np.ndarray,
    layers: _Layers,
) -> None:
    seen, materials, (width, height) = found.seen, geometry.materials, layers.light.shape
    side = len(seen) // width
    to_lattice = 1 / (side * _LATTICE_PIXELS)
    for x in range(width):
        for y in range(height):
            left, top, last = x * side, y * side, side - 1
            four = seen[left, top], seen[left + last, top], seen[left, top + last], seen[left + last, top + last]
            for ray in range(4):
                # A triangle is shaded once, however many of the pixel's rays meet it.
                triangle, column, row = four[ray], left + last * (ray & 1), top + last * (ray >> 1)
                met = (four[0] == triangle) + 2 * (four[1] == triangle) + 4 * (four[2] == triangle)
                if met & ((1 << ray) - 1):
                    continue
                share = ((met & 1) + (met >> 1 & 1) + (met >> 2) + (four[3] == triangle)) / 4
                part = np.uint64(geometry.parts[triangle])
                point, normal, distance, cosine = _hit(geometry, rays, found, column, row)
                surface, falling, openness = materials[part, _BRIGHTNESS] + geometry.shades[triangle], 1.0, 1.0
                pixel_metres = distance * rays.radians * side / math.sqrt(cosine + 0.05)
                surface += _markings(geometry, textures, part, point, normal, pixel_metres)
                surface += materials[part, _SHEEN] * ((1 - cosine) ** 2 + 0.5 * normal[2])
                if not materials[part, _GLOWS]:
                    across, down = column * to_lattice, row * to_lattice
                    falling, openness = _light_at(light, surfaces, lit, across, down, point, normal)
                layers.light[x, y] += share * falling
                layers.surface[x, y] += share * surface
                gloss = materials[part, _GLOSS]
                if gloss > 0:
                    if gloss < MIRROR / 2:
                        gloss = min(gloss * (1 + 4 * (1 - cosine) ** 4), 0.25) * openness**2
                    layers.gloss[x, y] += share * gloss
                    across, down = _mirrored(bounds, rays.origin, point, normal)
                    layers.mirrored[x, y, 0], layers.mirrored[x, y, 1] = down, across
