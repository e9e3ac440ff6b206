import json
import zipfile
from collections import Counter
from contextlib import closing

import cv2
import pytest
import yaml

from evlayout_ros.detection.detector import SHIPPED_MODEL as LAYOUT_MODEL
from evlayout_ros.output.topics import LAYOUT_IMAGE
from evp.launching.parameter_files import resolved
from evp.tasks import open_annotated
from evstream.errors import InputError
from evstream.geometry.lens import pinhole
from evstream.recordings import find_recordings
from evstream.recordings.bag_writer import SensorBagWriter
from evstream.samples import Annotation, Frame, Imu
from evt_ros.model import SHIPPED_MODEL
from support import SMALL, assert_one_line_error, clip_of, evp, json_lines, random_events, read_all, saved, shared

DEMO_GESTURES = ["right_hand_wave", "left_arm_clockwise", "hand_clapping"]


@pytest.fixture
def clip(tmp_path):
    return saved(tmp_path / "clip.npz", clip_of("arm_roll").events)


def test_the_offline_demo(demo, tmp_path, capsys):
    result = evp(capsys, "demo", "--offline", "--out", tmp_path)
    assert [line.split()[3] for line in result.out.splitlines() if "started" in line] == DEMO_GESTURES
    assert "ceiling" in result.out and "wall" in result.out and "a room of" in result.out
    assert cv2.VideoCapture(str(tmp_path / "demo.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) > 300
    stored = Counter(
        (own.is_truth, type(own.message).__name__)
        for own in open_annotated(tmp_path / "bag").read()
        if isinstance(own, Annotation)
    )
    assert stored[True, "event_perception__msg__Gesture"] == stored[False, "event_perception__msg__Gesture"] == 6
    assert_one_line_error(evp(capsys, "demo", "--offline", "--out", tmp_path), "exists already")


def test_a_recorded_overlay_is_not_taken_for_the_rgb_camera(tmp_path):
    with closing(SensorBagWriter(tmp_path / "bag", SMALL, 0)) as bag:
        bag.add(random_events(5000, SMALL))
        bag.write(LAYOUT_IMAGE, {"width": 1, "height": 1, "encoding": "mono8", "step": 1, "data": [0]}, 0)
    assert not any(isinstance(sample, Frame) for sample in open_annotated(tmp_path / "bag").read())


@pytest.mark.parametrize("pose", ["", "0 0 0 0 0 0"])
def test_imu_pose_reaches_an_offline_algorithm(pose, tmp_path, capsys):
    events = random_events(5000, SMALL)
    with closing(SensorBagWriter(tmp_path / "bag", SMALL, 0)) as bag:
        for sample in (pinhole(SMALL, 100), events[:2500], Imu(50_000, (0, 0, 0), (0, 0, 9.8)), events[2500:]):
            bag.add(sample)
    (tmp_path / "p.yaml").write_text(f"layout: {{ros__parameters: {{imu_pose: '{pose}'}}}}")
    evp(capsys, "eval", tmp_path / "bag", "--only=layout", "--params-file", tmp_path / "p.yaml", "--out", tmp_path)
    warnings = json.loads((tmp_path / "metrics.json").read_text())["recordings"][0]["warnings"]
    assert any("the IMU is not fused" in warning for warning in warnings) == (not pose)


def test_json_lines(clip, tmp_path, capsys):
    assert evp(capsys, "run", clip, "--jsonl", tmp_path / "out.jsonl").status == 0
    results = json_lines((tmp_path / "out.jsonl").read_text())
    start, end = (result for result in results if result["type"] == "gesture")
    assert list(start) == ["type", "recording", "t", "state", "label", "score", "person", "region"]
    left, top, width, height = start["region"]
    assert start["person"] == end["person"] == 1 and left < 64 < left + width <= 128 and 0 <= top < top + height <= 128
    assert (start["label"], start["state"], end["state"]) == ("arm_roll", "started", "ended") and 0 < start["t"] < end[
        "t"
    ] < 2.6
    assert list(results[0]) == ["type", "recording", "t", "width", "height", "lines", "junctions", "degraded"]


def test_one_bad_recording_does_not_lose_the_others(clip, tmp_path, capsys):
    result = evp(capsys, "run", tmp_path / "missing.raw", clip, "--only", "gestures")
    assert_one_line_error(result, "missing.raw")
    assert "arm_roll started" in result.out


def test_no_real_recording_without_a_person_shows_a_gesture(capsys):
    paths = [
        path
        for path in find_recordings(shared("recordings"))
        if "ecf" not in path.name and "header_only" not in path.name
    ]
    result = evp(capsys, "run", *paths, "--jsonl", "-")
    results = json_lines(result.out)
    assert result.status == 0 and len({own["recording"] for own in results}) == len(paths) == 20
    assert [own for own in results if own["type"] == "gesture"] == []
    assert not any(own["lines"] for own in results if "trigger" in own["recording"] or "rollover" in own["recording"])


@pytest.mark.parametrize("option", ["--jsonl", "--bag", "--video"])
def test_nothing_is_overwritten(option, clip, tmp_path, capsys):
    (tmp_path / "mine.mp4").write_text("mine")
    assert_one_line_error(evp(capsys, "run", clip, option, tmp_path / "mine.mp4"), "exists already")
    assert (tmp_path / "mine.mp4").read_text() == "mine"


def test_a_failed_conversion_leaves_nothing(tmp_path, capsys):
    (tmp_path / "a.raw").write_bytes(b"% evt 3.0\n% geometry 64x64\n% end\n")
    assert_one_line_error(evp(capsys, "convert", tmp_path / "a.raw", tmp_path / "a.npz"), "no events")
    assert_one_line_error(evp(capsys, "convert", tmp_path / "a.raw", tmp_path / "b.aedat4"), "cannot write")
    assert [path.name for path in tmp_path.iterdir()] == ["a.raw"]


def test_info(clip, capsys):
    facts = yaml.safe_load(evp(capsys, "info", clip, SHIPPED_MODEL).out)
    assert (facts[str(clip)]["events"], facts[str(clip)]["sensor"]) == (len(read_all(clip)), "128x128")
    assert facts[str(SHIPPED_MODEL)]["recipe"]["task"] == "gesture_streams"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"format_version": 99}, "format is 99"),
        ({"labels": ["a"]}, "labels do not match"),
        ({"network": {"width": 8}}, "cannot run"),
    ],
)
def test_a_bad_model_is_refused(change, words, clip, tmp_path, capsys):
    with zipfile.ZipFile(SHIPPED_MODEL) as good, zipfile.ZipFile(tmp_path / "bad.evmodel", "w") as bad:
        for name in good.namelist():
            bad.writestr(
                name, json.dumps(json.loads(good.read(name)) | change) if name == "model.json" else good.read(name)
            )
    assert_one_line_error(evp(capsys, "run", clip, "--gesture-model", tmp_path / "bad.evmodel"), words)
    assert_one_line_error(evp(capsys, "run", clip, "--gesture-model", LAYOUT_MODEL), "is a layout model")
    assert_one_line_error(evp(capsys, "run", clip, "--gesture-model", clip), "not a usable model")


def test_parameter_files_match_nodes_as_ros_does(tmp_path):
    path = tmp_path / "p.yaml"
    path.write_text(
        "gesture: {ros__parameters: {threshold: 0.7}}\n/**: {ros__parameters: {threshold: 0.6, rate_limit: 2e7}}\n"
        "left: {layout: {ros__parameters: {camera_height: 1}}}\nplanner: {ros__parameters: {speed: 3}}\n"
    )
    left, right = (resolved(str(path), "left"), resolved(str(path), "right", overrides={"gesture": {"threshold": 0.8}}))
    assert (left.gesture.threshold, left.layout.threshold, left.layout.camera_height, left.bridge.rate_limit) == (
        0.7,
        0.6,
        1.0,
        2e7,
    )
    assert (right.gesture.threshold, right.layout.camera_height) == (0.8, 0.0)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("treshold: 1", "no parameter 'treshold'"),
        ("threshold: 7", "0.5 to 1"),
        ("rotation: 45", "one of 0, 90"),
        ("mirrored: 3", "true or false"),
        ("region_of_interest: 1 2", "left top"),
        ("[", "YAML"),
    ],
)
def test_a_bad_parameter_is_named(text, words, tmp_path):
    (tmp_path / "p.yaml").write_text(f"gesture:\n  ros__parameters:\n    {text}\n")
    with pytest.raises(InputError, match=words):
        resolved(str(tmp_path / "p.yaml"))


def test_the_benchmark_prints_ratios(capsys):
    rows = [line.split(" | ") for line in evp(capsys, "bench", "--only", "filters").out.splitlines()[2:]]
    assert len(rows) == 3 and all(row[3] == "real time" and float(row[4].rstrip("x")) > 0 for row in rows)
