"""From a stream of events to gestures."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from evstream.algorithm import Algorithm
from evstream.conditioning.thinning import Budget, Run
from evstream.events import Events, Size
from evstream.health import ERROR, Health
from evstream.samples import Sample
from evt_ros.camera_motion import CameraMotion
from evt_ros.debounce import Gesture
from evt_ros.inference.gesture_model import GestureModel, WindowScorer, WindowScores
from evt_ros.labels import NONE
from evt_ros.parameters import GestureParameters
from evt_ros.people import People, Person
from evt_ros.tokens.upright_view import UprightView

_BUDGET = Budget(30_000, 12_000)  # In a period, a fast hand crosses about one pixel of its crop.


@dataclass(frozen=True)
class WindowResult:
    """What one window showed. Boxes are in the sensor's pixels."""

    start: int
    end: int
    people: list[Person]
    scores: np.ndarray  # Of whoever looks most like gesturing.
    changes: list[Gesture]
    label: str  # The latest gesture that is under way afterwards.
    tokens: int  # That the network read.


class Recogniser(Algorithm[WindowResult]):
    def __init__(
        self,
        model: GestureModel,
        size: Size,
        settings: GestureParameters | None = None,
        first_id: int = 1,
        first_person_id: int = 1,
    ) -> None:
        self.model, self.settings = model, settings or GestureParameters()
        super().__init__(size, self.settings.filters, _BUDGET)
        self.view = UprightView(size, self.settings)
        self._camera = CameraMotion(size, self.view, model.sets_background_aside)
        self._people, self._scorer = People(model, first_id, first_person_id), self._new_scorer()
        self._was_muted = False

    @property
    def due(self) -> int | None:
        return self._scorer.window_end

    def _new_scorer(self) -> WindowScorer:
        return self.model.scorer(self.view.size, self._camera.turn, self._camera.is_too_fast)

    def _advance(self, run: Run) -> list[WindowResult]:
        return [self._result(window) for window in self._scorer.feed(self.view.events(run.events), run.until)]

    def _finish(self) -> list[WindowResult]:
        if (window := self._scorer.finish()) is None:
            return []
        self._scorer, result = self._new_scorer(), self._result(window)
        changes = result.changes + self._on_sensor(self._people.flush(window.end))
        return [
            replace(result, people=[replace(own, label=NONE) for own in result.people], changes=changes, label=NONE)
        ]

    def _note(self, sample: Sample) -> list[WindowResult]:
        self._camera.take(sample, self.settings)
        return []

    def _result(self, window: WindowScores) -> WindowResult:
        self._was_muted |= self._camera.is_too_fast(window.end)
        people, changes = self._people.update(window, self.settings.threshold)
        none, latest = self.model.labels.index(NONE), self._people.latest_gesture
        scores = min((own.scores for own in window.regions), key=lambda own: own[none], default=self.model.stillness)
        placed = [self._placed(person) for person in people]
        return WindowResult(
            window.start,
            window.end,
            placed,
            scores,
            self._on_sensor(changes),
            latest.label if latest else NONE,
            sum(own.tokens for own in window.regions),
        )

    def _placed(self, person: Person) -> Person:
        left, top, width, height = box = self.view.on_sensor(person.box)
        if not self._camera.lens:
            return replace(person, box=box)
        ray = self._camera.lens.rays(np.array([left + width / 2, top + height / 2]))
        return replace(person, box=box, direction=tuple(ray.tolist()))

    def _on_sensor(self, gestures: list[Gesture]) -> list[Gesture]:
        return [replace(gesture, box=self.view.on_sensor(gesture.box)) for gesture in gestures]

    def describe(self, health: Health) -> None:
        super().describe(health)
        if self._was_muted:
            hint = "; TF or imu_pose would let it follow slow turns" if self._camera.lacks_mounting else ""
            health.report(f"the camera is turning, so no gestures are reported{hint}")
        if not self.view.is_on_sensor:
            health.report(f"region_of_interest lies outside the {self.size} sensor", ERROR)
        self._was_muted = False


def started_gestures(
    model: GestureModel, samples: Iterable[Sample], size: Size, settings: GestureParameters | None = None
) -> list[Gesture]:
    recogniser = Recogniser(model, size, settings)
    results = [result for sample in samples for result in recogniser.take(sample)] + recogniser.flush()
    return [change for result in results for change in result.changes if change.started]


def compile_recogniser(model: GestureModel) -> None:
    """Loads every kernel now, so that none stalls the first window."""
    t = np.arange(0, 150_000, 50)
    Recogniser(model, Size(64, 64)).take(Events.of(t, t // 50 % 20, t // 1000 % 20, t % 2))
