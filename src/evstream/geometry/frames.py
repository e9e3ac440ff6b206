"""Coordinate frames: their names, and poses as 4x4 matrices."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

LINK, OPTICAL, IMU, RGB = ("event_camera_link", "event_camera_optical_frame", "imu_link", "camera_optical_frame")
ODOM = "odom"

# From optical axes (x right, y down, z ahead) to REP 103's body axes (x ahead, y left, z up).
OPTICAL_TO_LINK = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]], float)


def turn(x: float, y: float, z: float) -> np.ndarray:
    """The 3x3 matrix of a rotation vector."""
    return cv2.Rodrigues(np.array([x, y, z], float))[0]


def turn_vector(rotation: np.ndarray) -> np.ndarray:
    """The rotation vector of a 3x3 matrix."""
    return cv2.Rodrigues(np.ascontiguousarray(rotation))[0].ravel()


def turn_angle(rotation: np.ndarray) -> float:
    return math.acos(min(max((rotation[0, 0] + rotation[1, 1] + rotation[2, 2] - 1) / 2, -1), 1))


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
