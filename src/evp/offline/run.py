"""Runs the nodes' own algorithms over a recording, as fast as they go."""

import argparse
import time
from collections.abc import Iterator
from functools import cache
from typing import Any

import cv2

from evlayout_ros.detection.detector import load_detector
from evlayout_ros.estimator import Estimate, LayoutEstimator
from evp.launching.parameter_files import Settings, resolved
from evstream.algorithm import Algorithm
from evstream.events import Events
from evstream.recordings import Recording
from evstream.samples import Sample, is_setup
from evt_ros.model import load_model
from evt_ros.recogniser import Recogniser, WindowResult

_SLICE_US = 20_000  # Bounds the results of one step, and keeps the other sensors near the events.

gesture_model, layout_detector = cache(load_model), cache(load_detector)


def settings_from(options: argparse.Namespace) -> Settings:
    models = {"gesture": options.gesture_model, "layout": options.layout_model}
    return resolved(options.params_file, overrides={node: {"model": path} for node, path in models.items() if path})


class OfflineRun:
    def __init__(self, recording: Recording, settings: Settings, only: str | None) -> None:
        cv2.setNumThreads(1)
        self.recording, self._settings = recording, settings
        size, gesture, layout = recording.size, settings.gesture, settings.layout
        self.recogniser = (
            None if only == "layout" else Recogniser(gesture_model(gesture.model, gesture.device), size, gesture)
        )
        self.estimator = (
            None if only == "gestures" else LayoutEstimator(layout_detector(layout.model, layout.device), size, layout)
        )
        self.algorithms: dict[str, Algorithm[Any]] = {
            name: own for name, own in (("gestures", self.recogniser), ("layout", self.estimator)) if own
        }
        for algorithm, own in ((self.recogniser, gesture), (self.estimator, layout)):
            if algorithm:
                for mounting in own.mountings():
                    algorithm.take(mounting)
        self.seconds_in = dict.fromkeys(self.algorithms, 0.0)
        self.first = self.last = self.events = 0

    def seconds(self, t: int) -> float:
        """Since the first event."""
        return (t - self.first) / 1e6

    def __iter__(self) -> Iterator[Sample | WindowResult | Estimate]:
        """Each sample, followed by the results that it completes."""
        for sample in self._samples():
            yield sample
            if self.events or is_setup(sample):
                yield from self._results(sample)
        yield from self._results(None)

    def _results(self, sample: Sample | None) -> Iterator[WindowResult | Estimate]:
        """None flushes."""
        for name, algorithm in self.algorithms.items():
            began = time.perf_counter()
            results = algorithm.flush() if sample is None else algorithm.take(sample)
            self.seconds_in[name] += time.perf_counter() - began
            yield from results

    def _samples(self) -> Iterator[Sample]:
        """As the bridge would give them, with its parameters' calibration and poses."""
        overrides = self._settings.bridge.overrides(self.recording.size)
        yield from overrides.samples
        for sample in self.recording.read():
            if isinstance(sample, Events):
                self.first = self.first if self.events else int(sample.t[0])
                self.last, self.events = (
                    max(self.last, int(sample.t[-1])) if self.events else int(sample.t[-1]),
                    self.events + len(sample),
                )
                yield from _slices(sample) if self.estimator else [sample]
            elif not overrides.replace(sample):
                yield sample


def _slices(events: Events) -> Iterator[Events]:
    while len(events):
        count = max(int(events.t.searchsorted(events.t[0] + _SLICE_US)), 1)
        yield events[:count]
        events = events[count:]
