"""Writes simulated scenes as bags, with their ground truth."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from evlayout_ros.estimator import Estimate
from evlayout_ros.output.messages import layout_message
from evlayout_ros.output.topics import TRUE_LAYOUT
from evstream.events import Size
from evstream.geometry.frames import OPTICAL
from evstream.outputs import new_output
from evstream.recordings.bag_writer import SensorBagWriter
from evstream.samples import Sample
from evt_ros.debounce import Gesture
from evt_ros.output.messages import gesture_message
from evt_ros.output.topics import TRUE_GESTURES
from evt_ros.simulation.clip import FRAME_US, Clip

Labelled = Sample | Estimate | Gesture


def true_gestures(clip: Clip, offset: int, first_id: int = 1) -> Iterator[Gesture]:
    for id, (label, start, end) in enumerate(clip.gestures(), first_id):
        onset, stop = round(start * 1e6), round(end * 1e6)
        points = clip.landmarks[onset // FRAME_US : stop // FRAME_US + 1].reshape(-1, 2)
        box = (*points.min(0).tolist(), *np.ptp(points, axis=0).tolist())
        yield Gesture(id, label, 1.0, True, offset + onset, offset + onset, box)
        yield Gesture(id, label, 1.0, False, offset + stop, offset + onset, box)


def write_labelled_bag(path: Path, size: Size, items: Iterable[Labelled]) -> None:
    with new_output(path) as scratch, closing(SensorBagWriter(scratch, size, 0)) as bag:
        for item in items:
            if isinstance(item, Estimate):
                bag.write(TRUE_LAYOUT, layout_message(item, bag.stamp(item.t), OPTICAL), bag.stamp(item.t))
            elif isinstance(item, Gesture):
                stamp = bag.stamp(item.t)
                bag.write(TRUE_GESTURES, gesture_message(item, size, stamp, bag.stamp(item.onset), OPTICAL), stamp)
            else:
                bag.add(item)
