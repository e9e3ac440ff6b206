"""The unit of a column of times: from a note, or from how fast the events would come."""

import re

import numpy as np

from evstream.errors import InputError
from evstream.events import MAX_SIDE
from evstream.tables import MICROSECONDS_PER, unit_named

_OPTION = "give --time-unit (at launch, time_unit:=)"
_LATEST_US = 8e15  # The year 2223.
FEWEST_EVENTS = 20  # Fewer have no rate to speak of.
AMPLE_EVENTS = 50_000  # Fewer may be a moment of a busy stream as well as seconds of a quiet one.
_DATES_US = (1.2e15, 2.3e15)  # 2008 to 2042.
_EVENTS_PER_SECOND = (100, 5e8)
_READOUT_PER_PIXEL = 200  # Events a second, over a whole sensor. No camera sends as many.
# In real recordings the quickest tenth of the pixels take at least 100 us to fire again (flicker), and the quickest
# quarter at most 270 ms (noise alone).
_REFIRING_US = (30, 500_000)
_CAMERA_TICK_US = (0.7, 700)  # The shortest step between two events, where a clock counts microseconds.
_COARSEST_US = 5000
_STATEMENT = re.compile(
    r"\b(?:t|ts|time\w*|units?)\s*(?:[(\[:=]|(?:\w+ )?in\b)\s*"
    r"(?:(?:float|double|u?int)\d*[ ,]+)?([^\W\d]+)\b(?!\W{0,4}\d)",
    re.IGNORECASE,
)


class UnclearUnit(InputError):
    """The events are there, and only the user can say how fast they come."""


def stated_unit(notes: list[str]) -> str:
    """From words such as 'time (float s)', 'timestamps in microseconds' or 'time_unit: ms'."""
    return next(filter(None, (unit_named(word) for note in notes for word in _STATEMENT.findall(note))), "")


def usual_unit(t: np.ndarray) -> str:
    """Whole numbers are microseconds and others seconds, unless only a finer unit gives a date."""
    latest = float(np.abs(t).max(initial=0))
    units = ("us", "ns") if t.dtype.kind != "f" or (t == np.round(t)).all() else ("s", "ms", "us", "ns")
    return next((unit for unit in units if latest * MICROSECONDS_PER[unit] < _LATEST_US), "ns")


def inferred_unit(t: np.ndarray, x: np.ndarray, y: np.ndarray, writers_unit: str = "") -> str:
    """The one unit in which a recording's first events come at a plausible rate.

    `writers_unit` is that of a tool whose files look like this one.
    """
    usual, elapsed = usual_unit(t), (t - t.min()).astype(float)
    if not (span := float(np.ptp(np.quantile(elapsed, (0.05, 0.95)))) / 0.9 or float(elapsed.max())):
        precision = f", as {t.dtype} cannot tell such large times apart" if t.dtype == np.float32 else ""
        raise InputError(
            f"its first {len(t)} events all have the time {t[0]}{precision}; save it again with more digits"
        )
    step, gaps = np.diff(np.unique(elapsed)).min(), _refiring(elapsed, x, y)
    tenth, quarter = np.quantile(gaps, (0.1, 0.25)) if len(gaps) >= FEWEST_EVENTS else (np.inf, 0)
    is_whole, is_ample = not (t % 1).any(), len(t) >= AMPLE_EVENTS
    rates = {unit: len(t) * 1e6 / (span * scale) for unit, scale in MICROSECONDS_PER.items()}
    possible = {
        unit: scale
        for unit, scale in MICROSECONDS_PER.items()
        if float(t.max()) * scale < _LATEST_US
        and _EVENTS_PER_SECOND[0] <= rates[unit] <= _EVENTS_PER_SECOND[1]
        and tenth * scale >= _REFIRING_US[0]
    }
    if "us" in possible and _DATES_US[0] < t.max() < _DATES_US[1]:
        return "us"
    ordinary = [
        unit
        for unit, scale in possible.items()
        if unit in (usual, writers_unit)
        or (_CAMERA_TICK_US[0] <= step * scale < _CAMERA_TICK_US[1] and (is_whole or scale > 1))
    ]
    candidates = ordinary or (list(possible) if is_ample and quarter else [])
    rivals = []
    if is_whole and not writers_unit:
        if rates["ns"] < _READOUT_PER_PIXEL * (int(max(x.max(), y.max())) + 1) ** 2:
            rivals.append("ns")  # A simulator's clock.
        if not is_ample and (np.diff(elapsed) != step).any():
            rivals.append("ms")  # A rounded clock, which has ties or gaps.
    likely = [
        unit for unit, scale in possible.items() if unit in candidates + rivals and quarter * scale <= _REFIRING_US[1]
    ]
    for units in (list(possible), likely):
        if len(units) == 1 and units[0] in candidates:
            return units[0]
    readings = ", ".join(f"{rates[unit]:.3g} in {unit}" for unit in (possible if len(possible) > 1 else rates))
    raise UnclearUnit(f"the unit of its times is not clear (events per second: {readings}); {_OPTION}")


def _refiring(elapsed: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """How long the pixels took to fire again. Each counts once, so that a hot one does not decide."""
    pixels = y.astype(np.int64) * MAX_SIDE + x.astype(np.int64)
    order = np.argsort(pixels, kind="stable")
    pixels, gaps = pixels[order], np.diff(elapsed[order])
    again = np.flatnonzero((pixels[1:] == pixels[:-1]) & (gaps > 0))
    return gaps[again[np.unique(pixels[again], return_index=True)[1]]]


def in_microseconds(t: np.ndarray, unit: str) -> np.ndarray:
    scale = MICROSECONDS_PER[unit]
    if t.dtype.kind != "f":
        if scale > 1 and max(int(t.max()), -int(t.min())) * scale > _LATEST_US:
            raise InputError(f"its times are too large to be in {unit}; {_OPTION}")
        whole = t.astype(np.int64, copy=False)
        return whole if scale == 1 else whole // round(1 / scale) if scale < 1 else whole * round(scale)
    if not float(largest := np.abs(t).max()) * scale < _LATEST_US:
        raise InputError(f"a time is missing, or too large to be in {unit}")
    if (step := float(np.spacing(largest)) * scale) > _COARSEST_US:
        raise InputError(
            f"as {t.dtype}, its times have steps of {step / 1000:.0f} ms; save them again as float64 or int64"
        )
    return np.round(t.astype(np.promote_types(t.dtype, np.float64), copy=False) * scale).astype(np.int64)
