"""From events to windows, each with a crop of every moving region."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit

from evstream.errors import InputError
from evstream.events import Events, Size
from evt_ros.tokens.activity import BLOCK, ActivityMap, is_a_turn
from evt_ros.tokens.crops import EXTRA_CHANNELS, View, crop
from evt_ros.tokens.regions import Region, RegionTracker
from evt_ros.tokens.upright_view import Box

CONTEXT_SIZE = 6
_CELLS = 128  # Along the picture's shorter side, roughly.

# Takes the pixels of one time to those of a later one, where a gyro knows how the camera has turned.
CameraTurn = Callable[[int, int], np.ndarray | None]


@dataclass(frozen=True)
class CropSettings:
    window_us: int = 72_000
    bins: int = 3
    side: int = 48

    def __post_init__(self) -> None:
        if min(self.window_us, self.bins, self.side) <= 0 or self.side % 8:
            raise InputError("window_us and bins must be positive, and side a multiple of 8")

    @property
    def channels(self) -> int:
        return self.bins + EXTRA_CHANNELS


class RegionCrop(NamedTuple):
    """Positions are in the picture's pixels."""

    id: int
    slot: int  # Its value in the window's `owners`.
    box: Box
    view: View
    mass: float  # Grows with the area that moves, and with its events.
    pixels: np.ndarray
    context: np.ndarray  # How the view has moved and grown, its size, the region's age and the camera's motion.


class CropWindow(NamedTuple):
    start: int
    end: int
    crops: list[RegionCrop]
    remembered: frozenset[int]  # The ids of those and of the regions that have only just stopped moving.
    merged: dict[int, int]
    owners: np.ndarray  # Per block of the activity map.


def cell_size(size: Size) -> int:
    """How many pixels a cell spans."""
    return max(1, round(min(size) / _CELLS))


class RegionCropper:
    """Takes events whose times never fall. Windows are counted from the first event.

    Polarity is not used: it depends on what is behind a hand, and some recordings have lost it.
    """

    def __init__(self, settings: CropSettings, size: Size, turn: CameraTurn | None = None) -> None:
        self._settings, self._turn, self._cell = settings, turn, cell_size(size)
        self._columns, self._rows = (np.arange(side) // self._cell for side in size)
        columns, rows = (max(-(-side // (self._cell * BLOCK)), 2) for side in size)
        self._bins = np.zeros((settings.bins, rows * BLOCK, columns * BLOCK), np.float32)
        self._activity = ActivityMap(rows * BLOCK, columns * BLOCK, settings.window_us / 1e6)
        self._tracker = RegionTracker(rows, columns, settings.window_us / 1e6)
        self._views: dict[int, View] = {}
        self._start: int | None = None

    @property
    def window_end(self) -> int | None:
        return None if self._start is None else self._start + self._settings.window_us

    def feed(self, events: Events, until: int | None = None) -> list[CropWindow]:
        """The windows that are complete. `until` says how far time has come, if beyond the events."""
        if self._start is None and len(events):
            self._start = int(events.t[0])
        windows, length = [], self._settings.window_us
        while self._start is not None:
            taken = _count(events.t, events.x, events.y, self._start, length, self._columns, self._rows, self._bins)
            events = events[taken:]
            if not len(events) and (until is None or until < self._start + length):
                break
            windows.append(self._close(self._start))
        return windows

    def finish(self) -> CropWindow | None:
        """The window that is still open."""
        return None if self._start is None else self._close(self._start)

    def _close(self, start: int) -> CropWindow:
        self._start = start + self._settings.window_us
        warp = self._warp(start, self._start)
        self._activity.update(self._bins, warp)
        regions = self._tracker.update(self._activity.heat, warp)
        crops = [self._crop(region, warp) for region in regions]
        self._views = {region.id: View.of(region) for region in regions}
        self._bins[:] = 0
        remembered = frozenset(region.id for region in self._tracker.regions)
        return CropWindow(start, self._start, crops, remembered, self._tracker.merged, self._tracker.owners)

    def _warp(self, start: int, end: int) -> np.ndarray | None:
        if not self._turn or (turn := self._turn(start, end)) is None:
            return None
        scales = np.array([self._cell, self._cell, 1])
        warp = turn * scales / scales[:, None]
        return warp if is_a_turn(warp, *self._bins.shape[1:]) else None

    def _crop(self, region: Region, warp: np.ndarray | None) -> RegionCrop:
        view = View.of(region)
        old = self._views.get(region.id, view)
        if warp is not None and old is not view:
            x, y, w = (warp @ (old.x, old.y, 1)).tolist()
            old = View(x / w, y / w, old.radius)
        moved = (view.x - old.x) / view.radius, (view.y - old.y) / view.radius, math.log(view.radius / old.radius)
        context = [
            *(math.tanh(4 * change) for change in moved),
            math.log(view.radius / 16),
            2 * math.exp(-2 * region.age),
            self._activity.camera_motion,
        ]
        left, top, right, bottom = (value * BLOCK * self._cell for value in region.box)
        return RegionCrop(
            region.id,
            region.slot,
            (left, top, right - left, bottom - top),
            View(*(value * self._cell for value in view)),
            region.mass,
            crop(self._activity, self._tracker.owners, region, self._settings.side),
            np.array(context, np.float32),
        )


@njit(cache=True)
def _count(
    t: np.ndarray, x: np.ndarray, y: np.ndarray, start: int, length: int,
    columns: np.ndarray, rows: np.ndarray, bins: np.ndarray,
) -> int:  # fmt: skip
    """Count events into bins up to the window's end. Returns how many that was."""
    cells, (count, height, width), first = bins.ravel(), bins.shape, 0
    for index in range(count):
        last = first + np.searchsorted(t[first:], start + (index + 1) * length // count)
        for i in range(first, last):
            cells[np.uint32((index * height + rows[y[i]]) * width + columns[x[i]])] += np.float32(1)
        first = last
    return first
