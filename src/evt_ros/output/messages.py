"""Gestures as ROS messages."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from evstream.events import Size
from evstream.messages.common import Fields, Topic, header, time_fields, xyz
from evt_ros.debounce import Gesture
from evt_ros.output.topics import GESTURE_EVENTS, GESTURE_LABEL, GESTURE_PEOPLE, GESTURE_SCORES
from evt_ros.people import Person
from evt_ros.recogniser import Recogniser, WindowResult
from evt_ros.tokens.upright_view import Box

STARTED, ENDED = range(2)


def result_time(result: WindowResult) -> int:
    return result.end


def result_messages(
    result: WindowResult, recogniser: Recogniser, stamp: int, to_stamp: Callable[[int], int], frame: str
) -> Iterator[tuple[Topic, Fields]]:
    """The starts and ends with the label that they leave, the people and the scores. `to_stamp` converts an onset."""
    for gesture in result.changes:
        yield GESTURE_EVENTS, gesture_message(gesture, recogniser.size, stamp, to_stamp(gesture.onset), frame)
    if result.changes:
        yield GESTURE_LABEL, {"data": result.label}
    yield GESTURE_PEOPLE, people_message(result.people, recogniser.model.labels, recogniser.size, stamp, frame)
    yield GESTURE_SCORES, scores_message(recogniser.model.labels, result.scores, stamp, frame)


def whole_pixels(box: Box, size: Size) -> tuple[int, int, int, int]:
    """The part of a box that is in the picture."""
    corner = np.array(box[:2])
    (left, top), (right, bottom) = np.clip([corner, corner + box[2:]], 0, size).round().astype(int).tolist()
    return left, top, right - left, bottom - top


def people_message(people: Sequence[Person], labels: Sequence[str], size: Size, stamp: int, frame: str) -> Fields:
    """A result's position is the unit vector towards that person, or zero without a calibration."""
    detections = []
    for person in people:
        left, top, width, height = whole_pixels(person.box, size)
        hypothesis = {"class_id": person.label, "score": float(person.scores[labels.index(person.label)])}
        pose = {"position": xyz(person.direction or ()), "orientation": {"w": 1.0}}
        centre = {"position": xyz((left + width / 2, top + height / 2))}
        detections.append(
            {
                "header": header(stamp, frame),
                "id": str(person.id),
                "bbox": {"center": centre, "size_x": width, "size_y": height},
                "results": [{"hypothesis": hypothesis, "pose": {"pose": pose}}],
            }
        )
    return {"header": header(stamp, frame), "detections": detections}


def gesture_message(gesture: Gesture, size: Size, stamp: int, onset: int, frame: str) -> Fields:
    return {
        "header": header(stamp, frame),
        "id": gesture.id,
        "label": gesture.label,
        "score": gesture.score,
        "state": STARTED if gesture.started else ENDED,
        "onset": time_fields(onset),
        "region": dict(zip(("x_offset", "y_offset", "width", "height"), whole_pixels(gesture.box, size), strict=True)),
    }


def scores_message(labels: Sequence[str], scores: np.ndarray, stamp: int, frame: str) -> Fields:
    results = [{"class_id": label, "score": score} for label, score in zip(labels, scores.tolist(), strict=True)]
    return {"header": header(stamp, frame), "results": results}
