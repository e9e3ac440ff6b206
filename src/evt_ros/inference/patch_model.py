"""Models that read the paper's patch tokens of one region: the papers' recipes, EvT+, and those of release 0.1."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from evstream.errors import InputError
from evstream.events import Events, Size
from evstream.inference.model_file import ModelFile
from evstream.inference.runtime import load_graphs
from evstream.settings import from_mapping
from evt_ros.debounce import StartRule
from evt_ros.inference.gesture_model import Attention, GestureModel, RegionScores, WindowScorer, WindowScores
from evt_ros.network.shape import Shape
from evt_ros.tokens.recent_times import RecentTimesSettings, RecentTimesTokeniser
from evt_ros.tokens.region_cropper import CameraTurn
from evt_ros.tokens.tokeniser import Tokeniser, TokenSettings, Window


class PatchModel(GestureModel):
    start_rule, sets_background_aside = StartRule(confirm_us=330_000, sure_confirm_us=330_000), False

    def __init__(self, file: ModelFile, device: str = "cpu") -> None:
        super().__init__(file)
        self._shape = from_mapping(Shape, file.network, "network")
        kind: Any = RecentTimesSettings if self._shape.architecture == "evt_plus" else TokenSettings
        self.settings: TokenSettings | RecentTimesSettings = from_mapping(kind, file.preprocessing, "preprocessing")
        self.memory_windows = self._shape.memory_windows

        def build() -> object:
            from evt_ros.network.event_transformer import EventTransformer
            from evt_ros.network.evt_plus import EvtPlus

            if isinstance(self.settings, RecentTimesSettings):
                return EvtPlus(self._shape, self.settings, len(file.labels))
            return EventTransformer(self._shape, self.settings, len(file.labels))

        self._step = load_graphs(file, device, build)["network"]
        # A model whose parts do not fit together fails here, not in the middle of a stream.
        settings = self.settings
        tokens, context = (np.zeros((1, settings.token_size), np.float32), np.zeros(settings.context_size, np.float32))
        last_patch = np.array([settings.patches.width * settings.patches.height - 1])
        if self._step(tokens, last_patch, context, self.blank_memory())[0].shape != (len(file.labels),):
            raise InputError("its labels do not match its network")

    def tokeniser(self, size: Size) -> Tokeniser | RecentTimesTokeniser:
        if isinstance(self.settings, RecentTimesSettings):
            return RecentTimesTokeniser(self.settings, size)
        return Tokeniser(self.settings, size)

    def blank_memory(self) -> np.ndarray:
        return np.zeros((self._shape.latents, self._shape.width), np.float32)

    def step(self, window: Window, memory: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A score per label, the next memory, and the attention that each token got."""
        if window.forget:
            memory = self.blank_memory()
        if not len(window.tokens):
            return self.stillness, memory, np.empty(0, np.float32)
        scores, memory, attention = self._step(window.tokens, window.positions, window.context, memory)
        if len(scores) < len(self.labels):
            scores = np.append(scores, np.float32(0))
        return scores, memory, attention

    def scorer(self, size: Size, turn: CameraTurn | None, is_muted: Callable[[int], bool]) -> WindowScorer:
        return _PatchScorer(self, size, is_muted)


class _PatchScorer:
    def __init__(self, model: PatchModel, size: Size, is_muted: Callable[[int], bool]) -> None:
        self._model, self._tokeniser, self._is_muted = model, model.tokeniser(size), is_muted
        self._memory, self._remembered = model.blank_memory(), 0

    @property
    def window_end(self) -> int | None:
        return self._tokeniser.window_end

    def feed(self, events: Events, until: int | None = None) -> list[WindowScores]:
        return [self._scored(window) for window in self._tokeniser.feed(events, until)]

    def finish(self) -> WindowScores | None:
        window = self._tokeniser.finish()
        return self._scored(window) if window else None

    def _scored(self, window: Window) -> WindowScores:
        if self._is_muted(window.end):
            window = replace(window, tokens=window.tokens[:0], positions=window.positions[:0], forget=True)
        self._remembered = 0 if window.forget else self._remembered + 1
        if self._remembered == self._model.memory_windows > 0:
            window, self._remembered = replace(window, forget=True), 0
        scores, self._memory, weights = self._model.step(window, self._memory)
        region = RegionScores(
            1, window.box, scores, len(weights), partial(_attention, window, self._model.settings.patches, weights)
        )
        return WindowScores(window.start, window.end, [region] if len(window.tokens) else [], frozenset([region.id]))


def _attention(window: Window, patches: Size, weights: np.ndarray) -> Attention:
    left, top, width, height = window.box
    columns, rows = (
        np.linspace(left, left + width, patches.width + 1),
        np.linspace(top, top + height, patches.height + 1),
    )
    return Attention(columns, rows, np.stack(np.divmod(window.positions, patches.width)[::-1], 1), weights)
