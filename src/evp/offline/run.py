"""Runs the nodes' own algorithms over a recording, as fast as they go."""

import argparse
import time
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import cv2

from evnode.parameters import fixed_frame_of
from evnode.task import PerceptionTask
from evp.launching.parameter_files import Settings, resolved
from evp.tasks import TASKS, cached_model
from evstream.algorithm import Algorithm
from evstream.events import Events
from evstream.health import Health
from evstream.recordings import Recording
from evstream.samples import Sample, is_setup


class TaskResult(NamedTuple):
    task: PerceptionTask
    result: Any


def settings_from(options: argparse.Namespace) -> Settings:
    models = {task.node: getattr(options, f"{task.node}_model") for task in TASKS}
    return resolved(options.params_file, overrides={node: {"model": path} for node, path in models.items() if path})


def model_of(task: PerceptionTask, settings: Settings) -> Any:
    return cached_model(task, settings.of(task).model, settings.of(task).device)


class OfflineRun:
    def __init__(self, recording: Recording, settings: Settings, tasks: Iterable[PerceptionTask]) -> None:
        cv2.setNumThreads(1)
        self.recording, self._settings = recording, settings
        self.algorithms: dict[PerceptionTask, Algorithm[Any]] = {}
        for task in tasks:
            self.algorithms[task] = task.algorithm(model_of(task, settings), recording.size, settings.of(task))
            own = settings.of(task)
            self.algorithms[task].set_up(own.calibration_for(recording.size), own.mountings())
        recording.fixed_frame = max((fixed_frame_of(settings.of(task)) for task in self.algorithms), default="")
        self.seconds_in = {task.name: 0.0 for task in self.algorithms}
        self._first: int | None = None

    def seconds(self, t: int) -> float:
        """Since the first event."""
        return (t - (self._first or 0)) / 1e6

    def problems(self) -> list[str]:
        """What the nodes would put in their diagnostics."""
        health = Health()
        for algorithm in self.algorithms.values():
            algorithm.describe(health)
        return list(dict.fromkeys(health.problems))

    def __iter__(self) -> Iterator[Sample | TaskResult]:
        """Each sample, followed by the results that it completes."""
        for sample in self._samples():
            yield sample
            if self._first is not None or is_setup(sample):
                yield from self._results(sample)
        yield from self._results(None)

    def _results(self, sample: Sample | None) -> Iterator[TaskResult]:
        """None flushes."""
        for task, algorithm in self.algorithms.items():
            began = time.perf_counter()
            results = algorithm.flush() if sample is None else algorithm.take(sample)
            self.seconds_in[task.name] += time.perf_counter() - began
            yield from (TaskResult(task, result) for result in results)

    def _samples(self) -> Iterator[Sample]:
        """As the bridge would give them, with its parameters' calibration and poses."""
        overrides = self._settings.bridge.overrides(self.recording.size)
        step_us = min((task.longest_step_us for task in self.algorithms if task.longest_step_us), default=None)
        yield from overrides.samples
        for sample in self.recording.read():
            if isinstance(sample, Events):
                self._first = int(sample.t[0]) if self._first is None else self._first
                yield from _slices(sample, step_us) if step_us else [sample]
            elif not overrides.replace(sample):
                yield sample


def _slices(events: Events, length_us: int) -> Iterator[Events]:
    while len(events):
        count = max(int(events.t.searchsorted(events.t[0] + length_us)), 1)
        yield events[:count]
        events = events[count:]
