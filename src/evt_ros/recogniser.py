"""From a stream of events to gestures."""

from dataclasses import dataclass

import numpy as np

from evstream.conditioner import Conditioner, FilterSettings
from evstream.events import Events, Size
from evt_ros.debounce import Debouncer, Gesture
from evt_ros.model import GestureModel
from evt_ros.tokens import Window

DEFAULT_THRESHOLD = 0.9


@dataclass(frozen=True)
class Reading:
    """What one window showed."""

    window: Window
    scores: np.ndarray
    attention: np.ndarray
    changes: list[Gesture]


class Recogniser:
    def __init__(self, model: GestureModel, size: Size, threshold: float = DEFAULT_THRESHOLD) -> None:
        self._model, self._size = model, size
        self._debouncer = Debouncer(model.labels, threshold)
        self._timeline, self._tokeniser, self._memory = Conditioner(size, FilterSettings()), model.tokeniser(size), model.blank_memory()

    def feed(self, events: Events) -> list[Reading]:
        readings = []
        for run in self._timeline.runs(events.inside(self._size)):
            readings += self._finish() if run is None else map(self._read, self._tokeniser.feed(*run))
        return readings

    def flush(self) -> list[Reading]:
        """The stream has stopped: any gesture ends, and the next event starts afresh."""
        self._timeline.restart()
        return self._finish()

    def _finish(self) -> list[Reading]:
        if (window := self._tokeniser.finish()) is None:
            return []
        self._tokeniser = self._model.tokeniser(self._size)
        reading = self._read(window)
        reading.changes.extend(self._debouncer.flush(window.end))
        return [reading]

    def _read(self, window: Window) -> Reading:
        scores, self._memory, attention = self._model.step(window, self._memory)
        return Reading(window, scores, attention, self._debouncer.update(window, scores))
