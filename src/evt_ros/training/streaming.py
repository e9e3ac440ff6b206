"""Trains the shipped network on simulated scenes, seen through the same region tracker as a node's."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from evstream.inference.model_file import ModelFile
from evstream.simulation.rng import Rng
from evstream.training.export import flops, onnx_graph, parameter_count, weight_arrays
from evstream.training.pool import SceneCache, ScenePool, fresh_scenes
from evstream.training.schedule import Schedule
from evstream.training.task import Batch
from evt_ros import simulation
from evt_ros.labels import LABELS, NONE
from evt_ros.model import TASK
from evt_ros.network.region_transformer import RegionTransformer
from evt_ros.network.shape import IS_PERSON, RegionShape
from evt_ros.simulation.benchmark import clip_accuracy
from evt_ros.simulation.captures import Motions
from evt_ros.simulation.scenes import any_clip, random_scene
from evt_ros.tokens.region_cropper import CONTEXT_SIZE, CropSettings
from evt_ros.training.examples import PIXEL_STEPS, Track, packed, tracks_of

_LEAST_WINDOWS = 4
_POSE_WEIGHT, _PERSON_WEIGHT = 0.6, 0.3
_INHERITING = 4  # One sequence in so many starts from another's memory, which it must learn to let go of.


@dataclass(frozen=True)
class Recipe:
    preprocessing: CropSettings = CropSettings()
    network: RegionShape = RegionShape()
    schedule: Schedule = Schedule()
    clip_seconds: float = 2.9
    pooled_clips: int = 2000
    uses_per_clip: int = 2
    pooled_tracks: int = 2000
    uses_per_track: int = 2
    none_offset: float = 1.0  # Taken off the logit of `none` at the end, since training is rich in near misses.
    validation_clips: int = 200


class StreamingTask:
    def __init__(self, recipe: Recipe, motions: Path | None = None, cache_scenes: bool = False) -> None:
        self._recipe, self.schedule = recipe, recipe.schedule
        self._motions = Motions(motions) if motions else None
        takes = self._motions.takes if self._motions else []
        self._cache = SceneCache(simulation, recipe.clip_seconds, takes) if cache_scenes else None
        self._transformer = RegionTransformer(recipe.network, recipe.preprocessing, len(LABELS))
        self.network: nn.Module = self._transformer.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.objective: nn.Module = _Objective(self._transformer, recipe.network)

    def batches(self, rng: Rng) -> Iterator[Batch]:
        pool = ScenePool(self._tracks(rng), self._recipe.pooled_tracks, self._recipe.uses_per_track, rng)
        while True:
            tracks = [pool.draw() for _ in range(self.schedule.batch)]
            yield packed([track.mirror_image() if rng.happens(0.5) else track for track in tracks])

    def _tracks(self, rng: Rng) -> Iterator[Track]:
        recipe = self._recipe
        clips = fresh_scenes(lambda own: any_clip(recipe.clip_seconds, own, self._motions), rng, self._cache)
        pool = ScenePool(clips, recipe.pooled_clips, recipe.uses_per_clip, rng)
        while True:
            for track in tracks_of(random_scene(pool.draw, rng), recipe.preprocessing):
                # Most short tracks are scraps that teach little.
                is_scrap = len(track) < 20 and (track.labels == LABELS.index(NONE)).all()
                if len(track) >= _LEAST_WINDOWS and track.weights.any() and (not is_scrap or rng.happens(0.25)):
                    yield track

    def model_file(self, recipe: dict[str, Any]) -> ModelFile:
        with torch.no_grad():
            self._transformer.class_output.bias[LABELS.index(NONE)] -= self._recipe.none_offset
        model = exported(self._transformer, self._recipe.network, self._recipe.preprocessing, list(LABELS), recipe)
        validation = clip_accuracy(model, "validation", self._recipe.validation_clips)
        return replace(model, metrics=model.metrics | {"simulated_validation": validation})


class _Objective(nn.Module):
    def __init__(self, network: RegionTransformer, shape: RegionShape) -> None:
        super().__init__()
        self.network, self._last_states = network, torch.zeros(1, shape.memory)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        counts, old = batch["counts"], self._last_states.to(batch["crops"].device)
        state = old.new_zeros(counts[0], old.shape[1])
        state[1::_INHERITING] = old[torch.randint(len(old), (len(state[1::_INHERITING]),))]
        windows, _ = self.network.encoder(batch["crops"].float().div_(PIXEL_STEPS), batch["contexts"])
        states = self.network.memory.unrolled(windows, counts, state)
        self._last_states = states[len(states) // 2 :].detach().float()
        logits, poses = self.network.read(states, windows)
        errors = functional.cross_entropy(logits, batch["labels"], reduction="none", label_smoothing=0.002)
        weights, true = batch["weights"], batch["poses"]
        # Asking where the neck and wrists are teaches left from right far faster than labels do.
        misses = ((poses - true.nan_to_num()).abs() * true.isfinite())[:, IS_PERSON + 1 :]
        person = functional.binary_cross_entropy_with_logits(poses[:, IS_PERSON], true[:, IS_PERSON])
        return {
            "classes": (errors * weights).sum() / (weights.sum() + 1),
            "pose": _POSE_WEIGHT * misses.mean(),
            "person": _PERSON_WEIGHT * person,
        }


def example_regions(count: int, shape: RegionShape, settings: CropSettings) -> dict[str, Tensor]:
    return {
        "crops": torch.rand(count, settings.side, settings.side, settings.channels),
        "contexts": torch.zeros(count, CONTEXT_SIZE),
        "states": torch.zeros(count, shape.memory),
    }


def exported(
    network: RegionTransformer, shape: RegionShape, settings: CropSettings, labels: list[str], recipe: dict[str, Any]
) -> ModelFile:
    example = example_regions(2, shape, settings)
    graph = onnx_graph(network, example, dict.fromkeys(example, 0))
    tokens = 2 * network.encoder.positions[0, 0].numel()
    cost = {"parameters": parameter_count(network), "flops_per_token": flops(network, example) // tokens}
    return ModelFile(
        TASK,
        labels,
        asdict(settings),
        asdict(shape),
        recipe,
        {"cost": cost},
        weight_arrays(network),
        {"network": graph},
    )
