"""All that the tools need to know of a perception task. Each task's package fills in one of these."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evnode.parameters import PerceptionParameters
from evstream.algorithm import Algorithm
from evstream.evaluation.scorer import Scorer, Summary
from evstream.events import Size
from evstream.messages.common import Topic
from evstream.results import Narrator, Output


@dataclass(frozen=True)
class TaskTopics:
    results: tuple[Topic, ...]  # What is scored, each with a header. The first has a message for every result.
    views: tuple[Topic, ...]  # The same in other forms: recorded, but not read back.
    overlay: Topic  # Not recorded: it is large, and drawn only while someone listens.
    truth: Topic  # Below truth/.

    @property
    def all(self) -> tuple[Topic, ...]:
        return (*self.results, *self.views, self.overlay, self.truth)


@dataclass(frozen=True)
class PerceptionTask:
    name: str  # For --only and metrics.json.
    node: str  # Also its section of a parameter file, its launch arguments and its --NODE-model option.
    parameters: type[PerceptionParameters]
    topics: TaskTopics
    shipped_model: Path
    load_model: Callable[[str, str], Any]  # From a path, empty for the shipped one, and a device. It has a `cost`.
    algorithm: Callable[[Any, Size, Any], Algorithm[Any]]  # From the model, the sensor and the parameters.
    output: type[Output[Any, Any]]
    narrator: type[Narrator[Any]]
    scorer: type[Scorer[Any]]
    summary: type[Summary[Any]]
    longest_step_us: int | None = None  # Offline, its algorithm takes at most this much of the events at once.
    skip_counters: tuple[str, ...] = ()  # Its node's diagnostics that count work which a live run skipped.
