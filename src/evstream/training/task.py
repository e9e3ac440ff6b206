"""What the trainer needs of a task: its examples and, apart from them, its loss."""

import signal
from collections.abc import Iterator
from typing import Any, Protocol

import cv2
from torch import nn
from torch.utils.data import IterableDataset, get_worker_info

from evstream.errors import InputError
from evstream.inference.model_file import ModelFile
from evstream.simulation.rng import Rng
from evstream.training.schedule import Schedule

Batch = dict[str, Any]  # Its arrays reach the objective as tensors on the training device.


class Task(Protocol):
    schedule: Schedule
    network: nn.Module  # What a model file's weights belong to.
    objective: nn.Module  # It holds all that learns, and takes a batch to its named losses.

    def batches(self, rng: Rng) -> Iterator[Batch]:
        """Without end. It runs in worker processes, so it must not use the network."""

    def model_file(self, recipe: dict[str, Any]) -> ModelFile:
        """The network as it stands, exported, with its metrics on validation data."""


class Batches(IterableDataset[Batch | InputError]):
    """A task's batches for a DataLoader. Each worker has a seed of its own."""

    def __init__(self, task: Task, *seed: int) -> None:
        self._task, self._seed = task, seed

    def __iter__(self) -> Iterator[Batch | InputError]:
        if worker := get_worker_info():
            cv2.setNumThreads(1)
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # The trainer ends its workers, once it has saved.
        try:
            yield from self._task.batches(Rng("training", *self._seed, worker.id if worker else 0))
        except InputError as error:
            yield error  # Raised in a worker, it would reach the user inside a traceback.
