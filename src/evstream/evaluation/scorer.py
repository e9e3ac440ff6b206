"""What a task provides to be evaluated: a scorer for each recording, and a summary of them all."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from evstream.evaluation.charts import TimelineRow
from evstream.evaluation.figures import Figure
from evstream.evaluation.markup import Markup
from evstream.events import Size
from evstream.recordings import Recording
from evstream.samples import Annotation, Sample

WHOLE = 1 << 62  # As a label's time, the recording's end.


@dataclass
class Extent:
    """A recording, as far as it has been read. Times are those of its first and latest event."""

    path: Path
    event_topic: str = ""
    size: Size = Size(0, 0)
    first: int = 0
    last: int = 0
    time_unit: str = ""  # As the user gave it.

    @property
    def seconds(self) -> float:
        return (self.last - self.first) / 1e6


@dataclass
class Findings(ABC):
    """What a task found in one recording. It is pickled between processes, and stays small however long that is."""

    extent: Extent
    windows: int = 0  # How often the network ran, where that is known.
    mistake_count: int = 0  # Timelines with the most come first.
    unknown_labels: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @abstractmethod
    def timeline(self) -> list[TimelineRow]: ...


F = TypeVar("F", bound=Findings)


class Scorer(ABC, Generic[F]):
    """Sees a recording's samples in order, with either the algorithm's results or a node's messages between them."""

    has_truth: bool
    is_truth_a_guess = False  # Then another task's labels overrule it.

    @abstractmethod
    def __init__(self, recording: Recording, extent: Extent, model: Any) -> None:
        """Reads the labels that are in files."""

    @staticmethod
    def labelled_size(recording: Path) -> Size | None:
        """The picture's size, if the labels beside a recording give it."""
        return None

    def watch(self, algorithm: Any) -> None:
        """The results will come from this algorithm."""

    def sample(self, sample: Sample) -> None:
        """Any sample, before the algorithm takes it."""

    @abstractmethod
    def truth(self, truth: Annotation) -> None:
        """A message on the task's truth topic, after `sample` has seen it."""

    @abstractmethod
    def result(self, result: Any) -> None: ...

    @abstractmethod
    def message(self, published: Annotation) -> None:
        """A message on one of the task's result topics."""

    @abstractmethod
    def finish(self) -> F: ...


class Summary(ABC, Generic[F]):
    """A task's part of metrics.json and of the report."""

    FIGURES: ClassVar[dict[str, Figure]]  # The headline ones, by their keys in `metrics`.
    metrics: dict[str, Any] | None  # None where no recording had ground truth.

    def __init__(self, findings: list[F]) -> None:
        self.findings = findings

    @staticmethod
    @abstractmethod
    def described(findings: F | None) -> dict[str, Any]:
        """For a recording's entry in metrics.json. None where the task did not run on it."""

    @abstractmethod
    def verdict(self) -> str:
        """A clause for the report's headline. Without ground truth, it may be empty."""

    @abstractmethod
    def section(self, mode: str) -> Iterator[Markup]:
        """Asked for only where there are metrics. The mode is offline, live or stored."""

    def cost(self, model_cost: dict[str, int]) -> dict[str, Any]:
        return {"parameters": model_cost.get("parameters"), "flops_per_window": model_cost.get("flops_per_window", 0)}
