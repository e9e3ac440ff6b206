"""Turns a window of events into the network's pictures."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from evlayout_ros.detection.released_preprocessing import released_arrays
from evstream.errors import InputError
from evstream.events import Events, Size

PATCH = 4
RATE_BINS = 8
RELEASED = "ev_layout_release"
KINDS = ("voxel_grid", "split_voxel_grid", "est", "ec_sae", "ec_sae_star", RELEASED)
_SLICES, _DITHERS = 32, 1024
UNTURNED = np.stack([np.eye(3)] * 2)
# Each event is put somewhere inside its pixel. Cells cover unequal numbers of pixels, which would show as a grid.
_DITHER = (np.arange(_DITHERS)[:, None] * (0.7548777, 0.5698403) % 0.999).astype(np.float32)


@dataclass(frozen=True)
class Representation:
    """`split_voxel_grid` keeps the polarities apart, so a thin line's two edges do not cancel.

    Counts are divided by their mean and compressed, so the event rate does not matter and faint
    corners stay visible beside strong edges.
    """

    kind: str = "split_voxel_grid"
    side: int = 192
    bins: int = 3
    est_steps: int = 0  # If given, the network learns the kernel of `est`, and gets events at so many steps in time.
    window_us: int = 0  # If given, every window lasts so long. Otherwise it holds a fixed number of events.

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise InputError(f"no representation '{self.kind}'; there are: {', '.join(KINDS)}")
        if self.bins < 2 or self.side < 16 or self.side % 16 or (self.kind == RELEASED and self.side != 256):
            raise InputError(f"a representation needs 2 bins or more, and a side that 16 divides (256 for {RELEASED})")
        if not (self.est_steps == 0 or self.bins <= self.est_steps <= 64) or not 0 <= self.window_us <= 1_000_000:
            raise InputError("est_steps must be 0 or from bins to 64, and window_us from 0 to 1,000,000")

    @property
    def has_learned_kernel(self) -> bool:
        return self.kind == "est" and self.est_steps > 0

    @property
    def channels(self) -> int:
        if self.has_learned_kernel:
            return 2 * self.est_steps
        return {"voxel_grid": self.bins, "ec_sae": 4, "ec_sae_star": 2, RELEASED: 2}.get(self.kind, 2 * self.bins)

    def __call__(self, events: Events, size: Size, turns: np.ndarray = UNTURNED) -> tuple[np.ndarray, np.ndarray]:
        """The picture, and each patch's event rate over time. Both have channels first.

        `turns` are homographies that take pixels to the window's end, from even steps between its ends.
        """
        if self.kind == RELEASED:
            return released_arrays(events, size)
        side, cells = self.side, self.side // PATCH
        to_picture = np.diag([side / size.width, side / size.height, 1]) @ turns
        shares = (np.arange(_SLICES) + 0.5) * ((len(turns) - 1) / _SLICES)
        weights = (1 - np.abs(shares[:, None] - np.arange(len(turns)))).clip(0)
        slices = (weights @ to_picture.reshape(-1, 9)).astype(np.float32)
        planes = np.zeros((side, side, 2, (self.est_steps if self.has_learned_kernel else self.bins) + 1), np.float32)
        rates = np.zeros((cells, cells, RATE_BINS), np.float32)
        count = max(_accumulate(*events.columns, slices, _DITHER, self.kind == "est", planes, rates), 1)
        planes = planes.transpose(2, 3, 0, 1)
        counts = np.multiply(planes[:, :-1], np.float32(side * side / count), order="C")
        picture = self._channels(counts, planes[:, -1]).reshape(-1, side, side)
        return picture, np.ascontiguousarray(rates.transpose(2, 0, 1)) * np.float32(rates.size / count)

    def _channels(self, counts: np.ndarray, latest: np.ndarray) -> np.ndarray:
        if self.kind == "voxel_grid":
            signed = counts[1] - counts[0]
            return np.copysign(_compressed(np.abs(signed)), signed)
        if self.kind == "ec_sae":
            return np.concatenate([_compressed(counts.sum(1)), latest])
        if self.kind == "ec_sae_star":
            return np.stack([_compressed(counts.sum((0, 1))), latest.max(0)])
        return counts if self.has_learned_kernel else _compressed(counts)


def _compressed(counts: np.ndarray) -> np.ndarray:
    """In place."""
    counts *= 2
    counts += 1
    return np.log(counts, out=counts)


@njit(cache=True, fastmath=True, error_model="numpy")
def _accumulate(
    t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray,
    slices: np.ndarray, dither: np.ndarray, weigh_by_time: bool,
    planes: np.ndarray, rates: np.ndarray,
) -> int:  # fmt: skip
    """Share each event between its two nearest bins. The last plane takes the latest time. Returns how many fit."""
    if len(t) == 0:
        return 0
    side, _, _, per_polarity = planes.shape
    last_bin, span, count, start = per_polarity - 2, max(t[-1] - t[0], 0) + 1, 0, 0
    # Flat, unsigned indices spare a bounds correction on each access.
    flat_planes, flat_rates, per_microsecond = planes.ravel(), rates.ravel(), np.float32(1 / span)
    for index, (ax, ay, a, bx, by, b, cx, cy, c) in enumerate(slices):
        end = np.searchsorted(t, t[0] + span * (index + 1) / _SLICES)
        rate_bin = index * RATE_BINS // _SLICES
        for i in range(np.uint32(start), np.uint32(end)):
            u, v = np.float32(x[i]) + dither[i % _DITHERS, 0], np.float32(y[i]) + dither[i % _DITHERS, 1]
            nearness = np.float32(1) / (cx * u + cy * v + c)
            u, v = (ax * u + ay * v + a) * nearness, (bx * u + by * v + b) * nearness
            if not (0 <= u < side and 0 <= v < side):
                continue
            column, row, count = np.uint32(u), np.uint32(v), count + 1
            time = min(max(np.float32(t[i] - t[0]) * per_microsecond, np.float32(0)), np.float32(0.99999))
            earlier, weight = np.uint32(time * np.float32(last_bin)), time if weigh_by_time else np.float32(1)
            to_later = weight * (time * np.float32(last_bin) - np.float32(earlier))
            place = ((row * side + column) * 2 + (p[i] > 0)) * per_polarity
            flat_planes[np.uint32(place + earlier)] += weight - to_later
            flat_planes[np.uint32(place + earlier + 1)] += to_later
            flat_planes[np.uint32(place + last_bin + 1)] = time
            flat_rates[np.uint32((row // PATCH * len(rates) + column // PATCH) * RATE_BINS + rate_bin)] += np.float32(1)
        start = end
    return count
