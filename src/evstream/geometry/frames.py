"""Coordinate frames: their names, and poses as 4x4 matrices."""

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from evstream.errors import InputError

LINK, OPTICAL, IMU, RGB = ("event_camera_link", "event_camera_optical_frame", "imu_link", "camera_optical_frame")
_MOST_FRAMES = 1000
_LARGEST = 1e8  # Metres. A map may be placed from the centre of the Earth.

# From optical axes (x right, y down, z ahead) to REP 103's body axes (x ahead, y left, z up).
OPTICAL_TO_LINK = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]], float)


def turn(x: float, y: float, z: float) -> np.ndarray:
    """The 3x3 matrix of a rotation vector."""
    return cv2.Rodrigues(np.array([x, y, z], float))[0]


def turn_vector(rotation: np.ndarray) -> np.ndarray:
    """The rotation vector of a 3x3 matrix."""
    return cv2.Rodrigues(np.ascontiguousarray(rotation))[0].ravel()


def pose_of(values: Sequence[float]) -> np.ndarray:
    """From x, y, z, roll, pitch and yaw, as in a URDF."""
    pose = np.eye(4)
    roll, pitch, yaw = values[3:]
    pose[:3, :3], pose[:3, 3] = turn(0, 0, yaw) @ turn(0, pitch, 0) @ turn(roll, 0, 0), values[:3]
    return pose


def quaternion(rotation: np.ndarray) -> list[float]:
    """x, y, z, w."""
    vector = turn_vector(rotation)
    angle = np.linalg.norm(vector)
    return [*(vector * 0.5 * np.sinc(angle / (2 * np.pi))).tolist(), float(np.cos(angle / 2))]


class TransformTree:
    """Static transforms, as /tf_static gives them."""

    def __init__(self) -> None:
        self._parents: dict[str, tuple[str, np.ndarray]] = {}

    def add(self, message: Any) -> None:
        """Takes the sound transforms, and then raises `InputError` if there was another."""
        unsound = ""
        for stamped in message.transforms:
            q, shift = stamped.transform.rotation, stamped.transform.translation
            child = stamped.child_frame_id.lstrip("/")
            if not (0 < math.hypot(q.x, q.y, q.z, q.w) < _LARGEST and math.hypot(shift.x, shift.y, shift.z) < _LARGEST):
                unsound = f"the transform to {child[:40]!r} is not a pose"
                continue
            axis, pose = np.array([q.x, q.y, q.z]), np.eye(4)
            sine = np.linalg.norm(axis)
            pose[:3, :3] = turn(*axis * (2 * np.arctan2(sine, q.w) / (sine or 1)))
            pose[:3, 3] = shift.x, shift.y, shift.z
            if child in self._parents or len(self._parents) < _MOST_FRAMES:
                self._parents[child] = stamped.header.frame_id.lstrip("/"), pose
        if unsound:
            raise InputError(unsound)

    def pose(self, frame: str, within: str) -> np.ndarray | None:
        """Takes points of `frame` into `within`, if transforms connect the two."""
        (root, own), (other_root, other) = self._to_root(frame), self._to_root(within)
        # One name for both says nothing: drivers give it to an IMU whose axes are the chip's.
        return np.linalg.inv(other) @ own if root == other_root and frame != within else None

    def _to_root(self, frame: str) -> tuple[str, np.ndarray]:
        frame, pose = frame.lstrip("/"), np.eye(4)
        for _ in self._parents:
            if frame not in self._parents:
                break
            frame, step = self._parents[frame]
            pose = step @ pose
        return frame, pose
