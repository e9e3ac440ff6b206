"""Trains the layout network with the paper's three losses: lines, junctions and classes."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from evlayout_ros.detection import fields
from evlayout_ros.detection.detector import TASK, Detector
from evlayout_ros.detection.proposals import MAX_LINES, propose
from evlayout_ros.detection.representations import PATCH, Representation
from evlayout_ros.evaluation.average_precision import LayoutScore
from evlayout_ros.network.layout_network import LayoutNetwork
from evlayout_ros.network.shape import Shape
from evlayout_ros.training.sources import LabelledData, SimulatedRooms
from evlayout_ros.training.targets import FIELD_WEIGHT, OFFSET_WEIGHT, dense_targets, line_targets
from evlayout_ros.wireframe import LINE_KINDS, Wireframe
from evstream.events import Events, Size
from evstream.inference.model_file import ModelFile
from evstream.simulation.rng import Rng
from evstream.training.export import flops, onnx_graph, parameter_count, quantised, weight_arrays
from evstream.training.schedule import Schedule
from evstream.training.task import Batch

_CALIBRATION_WINDOWS = 48
_TRUE_LINES = 8  # Sometimes added to a window's proposals, of which there are none at first.


@dataclass(frozen=True)
class Recipe:
    preprocessing: Representation = Representation()
    network: Shape = Shape()
    schedule: Schedule = Schedule()
    pooled_views: int = 800
    windows_per_view: int = 6
    validation_windows: int = 300
    fine_tune: bool = False  # Start from the shipped model, unless --from names another.


class LayoutTask:
    """On the labelled `data` if there is any, else on simulated rooms."""

    def __init__(
        self, recipe: Recipe, data: Path | None = None, scenery: Path | None = None, cache_scenes: bool = False
    ) -> None:
        self._recipe, self.schedule, self._side = recipe, recipe.schedule, recipe.preprocessing.side // PATCH
        self.layout = LayoutNetwork(recipe.network, recipe.preprocessing)
        self.network: torch.nn.Module = self.layout.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.objective: torch.nn.Module = _Objective(self.layout)
        self._source = (
            LabelledData(recipe.preprocessing, data)
            if data
            else SimulatedRooms(
                recipe.preprocessing, scenery, recipe.pooled_views, recipe.windows_per_view, cache_scenes
            )
        )

    def batches(self, rng: Rng) -> Iterator[Batch]:
        examples = self._source.training(rng)
        while True:
            pictures, timings, truths = zip(*islice(examples, self.schedule.batch), strict=True)
            yield {
                "pictures": np.stack(pictures),
                "timings": np.stack(timings),
                "targets": np.stack([dense_targets(truth, self._side) for truth in truths]),
                "truths": list(truths),
                "seed": rng.count(0, 1 << 60),
            }

    def model_file(self, recipe: dict[str, Any]) -> ModelFile:
        representation, network = self._recipe.preprocessing, self.layout
        picture, timing = (torch.from_numpy(part)[None] for part in representation(Events.allocate(), Size(64, 64)))
        inputs = {"picture": picture, "timing": timing}
        proposals = {"maps": network.fields(**inputs), "lines": torch.rand(1, MAX_LINES, 2, 2)}
        graphs = {
            "fields": onnx_graph(network.fields, inputs),
            "classifier": onnx_graph(network.classifier, proposals, {"lines": 1}),
        }
        if self._recipe.network.int8:
            examples = islice(self._source.training(Rng("calibration")), _CALIBRATION_WINDOWS)
            graphs["fields"] = quantised(graphs["fields"], [(own.picture[None], own.timing[None]) for own in examples])
        cost = {
            "parameters": parameter_count(network),
            "flops_per_window": flops(network.fields, inputs) + flops(network.classifier, proposals),
        }
        model = ModelFile(
            TASK,
            list(LINE_KINDS),
            asdict(representation),
            asdict(self._recipe.network),
            recipe,
            {},
            weight_arrays(network),
            graphs,
        )
        return replace(model, metrics={"cost": cost, self._source.name: self.validated(model)})

    def validated(self, model: ModelFile) -> dict[str, float | None]:
        """A model's scores on the windows that are held out."""
        detector, score = Detector(model), LayoutScore()
        for example in self._source.validation(self._recipe.validation_windows):
            score.add(detector.in_cells(example.picture, example.timing), example.truth, Size(self._side, self._side))
        return score.summary()


class _Objective(torch.nn.Module):
    def __init__(self, layout: LayoutNetwork) -> None:
        super().__init__()
        self.layout = layout

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        pictures = batch["pictures"].contiguous(memory_format=torch.channels_last)
        logits = self.layout.fields.logits(pictures, batch["timings"]).float().contiguous()
        classes = self._class_loss(logits, batch["truths"], Rng(batch["seed"]))
        return _dense_losses(logits, batch["targets"]) | {"classes": classes}

    def _class_loss(self, logits: Tensor, truths: list[Wireframe], rng: Rng) -> Tensor:
        maps = self.layout.fields.maps(logits)
        lines = np.zeros((len(truths), MAX_LINES + _TRUE_LINES, 2, 2), np.float32)
        targets = np.zeros((*lines.shape[:2], 1 + len(LINE_KINDS)), np.float32)
        for index, (own, truth) in enumerate(zip(maps.detach().cpu().numpy(), truths, strict=True)):
            proposed = propose(own).lines
            if len(proposed) < _TRUE_LINES and rng.happens(0.2):
                true = truth.lines[:_TRUE_LINES]
                proposed = np.concatenate([proposed, true + rng.arrays.normal(0, 0.3, true.shape)])
            lines[index, : len(proposed)] = proposed
            targets[index, : len(proposed)] = line_targets(proposed, truth, maps.shape[-1])
        used = max(1, targets.any((0, 2)).sum())
        proposals, wanted = (torch.from_numpy(part[:, :used]).to(maps.device) for part in (lines, targets))
        return -(wanted * self.layout.classifier.logits(maps, proposals).log_softmax(-1)).sum() / (15 * len(truths))


def _dense_losses(logits: Tensor, targets: Tensor) -> dict[str, Tensor]:
    def regression(channels: slice, weight: int) -> Tensor:
        errors = (logits[:, channels] - targets[:, channels]).abs().sum(1)
        return (errors * targets[:, weight]).sum() / (targets[:, weight].sum() + 1)

    # Both maps are mostly empty, so their means are scaled up to count as much as the rest.
    kinds = 6 * functional.cross_entropy(logits[:, fields.LINE], targets[:, fields.LINE])
    heat = 30 * functional.binary_cross_entropy_with_logits(logits[:, fields.JUNCTION], targets[:, fields.JUNCTION])
    return {
        "lines": kinds + 0.7 * regression(fields.FOOT, FIELD_WEIGHT) + 0.7 * regression(fields.DIRECTION, FIELD_WEIGHT),
        "junctions": heat + 0.3 * regression(fields.OFFSET, OFFSET_WEIGHT),
    }
