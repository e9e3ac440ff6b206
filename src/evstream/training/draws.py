"""Random values for a whole batch at once, on the training device."""

import math

import torch
from torch import Tensor
from torch.nn import functional


class Draws:
    """A block of the given shape for each example. Without one, a number in a block of `plain` shape."""

    def __init__(self, count: int, device: torch.device, plain: tuple[int, ...] = ()) -> None:
        self._count, self._device, self._plain = count, device, plain

    def between(self, low: float, high: float, *shape: int) -> Tensor:
        return self._blocks(shape).uniform_(low, high)

    def log_between(self, low: float, high: float) -> Tensor:
        return self.between(math.log(low), math.log(high)).exp()

    def around(self, deviation: float, *shape: int) -> Tensor:
        return self._blocks(shape).normal_(0, deviation)

    def happens(self, probability: float, *shape: int) -> Tensor:
        return self.between(0, 1, *shape) < probability

    def field(self, planes: int, knots: int, side: int) -> Tensor:
        """Smooth noise."""
        return spread(self.around(1, planes, knots, knots), side)

    def _blocks(self, shape: tuple[int, ...]) -> Tensor:
        return torch.empty(self._count, *(shape or self._plain), device=self._device)


def spread(knots: Tensor, side: int) -> Tensor:
    """Smoothly, over square planes of that side."""
    return functional.interpolate(knots, side, mode="bilinear", align_corners=True)
