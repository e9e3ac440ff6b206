"""The sizes of a layout network."""

from dataclasses import dataclass

from evlayout_ros.detection import fields
from evstream.errors import InputError


@dataclass(frozen=True)
class Shape:
    """Tuples have an entry per stage, from patch size 4 upwards. The recipe `layout` adds a room network."""

    backbone: str = "swin_unet"  # or vit, or tnt
    widths: tuple[int, ...] = (32, 64, 96)
    windows: tuple[int, ...] = (4, 6, 12)
    attention_blocks: tuple[int, ...] = (1, 1, 4)
    local_blocks: tuple[int, ...] = (0, 1, 1)
    decoder_attention_blocks: tuple[int, ...] = (0, 0)
    decoder_local_blocks: tuple[int, ...] = (2, 2)
    expansion: int = 2
    swin_layers: bool = False  # Swin's own patch embedding, patch merging and GELU, as its ImageNet weights expect.
    fusion_width: int = 16  # 0 leaves out ETDF and SFFM.
    wide_heads: bool = False  # The authors': through full resolution, and 256 channels wide.
    hawp: bool = False  # HAWP's fields, decoder and classifier, in place of pooled votes and relation blocks.
    line_features: int = 12
    classifier_width: int = 128
    relation_blocks: int = 1  # Attention between the proposed lines, which the paper has not.
    room_width: int = 0  # Of the network on the level cylinder, which the paper has not. 0 leaves it out.
    int8: bool = True  # On a CPU, the backbone runs in 8 bits.

    @property
    def channels(self) -> int:
        """Of the dense output."""
        return fields.CHANNELS + self.line_features + (-fields.ATTRACTION.start if self.hawp else 0)

    def check(self, side: int) -> None:
        """`side` is the number of patches along the picture."""
        if self.room_width and (self.room_width % 4 or self.line_features < 3):
            raise InputError("a room network needs a room_width that 4 divides, and 3 line_features or more")
        if self.hawp and self.line_features < 1:
            raise InputError("HAWP's classifier needs line_features")
        stages = len(self.widths)
        encoder, decoder = (
            (self.windows, self.attention_blocks, self.local_blocks),
            (self.decoder_attention_blocks, self.decoder_local_blocks),
        )
        if self.backbone not in ("swin_unet", "vit", "tnt"):
            raise InputError(f"the backbone must be swin_unet, vit or tnt, not {self.backbone!r}")
        if any(len(own) != stages for own in encoder) or any(len(own) != stages - 1 for own in decoder):
            raise InputError(
                f"the encoder's settings need {stages} entries each, like widths, and the decoder's one fewer"
            )
        if min(self.windows) < 1 or any(
            side % (min(window, side >> stage or 1) << stage) for stage, window in enumerate(self.windows)
        ):
            raise InputError(f"the windows {self.windows} do not divide {side} patches and its halves")
