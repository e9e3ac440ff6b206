"""Shadows and glare. They put soft lines on walls that are no corners."""

import math

import cv2
import numpy as np
from numba import njit

from evlayout_ros.simulation.camera import PinholeCamera, orientation
from evlayout_ros.simulation.raster import Scan, scan
from evlayout_ros.simulation.room import Room
from evstream.events import Size

_STEP = 3  # All of it is smooth, so it is worked out on every third pixel.
_LAMP_SIZE, _LAMP_FIELD = Size(320, 320), 2.2
_CONTACT_METRES = 0.3  # Things further in front of a wall do not darken it.


def shadows(room: Room, view: Scan, camera: PinholeCamera) -> np.ndarray:
    """How much darker each pixel is, behind things as the first lamp sees them and close around them."""
    nearness = np.maximum(view.nearness[1::_STEP, 1::_STEP], 0.02)
    blur = camera.focal_length / _STEP * room.light.softness
    # On a plane, nearness equals its own blur.
    closer = (cv2.GaussianBlur(nearness, (0, 0), 2 * blur) - nearness) / nearness**2
    darkness = room.light.contact * np.tanh(closer.clip(0, _CONTACT_METRES) * 25)
    if room.light.shadow:
        darkness += room.light.shadow * cv2.GaussianBlur(_cast(room, nearness, camera), (0, 0), blur)
    return cv2.resize(darkness, camera.size)


def with_glare(picture: np.ndarray, share: float) -> np.ndarray:
    """A lens spreads a share of the light, which shows around windows and lamps."""
    brightness = np.exp(picture)
    halo = cv2.GaussianBlur(brightness[1::_STEP, 1::_STEP] * np.float32(share), (0, 0), 2)
    return np.log(brightness + cv2.resize(halo, picture.shape[::-1]))


def _cast(room: Room, nearness: np.ndarray, camera: PinholeCamera) -> np.ndarray:
    position = room.light.lamps[0, :3]
    x, y, z = camera.position + camera.rotation[2] / np.median(nearness) - position
    lamp = PinholeCamera(
        position, orientation(math.atan2(y, x), math.atan2(z, math.hypot(x, y))), _LAMP_SIZE, _LAMP_FIELD
    )
    lit = scan(room.faces, room.textures, lamp)
    origin = lamp.matrix @ lamp.rotation @ (camera.position - position)
    return _hidden_from_lamp(nearness, camera.homography_to(lamp), origin, lit.seen, lit.matrices)


@njit(cache=True, fastmath=True, error_model="numpy")
def _hidden_from_lamp(
    nearness: np.ndarray, turn: np.ndarray, origin: np.ndarray, seen: np.ndarray, matrices: np.ndarray
) -> np.ndarray:
    hidden = np.zeros_like(nearness)
    for row in range(nearness.shape[0]):
        for column in range(nearness.shape[1]):
            x, y, depth = _STEP * column + 1.5, _STEP * row + 1.5, 1 / nearness[row, column]
            u = (turn[0, 0] * x + turn[0, 1] * y + turn[0, 2]) * depth + origin[0]
            v = (turn[1, 0] * x + turn[1, 1] * y + turn[1, 2]) * depth + origin[1]
            w = (turn[2, 0] * x + turn[2, 1] * y + turn[2, 2]) * depth + origin[2]
            if 0 < u < w * seen.shape[1] - 1e-6 and 0 < v < w * seen.shape[0] - 1e-6:
                # Testing against the face's plane, not its stored depth, leaves no stripes on slanted walls.
                face = seen[int(v / w), int(u / w)]
                hidden[row, column] = (
                    matrices[face, 2, 0] * u + matrices[face, 2, 1] * v + matrices[face, 2, 2] * w > 1.01
                )
    return hidden
