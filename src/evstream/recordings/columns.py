"""Which of a table's columns are the events' time, pixel and polarity."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evstream.errors import InputError
from evstream.events import MAX_SIDE
from evstream.tables import columns_in, heading, unit_named

EVENT_COLUMNS = {
    "t": r"(events?)?(t|ts|times?|(time)?stamps?)",
    "x": r"(events?)?(xs?|x(pos|addr|coord)|col(umn)?)",
    "y": r"(events?)?(ys?|y(pos|addr|coord)|row)",
    "p": r"(events?)?(ps?|pols?|polarit(y|ies)|on|is(on|increase))",
}
_ORDERS = ("txyp", "xypt", "xytp")
_OPENMV = ["type", "sec", "ms", "us", "x", "y"]


class Places(NamedTuple):
    x: int
    y: int
    p: int
    times: dict[int, str]  # The time's column, or those of its parts, each with the unit in its heading if any.

    @property
    def all(self) -> list[int]:
        return [self.x, self.y, self.p, *self.times]


def named_columns(headings: Sequence[str]) -> Places | None:
    names = [heading(cell) for cell in headings]
    times = {place: unit for place, (name, unit) in enumerate(names) if re.fullmatch(EVENT_COLUMNS["t"], name)}
    times = times or {place: unit for place, (name, _) in enumerate(names) if (unit := unit_named(name))}
    pixel = {key: EVENT_COLUMNS[key] for key in "xy"}
    cells = list(headings)
    found = times and (columns_in(cells, pixel | {"p": EVENT_COLUMNS["p"]}) or columns_in(cells, pixel | {"p": "type"}))
    if not found:
        return None
    if len(times) > 1 and ("" in times.values() or len(set(times.values())) < len(times)):
        raise InputError(f"the columns {' and '.join(repr(cells[place]) for place in times)} mean the same; keep one")
    return Places(found["x"], found["y"], found["p"], times)


def likely_headings(columns: Sequence[np.ndarray], given: Sequence[str]) -> list[str] | None:
    """For a table whose headings do not say, from its first rows. Only the usual orders are tried."""
    if not len(columns[0]) or any(column.dtype.kind not in "biuf" for column in columns):
        return None

    def is_below(column: np.ndarray, limit: int) -> bool:
        return bool(((column >= 0) & (column < limit) & (column == np.floor(column.astype(float)))).all())

    if len(columns) == len(_OPENMV) and all(map(is_below, columns, (6, 1 << 16, 1000, 1000, 320, 320))):
        return _OPENMV
    rising = {}  # A dense sensor's x mostly rises too, as it reads out row by row.
    for order in _ORDERS if len(columns) == 4 else ():
        t, x, y, p = (columns[order.index(name)] for name in "txyp")
        if np.isin(p, (-1, 0, 1)).all() and is_below(x, MAX_SIDE) and is_below(y, MAX_SIDE):
            rising[order] = np.mean(t[1:] >= t[:-1]) if len(t) > 1 else 1
    if not rising or rising[order := max(rising, key=rising.__getitem__)] <= 0.9:
        return None
    return list(order.replace("xy", "yx") if given[order.index("x")].lower() == "y" else order)
