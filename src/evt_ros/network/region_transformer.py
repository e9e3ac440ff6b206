"""The shipped network: an Event Transformer for the crop of one moving region, run on all regions as a batch.

As in the paper, patches become tokens, learned latent vectors attend to them, a memory gathers the latent vectors
over time, and a classifier reads the memory. Two things differ, since they learn from far fewer examples:
convolutions mix neighbouring patches, and gates decide what the memory keeps.
"""

import torch
from torch import Tensor, nn

from evt_ros.network.attention import Attention
from evt_ros.network.shape import POSE_SIZE, RegionShape
from evt_ros.tokens.region_cropper import CONTEXT_SIZE, CropSettings

_PATCH = 4


def _convolution(inputs: int, outputs: int, kernel: int, stride: int) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, kernel, stride, kernel % 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class WindowEncoder(nn.Module):
    """From one window's crop to latent vectors. It needs no memory, so training batches all windows."""

    def __init__(self, shape: RegionShape, settings: CropSettings) -> None:
        super().__init__()
        width = shape.width
        self.patches = nn.Sequential(
            _convolution(settings.channels, shape.patch_width, _PATCH, _PATCH),
            _convolution(shape.patch_width, width, 3, 2),
        )
        self.positions = nn.Parameter(0.3 * torch.randn(1, width, *[settings.side // _PATCH // 2] * 2))
        self.mixing = nn.ModuleList(_convolution(width, width, 3, 1) for _ in range(shape.mixing_blocks))
        self.latents = nn.Parameter(torch.randn(1, shape.latents, width))
        self.attention = Attention(width, shape.heads)
        self.merge = nn.Linear(shape.latents * width, shape.memory)
        self.context = nn.Linear(CONTEXT_SIZE, shape.memory)
        self.norm = nn.LayerNorm(shape.memory)

    def forward(self, crops: Tensor, contexts: Tensor) -> tuple[Tensor, Tensor]:
        """From (regions, columns, rows, channels) to (regions, memory), and the attention that each token got."""
        features = self.patches(crops.permute(0, 3, 1, 2)) + self.positions
        for block in self.mixing:
            features = features + block(features)
        tokens = features.permute(0, 2, 3, 1).flatten(1, 2)
        latents, weights = self.attention(
            self.latents.expand(tokens.shape[0], -1, -1), self.attention.key_value(tokens)
        )
        return nn.functional.gelu(self.norm(self.merge(latents.flatten(1)) + self.context(contexts))), weights


class GatedMemory(nn.Module):
    """A gated recurrent unit. Its state stays between -1 and 1 for ever."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.from_window, self.from_state = nn.Linear(width, 3 * width), nn.Linear(width, 3 * width, bias=False)
        with torch.no_grad():
            self.from_window.bias[:width] = torch.linspace(
                -1, 3, width
            )  # Some parts start out short-lived, some lasting.

    def forward(self, state: Tensor, window: Tensor) -> Tensor:
        """`window` has been through `from_window`."""
        (keep, read, fresh), (own_keep, own_read, own) = window.chunk(3, 1), self.from_state(state).chunk(3, 1)
        candidate = torch.tanh(fresh + torch.sigmoid(read + own_read) * own)
        return candidate + torch.sigmoid(keep + own_keep) * (state - candidate)

    def unrolled(self, windows: Tensor, counts: list[int], state: Tensor) -> Tensor:
        """The state after each window of sequences that are packed step by step, with `counts` at each step."""
        states = []
        for window in self.from_window(windows).split(counts):
            states.append(state := self(state[: len(window)], window))
        return torch.cat(states)


class RegionTransformer(nn.Module):
    def __init__(self, shape: RegionShape, settings: CropSettings, classes: int) -> None:
        super().__init__()
        self.encoder, self.memory = WindowEncoder(shape, settings), GatedMemory(shape.memory)
        self.hidden = nn.Sequential(nn.Linear(2 * shape.memory, shape.memory), nn.GELU())
        self.class_output, self.pose_output = nn.Linear(shape.memory, classes), nn.Linear(shape.memory, POSE_SIZE)

    def read(self, states: Tensor, windows: Tensor) -> tuple[Tensor, Tensor]:
        """Class logits, and the pose of whoever the region belongs to."""
        hidden = self.hidden(torch.cat([states, windows], 1))
        return self.class_output(hidden), self.pose_output(hidden)

    def forward(self, crops: Tensor, contexts: Tensor, states: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """One window of each region: class probabilities, the next states, poses, and attention per token."""
        windows, weights = self.encoder(crops, contexts)
        states = self.memory(states, self.memory.from_window(windows))
        logits, poses = self.read(states, windows)
        return logits.softmax(1), states, poses, weights.mean((1, 2))
