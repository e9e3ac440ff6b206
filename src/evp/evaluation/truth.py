"""Finds a recording's ground truth, without being told where it is."""

import glob
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from evlayout_ros.evaluation.label_files import LabelledLayout, labels_beside
from evlayout_ros.output.messages import wireframe_from
from evlayout_ros.wireframe import JUNCTION_KINDS, LINE_KINDS, Wireframe
from evstream.messages import topics
from evstream.recordings import Recording
from evstream.samples import Annotation
from evt_ros.evaluation.label_files import Interval, read_intervals, tidy_label
from evt_ros.labels import GESTURES
from evt_ros.output.messages import STARTED

WHOLE = 1 << 62  # The end of a label that lasts as long as its recording.


@dataclass(frozen=True)
class TrueLayout:
    t: int  # WHOLE for the recording's end.
    wireframe: Wireframe
    line_ids: np.ndarray | None = None
    walls: dict[int, float] = field(default_factory=dict)  # Metres, by the id of the floor line.
    conditions: dict[str, float] = field(default_factory=dict)
    has_junctions: bool = True


class Truth:
    """Labels in files are read at once. Those in a bag come in through `note`, as it is read."""

    def __init__(
        self, recording: Recording, known_labels: list[str], indexes: dict[Path, dict[str, LabelledLayout]]
    ) -> None:
        path, first = recording.path, recording.first_time()
        self.unknown_kinds: set[str] = set()
        self.intervals: list[Interval] | None = None
        self._open: dict[int, int] = {}
        in_bag = [
            kind for name, kind in getattr(recording, "types", {}).items() if name.rpartition("/")[0].endswith("/truth")
        ]
        self._in_bag = topics.TRUE_GESTURES.type in in_bag, topics.TRUE_LAYOUT.type in in_bag
        if self._in_bag[0]:
            self.intervals = []
        elif table := _label_table(path):
            self.intervals = read_intervals(table, first)
        elif (label := _class_of(path, known_labels)) is not None:
            self.intervals = [Interval(label, first, WHOLE)]

        labels = None if self._in_bag[1] else labels_beside(path, indexes)
        self.has_layouts = self._in_bag[1] or labels is not None
        self.unknown_kinds.update(name for label in labels or () for name in label.unknown)
        self.layouts = [
            TrueLayout(
                WHOLE if own.elapsed is None else first + own.elapsed,
                own.on(recording.size),
                None,
                {},
                own.conditions,
                own.has_junctions,
            )
            for own in labels or ()
        ]

    def note(self, truth: Annotation) -> TrueLayout | None:
        message = truth.message
        if hasattr(message, "lines"):
            self.unknown_kinds.update(
                {line.kind for line in message.lines} - set(LINE_KINDS),
                {own.kind for own in message.junctions} - set(JUNCTION_KINDS),
            )
            message.lines = [line for line in message.lines if line.kind in LINE_KINDS]
            message.junctions = [junction for junction in message.junctions if junction.kind in JUNCTION_KINDS]
            ids = np.array([line.id for line in message.lines], int)
            walls = {wall.id: wall.distance for wall in message.walls}
            return TrueLayout(truth.t, wireframe_from(message), ids if len(set(ids)) == len(ids) else None, walls)
        assert self.intervals is not None
        if message.state == STARTED:
            self._open[message.id] = len(self.intervals)
            self.intervals.append(Interval(tidy_label(message.label), truth.t, WHOLE))
        elif (index := self._open.pop(message.id, None)) is not None:
            self.intervals[index] = self.intervals[index]._replace(end=truth.t)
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
