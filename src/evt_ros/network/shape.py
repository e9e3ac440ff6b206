"""The sizes of an Event Transformer."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Shape:
    """Defaults are the shipped sizes."""

    width: int = 96
    token_width: int = 96
    position_bands: int = 8
    latents: int = 16
    heads: int = 4
    self_attention_blocks: int = 1
    dropout: float = 0.0
    forgetting: bool = True  # Off, the memory is the paper's plain sum, which has no bound.
