"""Seeded random draws for the simulators."""

import math
import random
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

T = TypeVar("T")


class Rng:
    """A seeded source. Single draws come from `random`, which is ten times faster at them."""

    def __init__(self, *seed: int | str) -> None:
        self._random = random.Random(repr(seed))
        self.arrays = np.random.default_rng(self._random.getrandbits(64))

    def happens(self, probability: float) -> bool:
        return self._random.random() < probability

    def between(self, low: float, high: float) -> float:
        return self._random.uniform(low, high)

    def log_between(self, low: float, high: float) -> float:
        return low * math.pow(high / low, self._random.random())

    def around(self, mean: float, deviation: float) -> float:
        return self._random.gauss(mean, deviation)

    def count(self, low: int, high: int) -> int:
        """A whole number, both bounds included."""
        return self._random.randint(low, high)

    def sign(self) -> int:
        return 1 if self.happens(0.5) else -1

    def one_of(self, options: Sequence[T], weights: Sequence[float] | None = None) -> T:
        return self._random.choices(options, weights)[0]
