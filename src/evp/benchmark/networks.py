"""The rows that need PyTorch: our networks against the papers' sizes, and training steps."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import partial

import torch
from torch.utils.data import default_convert

from evlayout_ros.detection.detector import load_detector
from evlayout_ros.estimator import LayoutEstimator
from evlayout_ros.network.fusion import ETDF
from evlayout_ros.network.layout_network import LayoutNetwork
from evlayout_ros.output.messages import layout_message
from evp.benchmark.inputs import HD, dense
from evp.benchmark.timing import Row, median_seconds
from evp.recipes import make_task, read_recipe
from evstream.inference.model_file import ModelFile
from evstream.inference.runtime import load_graphs
from evstream.recordings import Recording
from evstream.simulation.rng import Rng
from evstream.training.trainer import Trainer
from evt_ros.inference.region_model import RegionModel
from evt_ros.labels import LABELS
from evt_ros.model import SHIPPED_MODEL
from evt_ros.network.event_transformer import EventTransformer
from evt_ros.network.shape import RegionShape
from evt_ros.tokens.region_cropper import CropSettings
from evt_ros.tokens.regions import MOST_REGIONS
from evt_ros.training.batches import example_window, exported
from evt_ros.training.streaming import example_regions

_EAGER = "paper size, eager PyTorch"
_PAPER_TOKENS = 45


def _call_seconds(step: Callable[..., object], example: dict[str, torch.Tensor]) -> float:
    arrays = [tensor.numpy() for tensor in example.values()]
    return median_seconds(lambda: [step(*arrays) for _ in range(20)]) / 20


def networks(recordings: list[Recording]) -> Iterator[Row]:
    torch.set_num_threads(1)
    devices = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]
    _, recipe = read_recipe("dvs128_11", [])
    paper = EventTransformer(recipe.network, recipe.preprocessing, len(LABELS)).eval()
    example = example_window(_PAPER_TOKENS, recipe.network, recipe.preprocessing)
    with torch.inference_mode():
        eager = median_seconds(lambda: [paper(*example.values()) for _ in range(20)]) / 20
    paper_file = exported(paper, recipe.network, recipe.preprocessing, LABELS, {})
    for device in devices:
        model = RegionModel(ModelFile.load(SHIPPED_MODEL), device)
        for people, words in ((1, "one person"), (MOST_REGIONS, f"{MOST_REGIONS} people")):
            seconds = _call_seconds(model.step, example_regions(people, RegionShape(), CropSettings()))
            yield Row(f"shipped gesture network ({device})", words, seconds, _EAGER, eager * people)
        seconds = _call_seconds(load_graphs(paper_file, device, lambda: deepcopy(paper))["network"], example)
        yield Row(f"paper-size gesture network ({device})", f"{_PAPER_TOKENS} tokens", seconds, _EAGER, eager)

    _, recipe = read_recipe("layout_paper", [])
    window, large = dense(HD).events[-200_000:], LayoutNetwork(recipe.network, recipe.preprocessing).eval()
    inputs = [torch.from_numpy(part)[None] for part in recipe.preprocessing(window, HD)]
    with torch.inference_mode():
        eager = median_seconds(lambda: large.classifier(large.fields(*inputs), torch.rand(1, 64, 2, 2)))
        rates = ETDF.fit(inputs[1], 64).reshape(64, 64, -1)
        pairwise = median_seconds(
            lambda: (
                rates[:, :, None] * (rates[:, :, None] / rates[:, None]).log() - rates[:, :, None] + rates[:, None]
            ).sum(-1)
        )
        yield Row(
            "ETDF map", "4,096 patches", median_seconds(lambda: ETDF()(rates)), "KL pair by pair, PyTorch", pairwise
        )
    for device in devices:
        words = "the mean window of a shaken room, 1280x720"
        yield Row(f"events to published layout ({device})", words, _layout_seconds(device), _EAGER, eager)


def _layout_seconds(device: str) -> float:
    """All that a node does from decoded events to a message's fields, fits included, for each window."""
    detector, events, detections = load_detector(device=device), dense(HD).events, []

    def run() -> None:
        estimator = LayoutEstimator(detector, HD)
        for estimate in estimator.take(events):
            layout_message(estimate, 0, "")
        detections.append(estimator.detections)

    return median_seconds(run) / detections[-1]


def training(recordings: list[Recording]) -> Iterator[Row]:
    torch.set_num_threads(1)
    for name, small in (("gestures", ["pooled_tracks=24", "uses_per_track=1"]), ("layout", ["pooled_panoramas=8"])):
        kind, recipe = read_recipe(name, small)
        task, batch = make_task(kind, recipe), recipe.schedule.batch
        batches = map(default_convert, task.batches(Rng("benchmark")))
        step = partial(Trainer(task, "cpu").descend, next(batches), 0)
        for part, seconds in (("examples", median_seconds(batches.__next__)), ("step", median_seconds(step))):
            rate = f"{batch / seconds:.0f} examples/s"
            yield Row(f"training {part}, {name}", f"batch of {batch}, simulated", seconds, "one second", 1.0, rate)
