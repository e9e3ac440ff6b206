"""Draws a room as log brightness: textured, lit faces, then what light does between them."""

import math
from dataclasses import replace

import cv2
import numpy as np
from numba import njit

from evlayout_ros.simulation import lighting
from evlayout_ros.simulation.camera import PinholeCamera
from evlayout_ros.simulation.raster import Scan, column_of, scan
from evlayout_ros.simulation.room import Room
from evlayout_ros.simulation.textures import BLUR_LEVELS, SIDE, STEPS_PER_UNIT
from evstream.events import Size

_BRIGHTNESS, _TEXTURE, _CONTRAST, _REPEAT, _GLOWS, _FURNITURE, _SHADOW = map(
    column_of, ("brightness", "texture", "contrast", "repeat_metres", "glows", "is_furniture", "edge_shadow")
)
_SHADOW_METRES = 0.35


def render(room: Room, camera: PinholeCamera) -> tuple[np.ndarray, np.ndarray]:
    """The picture, and a mask of where it shows furniture."""
    view = scan(room.faces, room.textures, camera)
    picture = _shaded(room, view, camera)
    picture -= lighting.shadows(room, view, camera)
    if room.light.gloss:
        is_floor = ((view.faces[:, [2, 5, 8]] == 0).all(1))[view.seen]
        picture = np.log(np.exp(picture) + is_floor * _reflection(room, camera))
    return lighting.with_glare(picture, room.light.glare), (view.faces[:, _FURNITURE] > 0)[view.seen]


def _reflection(room: Room, camera: PinholeCamera) -> np.ndarray:
    """What a camera under the floor would see of all that stands above it."""
    flip, size = np.array([1, 1, -1]), Size(camera.size.width // 4, camera.size.height // 4)
    below = replace(camera, position=camera.position * flip, rotation=camera.rotation * flip, size=size)
    above = room.faces[room.faces[:, [2, 5, 8]].sum(1) > 0.01]
    brightness = np.exp(_shaded(room, scan(above, room.textures, below), below))
    return cv2.resize(cv2.GaussianBlur(brightness * np.float32(room.light.gloss), (0, 0), 0.7, None, 1.5), camera.size)


def _shaded(room: Room, view: Scan, camera: PinholeCamera) -> np.ndarray:
    normals = np.cross(view.edges[:, 0], view.edges[:, 1])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    normals *= -np.sign((normals * view.corners).sum(1, keepdims=True))
    ambient = room.light.ambient[0] * np.exp(normals @ camera.rotation @ room.light.ambient[1:])
    lamps = room.light.lamps.copy()
    lamps[:, :3] = (lamps[:, :3] - camera.position) @ camera.rotation.T
    lengths = np.linalg.norm(view.edges, axis=2)
    repeats = view.faces[:, _REPEAT, None]
    light, surface = _shade(
        view.seen, view.faces, view.matrices, lengths, SIDE / np.where(repeats, repeats, lengths),
        normals, ambient, lamps, room.textures.levels, camera.focal_length,
    )  # fmt: skip
    return np.log(light) + surface


@njit(cache=True, fastmath=True, error_model="numpy", inline="always")
def _texel(image: np.ndarray, x: float, y: float) -> float:
    column, row = int(x), int(y)
    right, down = x - column, y - row
    x0, x1, y0, y1 = column % SIDE, (column + 1) % SIDE, row % SIDE, (row + 1) % SIDE
    upper = image[y0, x0] * (1 - right) + image[y0, x1] * right
    lower = image[y1, x0] * (1 - right) + image[y1, x1] * right
    return (upper * (1 - down) + lower * down) / STEPS_PER_UNIT


@njit(cache=True, fastmath=True, error_model="numpy")
def _shade(
    seen: np.ndarray,
    faces: np.ndarray,
    matrices: np.ndarray,
    lengths: np.ndarray,
    scales: np.ndarray,
    normals: np.ndarray,
    ambient: np.ndarray,
    lights: np.ndarray,
    textures: np.ndarray,
    focal: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The light that falls on each pixel's surface, and that surface's log brightness."""
    height, width = seen.shape
    light = np.ones((height, width), np.float32)
    surface = np.empty((height, width), np.float32)
    for row in range(height):
        for column in range(width):
            f = seen[row, column]
            x, y = column + 0.5, row + 0.5
            depth = 1 / max(matrices[f, 2, 0] * x + matrices[f, 2, 1] * y + matrices[f, 2, 2], 1e-2)
            u = abs(matrices[f, 0, 0] * x + matrices[f, 0, 1] * y + matrices[f, 0, 2]) * depth * lengths[f, 0]
            v = abs(matrices[f, 1, 0] * x + matrices[f, 1, 1] * y + matrices[f, 1, 2]) * depth * lengths[f, 1]
            px, py = (x - width / 2) * depth / focal, (y - height / 2) * depth / focal
            nx, ny, nz = normals[f, 0], normals[f, 1], normals[f, 2]

            footprint = scales[f, 0] * depth * depth / (focal * (abs(nx * px + ny * py + nz * depth) + 0.1))
            level = 0
            while footprint > 1.5 and level < BLUR_LEVELS - 1:
                footprint, level = footprint / 2, level + 1
            grain = _texel(textures[int(faces[f, _TEXTURE]), level], u * scales[f, 0], v * scales[f, 1])
            margin = min(u, lengths[f, 0] - u, v, lengths[f, 1] - v)
            shadow = faces[f, _SHADOW] * min(max(1 - margin / _SHADOW_METRES, 0.0), 1.0) ** 3
            surface[row, column] = faces[f, _BRIGHTNESS] + faces[f, _CONTRAST] * grain - shadow

            if not faces[f, _GLOWS]:
                total = ambient[f]
                for i in range(len(lights)):
                    dx, dy, dz = lights[i, 0] - px, lights[i, 1] - py, lights[i, 2] - depth
                    squared = dx * dx + dy * dy + dz * dz + 1
                    total += lights[i, 3] * max(nx * dx + ny * dy + nz * dz, 0.0) / (squared * math.sqrt(squared))
                light[row, column] = total
    return light, surface
