"""Between pixels, counted from the picture's corner, and rays in the optical frame."""

from __future__ import annotations

import math
from functools import cached_property, lru_cache
from pathlib import Path

import cv2
import numpy as np
from numba import njit

from evstream.errors import InputError, one_line
from evstream.events import Size
from evstream.samples import Calibration, Device
from evstream.yaml_files import read_yaml

_ASSUMED_FIELD_OF_VIEW = math.radians(65)
_FISHEYE = ("equidistant", "equi", "fisheye", "kannala_brandt", "kannala_brandt4", "kb4")
_RADIAL = ("plumb_bob", "rational_polynomial", "radtan", "radial_tangential", "brown_conrady", "")
_COEFFICIENTS = dict.fromkeys(_FISHEYE, 4) | dict.fromkeys(_RADIAL, 14) | dict.fromkeys(("none", "pinhole"), 0)
_LARGEST_NUMBER = 1e6


def pinhole(size: Size, focal: float, device: Device = Device.EVENT_CAMERA) -> Calibration:
    return Calibration(0, device, size, (focal, 0, size.width / 2 - 0.5, 0, focal, size.height / 2 - 0.5, 0, 0, 1))


def read_calibration(path: Path) -> Calibration:
    """From the YAML that camera_calibration writes."""
    try:
        fields = read_yaml(path)
        matrix, distortion = (
            tuple(map(float, fields[name]["data"])) for name in ("camera_matrix", "distortion_coefficients")
        )
        size = Size(int(fields["image_width"]), int(fields["image_height"])).checked()
        calibration = Calibration(
            0, Device.EVENT_CAMERA, size, matrix, str(fields.get("distortion_model", "plumb_bob")), distortion
        )
    except KeyError as error:
        raise InputError(f"the calibration {path} lacks {error}") from error
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"cannot read the calibration {path}: {one_line(error)}") from error
    if len(matrix) != 9 or not calibration.is_calibrated:
        raise InputError(f"the calibration {path} needs nine numbers in camera_matrix, with positive focal lengths")
    if problem := lens_problem(calibration):
        raise InputError(f"the calibration {path} cannot be used: {problem}")
    return calibration


@lru_cache(8)
def lens_problem(calibration: Calibration) -> str:
    """Why it describes no lens that we can use. Empty if it does, or if it says that it is uncalibrated."""
    if not any(calibration.matrix):
        return ""
    model = _model_name(calibration)
    if model not in _COEFFICIENTS:
        return (
            f"its lens model {calibration.distortion_model[:40]!r} is not plumb_bob, rational_polynomial or equidistant"
        )
    if any(calibration.distortion[_COEFFICIENTS[model] :]):
        return f"{model} takes at most {_COEFFICIENTS[model]} coefficients"
    numbers = (*calibration.matrix, *calibration.distortion, *calibration.size)
    if calibration.is_calibrated and max(map(abs, numbers)) < _LARGEST_NUMBER:
        with np.errstate(all="ignore"):
            lens = Lens(calibration)
        left, top, right, bottom = lens.bounds
        if np.isfinite(lens.borders).all() and min(right - left, bottom - top, np.linalg.det(lens.matrix)) > 1e-3:
            return ""
    return "its numbers describe no lens"


def _model_name(calibration: Calibration) -> str:
    return calibration.distortion_model.strip().lower().replace("-", "_").replace(" ", "_")


class Lens:
    def __init__(self, calibration: Calibration) -> None:
        self.size = calibration.size
        self.matrix = np.reshape(calibration.matrix, (3, 3))
        self._is_fisheye = _model_name(calibration) in _FISHEYE
        self._distortion = np.array([*calibration.distortion, *[0.0] * 14][: 4 if self._is_fisheye else 14])
        width, height = self.size
        edges = self.rays(np.array([(0, height / 2), (width / 2, 0), (width, height / 2), (width / 2, height)]))
        left, top, right, bottom = edges[:, :2] / edges[:, 2:]
        self.bounds = np.array([left[0], top[1], right[0], bottom[1]])  # Of its view, on a plane 1 ahead.
        # The planes through the camera that bound its view, with normals pointing inwards.
        self.borders = np.array([(1, 0, -left[0]), (0, 1, -top[1]), (-1, 0, right[0]), (0, -1, bottom[1])])
        self.field_of_view = math.atan(right[0]) - math.atan(left[0])
        self._sources: dict[tuple[int, ...], np.ndarray] = {}

    @cached_property
    def straight(self) -> Lens:
        """A pinhole with the same borders."""
        if not (self._is_fisheye or self._distortion.any()):
            return self
        (width, height), (left, top, right, bottom) = self.size, self.bounds
        across, down = width / (right - left), height / (bottom - top)
        matrix = across, 0, -left * across - 0.5, 0, down, -top * down - 0.5, 0, 0, 1
        return Lens(Calibration(0, Device.EVENT_CAMERA, self.size, matrix))

    def straightened(self, planes: np.ndarray) -> np.ndarray:
        """Planes that each span the picture, as `straight` would see them."""
        if self.straight is self:
            return planes
        if (sides := planes.shape[:0:-1]) not in self._sources:
            scale = np.divide(self.size, sides)
            centres = np.stack(np.meshgrid(*(np.arange(side) + 0.5 for side in sides)), 2)
            self._sources[sides] = (self.pixels(self.straight.rays(centres * scale)) / scale - 0.5).astype(np.float32)
        sources = self._sources[sides]
        return np.stack([cv2.remap(plane, sources[..., 0], sources[..., 1], cv2.INTER_LINEAR) for plane in planes])

    @classmethod
    def assumed(cls, size: Size) -> Lens:
        return cls(pinhole(size, size.width / 2 / math.tan(_ASSUMED_FIELD_OF_VIEW / 2)))

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        rays = np.ones((*pixels.shape[:-1], 3))
        if pixels.size:
            undistort = cv2.fisheye.undistortPoints if self._is_fisheye else cv2.undistortPoints
            rays[..., :2] = undistort(pixels.reshape(-1, 1, 2) - 0.5, self.matrix, self._distortion).reshape(
                pixels.shape
            )
        return rays / np.linalg.norm(rays, axis=-1, keepdims=True)

    def pixels(self, rays: np.ndarray) -> np.ndarray:
        if not rays.size:
            return rays[..., :2]
        project = cv2.fisheye.projectPoints if self._is_fisheye else cv2.projectPoints
        points, _ = project(
            np.ascontiguousarray(rays).reshape(-1, 1, 3), np.zeros(3), np.zeros(3), self.matrix, self._distortion
        )
        return points.reshape(*rays.shape[:-1], 2) + 0.5


def spans_within(lines: np.ndarray, borders: np.ndarray) -> np.ndarray:
    """From what share to what share of its length each line is inside all the border planes."""
    return _spans_inside(lines @ borders.T)


@njit(cache=True)
def _spans_inside(distances: np.ndarray) -> np.ndarray:
    spans = np.empty((len(distances), 2))
    for line in range(len(distances)):
        enters, leaves = 0.0, 1.0
        for start, end in distances[line].T:
            if start < 0:
                enters = max(enters, 1.0 if end < 0 else start / (start - end))
            if end < 0:
                leaves = min(leaves, 0.0 if start < 0 else start / (start - end))
        spans[line] = enters, leaves
    return spans


def points_along(lines: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return lines[:, :1] + (lines[:, 1:] - lines[:, :1]) * shares[..., None]
