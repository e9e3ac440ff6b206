"""The events of a picture that moves a little, fast enough to train on.

Over a few milliseconds, an edge fires events in proportion to its contrast and to how far it
sweeps. Drawing events from that density needs one picture, where the pixel-exact
`evstream.simulation.sensor` needs one per step of the sweep.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numba import njit

from evlayout_ros.simulation.camera import PinholeCamera
from evstream.events import Events, Size
from evstream.simulation.rng import Rng

_WORKING_PIXELS = 110_000
_THRESHOLD = 0.2
_MOST_HERTZ = 21.7  # Per pixel: an EVK4's rate limiter at 20 million events a second.


@dataclass(frozen=True)
class Response:
    """How one sensor answers to light."""

    faintest: float  # Slopes of log brightness per pixel, below which few events fire
    saturation: float  # and above which the refractory time caps them.
    on_gain: float
    scatter: float
    sensitivity: np.ndarray  # Both vary across a real picture, with the light and the lens.
    noisiness: np.ndarray
    noise_by_brightness: float
    noise_on_share: float

    @classmethod
    def random(cls, rng: Rng) -> Response:
        def patchy(deviation: float) -> np.ndarray:
            return rng.arrays.lognormal(0, deviation, (4, 6)).astype(np.float32)

        return cls(
            rng.log_between(0.001, 0.02),
            rng.log_between(0.04, 0.6),
            rng.log_between(0.6, 1.6),
            rng.between(1.0, 2.0),
            patchy(rng.between(0.1, 0.6)),
            patchy(rng.between(0, 0.6)),
            rng.between(-0.6, 0.2),
            rng.between(0.2, 0.8),
        )


def working_camera(camera: PinholeCamera) -> PinholeCamera:
    """The same view, at the resolution that sweeps are worked out in."""
    shrink = math.sqrt(_WORKING_PIXELS / (camera.size.width * camera.size.height))
    return replace(camera, size=Size(*(round(side * shrink) for side in camera.size)))


class Sweep:
    """`picture` is the view at the end. `motion` is its pan, tilt, roll and approach, in radians."""

    def __init__(self, picture: np.ndarray, focal: float, motion: np.ndarray, response: Response) -> None:
        self._picture, self._focal, self._motion, self._response = picture, focal, motion, response
        self._density = _signed_density(picture, focal, motion, response.faintest, response.saturation)
        self._density *= cv2.resize(response.sensitivity, picture.shape[::-1])
        gain = np.float32(response.on_gain)
        self._strength = np.maximum(self._density * gain, self._density / -gain)

    def in_light(self, size: Size, duration: int, lux: float, rng: Rng) -> Events:
        """As many events as the contrast gives. In the dark, pixels are noisier and slower."""
        pixels = size.width * size.height
        signal, noise = (
            float(self._strength.mean()) / _THRESHOLD * pixels,
            10 / math.sqrt(lux) * pixels * duration / 1e6,
        )
        count = rng.arrays.poisson(min(signal + noise, _MOST_HERTZ * pixels * duration / 1e6))
        latency = min(300 * (300 / lux) ** 0.6, 3000)
        return self.events(size, count, noise / (signal + noise), duration, latency, rng)

    def events(self, size: Size, count: int, noise_share: float, duration: int, latency_us: float, rng: Rng) -> Events:
        response, arrays, events = self._response, rng.arrays, Events.allocate(count)
        if not count:
            return events
        noise = cv2.resize(response.noisiness, self._picture.shape[::-1])
        noise *= np.exp(self._picture * np.float32(response.noise_by_brightness))
        noise *= np.float32(max(noise_share, 1e-6) / noise.sum())
        strength = self._strength * np.float32((1 - noise_share) / (self._strength.sum() + 1e-9))
        _draw_events(
            strength, noise, self._density, self._focal, self._motion,
            np.cumsum(arrays.standard_exponential(count + 1)),
            arrays.random((count, 4), np.float32),
            arrays.standard_exponential(count, np.float32) * np.float32(latency_us / duration),
            response.noise_on_share, response.scatter, size.width, size.height, duration,
            *events.columns,
        )  # fmt: skip
        return events


def picture_motion(angular_velocity: np.ndarray, seconds: float) -> np.ndarray:
    """The `motion` that a camera causes by turning, about its optical axes."""
    x, y, z = angular_velocity * seconds
    return np.array([-y, x, -z, 0])


@njit(cache=True, fastmath=True, inline="always")
def _flow(x: float, y: float, focal: float, motion: np.ndarray) -> tuple[float, float]:
    """Pixels moved, at (x, y) from the centre, under pan, tilt, roll and approach."""
    pan, tilt, roll, approach = motion[0], motion[1], motion[2], motion[3]
    outward = (pan * x + tilt * y) / focal + approach
    return pan * focal + x * outward - roll * y, tilt * focal + y * outward + roll * x


@njit(cache=True, fastmath=True, error_model="numpy")
def _signed_density(
    picture: np.ndarray, focal: float, motion: np.ndarray, faintest: float, saturation: float
) -> np.ndarray:
    height, width = picture.shape
    density = np.zeros_like(picture)
    for row in range(1, height - 1):
        for column in range(1, width - 1):
            across = (picture[row, column + 1] - picture[row, column - 1]) / 2
            down = (picture[row + 1, column] - picture[row - 1, column]) / 2
            u, v = _flow(column - width / 2, row - height / 2, focal, motion)
            slope = math.sqrt(across * across + down * down)
            response = slope / ((slope + faintest) * (1 + slope / saturation))
            density[row, column] = -(across * u + down * v) * response
    return density


@njit(cache=True, fastmath=True, error_model="numpy")
def _draw_events(
    strength: np.ndarray, noise: np.ndarray, density: np.ndarray, focal: float, motion: np.ndarray,
    marks: np.ndarray, uniform: np.ndarray, delays: np.ndarray,
    noise_on_share: float, scatter: float, sensor_width: int, sensor_height: int, duration: int,
    t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray,
) -> None:  # fmt: skip
    """Walk the cumulative density past the Poisson `marks`, moving each event back to its time."""
    height, width = strength.shape
    count = len(t)
    # The margin keeps rounding from leaving the last mark, and so an event, undrawn.
    scale = 1.0001 * marks[-1] / (strength.astype(np.float64).sum() + noise.astype(np.float64).sum())
    drawn, slot, total = 0, 0, 0.0
    stride = 1_000_000_007 % count  # Prime, so every slot in time is visited once.
    for row in range(height):
        for column in range(width):
            weight = strength[row, column] + noise[row, column]
            total += weight * scale
            while drawn < count and marks[drawn] < total:
                slot += stride - count * (slot + stride >= count)
                px = column + 0.5 + (uniform[drawn, 0] - 0.5) * scatter
                py = row + 0.5 + (uniform[drawn, 1] - 0.5) * scatter
                if uniform[drawn, 2] * weight < noise[row, column]:
                    p[slot] = uniform[drawn, 3] < noise_on_share
                else:
                    u, v = _flow(column - width / 2, row - height / 2, focal, motion)
                    age = 1 - slot / count + delays[drawn]
                    px, py = px - u * age, py - v * age
                    p[slot] = density[row, column] > 0
                if not (0 <= px < width and 0 <= py < height):
                    px, py = uniform[drawn, 0] * width, uniform[drawn, 1] * height
                t[slot] = int(slot / count * duration)
                x[slot] = min(int(px * sensor_width / width), sensor_width - 1)
                y[slot] = min(int(py * sensor_height / height), sensor_height - 1)
                drawn += 1
