from dataclasses import replace

import numpy as np
import pytest

from evlayout_ros.estimator import LayoutEstimator
from evstream.events import Events, Size
from evstream.geometry.gyro_bias import GyroBias
from evstream.geometry.inivation import BUILT_IN_IMU
from evstream.geometry.lens import pinhole
from evstream.samples import Device, Imu, Mounting
from evstream.simulation import interference
from evstream.simulation.rng import Rng
from evt_ros.recogniser import Recogniser

DAVIS, FOCAL, DURATION = Size(346, 260), 250, 2_600_000
BIAS = np.radians([3, -4, 1])


def edges(turn_rate, columns=(60, 250), rows=range(DAVIS.height)):
    """Upright edges in a camera that pans. Each pixel that one crosses fires once."""
    speed = turn_rate * FOCAL
    step, column, row = np.meshgrid(np.arange(int(speed * DURATION / 1e6)), columns, rows)
    t = (step + np.random.default_rng(0).random(step.shape)) * 1e6 / speed
    return Events.of(t.ravel(), (column + step).ravel() % DAVIS.width, row.ravel(), np.ones(t.size))


def stream(*scene, turn_rate=0.0, shake=0.004, noise_hertz=0.3, period_us=5000):
    noise = interference.background_noise(DAVIS, DURATION, noise_hertz, Rng(0))
    events, rng = interference.mixed(noise, *scene), np.random.default_rng(1)
    for t in range(0, DURATION, period_us):
        yield Imu(t, tuple(BIAS + (0, turn_rate, 0) + rng.normal(0, shake, 3)), (0, -9.8, 0))
        yield events[slice(*events.t.searchsorted((t, t + period_us)))]


def learned(samples):
    estimate = GyroBias(DAVIS)
    for sample in samples:
        estimate.corrected(sample) if isinstance(sample, Imu) else estimate.note_events(sample, True)
    return estimate


def test_a_still_camera_learns_its_bias_despite_hot_pixels_and_a_moving_hand():
    hot, hand = interference.hot_pixels(DAVIS, DURATION, 30, 500, Rng(1)), edges(0.05, [100], range(80, 120))
    np.testing.assert_allclose(learned(stream(hot, hand)).bias, BIAS, atol=0.001)


@pytest.mark.parametrize("turn_rate", [0.02, 0.05, 0.15])
def test_a_steady_turn_is_not_learned(turn_rate):
    assert not learned(stream(edges(turn_rate), turn_rate=turn_rate)).blocks


def test_nothing_is_learned_from_a_shaken_gyro_from_heavy_noise_or_without_events():
    assert not learned(stream(shake=0.1)).blocks and not learned(stream(noise_hertz=2)).blocks
    assert not learned(own for own in stream() if isinstance(own, Imu) or own.t[0] % 500_000 < 100_000).blocks


def test_both_algorithms_turn_by_the_corrected_gyro(gesture_model, detector):
    layout, gestures = LayoutEstimator(detector, DAVIS), Recogniser(gesture_model, DAVIS)
    for algorithm in (layout, gestures):
        algorithm.set_up(pinhole(DAVIS, FOCAL), [Mounting(0, Device.IMU, np.eye(4))])
        for sample in stream():
            algorithm.take(sample)
        np.testing.assert_allclose(algorithm.gyro_bias.bias, BIAS, atol=0.001)
    np.testing.assert_allclose(layout.attitude.at(2_000_000), layout.attitude.at(2_500_000), atol=0.002)


def test_the_estimate_does_not_depend_on_how_the_streams_interleave():
    samples = list(stream())
    late = [replace(own, t=own.t - 200_000) if isinstance(own, Imu) else own for own in samples]
    order = sorted(range(len(samples)), key=lambda i: late[i].t if isinstance(late[i], Imu) else late[i].t[0])
    assert learned(samples[index] for index in order).bias == learned(samples).bias != (0, 0, 0)


def test_inivations_imu_has_x_and_z_reversed():
    np.testing.assert_array_equal(BUILT_IN_IMU.pose[:3, :3] @ (1, 2, 3), (-1, 2, -3))
