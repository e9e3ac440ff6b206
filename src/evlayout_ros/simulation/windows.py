"""Labelled windows of events, fast enough to train on.

Over a few milliseconds, an edge fires events in proportion to its contrast and to how far it
sweeps. Drawing events from that density needs one picture, where the pixel-exact
`evstream.sensor` needs one per step of the sweep.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numba import njit

from evlayout_ros.simulation.camera import Camera
from evlayout_ros.simulation.room import random_room
from evlayout_ros.simulation.textures import Textures
from evlayout_ros.simulation.view import View, random_camera
from evlayout_ros.wireframe import Wireframe
from evstream.chance import Chance
from evstream.events import Events, Size
from evstream.frames import turn

WINDOW_US = 10_000
_VIEW_SIZE = Size(704, 528)
_VIEWS_PER_ROOM = 3
_WORKING_PIXELS = 110_000
_SENSORS = {Size(1280, 720): 6, Size(640, 480): 2, Size(640, 360): 1, Size(346, 260): 1.5, Size(320, 320): 0.4, Size(128, 128): 0.2}


@dataclass(frozen=True)
class LabelledWindow:
    events: Events
    size: Size
    truth: Wireframe  # At the window's end.


def random_views(chance: Chance, textures: Textures) -> Iterator[View]:
    while True:
        room = random_room(chance, textures)
        for _ in range(_VIEWS_PER_ROOM):
            yield View.of(room, random_camera(room, chance, _VIEW_SIZE, chance.between(1.05, 1.85)))


def random_window(view: View, chance: Chance) -> LabelledWindow:
    size = chance.one_of(list(_SENSORS), list(_SENSORS.values()))
    camera = _turned_within(view.camera, size, chance)
    shrink = math.sqrt(_WORKING_PIXELS / (size.width * size.height))
    working = replace(camera, size=Size(round(size.width * shrink), round(size.height * shrink)))
    picture = working.reprojected(view.picture, view.camera)
    truth = view.labels(camera)
    if chance.happens(0.5):
        picture = cv2.flip(picture, 1)
        truth = replace(
            truth,
            lines=truth.lines * (-1, 1) + (size.width, 0),
            junctions=truth.junctions * (-1, 1) + (size.width, 0),
        )
    noise_share = chance.log_between(0.02, 0.3 if chance.happens(0.8) else 0.7)
    if chance.happens(0.025):
        noise_share, truth = 1.0, Wireframe()
    count = min(chance.log_between(12_000, 120_000), size.width * size.height * chance.between(0.2, 0.7))
    events = _swept_events(picture, working.focal_length, size, int(count), noise_share, chance)
    return LabelledWindow(events, size, truth)


def _turned_within(wide: Camera, size: Size, chance: Chance) -> Camera:
    """A narrower camera whose picture lies inside the wide one's."""
    zoom = chance.between(0.62, 0.92)
    corners = np.array([[(0, 0), (size.width, 0), size, (0, size.height)]], float)
    while True:
        rotation = turn(chance.around(0, 0.08), chance.around(0, 0.08), chance.around(0, 0.11))
        field_of_view = 2 * math.atan(zoom * math.tan(wide.field_of_view / 2))
        camera = Camera(wide.position, rotation @ wide.rotation, size, field_of_view)
        seen = cv2.perspectiveTransform(corners, camera.homography_to(wide))
        if (seen >= 0).all() and (seen <= wide.size).all():
            return camera
        zoom *= 0.97


def _swept_events(
    picture: np.ndarray, focal: float, size: Size, count: int, noise_share: float, chance: Chance
) -> Events:
    height, width = picture.shape
    heading = chance.between(0, math.tau)
    sweep = chance.log_between(0.001, 0.012 if chance.happens(0.7) else 0.035) * width / focal
    motion = sweep * np.array([math.cos(heading), math.sin(heading), chance.around(0, 0.7), chance.around(0, 0.3)])
    density = _signed_density(picture, focal, motion, chance.log_between(0.001, 0.02), chance.log_between(0.04, 0.6))
    # Sensitivity and noise both vary across a real picture, with the light and the lens.
    density *= _patchy(picture.shape, chance.between(0.1, 0.6), chance)
    gain = chance.log_between(0.6, 1.6)
    strength = np.maximum(density * np.float32(gain), density * np.float32(-1 / gain))
    noise = _patchy(picture.shape, chance.between(0, 0.6), chance)
    noise *= np.exp(picture * np.float32(chance.between(-0.6, 0.2)))
    noise *= np.float32(noise_share / noise.sum())
    strength *= np.float32((1 - noise_share) / (strength.sum() + 1e-9))

    arrays = chance.arrays
    events = Events.allocate(count)
    _draw_events(
        strength, noise, density, focal, motion,
        np.cumsum(arrays.standard_exponential(count + 1)),
        arrays.random((count, 4), np.float32),
        arrays.standard_exponential(count, np.float32) * np.float32(chance.log_between(0.03, 0.6)),
        chance.between(0.2, 0.8), chance.between(1.0, 2.0), size.width, size.height,
        *events.columns,
    )  # fmt: skip
    for _ in range(chance.count(1, 20) if chance.happens(0.2) else 0):
        hot = arrays.integers(0, count, chance.count(5, 100))
        events.x[hot], events.y[hot] = chance.count(0, size.width - 1), chance.count(0, size.height - 1)
    return events


def _patchy(shape: tuple[int, ...], deviation: float, chance: Chance) -> np.ndarray:
    coarse = chance.arrays.lognormal(0, deviation, (4, 6)).astype(np.float32)
    return cv2.resize(coarse, shape[::-1])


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
    """Faint slopes stay under the threshold, and the refractory time caps steep ones."""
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
    noise_on_share: float, scatter: float, sensor_width: int, sensor_height: int,
    t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray,
) -> None:  # fmt: skip
    """Walk the cumulative density past the Poisson `marks`, moving each event back to its time."""
    height, width = strength.shape
    count = len(t)
    scale = marks[-1] / (strength.astype(np.float64).sum() + noise.astype(np.float64).sum())
    drawn, slot, total = 0, 0, 0.0
    stride = 1_000_003 % count  # Prime, so every slot in time is visited once.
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
                t[slot] = int(slot / count * WINDOW_US)
                x[slot] = min(int(px * sensor_width / width), sensor_width - 1)
                y[slot] = min(int(py * sensor_height / height), sensor_height - 1)
                drawn += 1
