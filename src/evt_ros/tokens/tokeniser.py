"""The paper's patch tokens: log histograms of the active patches, in windows that grow."""

from __future__ import annotations

import copy
import math
from dataclasses import dataclass

import numpy as np
from numba import njit

from evstream.errors import InputError
from evstream.events import Events, Size
from evt_ros.tokens.focus import CONTEXT_SIZE, TRAIL_SECONDS, Focus, Region
from evt_ros.tokens.region_cropper import cell_size

_FIRED = 0.45  # Events in a pixel. Cutting out spreads each event over four.
_FAINTEST_TRAIL = 0.5
_FORGET_AFTER_US = 280_000


@dataclass(frozen=True)
class TokenSettings:
    """Defaults are those of release 0.1's models. The paper's have `focus` off and `grid` the sensor's size."""

    window_us: int = 48_000
    growth_us: int = 48_000
    longest_us: int = 96_000
    bins: int = 2
    patch: int = 6
    active_percent: float = 7.5
    least_patches: int = 2
    most_tokens: int = 32
    focus: bool = True
    grid: tuple[int, ...] = (48, 48)  # The width and height that patches are cut from.

    def __post_init__(self) -> None:
        sizes = (self.window_us, self.growth_us, self.bins, self.patch, self.most_tokens, *self.grid)
        if min(sizes) <= 0 or self.window_us % self.growth_us or self.longest_us < self.window_us:
            raise InputError("token sizes must be positive, and the window a multiple of its growth")

    @property
    def patches(self) -> Size:
        return Size(*(side // self.patch for side in self.grid))

    @property
    def token_size(self) -> int:
        return self.patch**2 * (2 * self.bins + len(TRAIL_SECONDS) * self.focus)

    @property
    def context_size(self) -> int:
        return CONTEXT_SIZE * self.focus


@dataclass(frozen=True)
class Window:
    """A window with too few active patches, even at its longest, has no tokens."""

    start: int
    end: int
    tokens: np.ndarray
    positions: np.ndarray  # Each token's patch, counted row by row.
    context: np.ndarray
    box: tuple[float, float, float, float]  # Left, top, width and height of the grid on the sensor.
    forget: bool  # Nothing has moved for a while, so the memory starts afresh.


class Tokeniser:
    """Takes events whose times never fall. Windows are counted from the first event."""

    def __init__(self, settings: TokenSettings, size: Size) -> None:
        self._settings, self._size = settings, size
        grid = Size(*settings.grid)
        if settings.focus:
            cell = cell_size(size)
            self._cell_size = (float(cell), float(cell))
            grid = Size(-(-size.width // cell), -(-size.height // cell))
        else:
            self._cell_size = (size.width / grid.width, size.height / grid.height)
        self._columns, self._rows = (
            (np.arange(side) / cell).astype(np.int64) for side, cell in zip(size, self._cell_size, strict=True)
        )
        self._focus = Focus(grid.height, grid.width, settings.grid[0]) if settings.focus else None
        # Slices are short enough to be regrouped into equal bins at every length of a window.
        slices = settings.longest_us // settings.growth_us * settings.bins
        self._slices = np.zeros((slices, 2, grid.height, grid.width), np.float32)
        self._start: int | None = None
        self._length = settings.window_us
        self._quiet_us = _FORGET_AFTER_US

    @property
    def window_end(self) -> int | None:
        return None if self._start is None else self._start + self._length

    def feed(self, events: Events, until: int | None = None) -> list[Window]:
        """The windows that are complete. `until` says how far time has come, if beyond the events."""
        windows = []
        settings = self._settings
        while len(events):
            if self._start is None:
                self._start = int(events.t[0])
            taken = _count(
                *events.columns, self._start, self._length, settings.bins / settings.growth_us,
                self._columns, self._rows, self._slices,
            )  # fmt: skip
            events = events[taken:]
            if len(events) and (window := self._close(may_grow=True)):
                windows.append(window)
        while until is not None and self._start is not None and until >= self._start + self._length:
            windows += filter(None, [self._close(may_grow=True)])
        return windows

    def finish(self) -> Window | None:
        """The window that is still open."""
        return None if self._start is None else self._close(may_grow=False)

    def _close(self, may_grow: bool) -> Window | None:
        assert self._start is not None
        settings, start, length = self._settings, self._start, self._length
        used = length // settings.growth_us * settings.bins
        shape = self._slices.shape[2:]
        grouped = self._slices[:used].reshape(settings.bins, -1, 2, *shape)
        histogram = (grouped if used == settings.bins else grouped.sum(1)).reshape(-1, *shape)
        focus = copy.copy(self._focus)
        if focus:
            picture, gains, context = focus.look(histogram, length / 1e6)
        else:
            picture, gains, context = (histogram.T.copy(), np.ones(len(histogram), np.float32), np.empty(0, np.float32))
        least_pixels = math.ceil(settings.patch**2 * settings.active_percent / 100)
        tokens, positions, active = _patches(
            picture, gains, len(histogram), settings.patch, least_pixels, settings.most_tokens
        )
        is_quiet = active < settings.least_patches
        if is_quiet and may_grow and length + settings.growth_us <= settings.longest_us:
            self._length += settings.growth_us
            return None
        self._slices[:used] = 0
        self._focus, self._start, self._length = focus, start + length, settings.window_us
        forget = self._quiet_us >= _FORGET_AFTER_US
        self._quiet_us = self._quiet_us + length if is_quiet else 0
        kept = 0 if is_quiet and (may_grow or settings.focus) else len(tokens)
        box = self._on_sensor(focus.region) if focus else (0, 0, self._size.width, self._size.height)
        return Window(start, start + length, np.log(1 + tokens[:kept]), positions[:kept], context, box, forget)

    def _on_sensor(self, region: Region) -> tuple[float, float, float, float]:
        x, y, side = (value * self._cell_size[0] for value in region)
        return x - side / 2, y - side / 2, side, side


@njit(cache=True)
def _count(
    t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray, start: int, length: int,
    slices_per_us: float, columns: np.ndarray, rows: np.ndarray, slices: np.ndarray,
) -> int:  # fmt: skip
    """Count events into slices up to the window's end. Returns how many that was."""
    cells, (_, _, height, width) = slices.ravel(), slices.shape
    plane, time, first_cell = np.uint32(height * width), start - 1, np.uint32(0)
    for i in range(len(t)):
        if t[i] != time:
            time = t[i]
            if time - start >= length:
                return i
            first_cell = np.uint32(int(max(time - start, 0) * slices_per_us) * 2 * plane)
        cells[np.uint32(first_cell + plane * (p[i] > 0) + rows[y[i]] * width + columns[x[i]])] += np.float32(1)
    return len(t)


@njit(cache=True, fastmath=True)
def _patches(
    picture: np.ndarray, gains: np.ndarray, counted: int, patch: int, least_pixels: int, most: int
) -> tuple[np.ndarray, np.ndarray, int]:
    """Tokens, their positions, and the number of active patches.

    `picture` is (columns, rows, channels), and its first `counted` channels are the window's own.
    Where there is room left, patches that only a trail has reached follow the active ones.
    """
    across, down, channels = picture.shape[0] // patch, picture.shape[1] // patch, picture.shape[2]
    pixels, trail = np.zeros(down * across), np.zeros(down * across)
    for position in range(down * across):
        left, top = position % across * patch, position // across * patch
        for column in range(left, left + patch):
            for row in range(top, top + patch):
                count = np.float32(0)
                for channel in range(counted):
                    count += picture[column, row, channel]
                pixels[position] += count > _FIRED
                trail[position] += picture[column, row, channels - 1]
    active = pixels >= least_pixels
    wanted = active | ((channels > counted) & (trail * gains[-1] > _FAINTEST_TRAIL))
    rank = np.where(active, 1e6 * pixels, trail * gains[-1])
    positions = np.sort(np.argsort(-rank * wanted, kind="mergesort")[: min(most, wanted.sum())])
    run = patch * channels
    tokens, flat = np.empty((len(positions), patch, run), np.float32), picture.reshape(len(picture), -1)
    run_gains = gains[np.arange(run) % channels]
    for index, position in enumerate(positions):
        for column in range(patch):
            line, out = (flat[position % across * patch + column, position // across * run :], tokens[index, column])
            for i in range(run):
                out[i] = line[i] * run_gains[i]
    return tokens.reshape(len(positions), patch * run), positions, active.sum()
