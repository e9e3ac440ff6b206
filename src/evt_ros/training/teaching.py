"""Adds a gesture to a model, or adapts one, from a few recordings.

Only the classifier learns, so the network's memories are computed once and reused. Simulated scenes are rehearsed
beside the recordings, with the old model's own answers, so that little else changes. Gestures that were taught
before are rehearsed from excerpts that the model file keeps. The work is counted in steps, never in seconds,
so a busy machine gives the same model as an idle one.
"""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from evstream.errors import InputError
from evstream.inference.model_file import ModelFile
from evstream.inference.runtime import load_weights
from evstream.settings import from_mapping
from evstream.simulation.rng import Rng
from evstream.training.pool import fresh_scenes
from evstream.training.schedule import Schedule
from evstream.training.task import Batch
from evt_ros.labels import NONE
from evt_ros.network.region_transformer import RegionTransformer
from evt_ros.network.shape import REGIONS, RegionShape
from evt_ros.simulation.scenes import Scene, any_clip, random_scenes, recorded_scene
from evt_ros.tokens.region_cropper import CropSettings
from evt_ros.training.examples import PIXEL_STEPS, tracks_of
from evt_ros.training.lessons import Lesson, as_stored, lessons_in
from evt_ros.training.streaming import exported

_CLIP_SECONDS = 2.9
_SCENES, _EXCERPTS, _STEPS, _BATCH = 400, 100, 1500, 256  # At an effort of 1.
_LESSON_WEIGHT, _JITTER, _RESEMBLANCE = 0.1, 1.0, 0.3


class TeachingTask:
    """`effort` scales the number of scenes and of steps."""

    def __init__(self, base: ModelFile, lessons: list[Lesson], effort: float = 1.0) -> None:
        if base.network.get("architecture") != REGIONS:
            raise InputError("only the shipped model, and those taught or trained like it, can be taught")
        self._base, self._lessons, self._effort = base, lessons_in(base) + lessons, effort
        self.labels = list(dict.fromkeys([*base.labels, *(lesson.label for lesson in self._lessons)]))
        self._settings = from_mapping(CropSettings, base.preprocessing, "preprocessing")
        self._shape = from_mapping(RegionShape, base.network, "network")
        added, none = len(self.labels) - len(base.labels), base.labels.index(NONE)
        # A new gesture starts out as a much less likely `none`.
        grown = {
            name: np.concatenate([value, *[value[[none]] - (value.ndim == 1) * 8] * added])
            for name, value in base.weights.items()
            if name.startswith("class_output.")
        }
        self._transformer = RegionTransformer(self._shape, self._settings, len(self.labels)).eval()
        load_weights(self._transformer, base.weights | grown)
        self._old = deepcopy(self._transformer).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.network: nn.Module = self._transformer
        self.objective: nn.Module = _Objective(self._transformer)
        self.schedule = Schedule(
            self._scaled(_STEPS), _BATCH, "adamw", learning_rate=5e-4, weight_decay=0, warm_up_steps=30, cool_down=0.6
        )

    def _scaled(self, count: int) -> int:
        return max(round(count * self._effort), 4)

    def batches(self, rng: Rng) -> Iterator[Batch]:
        taught, labels = [], []
        for label in dict.fromkeys(lesson.label for lesson in self._lessons):
            own = [lesson for lesson in self._lessons if lesson.label == label]
            scenes = (
                recorded_scene([own[index % len(own)].varied(rng)], rng) for index in range(self._scaled(_EXCERPTS))
            )
            features, classes = self._features(scenes)
            if not len(features := features[classes == self.labels.index(label)]):
                raise InputError(f"the recordings of {label} show too little movement to learn from")
            taught.append(features)
            labels += [self.labels.index(label)] * len(features)
        clips = fresh_scenes(lambda own: any_clip(_CLIP_SECONDS, own), rng)
        rehearsed, _ = self._features(islice(random_scenes(clips, rng), self._scaled(_SCENES)))
        with torch.no_grad():
            is_none = self._old.read(*rehearsed.chunk(2, 1))[0].argmax(1) == self.labels.index(NONE)
        similarity = torch.stack([_resemblance(rehearsed, own) for own in taught]).amax(0)
        # What was no gesture may be the very movement that is taught, and must then not be held against it.
        kept = np.flatnonzero(~is_none | (similarity < _RESEMBLANCE))
        # The old gestures that are most like it are the ones at risk.
        at_risk = similarity.masked_fill(is_none, -torch.inf).argsort(descending=True)[: len(kept) // 10 + 1].numpy()
        shown, spread = torch.cat(taught), _JITTER * rehearsed.std(0)
        while True:
            new = rng.arrays.integers(len(shown), size=_BATCH // 4)
            old = np.concatenate([rng.arrays.choice(own, _BATCH // 2) for own in (kept, at_risk)])
            features = torch.cat([shown[new], rehearsed[old]])
            features += spread * torch.from_numpy(rng.arrays.standard_normal(features.shape, np.float32))
            with torch.no_grad():
                logits, poses = self._old.read(*features.chunk(2, 1))
            answers = logits[len(new) :].softmax(1)
            yield {"features": features, "labels": np.array(labels)[new], "answers": answers, "poses": poses}

    @torch.no_grad()
    def _features(self, scenes: Iterator[Scene]) -> tuple[Tensor, Tensor]:
        """What the classifier reads after each window, and that window's class, or -1 while it is undecided."""
        features, classes = [torch.zeros(0, 2 * self._shape.memory)], [torch.zeros(0, dtype=torch.int64)]
        for track in (track for scene in scenes for track in tracks_of(scene, self._settings, self.labels)):
            crops, contexts = (torch.from_numpy(own)[None] for own in (track.crops, track.contexts))
            features.append(torch.cat(self._old.remembered(crops / PIXEL_STEPS, contexts), 2)[0])
            classes.append(torch.from_numpy(np.where(track.weights > 0.8, track.labels, -1)))
        return torch.cat(features), torch.cat(classes)

    def model_file(self, recipe: dict[str, Any]) -> ModelFile:
        history = self._base.recipe | {"taught": [*self._base.recipe.get("taught", []), recipe]}
        model = exported(self._transformer, self._shape, self._settings, self.labels, history)
        return replace(model, lessons=as_stored(self._lessons))


def _resemblance(features: Tensor, lessons: Tensor) -> Tensor:
    """How far each lies on the way from their mean, at 0, to the lessons', at 1, along Fisher's discriminant."""
    centred, towards = features - features.mean(0), lessons.mean(0) - features.mean(0)
    covariance = centred.T @ centred / len(features)
    direction = torch.linalg.solve(covariance + covariance.diag().mean() * torch.eye(len(towards)), towards)
    return centred @ direction / (towards @ direction)


class _Objective(nn.Module):
    """It holds only the classifier's layers, so nothing else learns."""

    def __init__(self, network: RegionTransformer) -> None:
        super().__init__()
        self.layers, self._read = (
            nn.ModuleList([network.hidden, network.class_output, network.pose_output]),
            network.read,
        )

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        logits, poses = self._read(*batch["features"].chunk(2, 1))
        new, old = logits.split([len(batch["labels"]), len(batch["answers"])])
        return {
            "lessons": _LESSON_WEIGHT * functional.cross_entropy(new, batch["labels"]),
            "rehearsal": functional.kl_div(old.log_softmax(1), batch["answers"], reduction="batchmean"),
            "pose": functional.mse_loss(poses, batch["poses"]),
        }
