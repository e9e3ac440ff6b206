"""The sizes of a layout network."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Shape:
    """Tuples have an entry per stage, from patch size 4 upwards. Defaults are the shipped sizes."""

    backbone: str = "swin_unet"
    widths: tuple[int, ...] = (32, 64, 96)
    windows: tuple[int, ...] = (4, 6, 12)
    attention_blocks: tuple[int, ...] = (1, 1, 2)
    local_blocks: tuple[int, ...] = (0, 1, 1)
    decoder_attention_blocks: tuple[int, ...] = (0, 0)
    decoder_local_blocks: tuple[int, ...] = (2, 1)
    expansion: int = 2
    fusion_width: int = 16  # 0 leaves out ETDF and SFFM.
    line_features: int = 12
    classifier_width: int = 128
