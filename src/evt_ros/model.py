"""A gesture model, ready to run on a stream."""

from pathlib import Path
from typing import Any

import numpy as np

from evstream.errors import InputError
from evstream.events import Size
from evstream.inference.model_file import ModelFile
from evstream.inference.runtime import load_graphs, loaded
from evstream.settings import from_mapping
from evt_ros.labels import NONE
from evt_ros.network.shape import Shape
from evt_ros.tokens.recent_times import RecentTimesSettings, RecentTimesTokeniser
from evt_ros.tokens.tokeniser import Tokeniser, TokenSettings, Window

TASK = "gestures"
SHIPPED_MODEL = Path(__file__).with_name("gestures.evmodel")


class GestureModel:
    def __init__(self, file: ModelFile, device: str = "cpu") -> None:
        self._shape = from_mapping(Shape, file.network, "network")
        kind: Any = RecentTimesSettings if self._shape.architecture == "evt_plus" else TokenSettings
        self.settings: TokenSettings | RecentTimesSettings = from_mapping(kind, file.preprocessing, "preprocessing")
        self.memory_windows, self.cost = self._shape.memory_windows, file.metrics.get("cost", {})
        # A model trained on trimmed clips has no class for stillness, but a stream needs one.
        self.labels = file.labels if NONE in file.labels else [*file.labels, NONE]
        self.stillness = np.array([label == NONE for label in self.labels], np.float32)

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


def load_model(path: str = "", device: str = "cpu") -> GestureModel:
    """The shipped model, where no path is given."""
    return loaded(Path(path).expanduser() if path else SHIPPED_MODEL, TASK, device, GestureModel)
