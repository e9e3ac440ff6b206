"""The paper's ETDF, and the graphs that a CPU runs against the PyTorch network that they came from."""

import numpy as np
import pytest

from evlayout_ros.detection import fields
from evlayout_ros.detection.detector import SHIPPED_MODEL, load_detector
from evlayout_ros.detection.proposals import propose
from evlayout_ros.detection.representations import Representation
from evlayout_ros.network.shape import Shape
from evlayout_ros.simulation.textures import Textures
from evlayout_ros.simulation.windows import random_views, random_window
from evstream.events import Events, Size
from evstream.inference.model_file import ModelFile
from evstream.inference.runtime import load_graphs
from evstream.settings import from_mapping
from evstream.simulation.rng import Rng
from support import evp

pytestmark = pytest.mark.usefixtures("torch")
BACKBONES = ["swin_unet", "vit", "tnt"]


def awake(network, torch):
    """SFFM starts at zero, where it would hide any mistake."""
    from evlayout_ros.network.fusion import SFFM

    for module in network.modules():
        if isinstance(module, SFFM):
            torch.nn.init.normal_(module.output.weight)
    return network.eval().requires_grad_(False)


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


def differences(path, torch):
    """Between ONNX Runtime and PyTorch on simulated rooms: of the maps' probabilities, and of the lines' scores."""
    from evlayout_ros.network.layout_network import LayoutNetwork

    model, representation = ModelFile.load(path), load_detector(str(path)).representation
    network = LayoutNetwork(from_mapping(Shape, model.network, "network"), representation).eval().requires_grad_(False)
    network.load_state_dict({name: torch.from_numpy(array) for name, array in model.weights.items()})
    graphs, rng = load_graphs(model, "cpu", lambda: network), Rng("graphs")
    views, of_maps, of_scores = random_views(rng, Textures()), [], []
    for count in (1, 7, 40):
        window = random_window(next(views), rng)
        inputs = [array[None] for array in representation(window.events, window.size)]
        (maps,), expected = graphs["fields"](*inputs), network.fields(*map(torch.from_numpy, inputs))
        of_maps += [np.abs(maps - expected.numpy())[:, part].ravel() for part in (fields.LINE, fields.JUNCTION)]
        scattered = np.random.default_rng(count).uniform(0, maps.shape[-1], (count, 2, 2))
        lines = np.concatenate([propose(maps[0]).lines, scattered])[None].astype(np.float32)
        (scores,), expected = (
            graphs["classifier"](maps, lines),
            network.classifier(*map(torch.from_numpy, (maps, lines))),
        )
        of_scores.append(np.abs(scores - expected.numpy()).ravel())
    return np.concatenate(of_maps), np.concatenate(of_scores)


def test_the_shipped_graphs_agree_with_the_shipped_weights(torch):
    of_maps, of_scores = differences(SHIPPED_MODEL, torch)
    print(f"8-bit maps differ by {of_maps.mean():.5f} on average, and by {of_maps.max():.3f} at most")
    assert of_maps.mean() < 0.003 and np.quantile(of_maps, 0.999) < 0.1
    assert of_scores.max() < 1e-4


@pytest.mark.parametrize("backbone", BACKBONES)
def test_exported_graphs_agree_with_pytorch(backbone, torch, tmp_path, capsys):
    changes = [f"network.backbone={backbone}", "network.int8=false", "network.windows=[4,4,4]", "preprocessing.side=64"]
    changes += ["validation_windows=1", "pooled_views=4", "schedule.steps=3", "schedule.batch=2"]
    path = tmp_path / "m.evmodel"
    assert evp(capsys, "train", "layout", "--out", path, *(f"--set={change}" for change in changes)).status == 0
    assert max(own.max() for own in differences(path, torch)) < 1e-4
