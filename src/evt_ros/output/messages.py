"""Gestures as ROS messages."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from evstream.events import Size
from evstream.messages.common import Fields, Topic, header, time_fields
from evt_ros.debounce import Gesture
from evt_ros.labels import NONE
from evt_ros.output.topics import GESTURE_EVENTS, GESTURE_LABEL, GESTURE_SCORES
from evt_ros.recogniser import Recogniser, WindowResult

STARTED, ENDED = range(2)


def result_time(result: WindowResult) -> int:
    return result.window.end


def result_messages(
    result: WindowResult, recogniser: Recogniser, stamp: int, to_stamp: Callable[[int], int], frame: str
) -> Iterator[tuple[Topic, Fields]]:
    """Each start or end with the label that it leaves, then the scores. `to_stamp` converts an onset."""
    for gesture in result.changes:
        yield GESTURE_EVENTS, gesture_message(gesture, recogniser.size, stamp, to_stamp(gesture.onset), frame)
        yield GESTURE_LABEL, {"data": gesture.label if gesture.started else NONE}
    yield GESTURE_SCORES, scores_message(recogniser.model.labels, result.scores, stamp, frame)


def gesture_message(gesture: Gesture, size: Size, stamp: int, onset: int, frame: str) -> Fields:
    corner = np.array(gesture.box[:2])
    (left, top), (right, bottom) = np.clip([corner, corner + gesture.box[2:]], 0, size).round().astype(int).tolist()
    return {
        "header": header(stamp, frame),
        "id": gesture.id,
        "label": gesture.label,
        "score": gesture.score,
        "state": STARTED if gesture.started else ENDED,
        "onset": time_fields(onset),
        "region": {"x_offset": left, "y_offset": top, "width": right - left, "height": bottom - top},
    }


def scores_message(labels: Sequence[str], scores: np.ndarray, stamp: int, frame: str) -> Fields:
    results = [{"class_id": label, "score": score} for label, score in zip(labels, scores.tolist(), strict=True)]
    return {"header": header(stamp, frame), "results": results}
