"""Adds a gesture to a model, or adapts one, from a few recordings.

Simulated streams are rehearsed beside them, with the old model's own answers, so that nothing else
changes. Gestures that were taught before are rehearsed from excerpts that the model file keeps.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from evstream.chance import Chance
from evstream.errors import InputError
from evstream.events import Events, Size
from evstream.learning.export import load_weights
from evstream.learning.model_file import ModelFile
from evstream.learning.pool import ScenePool
from evstream.learning.schedule import Schedule
from evstream.recordings import Recording
from evstream.settings import from_mapping
from evt_ros.labels import NONE
from evt_ros.model import GestureModel
from evt_ros.mounting import UprightView
from evt_ros.network.shape import Shape
from evt_ros.parameters import GestureParameters
from evt_ros.simulation.people import Act, Clip
from evt_ros.simulation.streams import excerpt, random_stream
from evt_ros.tokens import TokenSettings, focus_cell
from evt_ros.training.batches import exported
from evt_ros.training.examples import Example, example_from
from evt_ros.training.streaming import Recipe, StreamingTask

LONGEST_US = 30_000_000
_MOST_EVENTS_PER_SECOND = 120_000
_KEPT_US = 3_000_000
_LESSON_SHARE = 0.3
_SCHEDULE = Schedule(
    steps=400, batch=10, optimiser="adamw", learning_rate=4e-4, weight_decay=0, warm_up_steps=5, cool_down=0.7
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


class TeachingTask(StreamingTask):
    def __init__(self, base: ModelFile, label: str, lessons: list[Events]) -> None:
        self._teacher = GestureModel(base)
        if base.network.get("memory_windows") or not base.preprocessing.get("focus") or NONE not in base.labels:
            raise InputError("only the shipped model, and those taught or trained like it, can be taught")
        labels = base.labels if label in base.labels else [*base.labels, label]
        preprocessing, shape = (
            from_mapping(TokenSettings, base.preprocessing, "preprocessing"),
            from_mapping(Shape, base.network, "network"),
        )
        super().__init__(
            Recipe(preprocessing, shape, _SCHEDULE, pooled_examples=40, uses_per_example=1), labels, landmark_weight=0
        )
        added = len(labels) - len(base.labels)
        outputs = {
            f"classifier.output.{part}": base.weights[f"classifier.output.{part}"] for part in ("weight", "bias")
        }
        # A new gesture starts out as a slightly less likely `none`.
        grown = {
            name: np.concatenate([value, *[value[[base.labels.index(NONE)]] - (value.ndim == 1) * 2] * added])
            for name, value in outputs.items()
        }
        load_weights(self.transformer, base.weights | grown)
        self._base, self._label = base, label
        self._earlier = [(name.split("/")[0], Events.of(*columns)) for name, columns in base.lessons.items()]
        self._lessons = [(label, events) for events in lessons]

    def examples(self, chance: Chance) -> Iterator[Example]:
        recipe = self.recipe
        streams = ScenePool(lambda: random_stream(recipe.stream_seconds, chance), 400, 3, chance)
        while True:
            if is_lesson := chance.happens(_LESSON_SHARE):
                clip = _varied(
                    *chance.one_of(self._earlier if self._earlier and chance.happens(0.35) else self._lessons), chance
                )
            else:
                clip = streams.draw()
            example = example_from(
                clip, recipe.preprocessing, self.labels, recipe.windows_per_example, chance, may_mirror=not is_lesson
            )
            yield replace(
                example,
                labels=np.eye(len(self.labels), dtype=np.float32)[example.labels]
                if is_lesson
                else self._old_answers(example),
            )

    def _old_answers(self, example: Example) -> np.ndarray:
        answers, memory = (np.zeros((len(example.windows), len(self.labels)), np.float32), self._teacher.blank_memory())
        for answer, window in zip(answers, example.windows, strict=True):
            answer[: len(self._teacher.labels)], memory, _ = self._teacher.step(window, memory)
        return answers

    def model_file(self, recipe: dict[str, Any]) -> ModelFile:
        own = self.recipe
        history = self._base.recipe | {"taught": [*self._base.recipe.get("taught", []), recipe]}
        kept = {
            f"{label}/{len(self._base.lessons) + index}": np.stack(excerpt(events, 0, _KEPT_US).columns).astype(
                np.int32
            )
            for index, (label, events) in enumerate(self._lessons)
        }
        return replace(
            exported(self.transformer, own.network, own.preprocessing, self.labels, history),
            lessons=self._base.lessons | kept,
        )


def _varied(label: str, events: Events, chance: Chance) -> Clip:
    """At another distance, place, slant and tempo."""
    arrays, tempo = chance.arrays, chance.log_between(0.75, 1.35)
    x, y = (
        values + arrays.random(len(events), np.float32) - np.median(values[::16]) for values in (events.x, events.y)
    )
    scale, slant = chance.log_between(0.55, 1.15), chance.around(0, 0.08)
    x, y = (
        (x + slant * y) * scale * chance.log_between(0.85, 1.15) + chance.between(44, 84),
        (y - slant * x) * scale + chance.between(44, 84),
    )
    size = Size(128, 128)
    varied = Events.of(events.t * tempo, x, y, events.p).where((x >= 0) & (y >= 0)).inside(size)
    return Clip(varied, size, int(events.t[-1] * tempo) + 1, [Act(label, -1)], np.full((1, 3, 2), np.nan))
