"""The training loop: resumable, on a budget of steps or of time, in one process or under torchrun."""

import math
import os
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel
from torch.optim.swa_utils import AveragedModel
from torch.utils.data import DataLoader

from evstream.errors import InputError, one_line
from evstream.training.muon import Muon
from evstream.training.progress import ProgressLog
from evstream.training.schedule import Schedule
from evstream.training.task import Batch, Batches, Task

_SAVE_SECONDS = 60


def share_cores(device: str, workers: int | None = None, are_workers_busy: bool = True) -> int:
    """How many workers make examples. The steps get the other cores, or all of them where workers mostly wait."""
    cores = max(len(os.sched_getaffinity(0)) // int(os.environ.get("LOCAL_WORLD_SIZE", 1)), 1)
    if workers is None:
        workers = cores // 2 if device == "cpu" else cores - 1
    torch.set_num_threads(max(cores - workers, 1) if are_workers_busy or device != "cpu" else cores)
    return workers


class Trainer:
    """`recipe` identifies the run: a checkpoint of any other is refused."""

    def __init__(
        self, task: Task, device: str, checkpoint: Path | None = None, recipe: dict[str, Any] | None = None
    ) -> None:
        self._task, self._schedule, self._checkpoint, self._recipe = task, task.schedule, checkpoint, recipe
        self._device = torch.device(device)
        self._objective = task.objective.to(self._device)
        self._optimisers = _optimisers(self._objective, self._schedule)
        self._average = AveragedModel(self._objective, avg_fn=_running_mean, use_buffers=True)
        self._rank = distributed.get_rank() if distributed.is_initialized() else 0
        self.step = self.skipped = 0  # A step is skipped when its gradient is not finite.
        self.seconds = 0.0
        if checkpoint and checkpoint.exists():
            self._resume(checkpoint)
        self._losses_of: nn.Module = self._objective
        if distributed.is_initialized():
            self._losses_of = DistributedDataParallel(
                self._objective, broadcast_buffers=False, find_unused_parameters=True
            )

    def run(self, minutes: float = float("inf"), workers: int = 0) -> None:
        """Train until the steps or the minutes, counted over all resumptions, are used up."""
        loader = DataLoader(
            Batches(self._task, self._schedule.seed, self.step, self._rank),
            batch_size=None,
            num_workers=workers,
            pin_memory=self._device.type == "cuda",
            multiprocessing_context="fork" if workers else None,
            prefetch_factor=4 if workers else None,
        )
        batches, saved = iter(loader), self.seconds
        self._objective.train()
        with closing(ProgressLog(is_silent=self._rank > 0)) as log:
            try:
                while (progress := self._progress(minutes)) < 1:
                    began = time.monotonic()
                    if isinstance(batch := next(batches), InputError):
                        raise batch
                    fetched = time.monotonic()
                    losses = self.descend(batch, progress)
                    self.seconds += time.monotonic() - began
                    log.add(losses, fetched - began, time.monotonic() - fetched, progress)
                    if log.is_due:
                        log.report(progress, self.step, self.seconds, self.skipped)
                    if self.seconds - saved > _SAVE_SECONDS:
                        self._save()
                        saved = self.seconds
            finally:
                self._save()
            log.report(1, self.step, self.seconds, self.skipped)
        if self._average.n_averaged:
            self._objective.load_state_dict(self._average.module.state_dict())
        self._objective.cpu().eval()

    def descend(self, batch: Batch, progress: float) -> dict[str, float]:
        """One step, on a batch as a DataLoader gives it. Returns its losses."""
        schedule, device = self._schedule, self._device
        batch = {
            name: own.to(device, non_blocking=True) if isinstance(own, Tensor) else own for name, own in batch.items()
        }
        # Most CPUs only emulate bfloat16, as do older GPUs.
        is_halved = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        with torch.autocast(device.type, torch.bfloat16, enabled=is_halved):
            losses = self._losses_of(batch)
        self._objective.zero_grad()
        torch.stack(list(losses.values())).sum().backward()
        norm = nn.utils.clip_grad_norm_(self._objective.parameters(), schedule.clip_norm)
        # Reading a value waits for the GPU, so all are read at once.
        *values, size = torch.stack([own.detach().float() for own in (*losses.values(), norm)]).tolist()
        if math.isfinite(size):
            for optimiser in self._optimisers:
                optimiser.param_groups[0]["lr"] = schedule.rate(self.step, progress)
                optimiser.step()
        else:
            self.skipped += 1
        self.step += 1
        if progress > 1 - schedule.averaged:
            self._average.update_parameters(self._objective)
        return dict(zip(losses, values, strict=True))

    def _progress(self, minutes: float) -> float:
        progress = max(self.step / self._schedule.steps, self.seconds / 60 / minutes)
        if not distributed.is_initialized():
            return progress
        distributed.broadcast(shared := torch.tensor(progress, dtype=torch.float64, device=self._device), 0)
        return shared.item()

    def _save(self) -> None:
        if self._rank or not self._checkpoint or not self.step:
            return
        state = {
            "recipe": self._recipe,
            "counts": (self.step, self.skipped, self.seconds),
            "objective": self._objective.state_dict(),
            "optimisers": [optimiser.state_dict() for optimiser in self._optimisers],
            "average": self._average.state_dict(),
        }
        partial = self._checkpoint.with_name(self._checkpoint.name + ".partial")
        torch.save(state, partial)
        partial.replace(self._checkpoint)

    def _resume(self, checkpoint: Path) -> None:
        try:
            state = torch.load(checkpoint, map_location=self._device, weights_only=True)
        except Exception as error:  # A damaged file raises nearly anything.
            raise InputError(f"cannot resume from {checkpoint}: {one_line(error)}") from error
        if state.get("recipe") != self._recipe or "counts" not in state:
            raise InputError(f"{checkpoint} is from another recipe or release; remove it, or choose another --out")
        self.step, self.skipped, self.seconds = state["counts"]
        self._objective.load_state_dict(state["objective"])
        self._average.load_state_dict(state["average"])
        for optimiser, saved in zip(self._optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
        if not self._rank:
            print(f"Resuming at step {self.step}", flush=True)


def _running_mean(mean: Tensor, value: Tensor, count: Tensor | int) -> Tensor:
    """Buffers that hold indices or masks are copied."""
    return mean + (value - mean) / (count + 1) if value.is_floating_point() else value


def _optimisers(network: nn.Module, schedule: Schedule) -> list[torch.optim.Optimizer]:
    if schedule.optimiser == "adamw":
        return [torch.optim.AdamW(network.parameters(), schedule.learning_rate, weight_decay=schedule.weight_decay)]
    # Muon is for the hidden layers' matrices. Everything else still takes AdamW.
    matrices = {
        id(weight): weight
        for name, layer in network.named_modules()
        if isinstance(layer, nn.Linear | nn.Conv2d | nn.GRU) and not name.endswith("output")
        for weight in layer.parameters(recurse=False)
        if weight.ndim > 1
    }
    others = [weight for weight in network.parameters() if id(weight) not in matrices]
    return [
        Muon(matrices.values(), schedule.learning_rate, schedule.weight_decay),
        torch.optim.AdamW(others, schedule.learning_rate, (0.9, 0.98), weight_decay=0, fused=True),
    ]
