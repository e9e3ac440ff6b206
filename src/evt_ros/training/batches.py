"""Runs the network over a batch of window sequences."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from torch import Tensor

from evstream.inference.model_file import ModelFile
from evstream.training.export import flops, onnx_graph, parameter_count, quantised, weight_arrays
from evt_ros.model import TASK
from evt_ros.network.event_transformer import EventTransformer
from evt_ros.network.shape import Shape
from evt_ros.tokens.recent_times import RecentTimesSettings
from evt_ros.tokens.tokeniser import TokenSettings, Window


def unrolled(network: EventTransformer, sequences: Sequence[Sequence[Window]], state: Tensor) -> Tensor:
    """The memory after each window, as (step, sequence, latent, width).

    Every window must have tokens. Past its sequence's end a memory stays as it is.
    """
    steps, batch, device = max(map(len, sequences)), len(sequences), state.device
    places = np.array([step * batch + index for index, own in enumerate(sequences) for step in range(len(own))])
    windows = [window for own in sequences for window in own]
    counts = np.array([len(window.tokens) for window in windows])
    most = int(counts.max())
    slots = np.repeat(places * most - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())

    def tensor(array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(device)

    embedded = network.embed(
        tensor(np.concatenate([window.tokens for window in windows])),
        tensor(np.concatenate([window.positions for window in windows])),
        tensor(np.stack([window.context for window in windows])),
        tensor(np.arange(len(windows)).repeat(counts)),
    )
    padded = embedded.new_zeros(steps * batch * most, embedded.shape[1]).index_copy_(0, tensor(slots), embedded)
    bias = np.full(steps * batch * most, -1e4, np.float32)
    bias[slots] = 0
    present, forget = np.zeros((2, steps, batch, 1, 1), bool)
    present.flat[places], forget.flat[places] = True, [window.forget for window in windows]

    states = []
    inputs = zip(padded.view(steps, batch, most, -1).unbind(), tensor(bias).view(steps, batch, most), strict=True)
    for step, (keys_values, padding) in enumerate(inputs):
        if forget[step].any():
            state = state.masked_fill(tensor(forget[step]), 0)
        advanced, _ = network.advance(state, keys_values, padding)
        state = advanced if present[step].all() else torch.where(tensor(present[step]), advanced, state)
        states.append(state)
    return torch.stack(states)


def example_window(tokens: int, shape: Shape, settings: TokenSettings | RecentTimesSettings) -> dict[str, Tensor]:
    return {
        "tokens": torch.rand(tokens, settings.token_size),
        "positions": torch.zeros(tokens, dtype=torch.int64),
        "context": torch.zeros(settings.context_size),
        "memory": torch.zeros(shape.latents, shape.width),
    }


def exported(
    network: torch.nn.Module,
    shape: Shape,
    settings: TokenSettings | RecentTimesSettings,
    labels: Sequence[str],
    recipe: dict[str, Any],
) -> ModelFile:
    graph = onnx_graph(network, example_window(5, shape, settings), {"tokens": 0, "positions": 0})
    graphs = {"network": quantised(graph) if shape.int8 else graph}
    few, many = (flops(network, example_window(tokens, shape, settings)) for tokens in (10, 50))
    per_token = (many - few) // 40
    cost = {
        "parameters": parameter_count(network),
        "flops_per_window": few - 10 * per_token,
        "flops_per_token": per_token,
    }
    return ModelFile(
        TASK, list(labels), asdict(settings), asdict(shape), recipe, {"cost": cost}, weight_arrays(network), graphs
    )
