"""Swin-Unet, with SFFM in the stages of patch size 4 and 8."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from evlayout_ros.network.blocks import AttentionBlock, LocalBlock, PatchMerging, convolution
from evlayout_ros.network.shape import Shape

_FUSED_STAGES = 2


class SwinUnet(nn.Module):
    def __init__(self, shape: Shape, side: int) -> None:
        super().__init__()
        widths, activation = shape.widths, nn.GELU if shape.swin_layers else nn.ReLU
        merge = PatchMerging if shape.swin_layers else partial(convolution, stride=2)

        def stage(index: int, local: int, attention: int, fusion_width: int) -> nn.ModuleList:
            width, window = widths[index], shape.windows[index]
            blocks: list[nn.Module] = [LocalBlock(width) for _ in range(local)]
            blocks += [
                AttentionBlock(width, side >> index, window, shape.expansion, block % 2 == 1, fusion_width, activation)
                for block in range(attention)
            ]
            return nn.ModuleList(blocks)

        stages = range(len(widths))
        self.encoder = nn.ModuleList(
            stage(i, shape.local_blocks[i], shape.attention_blocks[i], shape.fusion_width * (i < _FUSED_STAGES))
            for i in stages
        )
        self.decoder = nn.ModuleList(
            stage(i, shape.decoder_local_blocks[i], shape.decoder_attention_blocks[i], 0) for i in stages[:-1]
        )
        self.merges = nn.ModuleList(merge(widths[i], widths[i + 1]) for i in stages[:-1])
        self.expansions = nn.ModuleList(convolution(widths[i + 1], widths[i], 1) for i in stages[:-1])
        # Whether a line is floor or ceiling depends on where it is.
        spread = 0 if shape.swin_layers else 0.2  # Noise would disturb ImageNet's features.
        self.position = nn.Parameter(spread * torch.randn(1, widths[-1], side >> stages[-1], side >> stages[-1]))

    def forward(self, features: Tensor, timing: Tensor) -> Tensor:
        skips = []
        for index, blocks in enumerate(self.encoder):
            if index:
                skips.append(features)
                features = self.merges[index - 1](features)
            if index == len(self.merges):
                features = features + self.position
            for block in blocks.children():
                features = block(features, timing)
        for index in reversed(range(len(skips))):
            features = skips[index] + functional.interpolate(self.expansions[index](features), scale_factor=2.0)
            for block in self.decoder[index].children():
                features = block(features, timing)
        return features
