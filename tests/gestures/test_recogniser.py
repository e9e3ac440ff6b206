from dataclasses import replace

import numpy as np
import pytest

from evstream.events import Events, Size
from evstream.health import Health
from evstream.recordings import find_recordings
from evstream.samples import Imu
from evstream.simulation import interference
from evstream.simulation.rng import Rng
from evt_ros.labels import GESTURES
from evt_ros.recogniser import Recogniser, started_gestures
from evt_ros.simulation.clip import excerpt
from support import SMALL, clip_of, cut_anywhere, read_all, shared, wave_then_rest


def changes(readings):
    return [(change.label, change.started, change.t) for reading in readings for change in reading.changes]


def labels(model, events, size=SMALL):
    return [gesture.label for gesture in started_gestures(model, [events], size)]


@pytest.mark.parametrize("label", GESTURES)
def test_each_gesture_is_recognised(gesture_model, label):
    assert sum(labels(gesture_model, clip_of(label, seed=seed).events) == [label] for seed in range(3)) >= 2


def test_the_first_gesture_is_right_on_real_clips(gesture_model):
    paths = list(find_recordings(shared("gestures")))
    assert len(paths) == 18
    assert sum(labels(gesture_model, read_all(path))[:1] == [path.parent.name] for path in paths) >= 15


@pytest.mark.parametrize("size", [Size(346, 260), Size(640, 480), Size(1280, 720)], ids=str)
def test_one_model_serves_every_sensor(gesture_model, size):
    events, rng = clip_of("hand_clapping").events, np.random.default_rng(0)
    events, scale = events[np.arange(len(events)).repeat(size.height // 100)], size.height / 128
    x, y = ((values + rng.random(len(events))) * scale for values in (events.x, events.y))
    assert labels(gesture_model, Events.of(events.t, x + size.width - size.height, y, events.p), size) == [
        "hand_clapping"
    ]


def test_results_do_not_depend_on_packet_cuts(gesture_model):
    events = wave_then_rest().events
    whole, recogniser = Recogniser(gesture_model, SMALL).take(events), Recogniser(gesture_model, SMALL)
    cut = [reading for part in cut_anywhere(events, 900) for reading in recogniser.take(part)]
    np.testing.assert_array_equal([reading.scores for reading in cut], [reading.scores for reading in whole])
    assert changes(cut) == changes(whole) != []


def test_a_gesture_starts_once_and_ends_when_the_arm_drops(gesture_model):
    recogniser = Recogniser(gesture_model, SMALL)
    (label, _, start), (same, started, end) = changes(recogniser.take(wave_then_rest().events) + recogniser.flush())
    assert label == same == "right_hand_wave" and not started and start < 1_200_000 < 1_700_000 < end < 3_000_000


def test_a_silence_ends_a_gesture_and_the_next_lap_is_the_same(gesture_model):
    events, lap = clip_of("arm_roll").events, 3_600_000_000
    recogniser = Recogniser(gesture_model, SMALL)
    first = changes(recogniser.take(events))
    ended, *second = changes(recogniser.take(replace(events, t=events.t + lap)))
    assert ended[:2] == ("arm_roll", False) and ended[2] < 2_600_000
    assert [(label, started, t - lap) for label, started, t in second] == first != []


def test_memory_forgets_an_unbroken_past(gesture_model):
    past = [clip_of(label).events for label in GESTURES[:4]] * 6
    probe, recogniser = clip_of("air_drums", 4).events, Recogniser(gesture_model, SMALL)
    for index, events in enumerate([*past, probe]):
        readings = recogniser.take(replace(events, t=events.t + index * 2_500_000))
    assert readings[-1].label == Recogniser(gesture_model, SMALL).take(probe)[-1].label == "air_drums"


@pytest.mark.parametrize("hertz", [100, 120])
def test_noise_hot_pixels_and_flicker_are_no_gesture(gesture_model, hertz):
    rng, duration = Rng(hertz), 10_000_000
    lamp = interference.flicker(SMALL, duration // 2, hertz, 10, rng)
    events = interference.mixed(
        interference.background_noise(SMALL, duration, 2, rng),
        interference.hot_pixels(SMALL, duration, 20, 1000, rng),
        replace(lamp, t=lamp.t + 3_000_000),
    )
    assert labels(gesture_model, events) == []


@pytest.mark.parametrize(
    ("rate", "offset", "reported", "problem"),
    [
        (lambda t: 0.3, 0, False, "turning"),
        (lambda t: np.sin(t / 1e6 * 2 * np.pi * 12), 0, True, ""),
        (lambda t: 0.3, 5_000_000, True, "IMU's stamps"),
    ],
    ids=["turning", "vibrating", "another clock"],
)
def test_a_turning_camera_reports_no_gesture(gesture_model, rate, offset, reported, problem):
    events, recogniser, readings = clip_of("arm_roll").events, Recogniser(gesture_model, SMALL), []
    for t in range(0, 2_500_000, 2500):
        readings += recogniser.take(excerpt(events, t, t + 2500))
        recogniser.take(Imu(t + offset, (0, rate(t), 0), (0, 0, 9.8)))
    recogniser.describe(health := Health())
    assert (
        bool(changes(readings)) == reported
        and problem in " ".join(health.problems)
        and bool(problem) == bool(health.problems)
    )
