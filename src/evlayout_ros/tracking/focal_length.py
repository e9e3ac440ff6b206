"""The camera's lens: the calibrated one, or a pinhole whose focal length is being learned."""

import math
from dataclasses import replace

import numpy as np

from evlayout_ros.tracking.edge_picture import intrinsics
from evstream.events import Size
from evstream.geometry.lens import Lens, pinhole
from evstream.samples import Calibration

_LENS_STEP = 0.01
_MOST_SUGGESTIONS = 100
_SUGGESTION_REACH = 1.35  # Travel can pass for another focal length, but may lead no further than this from them.
_SHORTEST, _LONGEST = 0.2, 4.0  # In picture widths.


class FocalLength:
    def __init__(self, size: Size) -> None:
        self.lens = Lens.assumed(size)  # A new object only when it changes by a step, since much is cached by it.
        self.calibration: Calibration | None = None
        self.pixels = float(self.lens.matrix[0, 0])
        self.camera = intrinsics(self.lens)  # Of edge pictures. It follows every change.
        self.suggested: float | None = None  # The mean of the recent rough guesses.
        self._suggestions = 0

    def suggest(self, pixels: float) -> float:
        self._suggestions = min(self._suggestions + 1, _MOST_SUGGESTIONS)
        mean = self.suggested or pixels
        self.suggested = mean * (pixels / mean) ** (1 / self._suggestions)
        return self.suggested

    def calibrate(self, calibration: Calibration) -> bool:
        """Whether that changed the lens."""
        calibration = replace(calibration, t=0)
        if not calibration.is_calibrated or calibration.size != self.lens.size or calibration == self.calibration:
            return False
        self.calibration, self.lens = calibration, Lens(calibration)
        self.pixels, self.camera = calibration.matrix[0], intrinsics(self.lens)
        return True

    def change(self, logarithm: float) -> None:
        if self.calibration:
            return
        size, before = self.lens.size, self.pixels
        pixels = before * math.exp(min(max(logarithm, -1), 1))
        if self.suggested and self._suggestions == _MOST_SUGGESTIONS:
            pixels = min(max(pixels, self.suggested / _SUGGESTION_REACH), self.suggested * _SUGGESTION_REACH)
        self.pixels = min(max(pixels, _SHORTEST * size.width), _LONGEST * size.width)
        self.camera = self.camera * np.array([self.pixels / before] * 2 + [1, 1])
        if abs(math.log(self.pixels / self.lens.matrix[0, 0])) > _LENS_STEP:
            self.lens = Lens(pinhole(size, self.pixels))
