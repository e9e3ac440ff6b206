"""Turns a folder of published EvT+ weights into a model file."""

import json
from pathlib import Path

import torch
from torch import Tensor

from evstream.errors import InputError
from evstream.inference.model_file import ModelFile
from evstream.recordings.recording import error_context
from evt_ros.labels import LABELS
from evt_ros.network.evt_plus import EvtPlus
from evt_ros.network.shape import Shape
from evt_ros.tokens.recent_times import RecentTimesSettings
from evt_ros.training.batches import exported
from evt_ros.training.published_weights import LICENCE

_LAYERS = {
    "project": "projection_events.seq_init.0",
    "join": "preproc_block_events.seq_init.0",
    "memory_norm": "cross_attention.add_norm",
    "per_latent": "decoder.linear1",
    "hidden": "decoder.linear_2",
    "output": "decoder.linear_3",
    "cross.query_norm": "cross_attention.cross_attention_layer_events.layer_norm_z",
}
_BLOCKS = {
    "encoder": "backbone_events.initial_attention",
    "cross": "cross_attention.cross_attention_layer_events",
    "decoder": "decoder.self_attention.initial_attention",
}
_IN_BLOCK = {
    "key_norm": "layer_norm_x",
    "norm": "layer_norm_att",
    "attention.merge": "attention.out_proj",
    "feed_forward": "linear2",
}


def import_evt_plus(folder: Path) -> ModelFile:
    folder = folder.parent if folder.name == "weights" else folder
    checkpoint = next(
        (path for path in (folder / "weights/model_weights.ckpt", folder / "model_weights.ckpt") if path.exists()), None
    )
    if not checkpoint or not (folder / "all_params.json").exists():
        raise InputError(f"{folder} must hold all_params.json, and model_weights.ckpt there or in weights/")
    with error_context(folder):
        settings = json.loads((folder / "all_params.json").read_bytes())
        data, model = settings["data_params"], settings["model_params"]
        theirs = torch.load(checkpoint, map_location="cpu", weights_only=True)["state_dict"]
        latents, width = theirs["cross_attention.latent_vectors"].shape
        classes, tokens = (len(theirs["decoder.linear_3.bias"]), RecentTimesSettings(1000 * data["chunk_len_ms"]))
        shape = Shape(
            architecture="evt_plus",
            width=width,
            latents=latents,
            heads=model["latent_memory_params"]["attention_params"]["heads"],
            position_bands=theirs["pos_encoding"].shape[-1] // 4,
            memory_windows=data["clip_length_ms"] // data["chunk_len_ms"] + 1,
        )
        network = EvtPlus(shape, tokens, classes)
        network.load_state_dict(_renamed(theirs, width))
    labels = (
        LABELS[:classes]
        if data["dataset_name"].startswith("DVS128")
        else [f"sign_{index + 1}" for index in range(classes)]
    )
    return exported(network.eval(), shape, tokens, labels, {"imported": data["dataset_name"], "licence": LICENCE})


def _renamed(theirs: dict[str, Tensor], width: int) -> dict[str, Tensor]:
    layers = _LAYERS | {
        f"{block}.{ours}": f"{prefix}.{name}" for block, prefix in _BLOCKS.items() for ours, name in _IN_BLOCK.items()
    }
    # Their position codes are indexed by column first.
    weights = {
        "positions": theirs["pos_encoding"].transpose(0, 1).flatten(0, 1),
        "latents": theirs["cross_attention.latent_vectors"],
    }
    for part in ("weight", "bias"):
        weights |= {f"{ours}.{part}": theirs[f"{name}.{part}"] for ours, name in layers.items()}
        for block, prefix in _BLOCKS.items():
            joined = theirs[f"{prefix}.attention.in_proj_{part}"]
            weights |= {
                f"{block}.attention.query.{part}": joined[:width],
                f"{block}.attention.key_value.{part}": joined[width:],
            }
    return weights
