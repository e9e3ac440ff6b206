"""Trains the layout network on simulated rooms."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from evlayout_ros import fields
from evlayout_ros.detector import TASK, Detector
from evlayout_ros.metrics import LayoutScore
from evlayout_ros.network.layout_network import LayoutNetwork
from evlayout_ros.network.shape import Shape
from evlayout_ros.proposals import MAX_LINES, propose
from evlayout_ros.representations import PATCH, RATE_BINS, Representation
from evlayout_ros.simulation.textures import Textures
from evlayout_ros.simulation.windows import random_views, random_window
from evlayout_ros.targets import FIELD_WEIGHT, OFFSET_WEIGHT, dense_targets, line_targets
from evlayout_ros.wireframe import LINE_KINDS, Wireframe
from evstream.chance import Chance
from evstream.learning.export import onnx_graph, weight_arrays
from evstream.learning.model_file import ModelFile
from evstream.learning.pool import ScenePool
from evstream.learning.trainer import Schedule

_TRUE_LINES = 8  # Added to each window's proposals, which are all wrong at first.


@dataclass(frozen=True)
class Recipe:
    preprocessing: Representation = Representation()
    network: Shape = Shape()
    schedule: Schedule = Schedule()
    pooled_views: int = 800
    windows_per_view: int = 6
    validation_windows: int = 300


class LayoutTask:
    def __init__(self, recipe: Recipe, scenery: Path | None) -> None:
        self._recipe, self._scenery = recipe, scenery
        self._side = recipe.preprocessing.side // PATCH
        self.network = LayoutNetwork(recipe.network, recipe.preprocessing)
        self.network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def losses(self, first_step: int, device: torch.device) -> Iterator[dict[str, Tensor]]:
        recipe, side = self._recipe, self._side
        chance = Chance("training", recipe.schedule.seed, first_step)
        views = random_views(chance, Textures(self._scenery))
        pool = ScenePool(views.__next__, recipe.pooled_views, recipe.windows_per_view, chance)
        while True:
            rows, truths = [], []
            for _ in range(recipe.schedule.batch):
                window = random_window(pool.draw(), chance)
                truths.append(window.truth.scaled(side / window.size.width, side / window.size.height))
                rows.append((*recipe.preprocessing(window.events, window.size), dense_targets(truths[-1], side)))
            pictures, histograms, targets = (torch.from_numpy(np.stack(part)).to(device) for part in zip(*rows, strict=True))
            logits = self.network.fields.logits(pictures.contiguous(memory_format=torch.channels_last), histograms)
            logits = logits.contiguous()
            yield _dense_losses(logits, targets) | {"classes": self._class_loss(logits, truths, chance)}

    def _class_loss(self, logits: Tensor, truths: list[Wireframe], chance: Chance) -> Tensor:
        maps = self.network.fields.maps(logits)
        lines = np.zeros((len(truths), MAX_LINES + _TRUE_LINES, 2, 2), np.float32)
        targets = np.zeros((*lines.shape[:2], 1 + len(LINE_KINDS)), np.float32)
        for index, (own, truth) in enumerate(zip(maps.detach().cpu().numpy(), truths, strict=True)):
            proposed = propose(own).lines
            if len(proposed) < _TRUE_LINES and chance.happens(0.2):
                true = truth.lines[:_TRUE_LINES]
                proposed = np.concatenate([proposed, true + chance.arrays.normal(0, 0.3, true.shape)])
            lines[index, : len(proposed)] = proposed
            targets[index, : len(proposed)] = line_targets(proposed, truth, self._side)
        classes = self.network.classifier.logits(maps, torch.from_numpy(lines).to(maps.device))
        return -(torch.from_numpy(targets).to(maps.device) * classes.log_softmax(-1)).sum() / (15 * len(truths))

    def model_file(self, recipe: dict[str, Any]) -> ModelFile:
        representation, side = self._recipe.preprocessing, self._side
        picture = torch.zeros(1, representation.channels, representation.side, representation.side)
        inputs = {"picture": picture, "histograms": torch.zeros(1, RATE_BINS, side, side)}
        proposals = {"maps": self.network.fields(**inputs), "lines": torch.rand(1, 5, 2, 2)}
        graphs = {
            "fields": onnx_graph(self.network.fields, inputs),
            "classifier": onnx_graph(self.network.classifier, proposals, {"lines": 1}),
        }
        model = ModelFile(
            TASK, list(LINE_KINDS), asdict(representation), asdict(self._recipe.network),
            recipe, {}, weight_arrays(self.network), graphs,
        )  # fmt: skip
        return replace(model, metrics={"simulated_validation": self._validate(Detector(model))})

    def _validate(self, detect: Detector) -> dict[str, float | None]:
        chance, score = Chance("validation"), LayoutScore()
        views = random_views(chance, Textures(self._scenery, held_out=True))
        for view in islice(views, self._recipe.validation_windows):
            window = random_window(view, chance)
            score.add(detect(window.events, window.size), window.truth, window.size)
        return score.summary()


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
