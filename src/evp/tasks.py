"""The table of perception tasks, which launches, offline runs and evaluation all go by."""

from functools import cache
from pathlib import Path
from typing import Any

from evlayout_ros.task import LAYOUT
from evnode.task import PerceptionTask
from evstream.recordings import Recording, open_recording
from evt_ros.task import GESTURES

TASKS = (GESTURES, LAYOUT)

OVERLAY_TOPICS = [task.topics.overlay.name for task in TASKS]


def chosen_tasks(only: str | None) -> list[PerceptionTask]:
    return [task for task in TASKS if only in (None, task.name)]


@cache
def cached_model(task: PerceptionTask, path: str = "", device: str = "cpu") -> Any:
    return task.load_model(path, device)


def open_annotated(path: Path, topic: str = "") -> Recording:
    """A recording that also gives every task's ground truth and stored results."""
    annotations = [own for task in TASKS for own in (*task.topics.results, task.topics.truth)]
    return open_recording(path, topic, annotations, OVERLAY_TOPICS)
