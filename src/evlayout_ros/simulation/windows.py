"""Labelled windows of events, each from another room, pose and sensor."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from evlayout_ros.simulation.camera import PinholeCamera
from evlayout_ros.simulation.room import random_room
from evlayout_ros.simulation.sweep import Response, Sweep, picture_motion, working_camera
from evlayout_ros.simulation.textures import Textures
from evlayout_ros.simulation.view import View, random_camera
from evlayout_ros.wireframe import Wireframe
from evstream.events import Events, Size
from evstream.geometry.frames import turn
from evstream.simulation.rng import Rng

WINDOW_US = 10_000
_VIEW_SIZE = Size(705, 528)
_MOST_FURNITURE = 0.6  # Of a view. Beyond that, the camera stands in it.
_SENSORS = {
    Size(1280, 720): 6,
    Size(640, 480): 2,
    Size(640, 360): 1,
    Size(346, 260): 1.5,
    Size(320, 320): 0.4,
    Size(128, 128): 0.2,
}


@dataclass(frozen=True)
class LabelledWindow:
    events: Events
    size: Size
    truth: Wireframe  # At the window's end.

    def varied(self, rng: Rng, may_shorten: bool = True) -> "LabelledWindow":
        """Perhaps mirrored, perhaps with its polarity flipped, and shorter."""
        events, truth = self.events[round(len(self.events) * rng.between(0, 0.6 * may_shorten)) :], self.truth
        if rng.happens(0.5):
            events, truth = replace(events, x=self.size.width - 1 - events.x), truth.mirrored(self.size.width)
        return LabelledWindow(replace(events, p=1 - events.p) if rng.happens(0.5) else events, self.size, truth)


def random_views(rng: Rng, textures: Textures, per_room: int = 3) -> Iterator[View]:
    while True:
        room = random_room(rng, textures)
        for _ in range(per_room):
            view = View.of(room, random_camera(room, rng, _VIEW_SIZE, rng.between(1.2, 1.9)))
            if view.furniture.mean() < _MOST_FURNITURE:
                yield view


def random_window(view: View, rng: Rng) -> LabelledWindow:
    size = rng.one_of(list(_SENSORS), list(_SENSORS.values()))
    camera = _turned_within(view.camera, size, rng)
    working = working_camera(camera)
    picture = working.reprojected(view.picture, view.camera)
    truth = view.labels(camera).wireframe
    if rng.happens(0.5):
        picture, truth = cv2.flip(picture, 1), truth.mirrored(size.width)
    swept = rng.log_between(0.001, 0.012) if rng.happens(0.7) else rng.log_between(0.008, 0.05)
    is_fast = swept > 0.015  # Then the edges fire many events, and noise counts for little.
    noise_share = rng.log_between(0.02, 0.15 if is_fast else 0.3 if rng.happens(0.8) else 0.7)
    if rng.happens(0.025):
        noise_share, truth = 1.0, Wireframe()
    count = min(
        rng.log_between(40_000 if is_fast else 12_000, 120_000), size.width * size.height * rng.between(0.2, 0.7)
    )
    heading = rng.between(0, math.tau)
    reach = swept * working.size.width / working.focal_length
    motion = reach * np.array([math.cos(heading), math.sin(heading), rng.around(0, 0.7), rng.around(0, 0.3)])
    sweep = Sweep(picture, working.focal_length, motion, Response.random(rng))
    latency = WINDOW_US * rng.log_between(0.03, 0.25 if is_fast else 0.6)
    events = sweep.events(size, int(count), noise_share, WINDOW_US, latency, rng)
    for _ in range(rng.count(1, 20) if rng.happens(0.2) else 0):
        hot = rng.arrays.integers(0, len(events), rng.count(5, 100))
        events.x[hot], events.y[hot] = rng.count(0, size.width - 1), rng.count(0, size.height - 1)
    return LabelledWindow(events, size, truth)


def _turned_within(wide: PinholeCamera, size: Size, rng: Rng) -> PinholeCamera:
    """A narrower camera whose picture lies inside the wide one's."""
    zoom = rng.between(0.68, 0.95)
    corners = np.array([[(0, 0), (size.width, 0), size, (0, size.height)]], float)
    while True:
        rotation = turn(rng.around(0, 0.08), rng.around(0, 0.08), rng.around(0, 0.11))
        field_of_view = 2 * math.atan(zoom * math.tan(wide.field_of_view / 2))
        camera = PinholeCamera(wide.position, rotation @ wide.rotation, size, field_of_view)
        seen = cv2.perspectiveTransform(corners, camera.homography_to(wide))
        if (seen >= 0).all() and (seen <= wide.size).all():
            return camera
        zoom *= 0.97


def timed_window(view: View, duration: int, rng: Rng) -> LabelledWindow:
    """Of a fixed length, so that a slow turn or a dark room leaves few events on its edges."""
    size = rng.one_of(list(_SENSORS), list(_SENSORS.values()))
    window = measured_window(view, size, rng.log_between(0.2, 8), rng.log_between(5, 1000), duration, rng)
    return window.varied(rng, may_shorten=False)


def measured_window(view: View, size: Size, turn_rate: float, lux: float, duration: int, rng: Rng) -> LabelledWindow:
    """With the events that this speed, light and length of time give."""
    camera = _turned_within(view.camera, size, rng)
    working, response = working_camera(camera), Response.random(rng)
    axis = rng.arrays.standard_normal(3) * (1, 1, 0.4)
    motion = picture_motion(axis / np.linalg.norm(axis) * turn_rate, duration / 1e6)
    sweep = Sweep(working.reprojected(view.picture, view.camera), working.focal_length, motion, response)
    return LabelledWindow(sweep.in_light(size, duration, lux, rng), size, view.labels(camera).wireframe)
