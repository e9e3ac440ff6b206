import json
from itertools import islice

import numpy as np
import pytest

from evlayout_ros.detection.detector import SHIPPED_MODEL, load_detector
from evlayout_ros.detection.released_preprocessing import released_arrays
from evlayout_ros.evaluation.label_files import ev_layout_record
from evlayout_ros.simulation.textures import Textures
from evlayout_ros.simulation.windows import random_views, random_window
from evlayout_ros.wireframe import LINE_KINDS
from evp.recipes import make_task, read_recipe
from evstream.inference.model_file import ModelFile
from evstream.simulation.rng import Rng
from support import assert_one_line_error, evp, saved

pytestmark = pytest.mark.usefixtures("torch")


def windows(count):
    rng = Rng("labelled")
    return [random_window(view, rng) for view in islice(random_views(rng, Textures()), count)]


def test_etdf_is_the_divergence_of_two_poisson_processes(torch):
    from evlayout_ros.network.fusion import ETDF

    early, late = [4.0, 1.0], [1.0, 2.0]
    similarity = ETDF()(torch.tensor([[early, early, late]]))[0]
    divergence = sum(a * np.log(a / b) - a + b for a, b in zip(early, late, strict=True))
    assert similarity[0].tolist() == pytest.approx([1, 1, 1 / (1 + divergence)], abs=1e-5)


@pytest.mark.parametrize("backbone", ["swin_unet", "vit", "tnt"])
def test_each_backbone_learns(backbone, torch, tmp_path):
    from evstream.training.trainer import Trainer

    records = [
        ev_layout_record(saved(tmp_path / f"{index}.npz", own.events, own.size).name, own.truth, own.size, {})
        for index, own in enumerate(windows(2))
    ]
    (tmp_path / "labels.json").write_text(json.dumps(records))
    changes = [
        f"network.backbone={backbone}",
        "preprocessing.side=64",
        "network.windows=[4,4,4]",
        "schedule.batch=2",
        "schedule.warm_up_steps=5",
        "schedule.learning_rate=0.01",
    ]
    task = make_task(*read_recipe("layout", changes), data=tmp_path)
    trainer, batches, losses = Trainer(task, "cpu"), task.batches(Rng(0)), []
    for step in range(50):
        parts = trainer.descend(torch.utils.data.default_convert(next(batches)), step / 50)
        losses.append(parts["lines"] + parts["junctions"])
    assert np.mean(losses[-5:]) < 0.5 * np.mean(losses[:5])


def test_the_paper_size_network_has_about_the_authors_cost(torch):
    from evlayout_ros.network.layout_network import LayoutNetwork
    from evstream.training.export import flops, parameter_count

    _, recipe = read_recipe("layout_paper", [])
    network = LayoutNetwork(recipe.network, recipe.preprocessing).eval()
    assert parameter_count(network) == pytest.approx(30.5e6, rel=0.15)
    assert flops(
        network.fields, {"picture": torch.zeros(1, 5, 256, 256), "timing": torch.zeros(1, 8, 64, 64)}
    ) == pytest.approx(26e9, rel=0.25)


def test_fine_tuning_from_labelme_files_and_their_times(tmp_path, capsys):
    (window,) = windows(1)
    saved(tmp_path / "data/room.npz", window.events, window.size)
    (labels := tmp_path / "data/room_labels").mkdir()
    shapes = [
        {"label": LINE_KINDS[kind], "shape_type": "line", "points": line.tolist()}
        for line, kind in zip(window.truth.lines, window.truth.line_kinds, strict=True)
    ]
    (labels / "7.json").write_text(
        json.dumps({"shapes": shapes, "imageWidth": window.size.width, "imageHeight": window.size.height})
    )
    command = [
        "train",
        "layout_fine_tune",
        "--data",
        tmp_path / "data",
        "--set=schedule.steps=2",
        "--set=schedule.batch=2",
        "--out",
        tmp_path / "m.evmodel",
    ]
    assert_one_line_error(evp(capsys, *command), "times.csv")
    (labels / "times.csv").write_text("Image;Time (ms)\n7.png;9,9\n")
    result = evp(capsys, *command)
    assert result.status == 0 and "No window was held out" in result.out
    before, after = (
        ModelFile.load(path).weights["fields.output.weight"] for path in (SHIPPED_MODEL, tmp_path / "m.evmodel")
    )
    assert 0 < np.abs(after - before).max() < 0.01


def test_a_model_of_another_shape_runs_and_trains_on(tmp_path, capsys, torch):
    small = ["network.attention_blocks=[1,1,2]", "network.relation_blocks=0", "network.int8=false"]
    quick = ["validation_windows=1", "pooled_views=4", "schedule.steps=1", "schedule.batch=1"]
    model = make_task(*read_recipe("layout", small + quick)).model_file({})
    model.save(old := tmp_path / "old.evmodel")
    assert load_detector(str(old)).cost == model.metrics["cost"]
    changes = [f"--set={change}" for change in quick]
    result = evp(capsys, "train", "layout_fine_tune", "--from", old, "--out", tmp_path / "m", *changes)
    assert result.status == 0 and " after, on 1 held-out windows, too few to go by" in result.out
    assert ModelFile.load(tmp_path / "m").metrics["before_training"] == model.metrics["simulated_validation"]
    assert ModelFile.load(tmp_path / "m").weights.keys() == model.weights.keys()


def test_padding_does_not_change_how_proposals_are_scored(torch):
    from evlayout_ros.network.relations import RelationBlock

    block, tokens, lines = RelationBlock(16), torch.rand(1, 5, 16), 48 * torch.rand(1, 5, 2, 2)
    lines[:, 3:] = 0
    np.testing.assert_allclose(
        block(tokens, lines)[:, :3].detach(), block(tokens[:, :3], lines[:, :3]).detach(), atol=1e-5
    )


def test_the_authors_arrays_are_used_as_they_are(tmp_path, capsys):
    (window,) = windows(1)
    picture, maps = released_arrays(window.events, window.size)
    for folder, array in (
        ("", np.concatenate([np.zeros((3, 256, 256)), picture]).transpose(1, 2, 0)),
        ("orig_map", maps[0]),
        ("shift_map", maps[1]),
    ):
        (tmp_path / "images" / folder).mkdir(exist_ok=True)
        np.save(tmp_path / "images" / folder / "a.npy", array)
    (tmp_path / "train.json").write_text(json.dumps([ev_layout_record("a.png", window.truth, window.size, {})]))
    small = [
        "network.widths=[16,16,16,16]",
        "network.wide_heads=false",
        "network.classifier_width=16",
        "schedule.steps=1",
        "schedule.batch=1",
    ]
    result = evp(
        capsys,
        "train",
        "layout_paper_release",
        "--data",
        tmp_path,
        "--out",
        tmp_path / "m.evmodel",
        *(f"--set={change}" for change in small),
    )
    assert result.status == 0 and "used as they are" in result.err
    assert load_detector(str(tmp_path / "m.evmodel")).representation.kind == "ev_layout_release"
