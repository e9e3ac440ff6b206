from dataclasses import replace
from itertools import takewhile

import numpy as np
import pytest

from evstream.events import Events, Size
from evstream.geometry.lens import pinhole
from evstream.health import Health
from evstream.inference.model_file import ModelFile
from evstream.recordings import find_recordings, open_recording
from evstream.samples import Device, Imu, Mounting
from evstream.simulation import interference
from evstream.simulation.rng import Rng
from evt_ros.labels import GESTURES
from evt_ros.model import SHIPPED_MODEL
from evt_ros.network.shape import RegionShape
from evt_ros.output.messages import people_message
from evt_ros.output.topics import GESTURE_PEOPLE
from evt_ros.recogniser import Recogniser, started_gestures
from evt_ros.simulation.clip import Act, excerpt
from evt_ros.simulation.moving_camera import CameraMotion, moving_camera_clip
from evt_ros.simulation.things import thing_clip
from evt_ros.tokens.region_cropper import RegionCropper
from support import SMALL, as_message, clip_of, cut_anywhere, read_all, shared, wave_then_rest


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
    right = sum(labels(gesture_model, read_all(path))[:1] == [path.parent.name] for path in paths)
    print(f"{right} of 18 are right")
    assert right >= 12  # Only a gross failure. The model card has the figure.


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


def test_two_people_are_both_reported_with_their_direction(gesture_model):
    left, right = clip_of("hand_clapping").events, clip_of("arm_roll").events
    size, events = Size(288, 128), interference.mixed(left, replace(right, x=right.x + 160))
    recogniser = Recogniser(gesture_model, size)
    recogniser.take(pinhole(size, 200))
    results = recogniser.take(events)
    people = sorted(results[-1].people, key=lambda person: person.box)
    assert [person.label for person in people] == ["hand_clapping", "arm_roll"]
    assert [np.arctan2(*person.direction[::2]) for person in people] == pytest.approx([-0.38, 0.38], abs=0.08)
    assert {(own.person, own.label) for result in results for own in result.changes} == {
        (person.id, person.label) for person in people
    }
    assert results[-1].label == max((own for result in results for own in result.changes), key=lambda own: own.id).label
    detections = people_message(people, gesture_model.labels, size, 0, "optical")["detections"]
    message = as_message({"detections": detections}, GESTURE_PEOPLE.type).detections[1]
    assert (message.id, message.results[0].hypothesis.class_id) == (str(people[1].id), "arm_roll")
    assert 200 < message.bbox.center.position.x < 250 and message.results[0].pose.pose.position.x > 0.25


def test_a_thing_beside_a_person_is_no_person_and_hides_none(gesture_model):
    thing = thing_clip(2.5, Rng(0), kind="scroll").events
    events = interference.mixed(clip_of("hand_clapping").events, replace(thing, x=thing.x + 128))
    results = Recogniser(gesture_model, Size(256, 128)).take(events)
    assert len(thing) > 10_000 and [person.label for person in results[-1].people] == ["hand_clapping"]


@pytest.mark.parametrize(
    ("rate", "is_mounted", "right"), [(0.3, True, (2, 3, 4)), (0.3, False, (0,)), (0.7, True, (0,))]
)
def test_a_slow_turn_is_followed_where_the_imus_mounting_is_known(gesture_model, rate, is_mounted, right):
    found = 0
    for seed in range(4):
        clip = moving_camera_clip([Act("left_arm_clockwise", -1)], 2, CameraMotion(rate), Rng("turning", seed))
        samples = [
            pinhole(clip.size, clip.turning.focal),
            *([Mounting(0, Device.IMU, np.eye(4))] if is_mounted else []),
        ]
        for t in range(0, clip.duration, 10_000):
            samples += [excerpt(clip.events, t, t + 10_000), Imu(t + 10_000, (0, rate, 0), (0, -9.8, 0))]
        started = started_gestures(gesture_model, samples, clip.size)
        found += any(own.label.endswith("arm_clockwise") and own.t > 360_000 for own in started)
    assert found in right


def test_training_the_gpu_path_and_onnx_compute_the_same(torch, gesture_model):
    from evstream.inference.runtime import torch_graphs
    from evt_ros.network.region_transformer import RegionTransformer

    file = ModelFile.load(SHIPPED_MODEL)
    network = RegionTransformer(RegionShape(**file.network), gesture_model.settings, len(file.labels))
    in_torch = torch_graphs(file, "cpu", network)["network"]
    crops = [
        own.crops[0] for own in RegionCropper(gesture_model.settings, SMALL).feed(clip_of("air_drums", 0.5).events)
    ]
    pixels, contexts = np.stack([own.pixels for own in crops]), np.stack([own.context for own in crops])
    with torch.no_grad():
        states = network.remembered(torch.from_numpy(pixels)[None], torch.from_numpy(contexts)[None])[0][0]
    memory = gesture_model.blank_memory[None]
    for index, state in enumerate(states):
        inputs = pixels[index, None], contexts[index, None], memory
        scores, memory, *_ = gesture_model.step(*inputs)
        np.testing.assert_allclose(scores, in_torch(*inputs)[0], atol=1e-4)
        np.testing.assert_allclose(memory[0], state, atol=1e-3)


def test_the_room_before_a_hand_held_camera_makes_no_gesture(gesture_model, demo):
    recording = open_recording(demo)
    pan = takewhile(lambda own: not isinstance(own, Events) or own.t[0] < 4_000_000, recording.read())
    assert started_gestures(gesture_model, pan, recording.size) == []
