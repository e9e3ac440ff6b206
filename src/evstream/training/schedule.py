"""How long and how fast a network learns."""

import math
from dataclasses import dataclass

from evstream.errors import InputError


@dataclass(frozen=True)
class Schedule:
    steps: int = 10_000
    batch: int = 16
    optimiser: str = "muon"  # or adamw
    learning_rate: float = 3e-3
    weight_decay: float = 0.05
    warm_up_steps: int = 100
    cool_down: float = 0.5  # The share of the run over which the rate falls to zero.
    one_cycle: bool = False  # Instead: up for 30 % of the run and down for the rest, along cosines.
    averaged: float = 0.0  # The share of the run, at its end, whose weights are averaged.
    clip_norm: float = 1.0
    seed: int = 0

    def __post_init__(self) -> None:
        if self.optimiser not in ("muon", "adamw"):
            raise InputError(f"the optimiser must be muon or adamw, not {self.optimiser!r}")
        if min(self.steps, self.batch, self.learning_rate, self.warm_up_steps, self.cool_down) <= 0:
            raise InputError("steps, batch, learning_rate, warm_up_steps and cool_down must be positive")

    def rate(self, step: int, progress: float) -> float:
        if not self.one_cycle:
            return self.learning_rate * min(1, (step + 1) / self.warm_up_steps, (1 - progress) / self.cool_down)
        if progress < 0.3:
            return self.learning_rate * (1 - 0.96 * math.cos(progress / 0.3 * math.pi / 2) ** 2)
        return self.learning_rate * math.cos((progress - 0.3) / 0.7 * math.pi / 2) ** 2
