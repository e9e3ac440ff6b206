"""The paper's two modules: ETDF compares patches by their events' timing, SFFM fuses the result."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from evstream.training.attention import attend

_PRIOR_RATE = 0.25  # A patch holds a handful of events, so its histogram alone is mostly noise.


class ETDF(nn.Module):
    """Event temporal distribution feature: how alike two patches' Poisson processes are."""

    @staticmethod
    def fit(histograms: Tensor, side: int) -> Tensor:
        """Each patch's rate over time, as (batch, side, side, bins)."""
        rates = functional.avg_pool2d(histograms, histograms.shape[-1] // side).permute(0, 2, 3, 1)
        padded = torch.cat([rates[..., :1], rates, rates[..., -1:]], -1)
        return (padded[..., :-2] + 2 * rates + padded[..., 2:]) / 4 + _PRIOR_RATE

    def forward(self, rates: Tensor) -> Tensor:
        """From (groups, patches, bins) to (groups, patches, patches): 1 for equal rates, towards 0."""
        logs, totals = rates.log(), rates.sum(-1, keepdim=True)
        own = (rates * logs).sum(-1, keepdim=True) - totals
        divergence = own - rates @ logs.transpose(1, 2) + totals.transpose(1, 2)
        return 1 / (1 + divergence)


class SFFM(nn.Module):
    """Spatio-temporal feature fusion, for any attention layer over a square number of tokens.

    Both matrices are cut into tiles. Queries and values come from the attention logits and keys
    from the ETDF. The result is added to the logits, so training starts from plain attention.
    """

    def __init__(self, tokens: int, heads: int, width: int) -> None:
        super().__init__()
        self.tile = math.isqrt(tokens)
        self.from_logits = nn.Linear(heads * tokens, 2 * width)
        self.from_etdf = nn.Linear(tokens, 2 * width)
        self.output = nn.Linear(width, heads * tokens)
        nn.init.zeros_(self.output.weight)

    def forward(self, logits: Tensor, etdf: Tensor) -> Tensor:
        tile, (_, heads, tokens, _) = self.tile, logits.shape
        query, value = self.from_logits(self._tiles(logits)).chunk(2, -1)
        key, skip = self.from_etdf(self._tiles(etdf[:, None])).chunk(2, -1)
        fused = attend(query[:, None], key[:, None], value[:, None])[0] + skip
        change = self.output(fused).reshape(-1, tile, tile, heads, tile, tile).permute(0, 3, 1, 4, 2, 5)
        return logits + change.reshape(-1, heads, tokens, tokens)

    def _tiles(self, matrix: Tensor) -> Tensor:
        tile, (_, heads, tokens, _) = self.tile, matrix.shape
        tiles = matrix.reshape(-1, heads, tile, tile, tile, tile).permute(0, 2, 4, 1, 3, 5)
        return tiles.reshape(-1, tokens, heads * tokens)
