"""From a stream of events to gestures."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from evstream.algorithm import Algorithm
from evstream.conditioning.thinning import Budget, Run
from evstream.events import Events, Size
from evstream.geometry.motion import TurnRate
from evstream.health import ERROR, Health
from evstream.samples import Imu, Sample
from evt_ros.debounce import Debouncer, Gesture
from evt_ros.labels import NONE
from evt_ros.model import GestureModel
from evt_ros.parameters import GestureParameters
from evt_ros.tokens.tokeniser import Window
from evt_ros.tokens.upright_view import UprightView

_BUDGET = Budget(30_000, 12_000)  # In a period, a fast hand crosses about one pixel of the cut-out.
_SETTLE_US = 250_000  # After a turn, until the trails have let go of it.


@dataclass(frozen=True)
class WindowResult:
    """What one window showed."""

    window: Window
    scores: np.ndarray
    attention: np.ndarray
    changes: list[Gesture]
    label: str  # The gesture that is under way afterwards.


class Recogniser(Algorithm[WindowResult]):
    def __init__(
        self, model: GestureModel, size: Size, settings: GestureParameters | None = None, first_id: int = 1
    ) -> None:
        self.model, self.settings = model, settings or GestureParameters()
        super().__init__(size, self.settings.filters, _BUDGET)
        self.view = UprightView(size, self.settings)
        self._debouncer = Debouncer(model.labels, first_id)
        self._tokeniser, self._memory = model.tokeniser(self.view.size), model.blank_memory()
        self._turn_rate = TurnRate()
        self._turning = range(0)
        self._suppressed = self._remembered = 0

    @property
    def due(self) -> int | None:
        return self._tokeniser.window_end

    def _advance(self, run: Run) -> list[WindowResult]:
        return [self._read(window) for window in self._tokeniser.feed(self.view.events(run.events), run.until)]

    def _finish(self) -> list[WindowResult]:
        if (window := self._tokeniser.finish()) is None:
            return []
        self._tokeniser = self.model.tokeniser(self.view.size)
        reading = self._read(window)
        return [
            replace(reading, changes=reading.changes + self._on_sensor(self._debouncer.flush(window.end)), label=NONE)
        ]

    def _note(self, sample: Sample) -> list[WindowResult]:
        if isinstance(sample, Imu) and 0 < self.settings.max_turn_rate < self._turn_rate.update(sample):
            self._turning = range(self._turning.start if sample.t in self._turning else sample.t, sample.t + _SETTLE_US)
        return []

    def _read(self, window: Window) -> WindowResult:
        if window.end in self._turning:
            window = replace(window, tokens=window.tokens[:0], positions=window.positions[:0], forget=True)
            self._suppressed += 1
        self._remembered = 0 if window.forget else self._remembered + 1
        if self._remembered == self.model.memory_windows > 0:
            window, self._remembered = replace(window, forget=True), 0
        scores, self._memory, attention = self.model.step(window, self._memory)
        changes = self._on_sensor(self._debouncer.update(window, scores, self.settings.threshold))
        current = self._debouncer.current
        return WindowResult(window, scores, attention, changes, current.label if current else NONE)

    def _on_sensor(self, gestures: list[Gesture]) -> list[Gesture]:
        return [replace(gesture, box=self.view.on_sensor(gesture.box)) for gesture in gestures]

    def describe(self, health: Health) -> None:
        super().describe(health)
        if self._suppressed:
            health.report("the camera is turning, so no gestures are reported")
        if not self.view.is_on_sensor:
            health.report(f"region_of_interest lies outside the {self.size} sensor", ERROR)
        self._suppressed = 0


def started_gestures(
    model: GestureModel, chunks: Iterable[Events], size: Size, settings: GestureParameters | None = None
) -> list[Gesture]:
    recogniser = Recogniser(model, size, settings)
    changes = [change for events in chunks for reading in recogniser.take(events) for change in reading.changes]
    return [
        change
        for change in changes + [change for reading in recogniser.flush() for change in reading.changes]
        if change.started
    ]


def compile_recogniser(model: GestureModel) -> None:
    """Loads every kernel now, so that none stalls the first window."""
    t = np.arange(0, 150_000, 50)
    Recogniser(model, Size(64, 64)).take(Events.of(t, t // 50 % 20, t // 1000 % 20, t % 2))
