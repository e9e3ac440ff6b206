"""The learned kernel of the Event Spike Tensor (Gehrig et al., 2019)."""

import torch
from torch import Tensor, nn

_WIDTH, _LEAK = 30, 0.1


class EstKernel(nn.Module):
    """A small network says what an event adds to a bin, from the time between them.

    It is read at even steps through the window, between which the representation has shared each event.
    Its answer is added to the voxel grid's triangle, so training starts from the fixed kernel.
    """

    def __init__(self, steps: int, bins: int) -> None:
        super().__init__()
        self.hidden = nn.Sequential(
            nn.Linear(1, _WIDTH), nn.LeakyReLU(_LEAK), nn.Linear(_WIDTH, _WIDTH), nn.LeakyReLU(_LEAK)
        )
        self.output = nn.Linear(_WIDTH, 1)
        for weight in self.output.parameters():
            nn.init.zeros_(weight)
        self.register_buffer("delays", torch.linspace(0, 1, steps) - torch.linspace(0, 1, bins)[:, None], False)

    def table(self) -> Tensor:
        """As (bins, steps)."""
        delays = self.get_buffer("delays")
        return (1 - delays.abs() * (len(delays) - 1)).relu() + self.output(self.hidden(delays[..., None]))[..., 0]

    def forward(self, steps: Tensor) -> Tensor:
        """From each polarity's steps to its bins, compressed as every representation is."""
        bins = (self.table() @ steps.flatten(2).unflatten(1, (2, -1))).flatten(1, 2).unflatten(2, steps.shape[2:])
        return bins.sign() * (2 * bins.abs()).log1p()
