"""Gesture labels in a table: DVS128 Gesture's own form, or as typed in a spreadsheet."""

import re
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


class Interval(NamedTuple):
    label: str
    start: int
    end: int


def tidy_label(text: str) -> str:
    """'Right hand wave' is right_hand_wave. DVS128 Gesture's class numbers and 'other' are known too."""
    label = re.sub(r"[\s_-]+", "_", text.strip().lower()).replace("counterclockwise", "counter_clockwise")
    if (numbered := re.fullmatch(r"(\d{1,2})([.,]0+)?", label)) and 1 <= int(numbered[1]) <= len(LABELS):
        return LABELS[int(numbered[1]) - 1]
    return NONE if label in ("other", "other_gesture", "other_gestures") else label


def read_intervals(path: Path, first_event: int) -> list[Interval]:
    """In sensor time. DVS128 Gesture's columns are in it already; all others count from the first event."""
    table = Table(path, _COLUMNS, header_is_optional=True)
    origin = 0 if heading(table.headings["start"]) == ("starttime", "us") else first_event
    intervals = []
    for where, row in table.rows():
        start, end = (
            origin + microseconds(row[key], heading(table.headings[key])[1], where) for key in ("start", "end")
        )
        if not row["label"] or end <= start:
            raise InputError(f"{where} needs a label, and an end after its start")
        intervals.append(Interval(tidy_label(row["label"]), start, end))
    return sorted(intervals, key=lambda interval: interval.start)
