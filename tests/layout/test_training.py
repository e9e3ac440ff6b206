"""Exports are slow, so the networks are tiny and each exported model serves several checks."""

import json
from dataclasses import asdict, replace
from functools import cache
from itertools import islice

import numpy as np
import pytest

from evlayout_ros.detection import fields, hawp
from evlayout_ros.detection.detector import SHIPPED_MODEL, Detector, load_detector
from evlayout_ros.detection.proposals import propose
from evlayout_ros.detection.released_preprocessing import released_arrays
from evlayout_ros.detection.representations import Representation
from evlayout_ros.estimator import LayoutEstimator
from evlayout_ros.evaluation.label_files import ev_layout_record
from evlayout_ros.mapping.cylinder import Cylinder
from evlayout_ros.network.shape import Shape
from evlayout_ros.simulation.textures import Textures
from evlayout_ros.simulation.windows import random_views, random_window
from evlayout_ros.training import fine_tuning
from evlayout_ros.wireframe import LINE_KINDS
from evp.cli import main
from evp.recipes import make_task, read_recipe
from evstream.events import Events, Size
from evstream.inference.model_file import ModelFile
from evstream.inference.runtime import torch_graphs
from evstream.settings import from_mapping
from evstream.simulation.rng import Rng
from support import assert_one_line_error, assert_same, cut_anywhere, evp, random_events, saved

pytestmark = pytest.mark.usefixtures("torch")
TINY = [
    "network={widths: [16, 16], windows: [4, 4], attention_blocks: [0, 1], local_blocks: [0, 0]}",
    "network={decoder_attention_blocks: [0], decoder_local_blocks: [1], wide_heads: false, fusion_width: 4}",
    "network={line_features: 4, classifier_width: 16, relation_blocks: 0, int8: false}",
    "preprocessing.side=64",
    "imagenet=none",
]
BRIEF = ["schedule={steps: 2, batch: 2}", "windows_per_turn=2", "calibration_windows=2", "validation_windows=1"]


@cache
def windows():
    rng = Rng("labelled")
    return [random_window(view, rng) for view in islice(random_views(rng, Textures()), 2)]


def labelled(folder):
    records = [
        ev_layout_record(saved(folder / f"{index}.npz", own.events, own.size).name, own.truth, own.size, {})
        for index, own in enumerate(windows())
    ]
    (folder / "labels.json").write_text(json.dumps(records))
    return folder


def train(capsys, recipe, changes, *options):
    return evp(capsys, "train", recipe, "--workers=0", *(f"--set={own}" for own in changes), *options)


def losses_before_and_after(task, steps, torch):
    from evstream.training.trainer import Trainer

    trainer, batch = Trainer(task, "cpu"), torch.utils.data.default_convert(next(task.batches(Rng(0))))
    losses = [trainer.descend(batch, step / steps) for step in range(steps)]
    return losses[0], losses[-1]


def differences(model):
    """Between ONNX Runtime and PyTorch, for each graph's probabilities."""
    from evlayout_ros.network.layout_network import LayoutNetwork

    detector, shape, window = Detector(model), from_mapping(Shape, model.network, "network"), windows()[0]
    eager = torch_graphs(model, "cpu", LayoutNetwork(shape, detector.representation))
    inputs = {"fields": [own[None] for own in detector.representation(window.events, window.size)]}
    (maps,) = detector.graphs["fields"](*inputs["fields"])
    scattered = np.random.default_rng(0).uniform(0, maps.shape[-1], (7, 2, 2))
    lines = np.concatenate([(hawp.propose if shape.hawp else propose)(maps[0]).lines, scattered])
    cylinder = Cylinder(len(gathered := detector.gathered(maps[0])))
    cylinder.add(gathered, np.array([(0, -1, 0), (0, 0, -1.5), (1, 0, 0)]), 1)
    inputs |= {"classifier": [maps, lines[None].astype(np.float32)], "room": [cylinder.means[None], np.float32([1.4])]}
    found = {}
    for name, graph in detector.graphs.items():
        errors = [
            abs(ours - theirs) for ours, theirs in zip(graph(*inputs[name]), eager[name](*inputs[name]), strict=True)
        ]
        if name == "fields" and shape.int8:
            errors = [errors[0][:, part] for part in (fields.LINE, fields.JUNCTION)]
        found[name] = np.concatenate(errors, None)
    return found


def test_the_shipped_graphs_agree_with_the_shipped_weights():
    errors = differences(ModelFile.load(SHIPPED_MODEL))
    assert errors.pop("classifier").max() < 1e-4
    for name, own in errors.items():
        print(f"the 8-bit {name} graph differs by {own.mean():.5f} on average, and by {own.max():.3f} at most")
        assert own.mean() < 0.003 and np.quantile(own, 0.999) < 0.1


@pytest.mark.parametrize("backbone", ["swin_unet", "vit", "tnt"])
def test_each_backbone_learns(backbone, torch, tmp_path):
    quick = "schedule={batch: 2, warm_up_steps: 2, learning_rate: 0.03}"
    changes = [*TINY, quick, f"network={{backbone: {backbone}, room_width: 0}}"]
    task = make_task(*read_recipe("layout", changes), data=labelled(tmp_path))
    before, after = (own["lines"] + own["junctions"] for own in losses_before_and_after(task, 20, torch))
    assert after < 0.5 * before


@pytest.fixture(scope="module")
def room_model(tmp_path_factory):
    pytest.importorskip("torch")
    path = tmp_path_factory.mktemp("model") / "room.evmodel"
    changes = [*TINY, *BRIEF, "network={room_width: 4, attention_blocks: [0, 0], relation_blocks: 1}"]
    assert main(["train", "layout", "--workers=0", f"--out={path}", *(f"--set={own}" for own in changes)]) == 0
    return path


def test_a_room_network_trains_and_its_graphs_agree_with_pytorch(room_model):
    errors = differences(ModelFile.load(room_model))
    assert errors.keys() == {"fields", "classifier", "room"} and max(own.max() for own in errors.values()) < 1e-4


def test_fine_tuning_from_labelme_files_and_their_times(room_model, tmp_path, capsys):
    window = windows()[0]
    saved(tmp_path / "data/room.npz", window.events, window.size)
    (labels := tmp_path / "data/room_labels").mkdir()
    shapes = [
        {"label": LINE_KINDS[kind], "shape_type": "line", "points": line.tolist()}
        for line, kind in zip(window.truth.lines, window.truth.line_kinds, strict=True)
    ]
    for index in range(10):
        (labels / f"{index}.json").write_text(
            json.dumps({"shapes": shapes, "imageWidth": window.size.width, "imageHeight": window.size.height})
        )
    before = ModelFile.load(room_model)  # Its relation block goes, since that is the slowest to export.
    weights = {name: own for name, own in before.weights.items() if ".relations." not in name}
    replace(before, network=before.network | {"relation_blocks": 0}, weights=weights).save(tmp_path / "start")
    options = ["--data", tmp_path / "data", "--from", tmp_path / "start", "--out", tmp_path / "m"]
    assert_one_line_error(train(capsys, "layout_fine_tune", BRIEF, *options), "times.csv")
    (labels / "times.csv").write_text("Image;Time (ms)\n" + "".join(f"{index}.png;9,{index}\n" for index in range(10)))
    result = train(capsys, "layout_fine_tune", [*BRIEF, "network.int8=true"], *options)
    assert result.status == 0 and " after, on 1 held-out windows, too few to go by" in result.out
    after = ModelFile.load(tmp_path / "m")
    assert after.metrics["before_training"]["windows"] == 1 and after.weights.keys() == weights.keys()
    for name in ("fields.output.weight", "room.output.weight"):
        assert 0 < np.abs(after.weights[name] - weights[name]).max() < 0.01
    assert max(own.mean() for own in differences(after).values()) < 0.003


def test_a_model_keeps_its_own_settings_when_it_trains_on(tmp_path):
    """Even those that it is too old to name."""
    assert fine_tuning.default_start(read_recipe("layout_fine_tune", [])[1]) == SHIPPED_MODEL
    start = ModelFile.load(SHIPPED_MODEL)
    start.preprocessing.pop("window_us", None)
    _, recipe = read_recipe("layout_paper", [], fine_tuning.inherited(start))
    assert (recipe.imagenet, recipe.preprocessing.window_us, recipe.network.hawp) == ("none", 0, False)
    task = make_task("layout", recipe, data=labelled(tmp_path))
    model = replace(start, preprocessing=asdict(recipe.preprocessing), metrics={"validation": task.validated(start)})
    assert fine_tuning.compare(task, start, model).startswith("No window was held out")


def test_the_papers_parts_learn_export_and_run_on_fixed_windows(detector, torch):
    quick = "schedule={batch: 2, warm_up_steps: 2, learning_rate: 0.01}"
    changes = [*TINY, *BRIEF, quick, "preprocessing.kind=est"]
    task = make_task(*read_recipe("layout_paper", changes))
    fixed_kernel = task.layout.fields.kernel.table().detach()
    before, after = losses_before_and_after(task, 40, torch)
    assert {name for name in before if after[name] < 0.8 * before[name]} == {
        "lines",
        "attraction",
        "junctions",
        "classes",
    }
    assert (task.layout.fields.kernel.table() - fixed_kernel).abs().max() > 0.01
    model = task.model_file({})
    assert max(own.max() for own in differences(model).values()) < 1e-4

    size = Size(192, 192)
    events = random_events(70_000, size, duration=70_000)
    events.y[:] = (events.x + events.t // 2000) % size.height  # A moving edge.
    started, changed = LayoutEstimator(Detector(model), size), LayoutEstimator(detector, size)
    changed.retune(started.detector, changed.settings)
    for estimator, pieces in ((started, 0), (changed, 30)):
        t = [estimate.t for part in cut_anywhere(events, pieces) for estimate in estimator.take(part)][-1]
        expected = events[slice(*events.t.searchsorted((t - 10_000, t)))]
        assert estimator.detections == 2 and estimator.model.room
        assert_same(estimator.window, expected)


def test_labelled_recordings_are_cut_into_fixed_windows(tmp_path):
    from evlayout_ros.training.sources import LabelledData

    size, representation = Size(64, 64), Representation("est", 16, 2, est_steps=2, window_us=10_000)
    t = np.arange(0, 30_000, 10)
    saved(tmp_path / "a.npz", Events.of(t, 0 * t, np.where(t < 19_990, 0, 60), t % 2), size)
    (tmp_path / "labels.json").write_text(json.dumps([ev_layout_record("a.npz", windows()[0].truth, size, {})]))
    picture = next(LabelledData(representation, tmp_path).training(Rng(0))).picture
    assert picture[:, -1].any() and not picture[:, 0].any()


def test_the_authors_arrays_are_used_as_they_are(tmp_path, capsys):
    window = windows()[0]
    picture, maps = released_arrays(window.events, window.size)
    for folder, array in (
        ("", np.concatenate([np.zeros((3, 256, 256)), picture]).transpose(1, 2, 0)),
        ("orig_map", maps[0]),
        ("shift_map", maps[1]),
    ):
        (tmp_path / "images" / folder).mkdir(exist_ok=True)
        np.save(tmp_path / "images" / folder / "a.npy", array)
    (tmp_path / "train.json").write_text(json.dumps([ev_layout_record("a.png", window.truth, window.size, {})]))
    changes = [*TINY, *BRIEF, "preprocessing.side=256", "network={windows: [8, 8], attention_blocks: [1, 0]}"]
    result = train(capsys, "layout_paper_release", changes, "--data", tmp_path, "--out", tmp_path / "m")
    assert result.status == 0 and "used as they are" in result.err
    assert load_detector(str(tmp_path / "m")).representation.kind == "ev_layout_release"
