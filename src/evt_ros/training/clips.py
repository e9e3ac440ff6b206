"""Trains on a data set of trimmed clips, as the paper does."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from evstream.errors import InputError
from evstream.events import Events
from evstream.inference.model_file import ModelFile
from evstream.simulation.rng import Rng
from evstream.training.schedule import Schedule
from evstream.training.task import Batch
from evt_ros.inference.patch_model import PatchModel
from evt_ros.network.event_transformer import EventTransformer
from evt_ros.network.shape import Shape
from evt_ros.simulation.clip import excerpt
from evt_ros.tokens.tokeniser import Tokeniser, TokenSettings, Window
from evt_ros.training.batches import exported, final_memories, token_batch
from evt_ros.training.datasets import TEST, TRAIN, VALIDATION, Item, read_dataset

_MOST_TRIES = 1000


@dataclass(frozen=True)
class Recipe:
    dataset: str = "dvs128_11"
    preprocessing: TokenSettings = TokenSettings()
    network: Shape = Shape()
    schedule: Schedule = Schedule()
    epochs: int = 0  # If given, it replaces the schedule's steps.
    crop_us: int = 504_000
    smallest_crop: float = 0.75  # Of each side.
    dropped_tokens: float = 0.1
    repeats: int = 2  # Of each clip in a batch, each time augmented anew.


class _Objective(torch.nn.Module):
    def __init__(self, network: EventTransformer) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        logits = self.network.classifier(self.network.pooled(final_memories(self.network, batch)))
        return {"classes": functional.cross_entropy(logits, batch["labels"])}


class ClipTask:
    def __init__(self, recipe: Recipe, data: Path) -> None:
        self._recipe, self._data = recipe, read_dataset(recipe.dataset, data)
        self._by_label: dict[str, list[Item]] = defaultdict(list)
        for item in self._data.items:
            if item.split == TRAIN:
                self._by_label[item.label].append(item)
        per_epoch = max(1, sum(map(len, self._by_label.values())) // recipe.schedule.batch)
        self.schedule = replace(recipe.schedule, steps=recipe.epochs * per_epoch or recipe.schedule.steps)
        self._transformer = EventTransformer(recipe.network, recipe.preprocessing, len(self._data.labels))
        self.network: torch.nn.Module = self._transformer
        self.objective: torch.nn.Module = _Objective(self._transformer)

    def batches(self, rng: Rng) -> Iterator[Batch]:
        while True:
            sequences, labels = zip(*(own for _ in range(self.schedule.batch) for own in self._draw(rng)), strict=True)
            yield token_batch(sequences) | {"labels": np.array(labels)}

    def _draw(self, rng: Rng) -> list[tuple[list[Window], int]]:
        """Every class is as likely as the next."""
        for _ in range(_MOST_TRIES):
            item = rng.one_of(rng.one_of(list(self._by_label.values())))
            events = item.load()
            sequences = [self._augmented(events, rng) for _ in range(self._recipe.repeats)] if len(events) else []
            if any(sequences):
                return [(windows, self._data.labels.index(item.label)) for windows in sequences if windows]
        raise InputError("the clips have no active patches with these settings")

    def _augmented(self, events: Events, rng: Rng) -> list[Window]:
        recipe, size = self._recipe, self._data.size
        start = rng.count(int(events.t[0]), max(int(events.t[-1]) - recipe.crop_us, int(events.t[0])))
        events = excerpt(events, start, start + recipe.crop_us)
        kept, moved = np.ones(len(events), bool), []
        for values, side in zip((events.x, events.y), size, strict=True):
            length = round(side * rng.between(recipe.smallest_crop, 1))
            first, to = rng.count(0, side - length), rng.count(0, side - length)
            kept &= (values >= first) & (values < first + length)
            moved.append(values.astype(int) - first + to)
        windows = []
        for window in self._windows(Events.of(events.t, moved[0], moved[1], events.p).where(kept)):
            stays = rng.arrays.random(len(window.tokens)) >= recipe.dropped_tokens
            windows.append(
                replace(window, tokens=window.tokens[stays], positions=window.positions[stays])
                if stays.any()
                else window
            )
        return windows

    def _windows(self, events: Events) -> list[Window]:
        tokeniser = Tokeniser(self._recipe.preprocessing, self._data.size)
        windows = [*tokeniser.feed(events.inside(self._data.size)), tokeniser.finish()]
        return [replace(window, forget=False) for window in windows if window and len(window.tokens)]

    def model_file(self, recipe: dict[str, Any]) -> ModelFile:
        own = self._recipe
        shape = replace(
            own.network, memory_windows=own.network.memory_windows or max(1, own.crop_us // own.preprocessing.window_us)
        )
        file = exported(self._transformer, shape, own.preprocessing, self._data.labels, recipe)
        model = PatchModel(file)
        return replace(
            file, metrics=file.metrics | {split: self._accuracy(model, split) for split in (VALIDATION, TEST)}
        )

    def _accuracy(self, model: PatchModel, split: str) -> dict[str, int]:
        items, right = [item for item in self._data.items if item.split == split], 0
        for item in items:
            scores, memory = model.stillness, model.blank_memory()
            for window in self._windows(item.load()):
                scores, memory, _ = model.step(window, memory)
            right += model.labels[scores.argmax()] == item.label
        return {"clips": len(items), "right": right}
