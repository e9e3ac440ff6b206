"""Trains the layout network, on single windows, on simulated turns or on both."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch

from evlayout_ros.detection import decoder, hawp
from evlayout_ros.detection.detector import TASK, Detector
from evlayout_ros.detection.proposals import MAX_LINES
from evlayout_ros.detection.representations import PATCH, Representation
from evlayout_ros.evaluation.average_precision import LayoutScore
from evlayout_ros.mapping.cylinder import RAYS
from evlayout_ros.network.layout_network import LayoutNetwork
from evlayout_ros.network.shape import Shape
from evlayout_ros.training.hawp import hawp_targets
from evlayout_ros.training.imagenet import start_from_imagenet
from evlayout_ros.training.objective import Objective
from evlayout_ros.training.pixels import SIMULATED_KIND
from evlayout_ros.training.sources import LabelledData, SimulatedRooms
from evlayout_ros.training.targets import dense_targets
from evlayout_ros.training.turns import SimulatedTurns, cylinders_of, windows_of
from evlayout_ros.wireframe import LINE_KINDS
from evstream.events import Events, Size
from evstream.inference.model_file import ModelFile
from evstream.simulation.rng import Rng
from evstream.training.export import flops, onnx_graph, parameter_count, quantised, weight_arrays
from evstream.training.schedule import Schedule
from evstream.training.task import Batch

_CLASSIFIED = 12  # Of the turns' windows. Their proposals are made on the CPU, which a GPU waits for.


@dataclass(frozen=True)
class Recipe:
    preprocessing: Representation = Representation()
    network: Shape = Shape()
    schedule: Schedule = Schedule()
    pooled_views: int = 800
    windows_per_view: int = 6
    windows_per_turn: int = 10
    pooled_panoramas: int = 240
    turns_per_panorama: int = 12
    calibration_windows: int = 80
    validation_windows: int = 300
    fine_tune: bool = False  # Start from the shipped model, unless --from names another.
    imagenet: str = "none"  # Or a Swin to start from: its name at Hugging Face, or its folder.


class LayoutTask:
    """On the labelled `data` if there is any, else on simulated rooms.

    A room network learns from simulated turns. Beside labelled data, each batch has one, so that it keeps in step.
    Turns are simulated in one representation only, so the others get no room network.
    """

    def __init__(
        self, recipe: Recipe, data: Path | None = None, scenery: Path | None = None, cache_scenes: bool = False
    ) -> None:
        if recipe.preprocessing.kind != SIMULATED_KIND:
            recipe = replace(recipe, network=replace(recipe.network, room_width=0))
        self._recipe, self.schedule, self._side = recipe, recipe.schedule, recipe.preprocessing.side // PATCH
        self.layout = LayoutNetwork(recipe.network, recipe.preprocessing)
        self.network: torch.nn.Module = self.layout.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.objective: torch.nn.Module = Objective(self.layout, recipe.preprocessing)
        self._source = (
            LabelledData(recipe.preprocessing, data)
            if data
            else SimulatedRooms(
                recipe.preprocessing, scenery, recipe.pooled_views, recipe.windows_per_view, cache_scenes
            )
        )
        self._singles, self._turn_count, self._turns = recipe.schedule.batch, 0, None
        if recipe.network.room_width:
            windows, pool = recipe.windows_per_turn, (recipe.pooled_panoramas, recipe.turns_per_panorama)
            self._singles, self._turn_count = (self._singles, 1) if data else (0, max(self._singles // windows, 1))
            self._turns = SimulatedTurns(self._side, windows, scenery, *pool, cache_scenes)
        if recipe.imagenet != "none":
            start_from_imagenet(self.layout.fields, recipe.imagenet)

    def batches(self, rng: Rng) -> Iterator[Batch]:
        examples, turns = self._source.training(rng), self._turns.training(rng) if self._turns else iter(())
        while True:
            batch: Batch = {"seed": rng.count(0, 1 << 60)}
            singles, drawn = list(islice(examples, self._singles)), list(islice(turns, self._turn_count))
            if singles:
                batch["pictures"] = np.stack([own.picture for own in singles])
                batch["timings"] = np.stack([own.timing for own in singles])
            if drawn:
                batch |= _stacked([arrays for arrays, _ in drawn])
            truths = [own.truth for own in singles] + [truth for _, own in drawn for truth in own]
            batch["targets"] = np.stack([dense_targets(truth, self._side) for truth in truths])
            if self._recipe.network.hawp:
                batch |= _stacked([hawp_targets(truth, self._side) for truth in truths])
            yield batch | {"truths": truths[: len(singles) or _CLASSIFIED]}

    def model_file(self, recipe: dict[str, Any]) -> ModelFile:
        representation, network = self._recipe.preprocessing, self.layout
        picture, timing = (torch.from_numpy(part)[None] for part in representation(Events.allocate(), Size(64, 64)))
        inputs = {"picture": picture, "timing": timing}
        proposals = {"maps": network.fields(**inputs), "lines": torch.rand(1, MAX_LINES, 2, 2)}
        graphs = {
            "fields": onnx_graph(network.fields, inputs),
            "classifier": onnx_graph(network.classifier, proposals, {"lines": 1}),
        }
        cost = {"parameters": parameter_count(network), "flops_per_window": flops(network.fields, inputs)}
        pictures, timings, means = self._calibration()
        if self._recipe.network.int8:
            graphs["fields"] = quantised(graphs["fields"], list(zip(pictures[:, None], timings[:, None], strict=True)))
        if self._turns:
            room = {"means": torch.from_numpy(means[:1]), "heights": torch.ones(1)}
            graphs["room"], cost["flops_per_fit"] = onnx_graph(network.room, room), flops(network.room, room)
            if self._recipe.network.int8:
                heights = np.resize(np.array([0, 0.4, 1.6], np.float32), (len(means), 1))
                graphs["room"] = quantised(graphs["room"], list(zip(means[:, None], heights, strict=True)))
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

    @torch.no_grad()
    def _calibration(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Pictures, timings and cylinders such as training saw, by which to choose the ranges of 8 bits."""
        count = self._recipe.calibration_windows if self._recipe.network.int8 else 1
        if not self._turns:
            examples = list(islice(self._source.training(Rng("calibration")), count))
            return np.stack([own.picture for own in examples]), np.stack([own.timing for own in examples]), np.empty(0)
        parts = []
        for arrays, _ in islice(self._turns.training(Rng("calibration")), -(-count // self._recipe.windows_per_turn)):
            turn = {name: torch.from_numpy(own)[None] for name, own in arrays.items()}
            inputs = windows_of(turn, self._recipe.preprocessing)
            parts.append((*inputs, cylinders_of(turn, self.layout.fields.eval()(*inputs), torch.from_numpy(RAYS))))
        pictures, timings, means = (torch.cat(own).contiguous().numpy() for own in zip(*parts, strict=True))
        return pictures, timings, means

    def validated(self, model: ModelFile) -> dict[str, float | None]:
        """A model's scores on the windows that are held out."""
        detector, score = Detector(model), LayoutScore()
        decoded = hawp.decoded if self._recipe.network.hawp else decoder.decoded
        for example in self._source.validation(self._recipe.validation_windows):
            found = decoded(detector.maps(example.picture, example.timing), detector.graphs["classifier"])
            score.add(found, example.truth, Size(self._side, self._side))
        return score.summary()


def _stacked(examples: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {name: np.stack([own[name] for own in examples]) for name in examples[0]}
