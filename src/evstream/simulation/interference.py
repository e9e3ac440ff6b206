"""The events that no motion causes, for simulation. Each source covers `duration` microseconds."""

import cv2
import numpy as np

from evstream.events import Events, Size
from evstream.simulation.rng import Rng


def _times(count: int, duration: int, rng: Rng) -> np.ndarray:
    gaps = np.cumsum(rng.arrays.standard_exponential(count + 1))
    return (gaps[:-1] * (duration / gaps[-1])).astype(np.int64)


def background_noise(size: Size, duration: int, hertz: float, rng: Rng, on_share: float = 0.5) -> Events:
    """Every pixel fires at random, `hertz` times a second."""
    arrays = rng.arrays
    count = arrays.poisson(hertz * size.width * size.height * duration / 1e6)
    x, y = (arrays.integers(0, side, count, np.uint16) for side in size)
    return Events.of(_times(count, duration, rng), x, y, arrays.random(count, np.float32) < on_share)


def hot_pixels(size: Size, duration: int, pixels: int, hertz: float, rng: Rng) -> Events:
    arrays = rng.arrays
    count = int(pixels * hertz * duration / 1e6)
    which = arrays.integers(0, max(pixels, 1), count)
    x, y, p = (arrays.integers(0, limit, pixels)[which] for limit in (*size, 2))
    return Events.of(_times(count, duration, rng), x, y, p)


def flicker(size: Size, duration: int, frequency: float, hertz: float, rng: Rng) -> Events:
    """A mains lamp: what it lights fires ON as it brightens and OFF as it dims.

    `hertz` is the mean rate per pixel. Some lamps light the whole picture, some only a spot.
    """
    arrays = rng.arrays
    field = cv2.resize(arrays.standard_normal((5, 5)), size, interpolation=cv2.INTER_CUBIC)
    lit = np.exp(field.ravel() * rng.log_between(0.5, 5))
    per_burst = np.cumsum((lit * (hertz / 2 / frequency / lit.mean())).clip(0, 2))
    halves = np.arange(int(duration * 2e-6 * frequency))[:, None]
    marks = np.arange(int(per_burst[-1])) + arrays.random(halves.shape)
    where = np.searchsorted(per_burst, marks)
    phases = arrays.normal(0.5, 0.1, len(lit))[where] + arrays.normal(0, 0.06, where.shape)
    times = (halves + phases.clip(0, 0.99)) * 5e5 / frequency
    columns = times, where % size.width, where // size.width, np.broadcast_to(halves % 2, where.shape)
    return Events.of(*(column.ravel() for column in columns)).in_time_order()


def mixed(*streams: Events) -> Events:
    return Events.join(streams).in_time_order()
