"""Where an offline run's results go. Each writer is for one run, and sees every sample and result, then None."""

import json
from collections.abc import Callable, Iterable
from typing import Any, TextIO

from evnode.task import PerceptionTask
from evp.offline.narration import Narration
from evp.offline.run import OfflineRun, TaskResult
from evp.offline.video import Video
from evstream.events import Events
from evstream.geometry.frames import OPTICAL
from evstream.recordings.bag_writer import SensorBagWriter
from evstream.results import Output, Row
from evstream.samples import Sample

Item = Sample | TaskResult | None
Writer = Callable[[Item], None]


def _outputs(run: OfflineRun) -> dict[PerceptionTask, Output[Any, Any]]:
    return {task: task.output(algorithm) for task, algorithm in run.algorithms.items()}


def terminal_writer(run: OfflineRun, narration: Narration) -> Writer:
    def write(item: Item) -> None:
        if isinstance(item, TaskResult):
            narration.narrators[item.task].result(item.result, run.seconds)

    return write


def json_lines_writer(run: OfflineRun, file: TextIO) -> Writer:
    outputs = _outputs(run)

    def write(item: Item) -> None:
        rows: Iterable[Row] = ()
        if isinstance(item, TaskResult):
            rows = outputs[item.task].rows(item.result)
        elif item is None:
            rows = [row for output in outputs.values() for row in output.last_rows()]
        for row in rows:
            common = {"type": row.type, "recording": str(run.recording.path), "t": run.seconds(row.t)}
            print(json.dumps(common | row.fields), file=file)

    return write


def bag_writer(run: OfflineRun, bag: SensorBagWriter) -> Writer:
    outputs = _outputs(run)

    def write(item: Item) -> None:
        if isinstance(item, TaskResult):
            output = outputs[item.task]
            for topic, fields in output.messages(item.result, bag.stamp, OPTICAL):
                bag.write(topic, fields, bag.stamp(output.time(item.result)))
        elif item is None:
            for output in outputs.values():
                for topic, fields in output.last_messages(bag.stamp):
                    bag.write(topic, fields, 0)  # At the bag's end, whatever the time.
        else:
            bag.add(item)

    return write


def video_writer(run: OfflineRun, video: Video) -> Writer:
    outputs = _outputs(run)
    video.next_recording()

    def write(item: Item) -> None:
        if isinstance(item, Events):
            for output in outputs.values():
                output.note_events(item)
        elif isinstance(item, TaskResult):
            output = outputs[item.task]
            video.show(item.task.name, output.picture(item.result), run.seconds(output.time(item.result)))

    return write
