"""A simulated event sensor: log-brightness frames in, events out."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numba import njit

from evstream.events import Events
from evstream.simulation.rng import Rng

_SUBSTEPS = 256  # Event times per frame.
_FRAMES_PER_PASS = 32
_MOST_PER_FRAME = 8  # Events of one pixel.


@dataclass(frozen=True)
class Pixels:
    threshold: float = 0.2  # The change in log brightness that fires an event.
    off_ratio: float = 1.0
    mismatch: float = 0.1  # The thresholds' relative deviation between pixels.
    refractory_us: float = 500.0
    response_us: float = 1500.0  # The photoreceptor's time constant.

    @classmethod
    def random(cls, rng: Rng) -> Pixels:
        return cls(
            rng.log_between(0.09, 0.35),
            rng.log_between(0.75, 1.35),
            rng.between(0.03, 0.3),
            rng.log_between(100, 6000),
            rng.log_between(300, 12_000),
        )


class Sensor:
    def __init__(self, pixels: Pixels, first_frame: np.ndarray, frame_us: int, rng: Rng) -> None:
        self._pixels, self._frame_us = pixels, frame_us
        self._width = first_frame.shape[1]
        self._level = first_frame.astype(np.float32).ravel()
        count = len(self._level)
        spread = rng.arrays.lognormal(0, pixels.mismatch, (2, count))
        self._thresholds = (pixels.threshold * spread * [[pixels.off_ratio], [1]]).astype(np.float32)
        # A real pixel is somewhere between its thresholds, so even a faint change fires a few.
        self._reference = self._level + self._thresholds.min(0) * rng.arrays.uniform(-0.95, 0.95, count).astype(
            np.float32
        )
        self._ready = np.zeros(count)
        self._frames = 0
        self._fired = np.empty((3, count * _MOST_PER_FRAME * 2), np.int32)

    def watch(self, frames: np.ndarray) -> Events:
        """The events of the next frames, which follow each other at `frame_us`."""
        pixels, parts = self._pixels, []
        frames = frames.reshape(len(frames), -1)
        while len(frames):
            done, count = _fire(
                frames[:_FRAMES_PER_PASS], self._frames, self._level, self._reference, self._thresholds, self._ready,
                np.float32(1 - np.exp(-self._frame_us / pixels.response_us)), pixels.refractory_us / self._frame_us,
                self._fired,
            )  # fmt: skip
            steps, where, polarity = self._fired[:, np.argsort(self._fired[0, :count].astype(np.uint16), kind="stable")]
            times = (steps.astype(np.int64) + self._frames * _SUBSTEPS) * self._frame_us // _SUBSTEPS
            parts.append(Events.of(times, where % self._width, where // self._width, polarity))
            self._frames += done
            frames = frames[done:]
        return Events.join(parts)


@njit(cache=True, fastmath=True, error_model="numpy")
def _fire(
    frames: np.ndarray, first: int, level: np.ndarray, reference: np.ndarray, thresholds: np.ndarray,
    ready: np.ndarray, response: float, refractory: float, fired: np.ndarray,
) -> tuple[int, int]:  # fmt: skip
    """Returns how many frames fitted into `fired`, and their events. Times are in frames."""
    count = 0
    crossed = np.zeros(len(level), np.bool_)
    before = np.empty_like(level)
    off, on = thresholds[0], thresholds[1]
    for index in range(len(frames)):
        if count + len(level) * _MOST_PER_FRAME > fired.shape[1]:
            return index, count
        frame = frames[index]
        for i in range(len(level)):
            before[i] = level[i]
            level[i] += response * (frame[i] - level[i])
            crossed[i] = (level[i] - reference[i] > on[i]) | (reference[i] - level[i] > off[i])
        for i in range(len(level)):
            if not crossed[i]:
                continue
            brighter = level[i] > reference[i]
            step, change = on[i] if brighter else -off[i], level[i] - before[i]
            for _ in range(_MOST_PER_FRAME):
                if (level[i] - reference[i]) / step < 1:
                    break
                reference[i] += step
                share = min(max((reference[i] - before[i]) / change, 0.0), 0.999) if change else 0.0
                if first + index + share >= ready[i]:
                    ready[i] = first + index + share + refractory
                    fired[0, count], fired[1, count], fired[2, count] = (int((index + share) * _SUBSTEPS), i, brighter)
                    count += 1
    return len(frames), count
