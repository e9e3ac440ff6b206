"""Trains on continuous simulated streams, so that the memory learns to forget and `none` is learned."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from evstream.inference.model_file import ModelFile
from evstream.simulation.rng import Rng
from evstream.training.pool import ScenePool
from evstream.training.schedule import Schedule
from evt_ros.labels import LABELS
from evt_ros.model import GestureModel
from evt_ros.network.event_transformer import EventTransformer
from evt_ros.network.shape import Shape
from evt_ros.simulation.benchmark import clip_accuracy
from evt_ros.simulation.streams import random_stream
from evt_ros.tokens.tokeniser import TokenSettings
from evt_ros.training.batches import exported, unrolled
from evt_ros.training.examples import Example, example_from

_LEAST_WINDOWS = 4
_LANDMARK_WEIGHT = 1.5


@dataclass(frozen=True)
class Recipe:
    preprocessing: TokenSettings = TokenSettings()
    network: Shape = Shape()
    schedule: Schedule = Schedule()
    stream_seconds: float = 2.6
    windows_per_example: int = 34
    pooled_streams: int = 1200
    examples_per_stream: int = 3
    pooled_examples: int = 800
    uses_per_example: int = 2
    validation_clips: int = 200


class StreamingTask:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe, self.schedule = recipe, recipe.schedule
        self.transformer = EventTransformer(recipe.network, recipe.preprocessing, len(LABELS))
        # Asking where the neck and wrists are teaches left from right far faster than labels do.
        self._landmarks = nn.Linear(recipe.network.width, 6)
        self.network: nn.Module = nn.ModuleDict({"transformer": self.transformer, "landmark_output": self._landmarks})

    def examples(self, rng: Rng) -> Iterator[Example]:
        recipe = self.recipe
        pool = ScenePool(
            lambda: random_stream(recipe.stream_seconds, rng),
            recipe.pooled_streams,
            recipe.examples_per_stream,
            rng,
        )
        while True:
            yield example_from(pool.draw(), recipe.preprocessing, recipe.windows_per_example, rng)

    def losses(self, rng: Rng, device: torch.device) -> Iterator[dict[str, Tensor]]:
        schedule, shape = self.recipe.schedule, self.recipe.network
        examples = (example for example in self.examples(rng) if len(example.windows) >= _LEAST_WINDOWS)
        pool = ScenePool(examples.__next__, self.recipe.pooled_examples, self.recipe.uses_per_example, rng)
        state = torch.zeros(schedule.batch, shape.latents, shape.width, device=device)
        while True:
            batch = [pool.draw() for _ in range(schedule.batch)]
            # Some examples inherit another's memory, which they must learn to let go of.
            sequences = [list(example.windows) for example in batch]
            for windows in sequences[::3]:
                windows[0] = replace(windows[0], forget=False)
            states = unrolled(self.transformer, sequences, state)
            state = states[-1].detach()
            yield self._losses_of(batch, states)

    def _losses_of(self, batch: list[Example], states: Tensor) -> dict[str, Tensor]:
        def joined(name: str) -> Tensor:
            return torch.from_numpy(np.concatenate([getattr(example, name) for example in batch])).to(states.device)

        lengths = torch.tensor([len(example.windows) for example in batch])
        pooled = self.transformer.pooled(states).transpose(0, 1)[torch.arange(len(states)) < lengths[:, None]]
        errors = functional.cross_entropy(
            self.transformer.classifier(pooled), joined("labels"), reduction="none", label_smoothing=0.005
        )
        weights, landmarks = joined("weights"), joined("landmarks")
        misses = (self._landmarks(pooled) - landmarks.nan_to_num()).abs() * landmarks.isfinite()
        return {
            "classes": (errors * weights).sum() / (weights.sum() + 1),
            "landmarks": _LANDMARK_WEIGHT * misses.mean(),
        }

    def model_file(self, recipe: dict[str, Any]) -> ModelFile:
        model = exported(self.transformer, self.recipe.network, self.recipe.preprocessing, LABELS, recipe)
        validation = clip_accuracy(GestureModel(model), "validation", self.recipe.validation_clips)
        return replace(model, metrics=model.metrics | {"simulated_validation": validation})
