"""A camera that moves through a room: its events, IMU, illuminance, frames and true layout."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from evlayout_ros.estimator import Estimate
from evlayout_ros.mapping.placement import place
from evlayout_ros.simulation.camera import PinholeCamera, orientation
from evlayout_ros.simulation.room import Room
from evlayout_ros.simulation.sweep import Response, Sweep, picture_motion, working_camera
from evlayout_ros.simulation.view import View
from evstream.events import Size
from evstream.geometry.frames import OPTICAL_TO_LINK, turn_vector
from evstream.geometry.lens import Lens, pinhole
from evstream.samples import Device, Frame, Illuminance, Imu, Mounting, Sample
from evstream.simulation.rng import Rng

Path = Callable[[float], PinholeCamera]  # The camera at each second.
MOTIONS = ("hand", "head", "robot")

SLICE_US = 2_500  # Also the IMU's period.
_WIDE_SIZE, _WIDE_MARGIN = Size(1000, 750), 0.62
_REDRAW_RADIANS, _REDRAW_METRES = 0.2, 0.015
_EXPOSURE_SECONDS = 0.008
_GRAVITY = np.array([0, 0, 9.80665])


def random_path(room: Room, start: PinholeCamera, motion: str, turn_rate: float, rng: Rng) -> Path:
    """A hand shakes, a head swings mostly sideways, and a robot drives an arc. `turn_rate` is the peak."""
    ahead = start.rotation[2]
    angles = np.array([math.atan2(ahead[1], ahead[0]), math.asin(ahead[2]), 0])
    shares = {"hand": (1, 0.7, 0.4), "head": (1, 0.4, 0.15), "robot": (1, 0.04, 0.02)}[motion]
    swing = {"hand": 0.22, "head": 0.45, "robot": 0.7}[motion]
    speeds = max(turn_rate / swing, 0.5) * rng.arrays.uniform(0.7, 1.3, 3)
    amplitudes, phases = (
        turn_rate * np.array(shares) / np.linalg.norm(shares) / speeds,
        rng.arrays.uniform(0, math.tau, 3),
    )
    free = min(room.clearance(*start.position[:2]), room.gaps(start.position[None, :2])[0])
    reach = min(max(free - 0.25, 0), 0.5 if motion == "robot" else 0.04)

    def camera(seconds: float) -> PinholeCamera:
        shift = reach * np.sin(np.array([0.6, 0.8, 0]) * seconds) * math.sqrt(0.5)
        return replace(
            start,
            position=start.position + shift,
            rotation=orientation(*angles + amplitudes * np.sin(speeds * seconds + phases)),
        )

    return camera


@dataclass(frozen=True)
class Rig:
    """The frame camera sits where the event camera does, with another lens. Its pictures are grey."""

    lux: float = 300.0
    frame_size: Size = Size(480, 270)
    frame_period_us: int = 40_000
    frame_zoom: float = 1.05


class RoomSequence:
    def __init__(self, room: Room, path: Path, rig: Rig, rng: Rng) -> None:
        self._room, self._path, self._rig, self._rng = room, path, rig, rng
        self._response, self._gyro_bias = Response.random(rng), rng.arrays.normal(0, 0.003, 3)
        first = path(0)
        self.size, self._calibration = first.size, pinhole(first.size, first.focal_length)
        self._view = self._drawn(first)
        self._exposure = -float(np.quantile(self._view.picture, 0.6)) + math.log(0.22 * rig.lux / 300)

    def setup(self) -> list[Sample]:
        return [
            self._calibration,
            Mounting(0, Device.IMU, OPTICAL_TO_LINK.T),
            Mounting(0, Device.RGB_CAMERA, np.eye(4)),
        ]

    def samples(self, start: int, end: int) -> Iterator[Sample | Estimate]:
        """With the true layout at each frame."""
        for t in range(start + SLICE_US, end + 1, SLICE_US):
            camera = working_camera(self._path(t / 1e6))
            motion = picture_motion(self._angular_velocity((t - SLICE_US / 2) / 1e6), SLICE_US / 1e6)
            events = Sweep(self.picture(camera), camera.focal_length, motion, self._response).in_light(
                self.size, SLICE_US, self._rig.lux, self._rng
            )
            yield from self.others(t)
            yield replace(events, t=events.t + t - SLICE_US)

    def others(
        self, t: int, foreground: Callable[[np.ndarray], np.ndarray] | None = None
    ) -> Iterator[Sample | Estimate]:
        """All but the events, at the end of one slice. `foreground` may paint over a frame."""
        seconds, arrays, step = t / 1e6, self._rng.arrays, 0.01
        camera = self._path(seconds)
        acceleration = (
            self._path(seconds + step).position - 2 * camera.position + self._path(seconds - step).position
        ) / step**2
        rate = self._angular_velocity(seconds) + self._gyro_bias + arrays.normal(0, 0.004, 3)
        force = camera.rotation @ (acceleration + _GRAVITY) + arrays.normal(0, 0.04, 3)
        yield Imu(t, *(tuple((OPTICAL_TO_LINK[:3, :3] @ vector).tolist()) for vector in (rate, force)))
        if t % 200_000 == SLICE_US:
            yield Illuminance(t, self._rig.lux * arrays.lognormal(0, 0.02))
        if t % self._rig.frame_period_us == 0:
            yield from self._frame(t, foreground)
            tracked = self._view_for(camera).labels(camera)
            placement = place(tracked.wireframe, Lens(self._calibration), -camera.rotation[:, 2], camera.position[2])
            yield Estimate(t, self.size, tracked, placement, False)

    def picture(self, camera: PinholeCamera) -> np.ndarray:
        view = self._view_for(camera)
        return camera.reprojected(view.picture, view.camera)

    def _frame(self, t: int, foreground: Callable[[np.ndarray], np.ndarray] | None) -> Iterator[Sample]:
        rig = self._rig
        field_of_view = 2 * math.atan(math.tan(self._path(0).field_of_view / 2) / rig.frame_zoom)
        cameras = [
            replace(self._path(t / 1e6 + share * _EXPOSURE_SECONDS), size=rig.frame_size, field_of_view=field_of_view)
            for share in np.linspace(-0.5, 0.5, 5)
        ]
        blurred = np.log(np.mean([np.exp(self.picture(camera)) for camera in cameras], 0))
        grey = cv2.convertScaleAbs(
            np.exp(((foreground(blurred) if foreground else blurred) + self._exposure) / 2.2), alpha=255
        )
        yield replace(pinhole(rig.frame_size, cameras[0].focal_length, Device.RGB_CAMERA), t=t)
        yield Frame.of(t, grey, "mono8")

    def _angular_velocity(self, seconds: float) -> np.ndarray:
        before, after = (self._path(seconds + step).rotation for step in (-5e-4, 5e-4))
        return turn_vector(before @ after.T) / 1e-3

    def _view_for(self, camera: PinholeCamera) -> View:
        drawn = self._view.camera
        turned = np.linalg.norm(turn_vector(camera.rotation @ drawn.rotation.T))
        if turned > _REDRAW_RADIANS or np.linalg.norm(camera.position - drawn.position) > _REDRAW_METRES:
            self._view = self._drawn(camera)
        return self._view

    def _drawn(self, camera: PinholeCamera) -> View:
        return View.of(
            self._room, replace(camera, size=_WIDE_SIZE, field_of_view=self._path(0).field_of_view + _WIDE_MARGIN)
        )
