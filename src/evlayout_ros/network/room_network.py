"""Reads the maps that were averaged on the level cylinder, all round at once.

One window cannot tell where a floor runs behind a bed. The ceiling above it and the other walls can.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from evlayout_ros.mapping.cylinder import COLUMNS, ROWS
from evlayout_ros.network.blocks import LocalBlock, convolution
from evlayout_ros.wireframe import CEILING, DOOR, FLOOR, LINE_KINDS, WALL, WINDOW
from evstream.training.attention import attend

_WRAP = 16  # Columns repeated at either side, so that convolutions see across the seam.
_SECTOR = 8  # Columns to a token.
_HEADS, _SECTOR_BLOCKS = 4, 2
_LEAST_CHANCE = 0.01


class _SectorBlock(nn.Module):
    """Attention between sectors, which knows only how far apart they are."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query_key_value = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )
        sectors, count = torch.arange((COLUMNS + 2 * _WRAP) // _SECTOR), COLUMNS // _SECTOR
        self.register_buffer("steps", (sectors[:, None] - sectors) % count, False)
        angles = torch.arange(count) * (2 * torch.pi / count)
        self.bias = nn.Parameter(3 * torch.stack([(angles - aim).cos() for aim in (0.6, -0.6, 0)] + [0 * angles]))

    def forward(self, tokens: Tensor) -> Tensor:
        query, key, value = self.query_key_value(tokens).unflatten(2, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4).unbind(0)
        bias = self.bias[:, self.get_buffer("steps")]
        tokens = tokens + self.merge(attend(query, key, value, lambda logits: logits + bias)[0])
        return tokens + self.feed_forward(tokens)


class RoomNetwork(nn.Module):
    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        widths, token_width = (width, 3 * width // 2, 3 * width), 5 * width
        self.stem = convolution(channels, width, 4, 2)
        self.elevation = nn.Parameter(0.3 * torch.randn(1, width, ROWS // 2, 1))
        self.encoder = nn.ModuleList(
            nn.Sequential(convolution(widths[i], widths[i + 1], 3, 2), LocalBlock(widths[i + 1])) for i in range(2)
        )
        self.to_tokens = nn.Linear(widths[2] * ROWS // _SECTOR, token_width)
        self.from_height = nn.Linear(2, token_width)
        self.sectors = nn.Sequential(*(_SectorBlock(token_width) for _ in range(_SECTOR_BLOCKS)))
        self.from_tokens = nn.Sequential(nn.LayerNorm(token_width), nn.Linear(token_width, self.to_tokens.in_features))
        self.middle = LocalBlock(widths[2])
        self.expansions = nn.ModuleList(convolution(widths[i + 1], widths[i], 1) for i in range(2))
        self.decoder = nn.ModuleList(LocalBlock(widths[i]) for i in range(2))
        self.output = nn.Conv2d(width, 4 * 4, 1)
        nn.init.zeros_(self.output.weight)

    def logits(self, means: Tensor, heights: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """`means` has its channels last. A camera's height is in metres, or 0 where it is unknown.

        Gives the row of the ceiling and that of the floor in each column, whether it holds a corner, and the
        outlines of windows and doors.
        """
        wrapped = torch.cat([means[:, :, -_WRAP:], means, means[:, :, :_WRAP]], 2)
        features, skips = self.stem(wrapped.permute(0, 3, 1, 2)) + self.elevation, []
        for stage in self.encoder:
            skips.append(features)
            features = stage(features)
        columns = features.permute(0, 3, 2, 1)
        height = torch.stack([heights.sign(), heights.clamp(max=3)], 1)[:, None]
        tokens = self.sectors(self.to_tokens(columns.flatten(2)) + self.from_height(height))
        features = self.middle(features + self.from_tokens(tokens).reshape(columns.shape).permute(0, 3, 2, 1))
        for index in (1, 0):
            expanded = functional.interpolate(self.expansions[index](features), scale_factor=2.0)
            features = self.decoder[index](skips[index] + expanded)
        maps = functional.pixel_shuffle(self.output(features), 2)[..., _WRAP:-_WRAP].float()
        # It corrects the averaged lines, so it starts out no worse than they are.
        lines = (means[..., : len(LINE_KINDS)].float() + _LEAST_CHANCE).log().permute(0, 3, 1, 2)
        borders = torch.stack([lines[:, CEILING, : ROWS // 2], lines[:, FLOOR, ROWS // 2 :]], 1)
        corners = (maps[:, 1] + lines[:, WALL])[:, 3 * ROWS // 8 : -3 * ROWS // 8].mean(1)
        return maps[:, 0].unflatten(1, (2, -1)) + borders, corners, maps[:, 2:] + lines[:, WINDOW : DOOR + 1]

    def forward(self, means: Tensor, heights: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        borders, corners, outlines = self.logits(means, heights)
        return borders.softmax(2), corners.sigmoid(), outlines.sigmoid()
