"""What a picture shows of how its camera is held, in terms that do not depend on the picture's shape."""

import numpy as np


def view_numbers(up: np.ndarray, half_tangents: np.ndarray) -> np.ndarray:
    """How upright lines slant at the centre, where the horizon lies, and the logarithm of the view's size.

    `up` is in the optical frame. `half_tangents` are of half the field of view, across and down.
    """
    across, down = half_tangents
    return np.stack([up[0] / -up[1] * down / across, up[2] / -up[1] / down, np.log(across * down) / 2])


def up_of(numbers: np.ndarray, half_tangents: np.ndarray) -> np.ndarray:
    across, down = half_tangents
    up = np.array([numbers[0] * across / down, -1, numbers[1] * down])
    return up / np.linalg.norm(up)


def focal_of(numbers: np.ndarray, pixels: int) -> float:
    return float(np.sqrt(pixels) / 2 / np.exp(numbers[2]))
