"""The rows that need PyTorch: our networks against the papers' sizes, and training steps."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import torch

from evlayout_ros.detection.detector import load_detector
from evlayout_ros.network.fusion import ETDF
from evlayout_ros.network.layout_network import LayoutNetwork
from evp.benchmark.inputs import HD, dense
from evp.benchmark.timing import Row, median_seconds
from evp.recipes import make_task, read_recipe
from evstream.inference.model_file import ModelFile
from evstream.recordings import Recording
from evstream.simulation.rng import Rng
from evstream.training.trainer import Trainer
from evt_ros.labels import LABELS
from evt_ros.model import SHIPPED_MODEL, GestureModel
from evt_ros.network.event_transformer import EventTransformer
from evt_ros.network.shape import Shape
from evt_ros.tokens.tokeniser import TokenSettings, Window
from evt_ros.training.batches import example_window, exported

_EAGER = "paper size, eager PyTorch"
_PAPER_TOKENS = 45


def _step_seconds(model: GestureModel, shape: Shape, settings: TokenSettings, tokens: int) -> float:
    example = {name: tensor.numpy() for name, tensor in example_window(tokens, shape, settings).items()}
    window = Window(0, 1, example["tokens"], example["positions"], example["context"], (0, 0, 1, 1), False)
    return median_seconds(lambda: [model.step(window, example["memory"]) for _ in range(20)]) / 20


def networks(recordings: list[Recording]) -> Iterator[Row]:
    torch.set_num_threads(1)
    devices = ["cpu", *["cuda"] * torch.cuda.is_available()]
    _, recipe = read_recipe("dvs128_11", [])
    paper = EventTransformer(recipe.network, recipe.preprocessing, len(LABELS)).eval()
    example = example_window(_PAPER_TOKENS, recipe.network, recipe.preprocessing)
    with torch.inference_mode():
        eager = median_seconds(lambda: [paper(*example.values()) for _ in range(20)]) / 20
    for device in devices:
        model = GestureModel(ModelFile.load(SHIPPED_MODEL), device)
        most = TokenSettings().most_tokens
        yield Row(
            f"shipped gesture network ({device})",
            f"{most} tokens, its most",
            _step_seconds(model, Shape(), TokenSettings(), most),
            _EAGER,
            eager,
        )
        model = GestureModel(exported(paper, recipe.network, recipe.preprocessing, LABELS, {}), device)
        yield Row(
            f"paper-size gesture network ({device})",
            f"{_PAPER_TOKENS} tokens",
            _step_seconds(model, recipe.network, recipe.preprocessing, _PAPER_TOKENS),
            _EAGER,
            eager,
        )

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
        yield Row(
            f"events to lines ({device})",
            "200,000 events, 1280x720",
            median_seconds(partial(load_detector(device=device), window, HD)),
            _EAGER,
            eager,
        )


def training(recordings: list[Recording]) -> Iterator[Row]:
    torch.set_num_threads(1)
    for name, small in (("gestures", ["pooled_streams=24", "pooled_examples=24"]), ("layout", ["pooled_views=24"])):
        kind, recipe = read_recipe(name, small)
        task = make_task(kind, recipe, None, None)
        step = partial(_step, Trainer(task, "cpu"), task.losses(Rng("benchmark"), torch.device("cpu")))
        seconds = median_seconds(step)
        yield Row(
            f"training step, {name}",
            f"batch of {recipe.schedule.batch}, simulated",
            seconds,
            "one second",
            1.0,
            f"{recipe.schedule.batch / seconds:.0f} examples/s",
        )


def _step(trainer: Trainer, losses: Iterator[dict[str, Any]]) -> None:
    trainer.descend(torch.stack(list(next(losses).values())).sum(), 0)
