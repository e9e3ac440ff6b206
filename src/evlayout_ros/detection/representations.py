"""Turns a window of events into the network's pictures."""

from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

from evlayout_ros.detection.released_preprocessing import released_arrays
from evstream.errors import InputError
from evstream.events import Events, Size

PATCH = 4
RATE_BINS = 8
RELEASED = "ev_layout_release"
KINDS = ("voxel_grid", "split_voxel_grid", "est", "ec_sae", "ec_sae_star", RELEASED)


@dataclass(frozen=True)
class Representation:
    """`split_voxel_grid` keeps the polarities apart, so a thin line's two edges do not cancel.

    Counts are divided by their mean and compressed, so the event rate does not matter and faint
    corners stay visible beside strong edges.
    """

    kind: str = "split_voxel_grid"
    side: int = 192
    bins: int = 3

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise InputError(f"no representation '{self.kind}'; there are: {', '.join(KINDS)}")
        if self.bins < 2 or self.side < 16 or self.side % 16 or (self.kind == RELEASED and self.side != 256):
            raise InputError(f"a representation needs 2 bins or more, and a side that 16 divides (256 for {RELEASED})")

    @property
    def channels(self) -> int:
        return {"voxel_grid": self.bins, "ec_sae": 4, "ec_sae_star": 2, RELEASED: 2}.get(self.kind, 2 * self.bins)

    def __call__(self, events: Events, size: Size) -> tuple[np.ndarray, np.ndarray]:
        """The picture, and each patch's event rate over time. Both have channels first."""
        if self.kind == RELEASED:
            return released_arrays(events, size)
        width, height = min(size.width, self.side), min(size.height, self.side)
        columns = np.arange(size.width) * width // size.width
        rows = np.arange(size.height) * height // size.height
        cells = self.side // PATCH
        planes = np.zeros((height, width, 2, self.bins + 1), np.float32)
        rates = np.zeros((cells, cells, RATE_BINS), np.float32)
        _accumulate(*events.columns, columns, rows, self.kind == "est", planes, rates)
        # Cells cover unequal numbers of pixels, which would show as a grid.
        gain = size.width * size.height / max(len(events), 1)
        areas = np.outer(np.bincount(rows), np.bincount(columns))
        planes = planes.transpose(2, 3, 0, 1)
        counts = np.multiply(planes[:, :-1], (gain / areas).astype(np.float32), order="C")
        picture: np.ndarray = self._channels(counts, planes[:, -1]).reshape(-1, height, width)
        if (width, height) != (self.side, self.side):
            picture = np.stack([cv2.resize(plane, (self.side, self.side)) for plane in picture])
        return picture, np.ascontiguousarray(rates.transpose(2, 0, 1)) * np.float32(rates.size / max(len(events), 1))

    def _channels(self, counts: np.ndarray, latest: np.ndarray) -> np.ndarray:
        if self.kind == "voxel_grid":
            signed = counts[1] - counts[0]
            return np.copysign(_compressed(np.abs(signed)), signed)
        if self.kind == "ec_sae":
            return np.concatenate([_compressed(counts.sum(1)), latest])
        if self.kind == "ec_sae_star":
            return np.stack([_compressed(counts.sum((0, 1))), latest.max(0)])
        return _compressed(counts)


def _compressed(counts: np.ndarray) -> np.ndarray:
    """In place."""
    counts *= 2
    counts += 1
    return np.log(counts, out=counts)


@njit(cache=True, fastmath=True, error_model="numpy")
def _accumulate(
    t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray,
    columns: np.ndarray, rows: np.ndarray, weigh_by_time: bool,
    planes: np.ndarray, rates: np.ndarray,
) -> None:  # fmt: skip
    """Share each event between its two nearest bins. The last plane takes the latest time."""
    if len(t) == 0:
        return
    height, width, _, per_polarity = planes.shape
    last_bin = per_polarity - 2
    patch_columns, patch_rows = columns * len(rates) // width, rows * len(rates) // height
    per_microsecond = 1 / (max(t[-1] - t[0], 0) + 1)
    # Flat, unsigned indices spare a bounds correction on each access.
    flat_planes, flat_rates = planes.ravel(), rates.ravel()
    row_starts, column_starts = (
        (rows * width * 2 * per_polarity).astype(np.uint32),
        (columns * 2 * per_polarity).astype(np.uint32),
    )
    rate_rows, rate_columns = (
        (patch_rows * len(rates) * RATE_BINS).astype(np.uint32),
        (patch_columns * RATE_BINS).astype(np.uint32),
    )
    now, time = t[0] - 1, np.float32(0)
    earlier = rate_bin = np.uint32(0)
    to_earlier = to_later = time
    for i in range(len(t)):
        if t[i] != now:
            now = t[i]
            time = np.float32(min(max((now - t[0]) * per_microsecond, 0.0), 0.99999))
            earlier, rate_bin = np.uint32(time * last_bin), np.uint32(time * RATE_BINS)
            weight = time if weigh_by_time else np.float32(1)
            to_later = np.float32(weight * (time * last_bin - earlier))
            to_earlier = weight - to_later
        place = np.uint32(row_starts[y[i]] + column_starts[x[i]] + np.uint32((p[i] > 0) * per_polarity))
        flat_planes[np.uint32(place + earlier)] += to_earlier
        flat_planes[np.uint32(place + earlier + 1)] += to_later
        flat_planes[np.uint32(place + last_bin + 1)] = time
        flat_rates[np.uint32(rate_rows[y[i]] + rate_columns[x[i]] + rate_bin)] += np.float32(1)
