"""Models like the shipped one, which read a crop of every moving region and keep a memory for each."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from evstream.errors import InputError
from evstream.events import Events, Size
from evstream.inference.model_file import ModelFile
from evstream.inference.runtime import load_graphs
from evstream.settings import from_mapping
from evt_ros.debounce import StartRule
from evt_ros.inference.gesture_model import Attention, GestureModel, RegionScores, WindowScorer, WindowScores
from evt_ros.network.shape import IS_PERSON, LANDMARKS, LOG_METRE, RegionShape
from evt_ros.tokens.crops import View, crop_edges
from evt_ros.tokens.region_cropper import CONTEXT_SIZE, CameraTurn, CropSettings, CropWindow, RegionCrop, RegionCropper


class RegionModel(GestureModel):
    start_rule, sets_background_aside = StartRule(432_000, 144_000, first_arm_share=0.8), True

    def __init__(self, file: ModelFile, device: str = "cpu") -> None:
        super().__init__(file)
        shape = from_mapping(RegionShape, file.network, "network")
        self.settings = settings = from_mapping(CropSettings, file.preprocessing, "preprocessing")
        self.blank_memory = np.zeros(shape.memory, np.float32)

        def build() -> object:
            from evt_ros.network.region_transformer import RegionTransformer

            return RegionTransformer(shape, settings, len(file.labels))

        self.step = load_graphs(file, device, build)["network"]
        # A model whose parts do not fit together fails here, not in the middle of a stream.
        crops = np.zeros((1, settings.side, settings.side, settings.channels), np.float32)
        if self.step(crops, np.zeros((1, CONTEXT_SIZE), np.float32), self.blank_memory[None])[0].size != len(
            self.labels
        ):
            raise InputError("its labels do not match its network")

    def scorer(self, size: Size, turn: CameraTurn | None, is_muted: Callable[[int], bool]) -> WindowScorer:
        return _RegionScorer(self, RegionCropper(self.settings, size, turn), is_muted)


class _RegionScorer:
    def __init__(self, model: RegionModel, cropper: RegionCropper, is_muted: Callable[[int], bool]) -> None:
        self._model, self._cropper, self._is_muted = model, cropper, is_muted
        self._memories: dict[int, np.ndarray] = {}

    @property
    def window_end(self) -> int | None:
        return self._cropper.window_end

    def feed(self, events: Events, until: int | None = None) -> list[WindowScores]:
        return [self._scored(window) for window in self._cropper.feed(events, until)]

    def finish(self) -> WindowScores | None:
        window = self._cropper.finish()
        return self._scored(window) if window else None

    def _scored(self, window: CropWindow) -> WindowScores:
        crops, remembered = ([], frozenset[int]()) if self._is_muted(window.end) else (window.crops, window.remembered)
        self._memories = {id: memory for id, memory in self._memories.items() if id in remembered}
        regions = []
        if crops:
            inputs = [(own.pixels, own.context, self._memories.get(own.id, self._model.blank_memory)) for own in crops]
            outputs = self._model.step(*map(np.array, zip(*inputs, strict=True)))
            for crop, scores, memory, pose, weights in zip(crops, *outputs, strict=True):
                self._memories[crop.id] = memory
                regions.append(_region_scores(crop, scores, pose.tolist(), weights))
        return WindowScores(window.start, window.end, regions, remembered, window.merged)


def _region_scores(crop: RegionCrop, scores: np.ndarray, pose: list[float], weights: np.ndarray) -> RegionScores:
    (x, y, radius), (neck_x, neck_y, *_) = crop.view, pose[LANDMARKS]
    return RegionScores(
        crop.id,
        crop.box,
        scores,
        len(weights),
        partial(_attention, crop.view, weights),
        crop.mass,
        0.5 + 0.5 * math.tanh(pose[IS_PERSON] / 2),
        (x + radius * neck_x, y + radius * neck_y),
        radius * math.exp(min(max(pose[LOG_METRE], -5), 5)),
    )


def _attention(view: View, weights: np.ndarray) -> Attention:
    across = math.isqrt(len(weights))
    edges = view.radius * crop_edges(across)
    return Attention(view.x + edges, view.y + edges, np.stack(np.divmod(np.arange(len(weights)), across), 1), weights)
