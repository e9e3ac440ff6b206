"""Batches of patch-token sequences for the paper's network, and its export."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from torch import Tensor

from evstream.inference.model_file import ModelFile
from evstream.training.export import flops, onnx_graph, parameter_count, quantised, weight_arrays
from evstream.training.task import Batch
from evt_ros.model import TASK
from evt_ros.network.event_transformer import EventTransformer
from evt_ros.network.shape import Shape
from evt_ros.tokens.recent_times import RecentTimesSettings
from evt_ros.tokens.tokeniser import TokenSettings, Window


def token_batch(sequences: Sequence[Sequence[Window]]) -> Batch:
    """Every window must have tokens. `slots` places each token in a padded (step, sequence, token) array."""
    steps, batch = max(map(len, sequences)), len(sequences)
    places = np.array([step * batch + index for index, own in enumerate(sequences) for step in range(len(own))])
    windows = [window for own in sequences for window in own]
    counts = np.array([len(window.tokens) for window in windows])
    most = int(counts.max())
    slots = np.repeat(places * most - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())
    bias = np.full((steps, batch, most), -1e4, np.float32)
    bias.flat[slots] = 0
    return {
        "tokens": np.concatenate([window.tokens for window in windows]),
        "positions": np.concatenate([window.positions for window in windows]),
        "contexts": np.stack([window.context for window in windows]),
        "windows": np.arange(len(windows)).repeat(counts),
        "slots": slots,
        "bias": bias,
    }


def final_memories(network: EventTransformer, batch: Batch) -> Tensor:
    """Each sequence's memory after its last window, as (sequence, latent, width)."""
    embedded, bias = (
        network.embed(*(batch[name] for name in ("tokens", "positions", "contexts", "windows"))),
        batch["bias"],
    )
    padded = embedded.new_zeros(bias.numel(), embedded.shape[1]).index_copy_(0, batch["slots"], embedded)
    state = torch.zeros_like(network.memory.latents).expand(bias.shape[1], -1, -1)
    for keys_values, padding in zip(padded.view(*bias.shape, -1).unbind(), bias, strict=True):
        state = torch.where(padding[:, :1, None] == 0, network.advance(state, keys_values, padding)[0], state)
    return state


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
