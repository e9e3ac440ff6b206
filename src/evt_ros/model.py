"""A gesture model, ready to run on a stream."""

from pathlib import Path

import numpy as np

from evstream.events import Size
from evstream.learning.model_file import ModelFile
from evstream.learning.runtime import load_graphs
from evstream.settings import from_mapping
from evt_ros.labels import NONE
from evt_ros.network.shape import Shape
from evt_ros.tokens import Tokeniser, TokenSettings, Window

TASK = "gestures"
SHIPPED_MODEL = Path(__file__).with_name("gestures.evmodel")


class GestureModel:
    def __init__(self, file: ModelFile, device: str = "cpu") -> None:
        self.settings = from_mapping(TokenSettings, file.preprocessing, "preprocessing")
        self._shape = from_mapping(Shape, file.network, "network")
        # A model trained on trimmed clips has no class for stillness, but a stream needs one.
        self.labels = file.labels if NONE in file.labels else [*file.labels, NONE]
        self.stillness = np.array([label == NONE for label in self.labels], np.float32)

        def build() -> object:
            from evt_ros.network.event_transformer import EventTransformer

            return EventTransformer(self._shape, self.settings, len(file.labels))

        self._step = load_graphs(file, device, build)["network"]

    def tokeniser(self, size: Size) -> Tokeniser:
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
