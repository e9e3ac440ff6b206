"""Draws a room as log brightness: a depth-buffered scan of its faces, then shading per pixel."""

import math

import numpy as np
from numba import njit

from evlayout_ros.simulation.camera import Camera
from evlayout_ros.simulation.room import Room
from evlayout_ros.simulation.textures import BLUR_LEVELS, SIDE, STEPS_PER_UNIT

_BRIGHTNESS, _TEXTURE, _CONTRAST, _REPEAT, _GLOWS, _ROUND, _FURNITURE, _SHADOW = range(9, 17)
_NEAR = 0.05
_SHADOW_METRES = 0.35


def render(room: Room, camera: Camera) -> tuple[np.ndarray, np.ndarray]:
    """The picture, and a mask of where it shows furniture."""
    corners = (room.faces[:, :3] - camera.position) @ camera.rotation.T
    edges = room.faces[:, 3:9].reshape(-1, 2, 3) @ camera.rotation.T
    spans = np.stack([edges[:, 0], edges[:, 1], corners], axis=2)
    ahead = corners[:, 2] + edges[:, :, 2].clip(0).sum(1) > _NEAR
    kept = ahead & (np.abs(np.linalg.det(spans)) > 1e-9)
    faces, edges, corners = room.faces[kept], edges[kept], corners[kept]
    # A face's matrix takes a pixel to (u, v, 1) / depth, where u and v run from 0 to 1 across it.
    matrices = np.linalg.inv(camera.matrix @ spans[kept])
    seen = _nearest_faces(matrices, faces[:, _ROUND].copy(), *camera.size)

    normals = np.cross(edges[:, 0], edges[:, 1])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    normals *= -np.sign((normals * corners).sum(1, keepdims=True))
    ambient = room.ambient[0] * np.exp(normals @ camera.rotation @ room.ambient[1:])
    lights = room.lights.copy()
    lights[:, :3] = (lights[:, :3] - camera.position) @ camera.rotation.T
    lengths = np.linalg.norm(edges, axis=2)
    light, surface = _shade(
        seen, faces, matrices, lengths, normals, ambient, lights, room.textures.levels, camera.focal_length
    )
    return np.log(light) + surface, (faces[:, _FURNITURE] > 0)[seen]


@njit(cache=True, fastmath=True, error_model="numpy", inline="always")
def _narrowed(low: float, high: float, slope: float, offset: float) -> tuple[float, float]:
    """The part of low..high where slope * x + offset is positive."""
    if slope > 0:
        return max(low, -offset / slope), high
    if slope < 0:
        return low, min(high, -offset / slope)
    return (low, high) if offset >= 0 else (high, low - 1)


@njit(cache=True, fastmath=True, error_model="numpy")
def _nearest_faces(matrices: np.ndarray, is_round: np.ndarray, width: int, height: int) -> np.ndarray:
    seen = np.zeros((height, width), np.int32)
    for row in range(height):
        nearness = np.zeros(width)
        y = row + 0.5
        for face in range(len(matrices)):
            m = matrices[face]
            u, v, w = m[0, 1] * y + m[0, 2], m[1, 1] * y + m[1, 2], m[2, 1] * y + m[2, 2]
            low, high = _narrowed(0.0, float(width), m[0, 0], u)
            low, high = _narrowed(low, high, m[2, 0] - m[0, 0], w - u)
            if low >= high:
                continue
            low, high = _narrowed(low, high, m[1, 0], v)
            low, high = _narrowed(low, high, m[2, 0] - m[1, 0], w - v)
            if low >= high:
                continue
            for column in range(int(low + 0.5), min(int(high + 0.5), width)):
                x = column + 0.5
                near = m[2, 0] * x + w
                if near <= nearness[column]:
                    continue
                if is_round[face]:
                    across, down = m[0, 0] * x + u - near / 2, m[1, 0] * x + v - near / 2
                    if across * across + down * down > near * near / 4:
                        continue
                nearness[column], seen[row, column] = near, face
    return seen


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

            scale = SIDE / faces[f, _REPEAT]
            footprint = scale * depth * depth / (focal * (abs(nx * px + ny * py + nz * depth) + 0.1))
            level = 0
            while footprint > 1.5 and level < BLUR_LEVELS - 1:
                footprint, level = footprint / 2, level + 1
            grain = _texel(textures[int(faces[f, _TEXTURE]), level], u * scale, v * scale)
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
