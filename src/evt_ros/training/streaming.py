"""Trains the shipped network on simulated scenes, seen through the same region tracker as a node's."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from evstream.errors import InputError
from evstream.inference.model_file import ModelFile
from evstream.simulation.rng import Rng
from evstream.training.export import flops, onnx_graph, parameter_count, weight_arrays
from evstream.training.pool import SceneCache, fresh_scenes
from evstream.training.schedule import Schedule
from evstream.training.task import Batch
from evt_ros import simulation
from evt_ros.labels import LABELS, NONE
from evt_ros.model import TASK
from evt_ros.network.region_transformer import RegionTransformer
from evt_ros.network.shape import IS_PERSON, MOVEMENT, RegionShape
from evt_ros.simulation.benchmark import clip_accuracy
from evt_ros.simulation.captures import Motions
from evt_ros.simulation.scenes import any_clip, random_scenes
from evt_ros.tokens.region_cropper import CONTEXT_SIZE, CropSettings
from evt_ros.training.augmentation import augmented
from evt_ros.training.examples import Track, joined, tracks_of
from evt_ros.training.replay import ReplayStore

_LEAST_WINDOWS = 4
_POSE_WEIGHT, _PERSON_WEIGHT = 0.6, 0.3
_INHERITING = 0.25  # Of the sequences start from another's memory, which they must learn to let go of.


@dataclass(frozen=True)
class Recipe:
    preprocessing: CropSettings = CropSettings()
    network: RegionShape = RegionShape()
    schedule: Schedule = Schedule()
    clip_seconds: float = 2.9
    sequence_windows: int = 42
    uses_per_track: int = 4
    pooled_tracks: int = 4000  # On the training device, at 0.6 MB each.
    validation_clips: int = 200

    def __post_init__(self) -> None:
        if min(self.clip_seconds, self.sequence_windows, self.uses_per_track, self.pooled_tracks) <= 0:
            raise InputError("clip_seconds, sequence_windows, uses_per_track and pooled_tracks must be positive")


class StreamingTask:
    def __init__(self, recipe: Recipe, motions: Path | None = None, cache_scenes: bool = False) -> None:
        self._recipe, self.schedule = recipe, recipe.schedule
        self._motions = Motions(motions) if motions else None
        takes = self._motions.takes if self._motions else []
        self._cache = SceneCache(simulation, recipe.clip_seconds, takes) if cache_scenes else None
        self._transformer = RegionTransformer(recipe.network, recipe.preprocessing, len(LABELS))
        self.network: nn.Module = self._transformer.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.objective: nn.Module = _Objective(self._transformer, recipe)

    def batches(self, rng: Rng) -> Iterator[Batch]:
        """Only the fresh tracks of each step. The objective adds earlier ones."""
        tracks, count = self._tracks(rng), max(round(self.schedule.batch / self._recipe.uses_per_track), 1)
        while True:
            yield joined(list(islice(tracks, count)))

    def _tracks(self, rng: Rng) -> Iterator[Track]:
        recipe = self._recipe
        clips = fresh_scenes(lambda own: any_clip(recipe.clip_seconds, own, self._motions), rng, self._cache)
        for scene in random_scenes(clips, rng):
            for track in tracks_of(scene, recipe.preprocessing):
                # Most short tracks are scraps that teach little.
                is_scrap = len(track) < 20 and (track.labels == LABELS.index(NONE)).all()
                if len(track) >= _LEAST_WINDOWS and track.weights.any() and (not is_scrap or rng.happens(0.25)):
                    yield track

    def model_file(self, recipe: dict[str, Any]) -> ModelFile:
        model = exported(self._transformer, self._recipe.network, self._recipe.preprocessing, list(LABELS), recipe)
        validation = clip_accuracy(model, "validation", self._recipe.validation_clips)
        return replace(model, metrics=model.metrics | {"simulated_validation": validation})


class _Objective(nn.Module):
    def __init__(self, network: RegionTransformer, recipe: Recipe) -> None:
        super().__init__()
        self.network, self._batch, self._length = network, recipe.schedule.batch, recipe.sequence_windows
        self._store = ReplayStore(max(recipe.pooled_tracks, 2 * self._batch) * self._length)
        self._last_states = torch.zeros(self._batch, recipe.network.memory)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        fresh = self._store.add({name: own for name, own in batch.items() if name != "firsts"}, batch["firsts"])
        firsts = torch.cat([fresh, self._store.drawn(self._batch - len(fresh))])
        with torch.no_grad(), torch.autocast(firsts.device.type, enabled=False):
            batch = augmented(self._store.sequences(firsts, self._length))
        inherits = torch.rand(self._batch, 1, device=firsts.device) < _INHERITING
        first_states = self._last_states.to(firsts.device) * inherits
        states, windows = self.network.remembered(batch["crops"], batch["contexts"], first_states)
        self._last_states = states[:, -1].detach().nan_to_num()
        logits, poses = (own.float() for own in self.network.read(states, windows))
        weights, true = batch["weights"], batch["poses"]
        errors = weights * functional.cross_entropy(logits.mT, batch["labels"], reduction="none", label_smoothing=0.002)
        own_errors, own_weights = ((own.detach() * batch["is_first_track"]).sum(1) for own in (errors, weights))
        self._store.rate(firsts, own_errors / (own_weights + 1))
        # Asking where the neck and wrists are teaches left from right far faster than labels do.
        misses = (poses - true.nan_to_num()).abs() * true.isfinite()
        person = functional.binary_cross_entropy_with_logits(poses[..., IS_PERSON], true[..., IS_PERSON])
        return {
            "classes": errors.sum() / (weights.sum() + 1),
            # Only for the log: on tracks that are shown for the first time.
            "unseen": own_errors[: len(fresh)].sum() / (own_weights[: len(fresh)].sum() + 1),
            "pose": _POSE_WEIGHT * misses[..., IS_PERSON + 1 : MOVEMENT.start].mean(),
            "movement": _POSE_WEIGHT * misses[..., MOVEMENT].mean(),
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
