"""The layers that the backbones are made of. Feature maps are (batch, channels, side, side)."""

import torch
from torch import Tensor, nn

from evlayout_ros.network.fusion import ETDF, SFFM
from evstream.training.attention import attend

_HEAD_WIDTH = 32


def convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - stride + 1) // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class LocalBlock(nn.Module):
    """A residual convolution. It learns thin lines from far fewer samples than attention does."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layer = convolution(width, width)

    def forward(self, features: Tensor, timing: Tensor | None = None) -> Tensor:
        return features + self.layer(features)


class PatchEmbedding(nn.Module):
    """Swin's: a linear map of each patch."""

    def __init__(self, inputs: int, width: int, patch: int) -> None:
        super().__init__()
        self.proj, self.norm = nn.Conv2d(inputs, width, patch, patch), nn.LayerNorm(width)

    def forward(self, picture: Tensor) -> Tensor:
        return self.norm(self.proj(picture).permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class PatchMerging(nn.Module):
    """Swin's: a linear map of each 2x2 patches, taken column by column."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.norm, self.reduction = nn.LayerNorm(4 * inputs), nn.Linear(4 * inputs, outputs, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        groups = features.unflatten(3, (-1, 2)).unflatten(2, (-1, 2)).permute(0, 2, 4, 5, 3, 1).flatten(3)
        return self.reduction(self.norm(groups)).permute(0, 3, 1, 2)


class AttentionBlock(nn.Module):
    """A Swin block. With a window as large as the map, it is a plain transformer block."""

    def __init__(
        self,
        width: int,
        side: int,
        window: int,
        expansion: int,
        shifted: bool = False,
        fusion_width: int = 0,
        activation: type[nn.Module] = nn.ReLU,
    ) -> None:
        super().__init__()
        self.side, self.window = side, min(window, side)
        self.shift = self.window // 2 if shifted and self.window < side else 0
        self.heads = max(1, width // _HEAD_WIDTH)
        self.norm = nn.LayerNorm(width)
        self.query_key_value = nn.Linear(width, 3 * width)
        self.merge = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, expansion * width), activation(), nn.Linear(expansion * width, width)
        )
        self.etdf = ETDF()
        self.sffm = SFFM(self.window**2, self.heads, fusion_width) if fusion_width else None

        cells = torch.cartesian_prod(*[torch.arange(self.window)] * 2)
        steps = cells[:, None] - cells[None] + self.window - 1
        self.position_bias = nn.Parameter(torch.zeros(self.heads, (2 * self.window - 1) ** 2))
        self.register_buffer("bias_index", steps[..., 0] * (2 * self.window - 1) + steps[..., 1], False)
        wrapped = (torch.arange(side) < self.shift).float()
        regions = self._windows((2 * wrapped[:, None] + wrapped)[None, :, :, None])
        self.register_buffer("shift_mask", -100.0 * (regions != regions.transpose(1, 2))[:, None], False)

    def forward(self, features: Tensor, timing: Tensor) -> Tensor:
        tokens = self._windows(features.permute(0, 2, 3, 1))
        _, count, width = tokens.shape
        projected = self.query_key_value(self.norm(tokens)).reshape(-1, count, 3, self.heads, width // self.heads)
        query, key, value = projected.permute(2, 0, 3, 1, 4).unbind(0)
        tokens = tokens + self.merge(attend(query, key, value, lambda logits: self._adjusted(logits, timing))[0])
        return self._map(tokens + self.feed_forward(tokens)).permute(0, 3, 1, 2)

    def _adjusted(self, logits: Tensor, timing: Tensor) -> Tensor:
        """With the events' timing fused in, the position bias added, and wrapped cells masked."""
        count = self.window**2
        if self.sffm and timing.dim() == 4:
            logits = self.sffm(logits, self.etdf(self._windows(ETDF.fit(timing, self.side))))
        elif self.sffm and self.side**2 == timing.shape[2] * count:
            # The authors' ready-made maps, which exist for the first stage alone.
            logits = self.sffm(logits, timing[:, int(self.shift > 0)].flatten(0, 1) / 10)
        logits = logits + self.position_bias[:, self.get_buffer("bias_index")]
        if self.shift:
            mask = self.get_buffer("shift_mask")
            logits = (logits.reshape(-1, len(mask), self.heads, count, count) + mask).flatten(0, 1)
        return logits

    def _windows(self, grid: Tensor) -> Tensor:
        if self.shift:
            grid = grid.roll((-self.shift, -self.shift), (1, 2))
        across, window, width = self.side // self.window, self.window, grid.shape[-1]
        grid = grid.reshape(-1, across, window, across, window, width).transpose(2, 3)
        return grid.reshape(-1, window * window, width)

    def _map(self, tokens: Tensor) -> Tensor:
        across, window, width = self.side // self.window, self.window, tokens.shape[-1]
        grid = tokens.reshape(-1, across, across, window, window, width).transpose(2, 3)
        grid = grid.reshape(-1, self.side, self.side, width)
        return grid.roll((self.shift, self.shift), (1, 2)) if self.shift else grid
