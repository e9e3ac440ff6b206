"""Gesture labels in a table: DVS128 Gesture's own form, or as typed in a spreadsheet."""

import re
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from evstream.errors import InputError
from evstream.tables import Table, heading, microseconds
from evt_ros.labels import LABELS, NONE

_COLUMNS = {
    "label": "label|class|gesture|action|name",
    "start": "(start|begin|from|onset)(time)?",
    "end": "(end|stop|to|until|finish)(time)?",
}
_MOST_ROWS, _MOST_NAMES, _LONGEST_NAME = 10_000, 200, 100


class Interval(NamedTuple):
    label: str
    start: int
    end: int


def tidy_label(text: str) -> str:
    """'Right hand wave' is right_hand_wave. DVS128 Gesture's class numbers and 'other' are known too."""
    label = re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", text).strip().lower()).replace(
        "counterclockwise", "counter_clockwise"
    )
    is_number = re.fullmatch(r"\d{1,2}([.,]\d+)?(e\+?0\d)?", label)
    if is_number and (number := float(label.replace(",", "."))) in range(1, len(LABELS) + 1):
        return LABELS[int(number) - 1]
    return NONE if label in ("other", "other_gesture", "other_gestures") else label


class LabelTable(NamedTuple):
    intervals: list[Interval]  # In microseconds, on the table's own clock.
    is_dvs128_gestures: bool  # Those are in sensor time.


def is_label_table(path: Path) -> bool:
    try:
        Table(path, _COLUMNS, header_is_optional=True)
    except InputError:
        return False
    return True


def read_labels(path: Path, warn: Callable[[str], None]) -> LabelTable:
    table, intervals = Table(path, _COLUMNS, header_is_optional=True), list[Interval]()
    is_dvs128_gestures = table.headings["start"].lower() == "starttime_usec"
    for where, row in table.rows():
        start, end = (microseconds(row[key], heading(table.headings[key])[1], where) for key in ("start", "end"))
        if end <= start and is_dvs128_gestures:  # The data set has such rows, and users cannot be asked to mend it.
            warn(f"{where} ends before it starts, and is skipped")
            continue
        if not row["label"] or end <= start:
            raise InputError(f"{where} needs a label, and an end after its start")
        if len(intervals) == _MOST_ROWS or len(row["label"]) > _LONGEST_NAME:
            raise InputError(f"{where}: the limits are {_MOST_ROWS} rows, and {_LONGEST_NAME} characters in a label")
        intervals.append(Interval(tidy_label(row["label"]), start, end))
    if (names := len({own.label for own in intervals})) > _MOST_NAMES:
        raise InputError(f"{path} has {names} different labels, and the limit is {_MOST_NAMES}")
    return LabelTable(sorted(intervals, key=lambda interval: interval.start), is_dvs128_gestures)
