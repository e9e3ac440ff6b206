"""The one event array type."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from evstream.errors import InputError

MAX_SIDE = 2048  # EVT3 addresses have 11 bits.
MAX_EVENTS_AT_ONCE = 20_000_000
SILENCE_US = 300_000  # After this long without input, an algorithm is flushed.


class Size(NamedTuple):
    """A sensor's size in pixels."""

    width: int
    height: int

    def checked(self) -> Size:
        if not (0 < self.width <= MAX_SIDE and 0 < self.height <= MAX_SIDE):
            raise InputError(f"a sensor of {self} is not supported: sides are 1 to {MAX_SIDE}")
        return self

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"


@dataclass(frozen=True, slots=True)
class Events:
    """Events in the sensor's order, as parallel arrays.

    `t` is int64 microseconds and may step back a little, as real sensors do. `x` and `y` are
    uint16 pixels from the top left. `p` is uint8, 1 for brighter.
    """

    t: np.ndarray
    x: np.ndarray
    y: np.ndarray
    p: np.ndarray

    @classmethod
    def of(cls, t: ArrayLike, x: ArrayLike, y: ArrayLike, p: ArrayLike) -> Events:
        return cls(
            np.ascontiguousarray(t, np.int64),
            np.ascontiguousarray(x, np.uint16),
            np.ascontiguousarray(y, np.uint16),
            np.ascontiguousarray(p, np.uint8),
        )

    @classmethod
    def allocate(cls, count: int = 0) -> Events:
        return cls(*(np.empty(count, kind) for kind in (np.int64, np.uint16, np.uint16, np.uint8)))

    @classmethod
    def join(cls, parts: Sequence[Events]) -> Events:
        if len(parts) <= 1:
            return parts[0] if parts else cls.allocate()
        return cls(*map(np.concatenate, zip(*(part.columns for part in parts), strict=True)))

    @property
    def columns(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        return self.t, self.x, self.y, self.p

    def __len__(self) -> int:
        return len(self.t)

    def __getitem__(self, selection: slice | np.ndarray) -> Events:
        return Events(self.t[selection], self.x[selection], self.y[selection], self.p[selection])

    def where(self, kept: np.ndarray) -> Events:
        """As indexing by a mask, several times faster."""
        chosen = Events.allocate(len(self) + 1)
        return chosen[: _compact(kept, *self.columns, *chosen.columns)]

    def in_time_order(self) -> Events:
        return self[np.argsort(self.t, kind="stable")]

    def inside(self, size: Size) -> Events:
        """Only the events on the sensor. Kernels index by coordinate, unchecked."""
        if not len(self) or (self.x.max() < size.width and self.y.max() < size.height):
            return self
        return self.where((self.x < size.width) & (self.y < size.height))


@njit(cache=True)
def _compact(
    kept: np.ndarray, t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray,
    to_t: np.ndarray, to_x: np.ndarray, to_y: np.ndarray, to_p: np.ndarray,
) -> int:  # fmt: skip
    count = np.uint64(0)
    for i in range(len(t)):
        to_t[count], to_x[count], to_y[count], to_p[count] = t[i], x[i], y[i], p[i]
        count += np.uint64(kept[i])
    return int(count)
