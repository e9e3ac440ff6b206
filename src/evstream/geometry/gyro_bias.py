"""Estimates a gyro's bias while the camera stands still.

To the gyro alone, a slow steady turn looks like bias. So the events must show that the scene is still too.
"""

import math
from dataclasses import replace

import numpy as np

from evstream.events import Events, Size
from evstream.samples import Imu

_BLOCK_US, _SLOTS = 500_000, 10
_DELAY_BLOCKS = 2  # By then a block's events have come, however the two streams interleave.
_MOST_BIAS, _MOST_DEVIATION = 0.2, 0.03  # rad/s.
_LEAST_SAMPLES = 10
_MEMORY_BLOCKS = 8
_CELL, _ZONES = 8, 4  # Pixels on a cell's side, and zones on the picture's.
_MOST_NOISE = 0.3  # Of the pixels, in a block. Beyond that, noise and a moving texture look alike.
_MOST_MOVING_ZONES = 2


def is_still(fired: np.ndarray) -> bool:
    """Whether the pixels that fired, (height, width), hold only noise and at most one small moving thing."""
    rows, columns = (side // _CELL for side in fired.shape)
    if min(rows, columns) < _ZONES:
        return False
    cells = fired[: rows * _CELL, : columns * _CELL].reshape(rows, _CELL, -1).sum(1, np.uint8)
    shares = cells.reshape(rows, columns, _CELL).sum(2) / _CELL**2
    noise = float(np.median(shares))
    row, column = np.nonzero(shares > noise + 0.1 + 3 * math.sqrt(noise * (1 - noise)) / _CELL)
    on_edges = np.bincount(row * _ZONES // rows * _ZONES + column * _ZONES // columns)
    return noise < _MOST_NOISE and np.count_nonzero(on_edges > 1 + shares.size // 2000) <= _MOST_MOVING_ZONES


class _StillBlocks:
    """Which recent blocks of sensor time showed a still scene."""

    def __init__(self, size: Size) -> None:
        self.blocks: set[int] = set()
        self._fired = np.zeros((size.height, size.width), bool)
        self._block: int | None = None
        self._slots = np.zeros(_SLOTS, bool)
        self._is_whole = True

    def add(self, events: Events, is_whole: bool) -> None:
        while len(events):
            if (block := int(events.t[0]) // _BLOCK_US) != self._block:
                self._close()
                self._block = block
            ends = events.t.searchsorted(block * _BLOCK_US + np.arange(_SLOTS + 1) * (_BLOCK_US // _SLOTS))
            self._slots |= ends[1:] > ends[:-1]
            self._is_whole &= is_whole
            if self._is_whole:
                self._fired[events.y[: ends[-1]], events.x[: ends[-1]]] = True
            events = events[ends[-1] :]

    def _close(self) -> None:
        # A sensor always gives some noise, so a slot without events was lost on the way.
        if self._block is not None and self._is_whole and self._slots.all() and is_still(self._fired):
            self.blocks = {own for own in self.blocks if 0 < self._block - own <= _DELAY_BLOCKS} | {self._block}
        self._fired[:], self._slots[:], self._is_whole = False, False, True


class GyroBias:
    def __init__(self, size: Size) -> None:
        self.bias = (0.0, 0.0, 0.0)  # rad/s, on the IMU's own axes.
        self.blocks = 0  # That it was learned from.
        self._size = size
        self._still: _StillBlocks | None = None  # Without an IMU, the events cost nothing.
        self._block: int | None = None
        self._rates: list[tuple[float, ...]] = []
        self._steady: dict[int, np.ndarray] = {}

    def note_events(self, events: Events, is_whole: bool) -> None:
        """Times must never fall. A stream that is not whole has been thinned, so much in it moves."""
        if self._still:
            self._still.add(events, is_whole)

    def corrected(self, imu: Imu) -> Imu:
        if (block := imu.t // _BLOCK_US) != self._block:
            self._close(block)
        if len(self._rates) < 10_000:
            self._rates.append(imu.angular_velocity)
        if not self.blocks:
            return imu
        rate = tuple(a - b for a, b in zip(imu.angular_velocity, self.bias, strict=True))
        return replace(imu, angular_velocity=rate, bias=self.bias)

    def _close(self, following: int) -> None:
        self._still = self._still or _StillBlocks(self._size)
        if self._block is not None and len(self._rates) >= _LEAST_SAMPLES:
            mean = (rates := np.array(self._rates)).mean(0)
            if np.linalg.norm(mean) < _MOST_BIAS and rates.std(0).max() < _MOST_DEVIATION:
                self._steady[self._block] = mean
        self._block, self._rates, due = following, [], following - _DELAY_BLOCKS
        if due in self._steady and due in self._still.blocks:
            self.blocks += 1
            step = (self._steady[due] - self.bias) / min(self.blocks, _MEMORY_BLOCKS)
            self.bias = tuple((self.bias + step).tolist())
        self._steady = {own: mean for own, mean in self._steady.items() if due < own < following}
