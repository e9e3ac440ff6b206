"""The gesture node."""

import time
from collections import deque

from evnode.perception_node import PerceptionNode
from evstream.events import Events, Size
from evstream.picture import event_picture
from evt_ros.labels import NONE
from evt_ros.model import load_model
from evt_ros.open_gestures import OpenGestures
from evt_ros.output.messages import result_messages, result_time
from evt_ros.output.overlay import draw_gesture
from evt_ros.output.topics import GESTURE_EVENTS, GESTURE_IMAGE, GESTURE_LABEL, GESTURE_PEOPLE, GESTURE_SCORES
from evt_ros.parameters import GestureParameters
from evt_ros.recogniser import Recogniser, WindowResult, compile_recogniser

_LABEL_SECONDS = 0.2
_REJOIN_SECONDS = 3.0  # How long the subscribers from before a respawn are waited for.


class GestureNode(PerceptionNode[GestureParameters, Recogniser]):
    def __init__(self) -> None:
        super().__init__("gesture", GestureParameters)
        self._label, self._open = NONE, OpenGestures(self.respawn_state)
        self._next_id, self._next_person_id = map(self.respawn_state.first_id, ("gesture", "person"))
        self._shown: deque[Events] = deque(maxlen=50)

    def prepare(self) -> None:
        super().prepare()
        self._model = load_model(self.settings.model, self.settings.device)
        compile_recogniser(self._model)
        depths = {GESTURE_EVENTS: 100, GESTURE_LABEL: 10, GESTURE_PEOPLE: 10, GESTURE_SCORES: 10}
        self._outputs = {topic: self.advertise(topic, depth) for topic, depth in depths.items()}
        self._image = self.advertise(GESTURE_IMAGE, 2)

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

    def recover(self) -> None:
        super().recover()
        self._label = NONE
        self._open.abandon()

    def make_algorithm(self, size: Size) -> Recogniser:
        self._shown.clear()
        return Recogniser(self._model, size, self.settings, self._next_id, self._next_person_id)

    def on_events(self, events: Events) -> None:
        if self._is_watched:
            self._shown.append(events)
        super().on_events(events)

    def publish(self, results: list[WindowResult]) -> None:
        for result in results:
            assert self.algorithm
            stamp = self.stream.clock.output_stamp(result_time(result))
            self._label = result.label
            self._next_id = max([self._next_id, *(gesture.id + 1 for gesture in result.changes)])
            self._next_person_id = max([self._next_person_id, *(person.id + 1 for person in result.people)])
            self.respawn_state.reserve_ids("gesture", self._next_id)
            self.respawn_state.reserve_ids("person", self._next_person_id)
            for topic, fields in result_messages(result, self.algorithm, stamp, self.stream.clock.to_stamp, self.frame):
                if topic == GESTURE_EVENTS:
                    self._end_abandoned()
                    self._open.publish(fields, self._outputs[topic])
                else:
                    self._outputs[topic].publish(fields)
            if self._shown and result is results[-1] and not self.is_behind:
                picture = event_picture(Events.join(list(self._shown)), self.algorithm.size)
                self._shown.clear()
                draw_gesture(picture, result, self.algorithm)
                self.show(self._image, picture, stamp, self.frame)

    def _end_abandoned(self) -> None:
        may_wait = time.monotonic() < self.discovered_at + _REJOIN_SECONDS
        if self._open.end_abandoned(self._outputs[GESTURE_EVENTS], self.get_clock().now().nanoseconds, may_wait):
            self._outputs[GESTURE_LABEL].publish({"data": self._label})

    def _on_label_due(self) -> None:
        self._end_abandoned()
        self._is_watched = bool(self._image.listeners)
        if self.silence.has_input:
            self._outputs[GESTURE_LABEL].publish({"data": self._label})
