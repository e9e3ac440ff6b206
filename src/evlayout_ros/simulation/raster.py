"""Which of a room's faces a camera sees at each pixel: a depth-buffered scan."""

from typing import NamedTuple

import numpy as np
from numba import njit

from evlayout_ros.simulation.camera import PinholeCamera
from evlayout_ros.simulation.scene import CUT_OUT, DISC, OPENING, Material
from evlayout_ros.simulation.textures import SIDE, Textures

_NEAR = 0.05


def column_of(name: str) -> int:
    """Where a face's row keeps that field of its `Material`."""
    return 9 + Material._fields.index(name)


class Scan(NamedTuple):
    """The faces ahead of the camera, with corners and edges in its frame."""

    faces: np.ndarray
    corners: np.ndarray
    edges: np.ndarray
    matrices: np.ndarray  # From a pixel to (u, v, 1) / depth, where u and v run from 0 to 1 across the face.
    seen: np.ndarray
    nearness: np.ndarray  # 1 / depth


def scan(faces: np.ndarray, textures: Textures, camera: PinholeCamera) -> Scan:
    corners = (faces[:, :3] - camera.position) @ camera.rotation.T
    edges = (faces[:, 3:9].reshape(-1, 3) @ camera.rotation.T).reshape(-1, 2, 3)
    ahead = corners[:, 2] + edges[:, :, 2].clip(0).sum(1) > _NEAR
    kept = ahead & (np.abs((np.cross(edges[:, 0], edges[:, 1]) * corners).sum(1)) > 1e-9)
    faces, edges, corners = faces[kept], edges[kept], corners[kept]
    matrices = np.linalg.inv(camera.matrix @ np.stack([edges[:, 0], edges[:, 1], corners], axis=2))
    shapes, images = (faces[:, column_of(name)].astype(int) for name in ("shape", "texture"))
    return Scan(
        faces, corners, edges, matrices, *_nearest_faces(matrices, shapes, images, textures.solid, *camera.size)
    )


@njit(cache=True, fastmath=True, error_model="numpy", inline="always")
def _narrowed(low: float, high: float, slope: float, offset: float) -> tuple[float, float]:
    """The part of low..high where slope * x + offset is positive."""
    if slope > 0:
        return max(low, -offset / slope), high
    if slope < 0:
        return low, min(high, -offset / slope)
    return (low, high) if offset >= 0 else (high, low - 1)


@njit(cache=True, fastmath=True, error_model="numpy")
def _nearest_faces(
    matrices: np.ndarray, shapes: np.ndarray, images: np.ndarray, solid: np.ndarray, width: int, height: int
) -> tuple[np.ndarray, np.ndarray]:
    seen, nearness = np.zeros((height, width), np.int32), np.zeros((height, width), np.float32)
    for face in range(len(matrices)):
        (ux, uy, u0), (vx, vy, v0), (wx, wy, w0) = matrices[face]
        shape, has_begun = shapes[face], False
        for row in range(height):
            y = row + 0.5
            u, v, w = uy * y + u0, vy * y + v0, wy * y + w0
            low, high = _narrowed(0.0, float(width), ux, u)
            low, high = _narrowed(low, high, wx - ux, w - u)
            if low < high:
                low, high = _narrowed(low, high, vx, v)
                low, high = _narrowed(low, high, wx - vx, w - v)
            if low >= high:
                if has_begun:
                    break
                continue
            has_begun = True
            for column in range(int(low + 0.5), min(int(high + 0.5), width)):
                x = column + 0.5
                near = wx * x + w
                if shape == OPENING:
                    if abs(near - nearness[row, column]) < 1e-5 * near:
                        nearness[row, column] = 0
                    continue
                if near <= nearness[row, column]:
                    continue
                if shape:
                    across, up = (ux * x + u) / near, (vx * x + v) / near
                    if shape == DISC and (across - 0.5) ** 2 + (up - 0.5) ** 2 > 0.25:
                        continue
                    if shape == CUT_OUT and not solid[images[face], int(up * SIDE) % SIDE, int(across * SIDE) % SIDE]:
                        continue
                nearness[row, column], seen[row, column] = near, face
    return seen, nearness
