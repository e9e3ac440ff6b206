"""How the camera has turned, on events drawn from edges on the walls of a room."""

import numpy as np
import pytest

from evlayout_ros.tracking.attitude import Attitude
from evstream.events import Events, Size
from evstream.geometry.frames import OPTICAL_TO_LINK, turn, turn_angle, turn_vector
from evstream.geometry.lens import Lens, pinhole
from evstream.health import Health
from evstream.samples import Calibration, Device, Imu, Mounting, Pose
from support import random_events

SIZE, FOCAL, PERIOD = Size(320, 240), 215.0, 33_333
PINHOLE = pinhole(SIZE, FOCAL)
DISTORTED = Calibration(0, Device.EVENT_CAMERA, SIZE, PINHOLE.matrix, "equidistant", (0.05, 0, 0, 0))


def edges(seed):
    """Points along upright and level strokes on the walls of a room of 3 by 5 m."""
    rng = np.random.default_rng(seed)
    starts, is_upright = rng.uniform((-np.pi, -0.9), (np.pi, 0.7), (200, 2)), rng.random(200) < 0.5
    strokes = np.where(is_upright[:, None], (0, 0.3), (0.3, 0))
    around, down = (starts + rng.random((50, 200, 1)) * strokes).T
    rays = np.stack([np.sin(around), np.tan(down), np.cos(around)], -1).reshape(-1, 3)
    return rays / np.abs(rays / (1.5, 1.3, 2.5)).max(1, keepdims=True)


ROOM = edges(0)


def looking_round(seconds):
    return turn(0, 2.5 * seconds, 0) @ turn(0.12 * np.sin(7 * seconds), 0, 0) @ turn(0, 0, 0.05 * np.sin(5 * seconds))


def resting(seconds):
    return np.eye(3)


class Rig:
    def __init__(self, calibration=PINHOLE, is_calibrated=True, bias=None):
        self.attitude, self.lens, self.bias, self.t = Attitude(SIZE), Lens(calibration), bias, 0
        self.attitude.note(Mounting(0, Device.IMU, OPTICAL_TO_LINK.T))
        if is_calibrated:
            self.attitude.note(calibration)
        self.start, self.losses = None, 0

    def window(self, path, points, velocity):
        t = self.t - 1000
        rays = (points - np.multiply(velocity, t / 1e6)) @ path(t / 1e6)
        rays = rays[rays[:, 2] > 0.6 * np.linalg.norm(rays, axis=1)]
        pixels = (
            self.lens.pixels(rays)
            if self.lens.straight is not self.lens
            else rays[:, :2] / rays[:, 2:] * FOCAL + (160, 120)
        )
        x, y = pixels[((pixels >= 0) & (pixels < SIZE)).all(1)].T
        noise = random_events(600, SIZE, 2000, seed=t, start=t - 1000)
        return Events.join([Events.of(np.full(len(x), t), x, y, np.ones(len(x))), noise]).in_time_order()

    def run(self, seconds, path, points=ROOM, velocity=(0, 0, 0), each=lambda t: None):
        """Returns the largest error in degrees. `points` of None give no windows."""
        errors = []
        for _ in range(round(seconds * 1e6 / PERIOD)):
            self.t += PERIOD
            for t in () if self.bias is None else (self.t - 22_222, self.t - 11_111, self.t):
                rate = turn_vector(path(t / 1e6 - 1e-3).T @ path(t / 1e6 + 1e-3)) / 2e-3 + self.bias
                force = path(t / 1e6).T @ (0, -9.81, 0)
                self.attitude.note(Imu(t, *(tuple(OPTICAL_TO_LINK[:3, :3] @ own) for own in (rate, force))))
            each(self.t)
            self.attitude.update(self.t, None if points is None else self.window(path, points, velocity))
            self.losses += self.attitude.is_lost
            self.start = path(self.t / 1e6) if self.start is None else self.start
            errors.append(self.error(path, self.t))
        return max(errors)

    def error(self, path, t):
        return np.degrees(turn_angle(self.start @ self.attitude.at(t) @ path(t / 1e6).T))

    def health(self):
        self.attitude.describe(health := Health())
        return health


@pytest.mark.parametrize("bias", [None, (0.01, -0.02, 0.005)])
def test_a_full_turn_closes_and_teaches_the_focal_length(bias):
    rig = Rig(is_calibrated=False, bias=bias)
    rig.attitude.suggest_focal(1.1 * FOCAL)
    assert rig.attitude.lens.matrix[0, 0] == pytest.approx(1.1 * FOCAL)
    assert rig.run(2.7, looking_round) < 3 and not rig.losses and rig.attitude.moved < 0.1
    rig.attitude.suggest_focal(1.1 * FOCAL)
    assert rig.attitude.lens.matrix[0, 0] == pytest.approx(FOCAL, rel=0.015)
    assert max(rig.error(looking_round, rig.t + ahead) for ahead in (-150_000, 0, 20_000)) < 0.7
    assert rig.attitude.is_turning(rig.t) and not rig.attitude.is_known_still
    if bias is None:
        assert rig.attitude.up is None and rig.health().values["turn from"] == "events"
    else:
        np.testing.assert_allclose(rig.start @ rig.attitude.up, (0, -1, 0), atol=0.03)


def test_a_fisheye_that_starts_at_full_speed_and_misses_windows():
    rig, path = Rig(DISTORTED), lambda seconds: turn(0, -5 * seconds, 0)
    rig.run(0.2, path)
    rig.run(0.1, path, None)
    assert rig.run(0.1, path) < 1 and not rig.losses


def test_the_events_teach_a_gyro_its_bias_and_a_rest_does_not_drift():
    rig, path = Rig(bias=(0.01, 0.02, -0.01)), lambda seconds: turn(0, 0.3 * np.sin(2 * min(seconds, 4)), 0)
    assert rig.run(3, path) < 1
    assert rig.run(1, path, None) < 0.5  # The bias alone would give 1.4 degrees.
    assert rig.run(10, path, None) < 0.7 and rig.attitude.is_known_still


@pytest.mark.parametrize("bias", [None, (0.01, 0, 0)])
def test_someone_who_walks_by_and_noise_are_no_turn(bias):
    rig, path = Rig(bias=bias), lambda seconds: turn(0, 0.1 * np.sin(min(seconds, 0.5) * np.pi), 0)
    rig.run(0.6, path)
    rig.run(0.5, path, None)
    person = edges(1)
    person = person[(np.abs(person[:, 0]) < 0.25 * person[:, 2])] + (-2, 0, 0)
    assert rig.run(1, path, person, velocity=(-1.2, 0, 0)) < 1
    assert rig.run(0.5, path, ROOM[:0]) < 1 and not rig.losses


@pytest.mark.parametrize(("points", "is_lost"), [(ROOM, False), (edges(2), True)])
def test_after_a_stop_it_finds_the_room_again_or_says_that_it_is_lost(points, is_lost):
    rig, path = Rig(), lambda seconds: turn(0, min(seconds, 0.3) + max(seconds - 1, 0), 0)
    rig.run(0.3, path)
    assert rig.run(0.7, path, None) < 2
    assert rig.run(0.3, path, points) < 0.5 or is_lost
    assert rig.losses == is_lost and rig.attitude.is_turning(rig.t)


def test_a_turn_into_darkness_is_lost():
    rig = Rig()
    rig.run(0.3, looking_round)
    rig.run(1, looking_round, ROOM[:0])
    assert rig.losses == 1 and not rig.attitude.is_turning(rig.t)


@pytest.mark.parametrize("bias", [None, (0, 0, 0)])
def test_travel_shows_as_moved_and_does_not_lead_a_gyro_astray(bias):
    rig, moved = Rig(bias=bias), []
    error = rig.run(1.5, resting, velocity=(0.2, 0, 0.4), each=lambda t: moved.append(rig.attitude.moved))
    assert np.mean(moved[10:]) > 0.2 and not rig.losses and not rig.attitude.is_known_still
    assert bias is None or error < 1


def test_tf_comes_first_and_the_gyro_goes_on_where_it_stops():
    rig, level = Rig(is_calibrated=False, bias=(0, 0, 0)), OPTICAL_TO_LINK[:3, :3]

    def pose(t):
        return np.block([[level @ looking_round(t / 1e6), np.array([[1], [2], [0.8]])], [np.eye(4)[3]]])

    def report(t):
        for stamp in (t - 25_000, t - 10_000):
            rig.attitude.note(Pose(stamp, "odom", pose(stamp)))

    assert rig.attitude.placement(0) is None
    assert rig.run(1, looking_round, each=report) < 0.2 and rig.health().values["turn from"] == "TF"
    np.testing.assert_allclose(rig.attitude.placement(rig.t), pose(rig.t), atol=0.003)
    np.testing.assert_allclose(rig.start @ rig.attitude.up, (0, -1, 0), atol=0.003)
    assert rig.attitude.lens.matrix[0, 0] == pytest.approx(FOCAL, rel=0.02)
    rig.run(0.5, looking_round)
    assert rig.error(looking_round, rig.t) < 1 and rig.attitude.placement(rig.t) is None
    assert rig.health().values["turn from"] == "gyro" and "/tf have stopped" in rig.health().problems[0]


def test_the_events_go_on_where_the_gyro_stops_and_an_unmounted_one_is_named():
    rig = Rig(bias=(0, 0, 0))
    rig.run(0.5, looking_round)
    rig.bias = None
    rig.run(0.5, looking_round)
    assert rig.error(looking_round, rig.t) < 1 and not rig.losses and rig.health().values["turn from"] == "events"
    rig.attitude = Attitude(SIZE)
    rig.attitude.note(Imu(0, (0, 0, 0), (0, 0, 9.8)))
    assert "how it is mounted" in rig.health().problems[0]


@pytest.mark.parametrize("size", [Size(1, 1), Size(2048, 3), Size(34, 34)])
def test_any_sensor_is_taken(size):
    attitude = Attitude(size)
    for t in (PERIOD, 2 * PERIOD, 3 * PERIOD):
        attitude.update(t, random_events(5000, size, PERIOD, t, t - PERIOD))
    assert np.isfinite(attitude.at(t)).all()
