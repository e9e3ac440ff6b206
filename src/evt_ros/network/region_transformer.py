"""The shipped network: an Event Transformer for the crop of one moving region, run on all regions as a batch.

As in the paper, patches become tokens, learned latent vectors attend to them, a memory gathers the latent vectors
over time, and a classifier reads the memory. Two things differ, since they learn from far fewer examples:
convolutions mix neighbouring patches, and gates decide what the memory keeps.
"""

import torch
from torch import Tensor, nn

from evt_ros.labels import LABELS, NONE
from evt_ros.network.attention import Attention
from evt_ros.network.shape import POSE_SIZE, RegionShape
from evt_ros.tokens.region_cropper import CONTEXT_SIZE, CropSettings

_PATCH = 4


def _convolution(inputs: int, outputs: int, kernel: int, stride: int) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, kernel, stride, kernel % 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Residual(nn.Sequential):
    def __init__(self, width: int) -> None:
        super().__init__(*_convolution(width, width, 3, 1))

    def forward(self, features: Tensor) -> Tensor:
        return features + super().forward(features)


class WindowEncoder(nn.Module):
    """From one window's crop to latent vectors. It needs no memory, so training batches all windows."""

    def __init__(self, shape: RegionShape, settings: CropSettings) -> None:
        super().__init__()
        width = shape.width
        self.patches = nn.Sequential(
            _convolution(settings.channels, shape.patch_width, _PATCH, _PATCH),
            *(_Residual(shape.patch_width) for _ in range(shape.patch_blocks)),
            _convolution(shape.patch_width, width, 3, 2),
        )
        self.positions = nn.Parameter(0.3 * torch.randn(1, width, *[settings.side // _PATCH // 2] * 2))
        self.mixing = nn.Sequential(*(_Residual(width) for _ in range(shape.mixing_blocks)))
        self.latents = nn.Parameter(torch.randn(1, shape.latents, width))
        self.attention = Attention(width, shape.heads)
        self.merge = nn.Linear(shape.latents * width, shape.memory)
        self.context = nn.Linear(CONTEXT_SIZE, shape.memory)
        self.norm = nn.LayerNorm(shape.memory)

    def forward(self, crops: Tensor, contexts: Tensor) -> tuple[Tensor, Tensor]:
        """From (regions, columns, rows, channels) to (regions, memory), and the attention that each token got."""
        features = self.mixing(self.patches(crops.permute(0, 3, 1, 2)) + self.positions)
        tokens = features.permute(0, 2, 3, 1).flatten(1, 2)
        latents, weights = self.attention(
            self.latents.expand(tokens.shape[0], -1, -1), self.attention.key_value(tokens)
        )
        return nn.functional.gelu(self.norm(self.merge(latents.flatten(1)) + self.context(contexts))), weights


class GatedMemory(nn.GRU):
    """A gated recurrent unit. Its state stays between -1 and 1 for ever."""

    weight_ih_l0: Tensor
    weight_hh_l0: Tensor
    bias_ih_l0: Tensor
    bias_hh_l0: Tensor

    def __init__(self, width: int) -> None:
        super().__init__(width, width, batch_first=True)
        with torch.no_grad():  # Some parts start out short-lived, some lasting.
            self.bias_ih_l0[width : 2 * width] = torch.linspace(-1, 3, width)

    def step(self, state: Tensor, window: Tensor) -> Tensor:
        """Written out, so that the exported graph is plain matrix products."""
        read, keep, fresh = nn.functional.linear(window, self.weight_ih_l0, self.bias_ih_l0).chunk(3, 1)
        own_read, own_keep, own = nn.functional.linear(state, self.weight_hh_l0, self.bias_hh_l0).chunk(3, 1)
        candidate = torch.tanh(fresh + torch.sigmoid(read + own_read) * own)
        return candidate + torch.sigmoid(keep + own_keep) * (state - candidate)


class RegionTransformer(nn.Module):
    def __init__(self, shape: RegionShape, settings: CropSettings, classes: int) -> None:
        super().__init__()
        self.encoder, self.memory = WindowEncoder(shape, settings), GatedMemory(shape.memory)
        self.hidden = nn.Sequential(nn.Linear(2 * shape.memory, shape.memory), nn.GELU())
        self.class_output, self.pose_output = nn.Linear(shape.memory, classes), nn.Linear(shape.memory, POSE_SIZE)
        is_none = torch.arange(classes) == LABELS.index(NONE)
        self.offsets = nn.Buffer(-shape.none_offset * is_none.float(), persistent=False)

    def remembered(self, crops: Tensor, contexts: Tensor, first_states: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """What `read` takes, for whole sequences: all are (sequence, window, ...)."""
        windows = self.encoder(crops.flatten(0, 1), contexts.flatten(0, 1))[0].float().unflatten(0, crops.shape[:2])
        with torch.autocast(crops.device.type, enabled=False):  # Rounding would add up in the memory.
            return self.memory(windows, None if first_states is None else first_states[None])[0], windows

    def read(self, states: Tensor, windows: Tensor) -> tuple[Tensor, Tensor]:
        """Class logits, and the pose of whoever the region belongs to."""
        hidden = self.hidden(torch.cat([states, windows], -1))
        return self.class_output(hidden), self.pose_output(hidden)

    def forward(self, crops: Tensor, contexts: Tensor, states: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """One window of each region: class probabilities, the next states, poses, and attention per token."""
        windows, weights = self.encoder(crops, contexts)
        states = self.memory.step(states, windows)
        logits, poses = self.read(states, windows)
        return (logits + self.offsets).softmax(1), states, poses, weights.mean((1, 2))
