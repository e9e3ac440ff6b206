import json
import tracemalloc
from dataclasses import replace

import pytest

from evstream.recordings.arrays import write_npz
from evt_ros.evaluation.label_files import Interval
from evt_ros.evaluation.scores import GestureLog
from support import SMALL, assert_one_line_error, clip_of, evp, saved, shared


def evaluated(capsys, out, *arguments):
    result = evp(capsys, "eval", *arguments, "--out", out)
    return result.status, json.loads((out / "metrics.json").read_text()), (out / "report.html").read_text()


@pytest.fixture
def classes(tmp_path):
    for folder, label in (
        ("Arm Roll", "arm_roll"),
        ("left_arm_clockwise", "left_arm_clockwise"),
        ("hand_clapping", "left_arm_clockwise"),
    ):
        saved(tmp_path / "data" / folder / "a.npz", clip_of(label).events)
    (tmp_path / "data/notes.txt").write_text("Recorded on Tuesday\n")
    return tmp_path / "data"


def test_a_stream_with_known_answers():
    log = GestureLog()
    for seconds, label in ((1.4, "a"), (2.5, "a"), (5.2, "c"), (20, "a")):
        log.change(int(seconds * 1e6), int(seconds * 10), label, True, 0.9)
    tally, mistakes = log.score(
        [Interval("a", 10**6, 3 * 10**6), Interval("b", 5 * 10**6, 7 * 10**6), Interval("b", 9 * 10**6, 10**7)], 1800
    )
    metrics = tally.metrics()
    assert [
        metrics[name]["value"]
        for name in ("precision", "recall", "clips_right", "time_to_detection_ms", "false_per_hour")
    ] == [25, 33.3, 33.3, 400, 6]
    assert metrics["confusion"] == {"a": {"a": 1}, "b": {"c": 1, "none": 1}}
    assert sorted(mistake.kind for mistake in mistakes) == ["false", "missed", "repeated", "wrong"]


def test_a_folder_per_class_gives_the_same_with_two_jobs(classes, tmp_path, capsys):
    status, metrics, page = evaluated(capsys, tmp_path / "one", classes)
    assert status == 0 and metrics["gestures"]["clip_accuracy"] == {"value": 66.7, "count": 2, "of": 3}
    assert metrics["gestures"]["confusion"]["hand_clapping"] == {"left_arm_clockwise": 1}
    assert (
        "<h1" in page
        and "2 of 3 gesture labels right" in page
        and "data:image/jpeg" in page
        and "http" not in page.replace("base64", " ").split("data:image")[0]
    )
    assert evaluated(capsys, tmp_path / "two", classes, "--jobs=2")[1]["gestures"] == metrics["gestures"]
    assert_one_line_error(evp(capsys, "eval", classes, "--out", tmp_path / "one"), "exists already")


def test_a_baseline_and_requirements_make_a_gate(classes, tmp_path, capsys):
    assert (
        evaluated(capsys, tmp_path / "before", classes / "left_arm_clockwise", "--require", "gestures.recall>=100")[0]
        == 0
    )
    status, metrics, page = evaluated(
        capsys,
        tmp_path / "now",
        classes,
        "--baseline",
        tmp_path / "before",
        "--require=gestures.recall>=baseline",
        "--require=layout.sAP>=0",
    )
    assert status == 1 and [own["met"] for own in metrics["requirements"]] == [False, False]
    assert metrics["baseline"]["gestures.recall"] == {"before": 100, "now": 66.7, "verdict": "worse"}
    assert "Failed" in page and "other recordings" in page
    assert_one_line_error(evp(capsys, "eval", classes, "--out", tmp_path / "x", "--require=good"), "NAME>=NUMBER")


def test_unknown_labels_are_reported_and_names_stay_text(tmp_path, capsys):
    path = saved(tmp_path / "<img src=x>.npz", clip_of("arm_roll").events)
    path.with_name(f"{path.stem}_labels.csv").write_text("label,start,end\n<script>go()</script>,0,2\n")
    (tmp_path / "broken.raw").write_bytes(b"junk")
    status, metrics, page = evaluated(capsys, tmp_path / "out", tmp_path)
    assert status == 1 and metrics["unreadable"] == 1 and metrics["unknown_labels"] == {"<script>go()</script>": 1}
    assert metrics["gestures"]["recall"] == {"value": 0, "count": 0, "of": 1}
    assert "<script" not in page and "<img src=x" not in page and "&lt;script&gt;" in page and "broken.raw" in page


def test_without_ground_truth_it_shows_what_was_found(tmp_path, capsys):
    status, metrics, page = evaluated(capsys, tmp_path / "out", saved(tmp_path / "a.npz", clip_of("arm_roll").events))
    assert (
        status == 0 and metrics["gestures"] is None and metrics["recordings"][0]["gestures"][0]["label"] == "arm_roll"
    )
    assert "No ground truth" in page and metrics["cost"]["gestures"]["parameters"] > 0


def test_simulated_bags_are_scored_and_so_are_their_stored_results(tmp_path, capsys):
    evp(capsys, "simulate", "people", tmp_path / "people", "--seconds=10")
    evp(capsys, "simulate", "room", tmp_path / "room", "--seconds=0.6", "--seed=1", "--turn-rate=3", "--lux=20")
    _, fresh, _ = evaluated(capsys, tmp_path / "fresh", tmp_path / "people", tmp_path / "room")
    assert (
        fresh["gestures"]["recall"]["of"] == 2
        and fresh["layout"]["sAP"]["of"] == 15
        and fresh["layout"]["recall"]["count"] > 0
    )
    assert list(fresh["layout"]["slices"]["lux"]) == ["0 to 50 lux"] and fresh["layout"]["slices"]["angular_velocity"]
    evp(capsys, "run", tmp_path / "people", tmp_path / "room", "--bag", tmp_path / "results")
    _, stored, _ = evaluated(capsys, tmp_path / "stored", tmp_path / "results", "--stored")
    assert (
        stored["gestures"]["confusion"] == fresh["gestures"]["confusion"]
        and stored["gestures"]["clip_accuracy"] == fresh["gestures"]["clip_accuracy"]
    )
    assert stored["layout"]["recall"]["value"] == pytest.approx(fresh["layout"]["recall"]["value"], abs=10)
    assert evaluated(capsys, tmp_path / "none", tmp_path / "room", "--stored")[0] == 1


def test_a_seed_gives_the_same_files(tmp_path, capsys):
    for name in "ab":
        evp(capsys, "simulate", "room-windows", tmp_path / name, "--count=3", "--seed=5")
    assert (tmp_path / "a/labels.json").read_text() == (tmp_path / "b/labels.json").read_text()
    assert evaluated(capsys, tmp_path / "out", tmp_path / "a")[1]["layout"]["jAP"]["of"] == 3


def test_memory_is_flat_on_a_long_recording(tmp_path, capsys):
    events, peaks = clip_of("arm_roll").events, []
    for laps in (1, 4, 40):
        write_npz(
            path := tmp_path / f"{laps}.npz",
            (replace(events, t=events.t + lap * 2_500_000) for lap in range(laps)),
            SMALL,
        )
        tracemalloc.start()
        evaluated(capsys, tmp_path / str(laps), path, "--only=gestures")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 1e6


def test_the_real_sets(tmp_path, capsys):
    status, metrics, _ = evaluated(capsys, tmp_path, shared("gestures"), shared("rooms"))
    assert (
        status,
        metrics["gestures"]["clips_right"]["of"],
        metrics["layout"]["recall"]["of"],
        metrics["layout"]["jAP"]["value"],
    ) == (0, 18, 6, None)
