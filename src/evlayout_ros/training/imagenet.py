"""Starts a Swin-Unet from a Swin Transformer that was trained on ImageNet, with the names that timm gives it."""

import math
import sys

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from evlayout_ros.network.blocks import AttentionBlock, PatchEmbedding
from evlayout_ros.network.layout_network import FieldNetwork
from evlayout_ros.network.swin_unet import SwinUnet
from evlayout_ros.training.hub import read_safetensors, weights_file
from evstream.errors import InputError

_BLOCK_LAYERS = {
    "norm": "norm1",
    "query_key_value": "attn.qkv",
    "merge": "attn.proj",
    "feed_forward.0": "norm2",
    "feed_forward.1": "mlp.fc1",
    "feed_forward.3": "mlp.fc2",
}
_POSITION_BIAS, _FILTERS = "attn.relative_position_bias_table", "patch_embed.proj.weight"


def start_from_imagenet(network: FieldNetwork, source: str) -> None:
    """Wherever shapes agree, as the authors do. `source` is a model's name at Hugging Face, or a folder."""
    if not (wanted := counterparts(network)):
        print("warning: no ImageNet start, since that is for swin_unet with swin_layers", file=sys.stderr)
        return
    try:
        published, taken = read_safetensors(weights_file(source)), 0
    except InputError as error:
        raise InputError(f"{error}; use --set imagenet=FOLDER, or imagenet=none for random weights") from error
    for name, own in wanted:
        if name in published and (value := _fitted(name, published[name], own)).shape == own.shape:
            own.data.copy_(value)
            taken += 1
    if not taken:
        raise InputError(f"nothing in {source} fits this network; it takes a Swin of timm's, or imagenet=none")
    print(f"{taken} of the {len(wanted)} tensors that have a counterpart in a Swin start from {source}")


def counterparts(network: FieldNetwork) -> list[tuple[str, Tensor]]:
    """Our weights, each with its published name. The decoder's blocks mirror the encoder's."""
    embedding, unet = network.embedding, network.backbone
    if not (isinstance(embedding, PatchEmbedding) and isinstance(unet, SwinUnet)):
        return []
    layers: list[tuple[str, nn.Module]] = [("patch_embed", embedding)]
    layers += [(f"layers.{stage}.downsample", merge) for stage, merge in enumerate(unet.merges, 1)]
    biases: list[tuple[str, Tensor]] = []
    for stage, blocks in (*enumerate(unet.encoder), *enumerate(unet.decoder)):
        for index, block in enumerate(own for own in blocks.children() if isinstance(own, AttentionBlock)):
            prefix = f"layers.{stage}.blocks.{index}"
            layers += [(f"{prefix}.{theirs}", block.get_submodule(ours)) for ours, theirs in _BLOCK_LAYERS.items()]
            biases.append((f"{prefix}.{_POSITION_BIAS}", block.position_bias))
    return [pair for prefix, layer in layers for pair in layer.named_parameters(prefix)] + biases


def _fitted(name: str, array: np.ndarray, own: Tensor) -> Tensor:
    """Position biases are resampled to our windows, and every channel of events is taken for a grey picture."""
    value = torch.tensor(array, dtype=torch.float32)
    if name == _FILTERS and value.dim() == 4 and value.shape != own.shape:
        return value.sum(1, keepdim=True).repeat(1, own.shape[1], 1, 1) / own.shape[1]
    if name.endswith(_POSITION_BIAS) and value.dim() == 2 and 0 < (side := math.isqrt(len(value))) ** 2 == len(value):
        tables = value.T.reshape(-1, 1, side, side)
        return functional.interpolate(tables, math.isqrt(own.shape[1]), mode="bicubic", align_corners=True).flatten(1)
    return value
