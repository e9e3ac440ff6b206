"""Where an offline run's results go. Each writer sees every sample and result."""

import json
from typing import Any, TextIO

from evlayout_ros.estimator import Estimate
from evlayout_ros.output.markers import marker_array
from evlayout_ros.output.messages import layout_message
from evlayout_ros.output.overlay import draw_wireframe
from evlayout_ros.wireframe import JUNCTION_KINDS, LINE_KINDS
from evp.offline.narration import Narrator
from evp.offline.run import OfflineRun
from evp.offline.video import Video
from evstream.events import Events
from evstream.geometry.frames import OPTICAL
from evstream.messages import topics
from evstream.picture import event_picture
from evstream.recordings.bag_writer import SensorBagWriter
from evt_ros.output.messages import gesture_message, scores_message
from evt_ros.output.overlay import draw_gesture
from evt_ros.recogniser import WindowResult


def narrate(narrator: Narrator, run: OfflineRun, item: Any) -> None:
    if isinstance(item, WindowResult):
        for gesture in item.changes:
            narrator.gesture(run.seconds(gesture.t), gesture.label, gesture.started, gesture.score)
    elif isinstance(item, Estimate):
        narrator.layout(run.seconds(item.t), (LINE_KINDS[kind] for kind in item.tracked.wireframe.line_kinds))


def write_json_lines(file: TextIO, run: OfflineRun, item: Any) -> None:
    def write(kind: str, t: int, **fields: Any) -> None:
        print(json.dumps({"type": kind, "recording": str(run.recording.path), "t": run.seconds(t)} | fields), file=file)

    if isinstance(item, WindowResult):
        for gesture in item.changes:
            write(
                "gesture",
                gesture.t,
                state="started" if gesture.started else "ended",
                label=gesture.label,
                score=round(gesture.score, 3),
            )
    elif isinstance(item, Estimate):
        tracked, frame = item.tracked, item.tracked.wireframe
        lines = zip(
            tracked.line_ids.tolist(),
            frame.line_kinds,
            frame.line_scores.round(3).tolist(),
            frame.lines.round(1).tolist(),
            strict=True,
        )
        junctions = zip(
            tracked.junction_ids.tolist(),
            frame.junction_kinds,
            frame.junction_scores.round(3).tolist(),
            frame.junctions.round(1).tolist(),
            strict=True,
        )
        write(
            "layout",
            item.t,
            **item.size._asdict(),
            lines=[
                {"id": id, "kind": LINE_KINDS[kind], "score": score, "from": ends[0], "to": ends[1]}
                for id, kind, score, ends in lines
            ],
            junctions=[
                {"id": id, "kind": JUNCTION_KINDS[kind], "score": score, "at": at} for id, kind, score, at in junctions
            ],
        )


def write_bag(bag: SensorBagWriter, run: OfflineRun, item: Any) -> None:
    if isinstance(item, WindowResult):
        assert run.recogniser
        stamp = bag.stamp(item.window.end)
        bag.write(
            topics.GESTURE_SCORES, scores_message(run.recogniser.model.labels, item.scores, stamp, OPTICAL), stamp
        )
        for gesture in item.changes:
            bag.write(
                topics.GESTURE_EVENTS,
                gesture_message(gesture, run.recording.size, stamp, bag.stamp(gesture.onset), OPTICAL),
                stamp,
            )
        bag.write(topics.GESTURE_LABEL, {"data": item.label}, stamp)
    elif isinstance(item, Estimate):
        assert run.estimator
        stamp = bag.stamp(item.t)
        bag.write(topics.WIREFRAME, layout_message(item, stamp, OPTICAL), stamp)
        bag.write(topics.MARKERS, marker_array(item, run.estimator.tracker.lens, stamp, OPTICAL), stamp)
    else:
        bag.add(item)


class VideoWriter:
    def __init__(self, video: Video) -> None:
        self._video, self._events = video, Events.allocate()
        video.next_recording()

    def __call__(self, run: OfflineRun, item: Any) -> None:
        size = run.recording.size
        if isinstance(item, Events) and run.recogniser:
            self._events = Events.join([self._events, item])
        elif isinstance(item, WindowResult) and run.recogniser:
            count = int(self._events.t.searchsorted(item.window.end))
            picture, self._events = event_picture(self._events[:count], size), self._events[count:]
            draw_gesture(picture, item, run.recogniser)
            self._video.show("gestures", picture, run.seconds(item.window.end))
        elif isinstance(item, Estimate) and run.estimator:
            picture = event_picture(run.estimator.window, size)
            draw_wireframe(picture, item.tracked.wireframe, size)
            self._video.show("layout", picture, run.seconds(item.t))
