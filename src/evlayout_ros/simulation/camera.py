"""A pinhole camera in a room. Its frame is the optical one: x right, y down, z ahead."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from evstream.events import Size
from evstream.geometry.frames import turn


@dataclass(frozen=True)
class PinholeCamera:
    position: np.ndarray
    rotation: np.ndarray  # From the room's axes to the camera's.
    size: Size
    field_of_view: float  # Horizontal, in radians.

    @property
    def focal_length(self) -> float:
        return self.size.width / 2 / math.tan(self.field_of_view / 2)

    @property
    def matrix(self) -> np.ndarray:
        """Intrinsics, with the picture's corner at (0, 0)."""
        focal, (width, height) = self.focal_length, self.size
        return np.array([[focal, 0, width / 2], [0, focal, height / 2], [0, 0, 1]])

    def homography_to(self, other: PinholeCamera) -> np.ndarray:
        """Maps our pixels to those of a camera in the same place."""
        return other.matrix @ other.rotation @ self.rotation.T @ np.linalg.inv(self.matrix)

    def reprojected(self, picture: np.ndarray, source: PinholeCamera) -> np.ndarray:
        """What we see, taken from a wider `picture` that `source` made in the same place."""
        to_corner = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
        homography = np.linalg.inv(to_corner) @ self.homography_to(source) @ to_corner
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpPerspective(picture, homography, self.size, None, flags, cv2.BORDER_REPLICATE)


def orientation(yaw: float, pitch: float, roll: float = 0.0) -> np.ndarray:
    """The rotation of a camera that faces `yaw` from the x axis and looks `pitch` upwards."""
    ahead = np.array([math.cos(yaw) * math.cos(pitch), math.sin(yaw) * math.cos(pitch), math.sin(pitch)])
    right = np.array([math.sin(yaw), -math.cos(yaw), 0])
    return turn(0, 0, roll) @ np.stack([right, np.cross(ahead, right), ahead])
