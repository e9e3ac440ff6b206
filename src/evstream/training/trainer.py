"""The training loop: resumable, on a budget of steps or of time, in one process or under torchrun."""

import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

import torch
from torch import Tensor, distributed, nn

from evstream.errors import InputError, one_line
from evstream.inference.model_file import ModelFile
from evstream.simulation.rng import Rng
from evstream.training.muon import Muon
from evstream.training.schedule import Schedule

_SAVE_SECONDS, _REPORT_SECONDS = 60, 15


class Task(Protocol):
    """A network with its data and losses."""

    network: nn.Module
    schedule: Schedule

    def losses(self, rng: Rng, device: torch.device) -> Iterator[dict[str, Tensor]]:
        """The named losses of one batch after another."""

    def model_file(self, recipe: dict[str, Any]) -> ModelFile:
        """The network as it stands, exported, with its metrics on validation data."""


class Trainer:
    """`recipe` identifies the run: a checkpoint of any other is refused."""

    def __init__(
        self, task: Task, device: str, checkpoint: Path | None = None, recipe: dict[str, Any] | None = None
    ) -> None:
        self._task, self._schedule, self._checkpoint, self._recipe = task, task.schedule, checkpoint, recipe
        self._device = torch.device(device)
        self._network = task.network.to(self._device)
        self._optimisers = _optimisers(self._network, self._schedule)
        self._rank = distributed.get_rank() if distributed.is_initialized() else 0
        self._average: dict[str, Tensor] = {}
        self.step = self._averaged = 0
        self.seconds = 0.0
        if checkpoint and checkpoint.exists():
            self._resume(checkpoint)

    def run(self, minutes: float = float("inf")) -> None:
        """Train until the steps or the minutes, counted over all resumptions, are used up."""
        self._network.train()
        batches = self._task.losses(Rng("training", self._schedule.seed, self.step, self._rank), self._device)
        history: dict[str, list[float]] = defaultdict(list)
        saved = reported = self.seconds
        try:
            while (progress := self._progress(minutes)) < 1:
                began = time.monotonic()
                losses = next(batches)
                self.descend(torch.stack(list(losses.values())).sum(), progress)
                self.seconds += time.monotonic() - began
                for name, loss in losses.items():
                    history[name].append(loss.item())
                if self.seconds - reported > _REPORT_SECONDS:
                    self._report(progress, history)
                    reported = self.seconds
                if self.seconds - saved > _SAVE_SECONDS:
                    self._save()
                    saved = self.seconds
        finally:
            self._save()
        self._report(1, history)
        self._network.load_state_dict(self._average, strict=False)
        self._network.cpu().eval()

    def descend(self, loss: Tensor, progress: float) -> None:
        schedule, weights = self._schedule, list(self._network.parameters())
        self._network.zero_grad()
        loss.backward()
        if distributed.is_initialized():
            _share_gradients(weights)
        if nn.utils.clip_grad_norm_(weights, schedule.clip_norm).isfinite():
            for optimiser in self._optimisers:
                optimiser.param_groups[0]["lr"] = schedule.rate(self.step, progress)
                optimiser.step()
        self.step += 1
        if progress > 1 - schedule.averaged:
            self._averaged += 1
            for name, value in self._network.state_dict().items():
                if value.is_floating_point():
                    self._average.setdefault(name, value.clone()).lerp_(value, 1 / self._averaged)

    def _progress(self, minutes: float) -> float:
        progress = torch.tensor(
            max(self.step / self._schedule.steps, self.seconds / 60 / minutes), dtype=torch.float64, device=self._device
        )
        if distributed.is_initialized():
            distributed.broadcast(progress, 0)
        return progress.item()

    def _report(self, progress: float, history: dict[str, list[float]]) -> None:
        if not self._rank and history:
            means = "  ".join(f"{name} {sum(values) / len(values):.3f}" for name, values in history.items())
            print(f"{progress:4.0%}  step {self.step}  {self.seconds / 60:.1f} min  {means}", flush=True)
        history.clear()

    def _save(self) -> None:
        if self._rank or not self._checkpoint or not self.step:
            return
        state = {
            "recipe": self._recipe,
            "step": self.step,
            "seconds": self.seconds,
            "network": self._network.state_dict(),
            "optimisers": [optimiser.state_dict() for optimiser in self._optimisers],
            "average": (self._averaged, self._average),
        }
        partial = self._checkpoint.with_name(self._checkpoint.name + ".partial")
        torch.save(state, partial)
        partial.replace(self._checkpoint)

    def _resume(self, checkpoint: Path) -> None:
        try:
            state = torch.load(checkpoint, map_location=self._device, weights_only=True)
        except Exception as error:  # A damaged file raises nearly anything.
            raise InputError(f"cannot resume from {checkpoint}: {one_line(error)}") from error
        if state.get("recipe") != self._recipe:
            raise InputError(f"{checkpoint} is from another recipe; remove it, or choose another --out")
        self.step, self.seconds, (self._averaged, self._average) = (state["step"], state["seconds"], state["average"])
        self._network.load_state_dict(state["network"])
        for optimiser, saved in zip(self._optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
        if not self._rank:
            print(f"Resuming at step {self.step}", flush=True)


def _share_gradients(weights: list[nn.Parameter]) -> None:
    flat = torch.cat(
        [(torch.zeros_like(weight) if weight.grad is None else weight.grad).flatten() for weight in weights]
    )
    distributed.all_reduce(flat)
    for weight, gradient in zip(
        weights, (flat / distributed.get_world_size()).split([weight.numel() for weight in weights]), strict=True
    ):
        weight.grad = torch.empty_like(weight).copy_(gradient.view(weight.shape))


def _optimisers(network: nn.Module, schedule: Schedule) -> list[torch.optim.Optimizer]:
    if schedule.optimiser == "adamw":
        return [torch.optim.AdamW(network.parameters(), schedule.learning_rate, weight_decay=schedule.weight_decay)]
    # Muon is for the hidden layers' matrices. Everything else still takes AdamW.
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
