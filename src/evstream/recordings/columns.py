"""Events from columns of numbers that someone else chose the types and units of."""

import numpy as np

from evstream.errors import InputError
from evstream.events import MAX_SIDE, Events

EVENT_COLUMNS = {
    "t": r"t|ts|time|times|timestamps?",
    "x": r"xs?|col(umn)?",
    "y": r"ys?|row",
    "p": r"ps?|pol|polarit(y|ies)|on",
}


def time_unit(sample: np.ndarray) -> float:
    """Microseconds per unit, where a file does not say: whole numbers are microseconds, others seconds."""
    if not len(sample):
        return 1.0
    if abs(sample[-1]) > 1e17:  # Only nanoseconds since 1970 are so many.
        return 1e-3
    return 1.0 if sample.dtype.kind in "iu" or (sample == np.round(sample)).all() else 1e6


def events_from(t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray, unit: float = 1.0) -> Events:
    if not len(t):
        return Events.allocate()
    if not (0 <= x.min() <= x.max() < MAX_SIDE and 0 <= y.min() <= y.max() < MAX_SIDE):
        raise InputError(f"x and y must be pixels from 0 to {MAX_SIDE - 1}")
    if not -1 <= p.min() <= p.max() <= 1:
        raise InputError("the polarity must be 0 and 1, or -1 and 1")
    if t.dtype.kind == "f":
        if not np.abs(t).max() * unit < 1 << 62:
            raise InputError("a time is not a usable number")
        t = np.round(t.astype(np.promote_types(t.dtype, np.float64)) * unit)
    elif unit != 1:
        t = t // round(1 / unit) if unit < 1 else t.astype(np.int64) * round(unit)
    return Events.of(t, x, y, p > 0)


def column_order(rows: np.ndarray) -> tuple[int, ...]:
    """Where t, x, y and p are in a table without names. Only the usual orders are tried."""
    for order in ((0, 1, 2, 3), (3, 0, 1, 2), (2, 0, 1, 3)):
        t, x, y, p = (rows[:, column] for column in order)
        pixels = np.concatenate([x, y])
        rising = np.mean(t[1:] >= t[:-1]) > 0.9 if len(t) > 1 else True
        if rising and np.isin(p, (-1, 0, 1)).all() and ((pixels >= 0) & (pixels < MAX_SIDE) & (pixels % 1 == 0)).all():
            return order
    raise InputError("its columns are not 't x y p', 'x y p t' or 'x y t p' in time order; name them in a header")


class Unwrapper:
    """Extends the 32-bit microseconds of a stream, which wrap every 72 minutes."""

    def __init__(self) -> None:
        self._last: int | None = None

    def __call__(self, times: np.ndarray) -> np.ndarray:
        if not len(times):
            return times.astype(np.int64)
        last = int(times[0]) if self._last is None else self._last
        extended = (times.astype(np.uint32) - np.uint32(last % (1 << 32))).view(np.int32).astype(np.int64) + last
        self._last = int(extended[-1])
        return extended
