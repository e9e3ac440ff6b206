"""ViT and TNT, whose tokens are patches of 16 pixels that all attend to each other."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from evlayout_ros.network.blocks import AttentionBlock, LocalBlock
from evlayout_ros.network.shape import Shape

_CELLS = 4  # Along a token's side.
_FUSED_BLOCKS = 2


class VisionTransformer(nn.Module):
    """Takes the first and the last of `widths`, and the sum of `attention_blocks`."""

    def __init__(self, shape: Shape, side: int) -> None:
        super().__init__()
        inner, outer, across = shape.widths[0], shape.widths[-1], side // _CELLS
        self.gather = nn.Conv2d(inner, outer, _CELLS, _CELLS)
        self.position = nn.Parameter(0.2 * torch.randn(1, outer, across, across))
        self.blocks = nn.ModuleList(
            AttentionBlock(
                outer, across, across, shape.expansion, fusion_width=shape.fusion_width * (index < _FUSED_BLOCKS)
            )
            for index in range(sum(shape.attention_blocks))
        )
        self.scatter = nn.Conv2d(outer, inner * _CELLS**2, 1)
        self.decoder = nn.ModuleList(LocalBlock(inner) for _ in range(shape.decoder_local_blocks[0]))

    def forward(self, cells: Tensor, timing: Tensor) -> Tensor:
        tokens = self.gather(cells) + self.position
        for index, block in enumerate(self.blocks):
            cells, tokens = self.exchange(index, cells, tokens, timing)
            tokens = block(tokens, timing)
        cells = cells + functional.pixel_shuffle(self.scatter(tokens), _CELLS)
        for block in self.decoder:
            cells = block(cells, timing)
        return cells

    def exchange(self, index: int, cells: Tensor, tokens: Tensor, timing: Tensor) -> tuple[Tensor, Tensor]:
        return cells, tokens


class TransformerInTransformer(VisionTransformer):
    """Before each outer block, a token's own cells attend to each other and add to it."""

    def __init__(self, shape: Shape, side: int) -> None:
        super().__init__(shape, side)
        inner, outer = shape.widths[0], shape.widths[-1]
        self.inner_blocks = nn.ModuleList(AttentionBlock(inner, side, _CELLS, shape.expansion) for _ in self.blocks)
        self.gathers = nn.ModuleList(nn.Conv2d(inner, outer, _CELLS, _CELLS) for _ in self.blocks)

    def exchange(self, index: int, cells: Tensor, tokens: Tensor, timing: Tensor) -> tuple[Tensor, Tensor]:
        cells = self.inner_blocks[index](cells, timing)
        return cells, tokens + self.gathers[index](cells)
