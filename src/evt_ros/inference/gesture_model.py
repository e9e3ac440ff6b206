"""What the recogniser needs of a model: scores for each moving region, window by window."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from evstream.events import Events, Size
from evstream.inference.model_file import ModelFile
from evt_ros.debounce import StartRule
from evt_ros.labels import NONE
from evt_ros.tokens.region_cropper import CameraTurn
from evt_ros.tokens.upright_view import Box


class Attention(NamedTuple):
    """The tokens' places, as a grid's borders and (column, row) pairs in it, and how much each was attended to."""

    column_edges: np.ndarray
    row_edges: np.ndarray
    places: np.ndarray
    weights: np.ndarray


class RegionScores(NamedTuple):
    """Positions are in the upright picture's pixels."""

    id: int
    box: Box
    scores: np.ndarray  # One for each label.
    tokens: int
    attention: Callable[[], Attention]
    mass: float = 1.0
    person_score: float = 1.0  # That it is part of a person.
    neck: tuple[float, float] | None = None  # That person's.
    pixels_per_metre: float = 1.0


@dataclass(frozen=True)
class WindowScores:
    start: int
    end: int
    regions: list[RegionScores] = field(default_factory=list)
    remembered: frozenset[int] = frozenset()  # Their ids, and those of regions that have only just stopped.
    merged: Mapping[int, int] = field(default_factory=dict)  # A region's id, to that of the one that took it in.


class WindowScorer(Protocol):
    """One unbroken stream through a model. It takes events whose times never fall."""

    @property
    def window_end(self) -> int | None: ...

    def feed(self, events: Events, until: int | None = None) -> list[WindowScores]:
        """The windows that are complete. `until` says how far time has come, if beyond the events."""

    def finish(self) -> WindowScores | None:
        """The window that is still open."""


class GestureModel(ABC):
    start_rule: StartRule
    sets_background_aside: bool  # Whether it can work while the camera turns.

    def __init__(self, file: ModelFile) -> None:
        # A model trained on trimmed clips has no class for stillness, but a stream needs one.
        self.labels = file.labels if NONE in file.labels else [*file.labels, NONE]
        self.stillness = np.array([label == NONE for label in self.labels], np.float32)
        self.cost = file.metrics.get("cost", {})

    @abstractmethod
    def scorer(self, size: Size, turn: CameraTurn | None, is_muted: Callable[[int], bool]) -> WindowScorer:
        """A window whose end `is_muted` shows nothing, and is not remembered."""
