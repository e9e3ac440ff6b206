"""The gesture node."""

from collections import deque

from evnode.perception_node import PerceptionNode
from evstream.events import Events, Size
from evstream.messages import topics
from evstream.picture import event_picture
from evt_ros.labels import NONE
from evt_ros.model import load_model
from evt_ros.output.messages import gesture_message, scores_message
from evt_ros.output.overlay import draw_gesture
from evt_ros.parameters import GestureParameters
from evt_ros.recogniser import Recogniser, WindowResult, compile_recogniser

_LABEL_SECONDS = 0.2


class GestureNode(PerceptionNode[GestureParameters, Recogniser]):
    def __init__(self) -> None:
        super().__init__("gesture", GestureParameters)
        self._label, self._next_id = NONE, 1
        self._shown: deque[Events] = deque(maxlen=50)

    def prepare(self) -> None:
        super().prepare()
        self._model = load_model(self.settings.model, self.settings.device)
        compile_recogniser(self._model)
        self._gestures, self._labels = (
            self.advertise(topics.GESTURE_EVENTS, 100),
            self.advertise(topics.GESTURE_LABEL),
        )
        self._scores, self._image = self.advertise(topics.GESTURE_SCORES), self.advertise(topics.GESTURE_IMAGE, 2)

    def start(self) -> None:
        super().start()
        self._is_watched = bool(self._image.listeners)
        self.every(_LABEL_SECONDS, self._on_label_due)

    def retune(self, settings: GestureParameters) -> None:
        if settings.model != self.settings.model:
            model = load_model(settings.model, settings.device)
            self.flush()
            self._model, self.algorithm = model, None
        if self.algorithm:
            self.algorithm.settings = settings

    def make_algorithm(self, size: Size) -> Recogniser:
        self._shown.clear()
        return Recogniser(self._model, size, self.settings, self._next_id)

    def on_events(self, events: Events) -> None:
        if self._is_watched:
            self._shown.append(events)
        super().on_events(events)

    def publish(self, results: list[WindowResult]) -> None:
        for reading in results:
            assert self.algorithm
            clock, size = self.stream.clock, self.algorithm.size
            stamp = clock.output_stamp(reading.window.end)
            for gesture in reading.changes:
                self._next_id = gesture.id + 1
                self._gestures.publish(gesture_message(gesture, size, stamp, clock.to_stamp(gesture.onset), self.frame))
                self._label = gesture.label if gesture.started else NONE
                self._labels.publish({"data": self._label})
            self._scores.publish(scores_message(self._model.labels, reading.scores, stamp, self.frame))
            if self._shown and reading is results[-1] and not self.is_behind:
                picture = event_picture(Events.join(list(self._shown)), size)
                self._shown.clear()
                draw_gesture(picture, reading, self.algorithm)
                self.show(self._image, picture, stamp, self.frame)

    def _on_label_due(self) -> None:
        self._is_watched = bool(self._image.listeners)
        if self.silence.has_input:
            self._labels.publish({"data": self._label})
