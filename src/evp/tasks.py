"""The table of perception tasks, which launches, offline runs and evaluation all go by."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from evlayout_ros.task import LAYOUT
from evnode.task import PerceptionTask
from evstream.errors import InputError
from evstream.events import Size
from evstream.recordings import Recording, open_recording
from evt_ros.task import GESTURES

TASKS = (GESTURES, LAYOUT)

OVERLAY_TOPICS = [task.topics.overlay.name for task in TASKS]


def chosen_tasks(only: str | None) -> list[PerceptionTask]:
    return [task for task in TASKS if only in (None, task.name)]


@cache
def cached_model(task: PerceptionTask, path: str = "", device: str = "cpu") -> Any:
    return task.load_model(path, device)


class ReadOptions(NamedTuple):
    """What the user says about a recording."""

    topic: str = ""
    time_unit: str = ""
    size: Size | None = None


def open_annotated(path: Path, options: ReadOptions = ReadOptions()) -> Recording:
    """A recording that also gives every task's ground truth and stored results."""
    annotations = [own for task in TASKS for own in (*task.topics.results, task.topics.truth)]
    recording = open_recording(path, options.topic, annotations, OVERLAY_TOPICS, options.time_unit, options.size)
    for task in TASKS if recording.extent else ():
        with suppress(InputError, OSError):  # Bad labels are for an evaluation to report.
            if size := task.scorer.labelled_size(path):
                recording.take_labelled_size(size)
    return recording
