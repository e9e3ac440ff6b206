"""An offline run's gestures as JSON rows, bag messages and video frames."""

from collections.abc import Callable, Iterator

import numpy as np

from evstream.events import Events
from evstream.messages.common import Fields, Topic
from evstream.picture import event_picture
from evstream.results import Output, Row
from evt_ros.output.messages import result_messages, result_time, whole_pixels
from evt_ros.output.overlay import draw_gesture
from evt_ros.output.topics import GESTURE_LABEL
from evt_ros.recogniser import Recogniser, WindowResult


class GestureOutput(Output[Recogniser, WindowResult]):
    def __init__(self, algorithm: Recogniser) -> None:
        super().__init__(algorithm)
        self._undrawn = Events.allocate()

    def time(self, result: WindowResult) -> int:
        return result_time(result)

    def rows(self, result: WindowResult) -> Iterator[Row]:
        for gesture in result.changes:
            state = "started" if gesture.started else "ended"
            fields = {
                "state": state,
                "label": gesture.label,
                "score": round(gesture.score, 3),
                "person": gesture.person,
            }
            yield Row("gesture", gesture.t, fields | {"region": whole_pixels(gesture.box, self.algorithm.size)})

    def messages(
        self, result: WindowResult, to_stamp: Callable[[int], int], frame: str
    ) -> Iterator[tuple[Topic, Fields]]:
        yield from result_messages(result, self.algorithm, to_stamp(self.time(result)), to_stamp, frame)
        if not result.changes:  # A node repeats the label on a timer.
            yield GESTURE_LABEL, {"data": result.label}

    def note_events(self, events: Events) -> None:
        self._undrawn = Events.join([self._undrawn, events])

    def picture(self, result: WindowResult) -> np.ndarray:
        count = int(self._undrawn.t.searchsorted(self.time(result)))
        picture, self._undrawn = event_picture(self._undrawn[:count], self.algorithm.size), self._undrawn[count:]
        draw_gesture(picture, result, self.algorithm)
        return picture
