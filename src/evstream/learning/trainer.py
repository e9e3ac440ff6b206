"""The training loop: resumable, on a budget of steps or of time."""

import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import torch
from torch import Tensor, nn

from evstream.learning.model_file import ModelFile
from evstream.learning.muon import Muon

_REPORT_SECONDS = 60


@dataclass(frozen=True)
class Schedule:
    steps: int = 10_000
    batch: int = 16
    learning_rate: float = 3e-3
    weight_decay: float = 0.05
    warm_up_steps: int = 100
    cool_down: float = 0.5  # The share of the run over which the rate falls to zero.
    clip_norm: float = 1.0
    seed: int = 0


class Task(Protocol):
    """A network with its data and losses."""

    network: nn.Module

    def losses(self, first_step: int, device: torch.device) -> Iterator[dict[str, Tensor]]:
        """The named losses of one batch after another."""

    def model_file(self, recipe: dict[str, Any]) -> ModelFile:
        """The network as it stands, exported, with its metrics on validation data."""


class Trainer:
    def __init__(self, task: Task, schedule: Schedule, checkpoint: Path, device: str) -> None:
        self._task, self._schedule, self._checkpoint = task, schedule, checkpoint
        self._device = torch.device(device)
        self._network = task.network.to(self._device)
        self._optimisers = _optimisers(self._network, schedule)
        self.step = 0
        self.seconds = 0.0
        if checkpoint.exists():
            self._resume()

    def run(self, minutes: float = float("inf")) -> None:
        """Train until the steps or the minutes, counted over all resumptions, are used up."""
        self._network.train()
        batches = self._task.losses(self.step, self._device)
        history: dict[str, list[float]] = defaultdict(list)
        reported = self.seconds
        while (progress := max(self.step / self._schedule.steps, self.seconds / 60 / minutes)) < 1:
            began = time.monotonic()
            losses = next(batches)
            self._descend(torch.stack(list(losses.values())).sum(), progress)
            self.step += 1
            self.seconds += time.monotonic() - began
            for name, loss in losses.items():
                history[name].append(loss.item())
            if self.seconds - reported > _REPORT_SECONDS:
                means = "  ".join(f"{name} {sum(v) / len(v):.3f}" for name, v in history.items())
                print(f"{progress:4.0%}  step {self.step}  {means}", flush=True)
                history.clear()
                reported = self.seconds
                self._save()
        self._save()
        self._network.cpu().eval()

    def _descend(self, loss: Tensor, progress: float) -> None:
        schedule = self._schedule
        share = min(1, (self.step + 1) / schedule.warm_up_steps, (1 - progress) / schedule.cool_down)
        self._network.zero_grad()
        loss.backward()
        if not nn.utils.clip_grad_norm_(self._network.parameters(), schedule.clip_norm).isfinite():
            return
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = schedule.learning_rate * share
            optimiser.step()

    def _save(self) -> None:
        state = {
            "step": self.step,
            "seconds": self.seconds,
            "network": self._network.state_dict(),
            "optimisers": [optimiser.state_dict() for optimiser in self._optimisers],
        }
        partial = self._checkpoint.with_suffix(".partial")
        torch.save(state, partial)
        partial.replace(self._checkpoint)

    def _resume(self) -> None:
        state = torch.load(self._checkpoint, map_location=self._device, weights_only=True)
        self.step, self.seconds = state["step"], state["seconds"]
        self._network.load_state_dict(state["network"])
        for optimiser, saved in zip(self._optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)


def _optimisers(network: nn.Module, schedule: Schedule) -> list[torch.optim.Optimizer]:
    """Muon for the hidden layers' matrices, AdamW for everything else."""
    matrices = {
        id(layer.weight): layer.weight
        for name, layer in network.named_modules()
        if isinstance(layer, nn.Linear | nn.Conv2d) and not name.endswith("output")
    }
    others = [weight for weight in network.parameters() if id(weight) not in matrices]
    return [
        Muon(matrices.values(), schedule.learning_rate, schedule.weight_decay),
        torch.optim.AdamW(others, schedule.learning_rate, (0.9, 0.98), weight_decay=0, fused=True),
    ]
