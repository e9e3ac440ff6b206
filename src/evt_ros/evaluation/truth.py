"""Finds a recording's gesture labels, without being told where they are."""

import glob
from pathlib import Path

from evstream.evaluation.scorer import WHOLE
from evstream.recordings import Recording
from evt_ros.evaluation.label_files import Interval, read_intervals, tidy_label
from evt_ros.labels import GESTURES


def filed_intervals(recording: Recording, known_labels: list[str]) -> list[Interval] | None:
    """From a table beside the recording, or else from its folder's name."""
    if table := _label_table(recording.path):
        return read_intervals(table, recording.first_time())
    if (label := _class_of(recording.path, known_labels)) is not None:
        return [Interval(label, recording.first_time(), WHOLE)]
    return None


def _label_table(path: Path) -> Path | None:
    names = [
        f"{path.stem}{ending}{suffix}".lower() for ending in ("_labels", ".labels", "") for suffix in (".csv", ".tsv")
    ]
    tables = {file.name.lower(): file for file in path.parent.glob(glob.escape(path.stem) + "*") if file != path}
    inside = {file.name.lower(): file for file in path.iterdir()} if path.is_dir() else {}
    return next((tables[name] for name in names if name in tables), inside.get("labels.csv"))


def _class_of(path: Path, known_labels: list[str]) -> str | None:
    """The folder's name, if it or one of its siblings is named after a gesture."""
    folder = path.absolute().parent
    gestures = {*GESTURES, *known_labels}

    def is_gesture(candidate: Path) -> bool:
        return not candidate.name.isdigit() and tidy_label(candidate.name) in gestures and candidate.is_dir()

    return tidy_label(folder.name) if is_gesture(folder) or any(map(is_gesture, folder.parent.iterdir())) else None
