"""Label files, models and outputs that go wrong, and runs that find nothing."""

import io
import json
import resource
import signal
import subprocess
import sys
import zipfile
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from evlayout_ros.evaluation.truth import filed_layouts
from evp.offline.observation import Observation
from evp.offline.video import Video
from evp.recipes import read_recipe
from evp.tasks import open_annotated
from evstream.errors import InputError
from evstream.evaluation.scorer import Extent
from evstream.events import Size
from evstream.inference.model_file import ModelFile
from evstream.recordings import open_recording
from evstream.samples import Annotation, Imu
from evt_ros.evaluation.scorer import GestureScorer
from evt_ros.output.topics import GESTURE_SCORES
from support import SMALL, assert_one_line_error, eventually, evp, random_events, saved

NOISE = random_events(4000, SMALL, 1_000_000, start=80_000_000)


def labelme(path, size=SMALL, lines=1):
    shapes = [{"label": "wall", "shape_type": "line", "points": [[9, 9], [9, 90]]}] * lines
    path.write_text(json.dumps({"shapes": shapes, "imageWidth": size.width, "imageHeight": size.height}))


@pytest.mark.parametrize(("extent", "expected"), [(Size(1000, 720), Size(1280, 720)), (Size(640, 480),) * 2])
def test_a_labels_size_beats_a_guess_unless_the_events_fill_a_sensor(extent, expected, tmp_path):
    np.savez(tmp_path / "a.npz", **dict(zip("txyp", random_events(9000, extent).columns, strict=True)))
    labelme(tmp_path / "a.json", Size(1280, 720))
    recording = open_annotated(tmp_path / "a.npz")
    assert recording.size == expected and str(expected) in recording.assumptions["sensor"]


def test_a_broken_json_file_concerns_only_its_own_recording(tmp_path):
    for name, content in (("._a.json", b"\0\5\x16\7\xff"), ("settings.json", b"{,"), ("b.json", b"[" * 9000)):
        (tmp_path / name).write_bytes(content)
    labelme(tmp_path / "a.json")
    labelme(tmp_path / "c.json", lines=4000)
    assert len(filed_layouts(open_recording(saved(tmp_path / "a.npz", NOISE)))) == 1
    for name, words in (("b", "32 levels"), ("c", "limit is 500")):
        with pytest.raises(InputError, match=words):
            filed_layouts(open_recording(saved(tmp_path / f"{name}.npz", NOISE)))


def test_timed_layout_labels_may_be_on_either_clock_but_not_outside(tmp_path):
    recording = open_recording(saved(tmp_path / "a.npz", NOISE))
    (folder := tmp_path / "a_labels").mkdir()
    labelme(folder / "1.json")
    for time, t in ((0.5, NOISE.t[0] + 500_000), (80.5, 80_500_000)):
        (folder / "times.csv").write_text(f"file,time\n1.png,{time}\n")
        assert filed_layouts(recording)[0].t == t
    (folder / "times.csv").write_text("file,time\n1.png,500\n")
    with pytest.raises(InputError, match="outside"):
        filed_layouts(recording)


def test_a_labelled_room_beside_gesture_classes_is_no_gesture(tmp_path, capsys):
    (tmp_path / "arm_roll").mkdir()
    labelme(saved(tmp_path / "office/a.npz", NOISE[:200]).with_suffix(".json"))
    assert evp(capsys, "eval", tmp_path / "office", "--out", tmp_path / "out").status == 0
    assert json.loads((tmp_path / "out/metrics.json").read_text())["recordings"][0]["labelled"] == ["layout"]


def test_stored_results_say_which_labels_their_model_knew(tmp_path, gesture_model):
    (tmp_path / "a_labels.csv").write_text("label,start,end\nbeckon,0,1\nshrug,0,1\n")
    scorer = GestureScorer(open_recording(saved(tmp_path / "a.npz", NOISE)), Extent(tmp_path), gesture_model)
    scores = SimpleNamespace(results=[SimpleNamespace(class_id=name, score=0.5) for name in ("beckon", "none")])
    scorer.message(Annotation(80_500_000, GESTURE_SCORES, scores))
    assert scorer.finish().unknown_labels == ["shrug"]


@pytest.mark.parametrize("flaw", ["a nested archive", "deep JSON"])
def test_a_model_past_the_limits_is_refused(flaw, tmp_path, capsys):
    ModelFile("gestures", [], {}, {}, {}, {}, {}, {}).save(tmp_path / "good")
    with zipfile.ZipFile(tmp_path / "good") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    if flaw == "deep JSON":
        members["model.json"] = members["model.json"].replace(b"{}", b"[" * 400 + b"]" * 400)
    else:
        np.savez_compressed(inner := io.BytesIO(), a=np.zeros(40 << 20, np.uint8))
        members["weights.npz"] = inner.getvalue()
    with zipfile.ZipFile(tmp_path / "a.evmodel", "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    assert_one_line_error(evp(capsys, "info", tmp_path / "a.evmodel"), "limit")


@pytest.mark.parametrize("name", ["a.mp4", "a.avi"])
def test_a_video_that_does_not_fit_is_an_error(name, tmp_path):
    limits, video = resource.getrlimit(resource.RLIMIT_FSIZE), Video(tmp_path / name, ["a"])
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, limits[1]))
    try:
        for frame in range(8):
            video.show("a", np.random.default_rng(frame).integers(0, 255, (360, 640, 3), np.uint8), frame / 25)
        with pytest.raises(InputError, match="disk full"):
            video.close()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_terminated_command_leaves_nothing_behind(tmp_path):
    command = [sys.executable, "-m", "evp", "simulate", "people", tmp_path / "bag", "--seconds=600"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        try:
            eventually(lambda: any(tmp_path.glob("*/*")))
        finally:
            process.terminate()
        assert process.wait() == 128 + signal.SIGTERM and b"Traceback" not in process.stderr.read()
    assert not any(tmp_path.iterdir())


def test_a_run_that_finds_nothing_says_what_it_saw(tmp_path, capsys):
    path = saved(tmp_path / "a.npz", NOISE)
    out = evp(capsys, "run", path).out
    assert all(words in out for words in ("nothing found", "4,00", "128x128", "nothing moved", "seems still"))
    result = evp(capsys, "run", path, "--jsonl=-", "--only=gestures")
    assert not result.out and "nothing moved" in result.err


@pytest.mark.parametrize(
    ("side", "turn", "words"),
    [
        (20, None, "seems still"),
        (120, None, "or something large moved"),
        (120, 0.0, "did not turn"),
        (120, 1.0, "57 degrees"),
    ],
)
def test_whether_the_camera_moved(side, turn, words):
    events, observation = random_events(20_000, Size(side, 4), 2_000_000), Observation(SMALL)
    observation.take(replace(events, y=events.y + 40 * events.p.astype(np.uint16)))
    for t in range(0, 2_000_000, 10_000) if turn is not None else ():
        observation.take(Imu(t, (turn, 0, 0), (0, 0, 9.8)))
    _, moved, camera, _ = observation.lines([])
    assert moved == "something moved 100 % of the time" and words in camera


def test_a_recipe_of_aliases_is_refused(tmp_path):
    levels = "".join(f"a{n + 1}: &a{n + 1} {{b: *a{n}, c: *a{n}, d: *a{n}}}\n" for n in range(20))
    (tmp_path / "a.yaml").write_text("task: layout\na0: &a0 1\n" + levels)
    with pytest.raises(InputError, match="aliases"):
        read_recipe(str(tmp_path / "a.yaml"), [])
