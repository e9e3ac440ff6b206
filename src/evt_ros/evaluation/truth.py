"""Finds a recording's gesture labels, without being told where they are."""

import glob
from pathlib import Path

from evstream.evaluation.label_clock import label_origin
from evstream.recordings import Recording, holds_events
from evt_ros.evaluation.label_files import Interval, is_label_table, read_labels, tidy_label
from evt_ros.labels import GESTURES, NONE


def table_intervals(recording: Recording) -> list[Interval] | None:
    """From a table beside the recording, in sensor time."""
    if not (path := _label_table(recording)):
        return None
    intervals, is_dvs128_gestures = read_labels(path, recording.warn)
    origin = label_origin([(own.start, own.end) for own in intervals], recording, is_dvs128_gestures)
    return [Interval(label, start + origin, end + origin) for label, start, end in intervals]


def _label_table(recording: Recording) -> Path | None:
    path = recording.path
    names = [
        f"{path.stem}{ending}{suffix}".lower() for ending in ("_labels", ".labels", "") for suffix in (".csv", ".tsv")
    ]
    tables = {file.name.lower(): file for file in path.parent.glob(glob.escape(path.stem) + "*") if file != path}
    for table in (tables[name] for name in names if name in tables):
        # One that only shares the recording's name may hold anything, such as the same events.
        if table.stem != path.stem or (not (has_events := holds_events(table)) and is_label_table(table)):
            return table
        if not has_events:
            recording.warn(f"{table.name} is not taken for its labels, as it has no columns label, start and end")
    return {file.name.lower(): file for file in path.iterdir()}.get("labels.csv") if path.is_dir() else None


def folder_class(path: Path, known_labels: list[str]) -> str | None:
    """The folder's name, if it is a label or one of its siblings is named after a gesture."""
    folder = path.absolute().parent
    gestures = {*GESTURES, *known_labels} - {NONE}

    def is_named(candidate: Path, labels: set[str]) -> bool:
        return not candidate.name.isdigit() and tidy_label(candidate.name) in labels and candidate.is_dir()

    is_class = is_named(folder, gestures | {NONE}) or any(is_named(own, gestures) for own in folder.parent.iterdir())
    return tidy_label(folder.name) if is_class else None
