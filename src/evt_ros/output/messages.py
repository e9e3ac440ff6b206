"""Gestures as ROS messages."""

from collections.abc import Sequence

import numpy as np

from evstream.events import Size
from evstream.messages.common import Fields, header, time_fields
from evt_ros.debounce import Gesture

STARTED, ENDED = range(2)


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
