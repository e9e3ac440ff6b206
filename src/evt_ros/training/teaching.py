"""Adds a gesture to a model, or adapts one, from a few recordings.

Only the classifier learns, so the network's memories are computed once and reused. Simulated streams
are rehearsed beside the recordings, with the old model's own answers, so that little else changes.
Gestures that were taught before are rehearsed from excerpts that the model file keeps.
"""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from evstream.errors import InputError
from evstream.events import Events, Size
from evstream.inference.model_file import ModelFile
from evstream.recordings import Recording
from evstream.settings import from_mapping
from evstream.simulation.rng import Rng
from evstream.training.export import load_weights
from evstream.training.pool import ScenePool
from evstream.training.schedule import Schedule
from evt_ros.labels import NONE
from evt_ros.network.event_transformer import EventTransformer
from evt_ros.network.shape import Shape
from evt_ros.parameters import GestureParameters
from evt_ros.simulation.people import Act, Clip
from evt_ros.simulation.streams import excerpt, random_stream
from evt_ros.tokens.tokeniser import TokenSettings, focus_cell
from evt_ros.tokens.upright_view import UprightView
from evt_ros.training.batches import exported, unrolled
from evt_ros.training.examples import filmed

LONGEST_US = 30_000_000
_MOST_EVENTS_PER_SECOND = 120_000
_KEPT_US = 3_000_000
_STREAM_SECONDS, _WINDOWS, _UNDECIDED_WINDOWS = 2.6, 44, 6
_LESSONS_PER_ROUND, _STREAMS_PER_ROUND, _STEPS_PER_ROUND = 8, 10, 30
_LESSON_WEIGHT, _JITTER = 0.1, 0.3
_SCHEDULE = Schedule(
    steps=3000, batch=128, optimiser="adamw", learning_rate=3e-3, weight_decay=0, warm_up_steps=30, cool_down=0.6
)


def lesson_from(recording: Recording, settings: GestureParameters) -> Events:
    """Upright, on the focus's grid of cells, from time zero, and without the stillness at its ends."""
    view, parts = UprightView(recording.size, settings), list[Events]()
    cell, first = focus_cell(view.size), recording.first_time()
    for events in map(view.events, recording.events()):
        if len(events) and events.t[-1] - first > LONGEST_US:
            raise InputError(f"{recording.path} is longer than {LONGEST_US // 10**6} s; record only the gesture")
        parts.append(Events.of(events.t - first, events.x // cell, events.y // cell, events.p))
    events = Events.join(parts).in_time_order()
    if not len(events) or events.t[-1] < 1_000_000:
        raise InputError(f"{recording.path} holds less than a second of events")
    counts = np.bincount(np.maximum(events.t, 0) // 200_000)
    busy = np.flatnonzero(counts > 0.4 * np.quantile(counts, 0.7))
    events = excerpt(events, busy[0] * 200_000, (busy[-1] + 1) * 200_000)
    events = events[:: max(1, round(len(events) / (events.t[-1] - events.t[0] + 1) * 1e6 / _MOST_EVENTS_PER_SECOND))]
    return Events.of(events.t - events.t[0], events.x, events.y, events.p)


class TeachingTask:
    def __init__(self, base: ModelFile, label: str, lessons: list[Events]) -> None:
        if base.network.get("memory_windows") or not base.preprocessing.get("focus") or NONE not in base.labels:
            raise InputError("only the shipped model, and those taught or trained like it, can be taught")
        self._labels = base.labels if label in base.labels else [*base.labels, label]
        self._preprocessing = from_mapping(TokenSettings, base.preprocessing, "preprocessing")
        self._shape = from_mapping(Shape, base.network, "network")
        added = len(self._labels) - len(base.labels)
        outputs = {name: value for name, value in base.weights.items() if name.startswith("classifier.output.")}
        # A new gesture starts out as a much less likely `none`.
        grown = {
            name: np.concatenate([value, *[value[[base.labels.index(NONE)]] - (value.ndim == 1) * 6] * added])
            for name, value in outputs.items()
        }
        self._transformer = EventTransformer(self._shape, self._preprocessing, len(self._labels)).eval()
        load_weights(self._transformer, base.weights | grown)
        self._old_classifier = deepcopy(self._transformer.classifier)
        self.network: nn.Module = self._transformer.classifier
        self.schedule, self._base = _SCHEDULE, base
        self._earlier = [(name.split("/")[0], Events.of(*columns)) for name, columns in base.lessons.items()]
        self._lessons = [(label, events) for events in lessons]

    def losses(self, rng: Rng, device: torch.device) -> Iterator[dict[str, Tensor]]:
        streams = ScenePool(lambda: random_stream(_STREAM_SECONDS, rng), 40, 2, rng)
        taught, rehearsed = list[tuple[Tensor, int]](), list[Tensor]()
        classifier, batch = self._transformer.classifier, self.schedule.batch
        while True:
            lessons = [
                rng.one_of(self._earlier if self._earlier and rng.happens(0.35) else self._lessons)
                for _ in range(_LESSONS_PER_ROUND)
            ]
            clips = [_varied(*lesson, rng) for lesson in lessons]
            for (label, _), memories in zip(lessons, self._memories(clips, rng, may_mirror=False), strict=True):
                taught += [(memory, self._labels.index(label)) for memory in memories[_UNDECIDED_WINDOWS:]]
            for memories in self._memories([streams.draw() for _ in range(_STREAMS_PER_ROUND)], rng):
                rehearsed += memories
            if not taught:
                raise InputError("the recordings show too little movement to learn from")
            for _ in range(_STEPS_PER_ROUND):
                shown, labels = zip(
                    *(taught[i] for i in rng.arrays.integers(len(taught), size=batch // 4)), strict=True
                )
                old = torch.stack([rehearsed[i] for i in rng.arrays.integers(len(rehearsed), size=batch)])
                old, new = (part + _JITTER * part.std(0) * torch.randn_like(part) for part in (old, torch.stack(shown)))
                with torch.no_grad():
                    answers = self._old_classifier(self._old_classifier.pooled(old)).softmax(1)
                yield {
                    "lessons": _LESSON_WEIGHT
                    * functional.cross_entropy(classifier(classifier.pooled(new)), torch.tensor(labels)),
                    "rehearsal": functional.kl_div(
                        classifier(classifier.pooled(old)).log_softmax(1), answers, reduction="batchmean"
                    ),
                }

    @torch.no_grad()
    def _memories(self, clips: list[Clip], rng: Rng, may_mirror: bool = True) -> list[list[Tensor]]:
        """For each clip, the network's memory after each window of an excerpt."""
        sequences = [filmed(clip, self._preprocessing, _WINDOWS, rng, may_mirror)[2] for clip in clips]
        if not any(sequences):
            return [[] for _ in clips]
        blank = torch.zeros(len(clips), self._shape.latents, self._shape.width)
        states = unrolled(self._transformer, sequences, blank)
        return [list(states[: len(windows), index]) for index, windows in enumerate(sequences)]

    def model_file(self, recipe: dict[str, Any]) -> ModelFile:
        history = self._base.recipe | {"taught": [*self._base.recipe.get("taught", []), recipe]}
        kept = {
            f"{label}/{len(self._base.lessons) + index}": np.stack(excerpt(events, 0, _KEPT_US).columns).astype(
                np.int32
            )
            for index, (label, events) in enumerate(self._lessons)
        }
        return replace(
            exported(self._transformer, self._shape, self._preprocessing, self._labels, history),
            lessons=self._base.lessons | kept,
        )


def _varied(label: str, events: Events, rng: Rng) -> Clip:
    """At another distance, place, slant and tempo."""
    arrays, tempo = rng.arrays, rng.log_between(0.75, 1.35)
    x, y = (
        values + arrays.random(len(events), np.float32) - np.median(values[::16]) for values in (events.x, events.y)
    )
    scale, slant = rng.log_between(0.55, 1.15), rng.around(0, 0.08)
    x, y = (
        (x + slant * y) * scale * rng.log_between(0.85, 1.15) + rng.between(44, 84),
        (y - slant * x) * scale + rng.between(44, 84),
    )
    size = Size(128, 128)
    varied = Events.of(events.t * tempo, x, y, events.p).where((x >= 0) & (y >= 0)).inside(size)
    return Clip(varied, size, int(events.t[-1] * tempo) + 1, [Act(label, -1)], np.full((1, 3, 2), np.nan))
