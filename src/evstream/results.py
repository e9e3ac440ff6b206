"""How a task's results reach people and files, outside its node."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from evstream.events import Events
from evstream.messages.common import Fields, Topic

A = TypeVar("A")
Result = TypeVar("Result")


class Row(NamedTuple):
    """A line of `evp run --jsonl`."""

    type: str
    t: int
    fields: dict[str, Any]


class Output(ABC, Generic[A, Result]):
    """Renders one algorithm's results, each before the algorithm takes its next sample. Times are the sensor's."""

    def __init__(self, algorithm: A) -> None:
        self.algorithm = algorithm

    @abstractmethod
    def time(self, result: Result) -> int: ...

    @abstractmethod
    def rows(self, result: Result) -> Iterator[Row]: ...

    @abstractmethod
    def messages(self, result: Result, to_stamp: Callable[[int], int], frame: str) -> Iterator[tuple[Topic, Fields]]:
        """For a bag. `to_stamp` turns a sensor time into nanoseconds."""

    def last_rows(self) -> Iterable[Row]:
        """What ends a recording."""
        return ()

    def last_messages(self, to_stamp: Callable[[int], int]) -> Iterable[tuple[Topic, Fields]]:
        """What was held back."""
        return ()

    def note_events(self, events: Events) -> None:
        """Sees the whole stream, but only where pictures are wanted."""

    @abstractmethod
    def picture(self, result: Result) -> np.ndarray:
        """The overlay, in BGR."""


class Narrator(ABC, Generic[Result]):
    """Says in the terminal what a task finds."""

    has_found = False
    views: tuple[Topic, ...] = ()  # What it reads from a live node, beside the results.

    @abstractmethod
    def result(self, result: Result, to_seconds: Callable[[int], float]) -> None: ...

    @abstractmethod
    def message(self, topic: Topic, message: Any, seconds: float) -> None:
        """From one of the task's result topics, or of `views`."""

    def finish(self) -> None:
        """Say what was held back."""

    @staticmethod
    def say(seconds: float, subject: str, text: str) -> None:
        print(f"{seconds:7.2f} s  {subject:7}  {text}", flush=True)
