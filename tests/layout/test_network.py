"""The paper's modules, one by one."""

import numpy as np
import pytest

from evlayout_ros.detection import fields, hawp
from evlayout_ros.detection.representations import Representation
from evlayout_ros.evaluation.average_precision import LayoutScore
from evlayout_ros.network.shape import Shape
from evlayout_ros.wireframe import Wireframe, end_distances
from evp.recipes import read_recipe
from evstream.events import Events, Size
from evstream.inference.model_file import ModelFile
from evstream.inference.runtime import load_graphs
from evstream.simulation.rng import Rng
from support import random_events

pytestmark = pytest.mark.usefixtures("torch")
BACKBONES = ["swin_unet", "vit", "tnt"]


def awake(network, torch):
    """SFFM starts at zero, where it would hide any mistake."""
    from evlayout_ros.network.fusion import SFFM

    for module in network.modules():
        if isinstance(module, SFFM):
            torch.nn.init.normal_(module.output.weight)
    return network.eval().requires_grad_(False)


def test_etdf_is_the_divergence_of_two_poisson_processes(torch):
    from evlayout_ros.network.fusion import ETDF

    early, late = [4.0, 1.0], [1.0, 2.0]
    similarity = ETDF()(torch.tensor([[early, early, late]]))[0]
    divergence = sum(a * np.log(a / b) - a + b for a, b in zip(early, late, strict=True))
    assert similarity[0].tolist() == pytest.approx([1, 1, 1 / (1 + divergence)], abs=1e-5)


def test_etdf_tells_patches_apart_by_when_their_events_came(torch):
    from evlayout_ros.network.fusion import ETDF

    # Each of four patches has 64 events: early, early, in the middle and late.
    x, y = np.arange(64) % 8, np.arange(64) // 8
    bursts = [(0, 0, 0), (0, 8, 0), (2000, 0, 8), (7000, 8, 8)]
    events = Events.join([Events.of(start + 12 * np.arange(64), x + dx, y + dy, x % 2) for start, dx, dy in bursts])
    events = events[np.argsort(events.t, kind="stable")]
    _, timing = Representation("voxel_grid", 16, 3)(events, Size(16, 16))
    rates = ETDF.fit(torch.from_numpy(timing)[None], 2).flatten(1, 2)
    similarity = ETDF()(rates)[0]

    poisson = torch.distributions.Poisson
    divergence = torch.distributions.kl_divergence(poisson(rates[0, :, None]), poisson(rates[0, None])).sum(-1)
    np.testing.assert_allclose(similarity, 1 / (1 + divergence), atol=1e-4)
    assert similarity[0, 1] == pytest.approx(1, abs=1e-4) and 0.5 > similarity[0, 2] > similarity[0, 3] > 0


def test_timing_changes_attention_only_in_its_own_window(torch):
    from evlayout_ros.network.blocks import AttentionBlock

    block = awake(AttentionBlock(32, 8, 4, 2, fusion_width=8), torch)
    features, even = torch.randn(1, 32, 8, 8), torch.ones(1, 8, 8, 8)
    uneven = even.clone()
    uneven[0, 0, :2, :4] = 9
    change = (block(features, uneven) - block(features, even)).abs().amax((0, 1))
    assert change[:4, :4].min() > 1e-3
    change[:4, :4] = 0
    assert change.max() < 1e-6


@pytest.mark.parametrize("backbone", BACKBONES)
def test_each_backbone_sees_timing_through_the_etdf_alone(backbone, torch):
    """The divergence is blind to a rate that all patches share, and to the direction of time."""
    from evlayout_ros.network.layout_network import FieldNetwork

    representation = Representation(side=64)
    network = awake(FieldNetwork(Shape(backbone, windows=(4, 4, 4)), representation), torch)
    picture, even = torch.rand(1, representation.channels, 64, 64), torch.ones(1, 8, 16, 16)
    uneven = 30 * torch.rand(1, 8, 4, 4).repeat_interleave(4, 2).repeat_interleave(4, 3) ** 4

    def change(one, other):
        return (network.logits(picture, one) - network.logits(picture, other)).abs().max()

    rounding = max(change(even, 3 * even), change(uneven, uneven.flip(1)), 1e-6)
    assert rounding < 1e-4 and change(even, uneven) > 100 * rounding


def test_padding_does_not_change_how_proposals_are_scored(torch):
    from evlayout_ros.network.relations import RelationBlock

    block, tokens, lines = RelationBlock(16), torch.rand(1, 5, 16), 48 * torch.rand(1, 5, 2, 2)
    lines[:, 3:] = 0
    np.testing.assert_allclose(
        block(tokens, lines)[:, :3].detach(), block(tokens[:, :3], lines[:, :3]).detach(), atol=1e-5
    )


def test_the_paper_size_network_has_about_the_authors_cost(torch):
    from evlayout_ros.network.layout_network import LayoutNetwork
    from evstream.training.export import flops, parameter_count

    _, recipe = read_recipe("layout_paper", [])
    with torch.device("meta"):
        network = LayoutNetwork(recipe.network, recipe.preprocessing).eval()
        inputs = {"picture": torch.zeros(1, 5, 256, 256), "timing": torch.zeros(1, 8, 64, 64)}
        assert flops(network.fields, inputs) == pytest.approx(26e9, rel=0.25)
    assert parameter_count(network) == pytest.approx(30.5e6, rel=0.15)


def test_the_plain_backbones_export(torch):
    """TNT has every layer of ViT."""
    from evlayout_ros.network.plain_backbones import TransformerInTransformer
    from evstream.training.export import onnx_graph

    backbone = awake(TransformerInTransformer(Shape("tnt", (8, 8), attention_blocks=(1, 0)), 8), torch)
    inputs = {"cells": torch.randn(1, 8, 8, 8), "timing": torch.rand(1, 8, 8, 8)}
    model = ModelFile("layout", [], {}, {}, {}, {}, {}, {"backbone": onnx_graph(backbone, inputs)})
    (cells,) = load_graphs(model, "cpu", None)["backbone"](*(own.numpy() for own in inputs.values()))
    np.testing.assert_allclose(cells, backbone(**inputs), atol=1e-4)


def test_exact_hawp_fields_decode_to_their_lines():
    from evlayout_ros.training.hawp import hawp_targets, sampled_lines

    junctions = np.array([(0, 10.3), (20.6, 14.2), (48, 6.7), (20.6, 48), (30.5, 22.5), (38.5, 22.5)])
    lines, kinds = junctions[[(0, 1), (2, 1), (1, 3), (4, 5)]], np.array([2, 2, 0, 3])
    truth = Wireframe(lines, kinds, np.ones(4), junctions, np.array([1, 0, 1, 1, 1, 1]), np.ones(6))
    targets, maps = hawp_targets(truth, 48), np.zeros((Shape(hawp=True).channels, 48, 48), np.float32)
    maps[fields.ATTRACTION], maps[fields.OFFSET] = targets["attraction"], targets["junction_offsets"]
    maps[fields.JUNCTION] = targets["junction_kinds"] == np.array([1, 2])[:, None, None]

    of_cells = hawp.cell_lines(maps)[0, targets["attraction"][0] > 0]
    assert len(of_cells) > 500 and end_distances(of_cells, lines).min(1).max() < 1e-5

    def exact_classifier(maps, proposed):
        return [np.eye(6)[1 + kinds[end_distances(proposed[0], lines).argmin(1)]][None]]

    found, score = hawp.decoded(maps, exact_classifier), LayoutScore()
    score.add(found, truth, Size(48, 48))
    assert len(found.lines) == 4 and score.summary()["sAP"] == score.summary()["jAP"] == 100

    drawn, classes = sampled_lines(maps, truth, Rng(0))
    assert np.bincount(classes).tolist() == [10, 2, 0, 4, 2]
    assert ((end_distances(drawn, lines).min(1) < 1e-5) == (classes > 0)).all()

    maps[fields.ATTRACTION.start] /= 2
    assert end_distances(of_cells, hawp.cell_lines(maps)[2, targets["attraction"][0] > 0]).diagonal().mean() > 10
    maps[fields.RESIDUAL] = maps[fields.ATTRACTION.start]
    np.testing.assert_allclose(hawp.cell_lines(maps)[2, targets["attraction"][0] > 0], of_cells, atol=1e-4)
    assert not len(hawp.decoded(0 * maps, exact_classifier).lines)


def test_the_learned_kernel_starts_as_the_fixed_one(torch):
    from evlayout_ros.network.est_kernel import EstKernel

    events, size = random_events(3000, Size(32, 32)), Size(32, 32)
    fixed, steps = (Representation("est", 32, 5, est_steps)(events, size)[0] for est_steps in (0, 17))
    np.testing.assert_allclose(EstKernel(17, 5)(torch.from_numpy(steps)[None])[0].detach(), fixed, atol=1e-4)
