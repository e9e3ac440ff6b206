"""The sizes of an Event Transformer."""

from dataclasses import dataclass

from evstream.errors import InputError


@dataclass(frozen=True)
class Shape:
    """Defaults are those of a small network that reads patch tokens."""

    architecture: str = "evt"  # or evt_plus, which is only imported
    width: int = 96
    token_width: int = 96
    position_bands: int = 8
    latents: int = 16
    heads: int = 4
    self_attention_blocks: int = 1
    dropout: float = 0.0
    forgetting: bool = True  # Off, the memory is the paper's plain sum, which has no bound.
    int8: bool = False  # For the CPU. The metrics of a model are measured with it.
    memory_windows: int = 0  # A model that saw only trimmed clips starts afresh after this many.

    def __post_init__(self) -> None:
        if (
            min(self.width, self.token_width, self.position_bands, self.latents, self.heads) < 1
            or self.width % self.heads
        ):
            raise InputError("a network's sizes must be positive, and its heads must divide its width")


# A pose: the logit of being a person, the log of a metre's length, and x and y of the neck, the left wrist and the
# right one. Lengths are in radii of the region's view, and positions from its centre.
IS_PERSON, LOG_METRE, LANDMARKS = 0, 1, slice(2, 8)
# Then, only for training, how the wrists have moved: each one's, and what they share.
MOVEMENT, EACH_WRIST, POSE_SIZE = slice(8, 22), slice(8, 20), 22
REGIONS = "evt_regions"


@dataclass(frozen=True)
class RegionShape:
    """Of the network that reads regions' crops. Defaults are the shipped sizes."""

    architecture: str = REGIONS
    patch_width: int = 48
    patch_blocks: int = 0
    width: int = 64
    mixing_blocks: int = 2
    latents: int = 6
    heads: int = 4
    memory: int = 224
    none_offset: float = 1.0  # Taken off the logit of `none` outside training, which is rich in near misses.

    def __post_init__(self) -> None:
        if min(self.patch_width, self.width, self.latents, self.heads, self.memory) < 1 or self.width % self.heads:
            raise InputError("a network's sizes must be positive, and its heads must divide its width")
