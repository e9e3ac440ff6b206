"""Attention between line proposals, so that each is judged with those that it meets or rivals."""

import torch
from torch import Tensor, nn

from evstream.training.attention import attend

_HEADS = 4


class RelationBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.query_key_value = nn.Linear(width, 3 * width)
        self.merge = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width)
        )
        # At first a head each looks at the lines that meet either end, at those in line, and at parallel ones.
        self.geometry_bias = nn.Parameter(5 * torch.eye(_HEADS))

    def forward(self, tokens: Tensor, lines: Tensor) -> Tensor:
        """Lines of no length are padding."""
        query, key, value = (
            part.reshape(len(tokens), -1, _HEADS, part.shape[2] // _HEADS).transpose(1, 2)
            for part in self.query_key_value(self.norm(tokens)).chunk(3, 2)
        )
        is_padding = (lines[:, :, 0] == lines[:, :, 1]).all(2)[:, None, None]
        bias = (_geometry(lines) @ self.geometry_bias).permute(0, 3, 1, 2) - 100.0 * is_padding
        tokens = tokens + self.merge(attend(query, key, value, lambda logits: logits + bias)[0])
        return tokens + self.feed_forward(tokens)


def _geometry(lines: Tensor) -> Tensor:
    """For each pair, from 0 to 1: whether the other meets our start, our end, lies in line, is parallel."""
    start, end = lines[:, :, 0], lines[:, :, 1]
    direction = (end - start) / (((end - start) ** 2).sum(2, keepdim=True).sqrt() + 1e-3)
    cos, sin = direction[:, :, :1], direction[:, :, 1:]

    def steps(own: Tensor) -> list[tuple[Tensor, Tensor]]:
        return [(to[:, None, :, 0] - own[:, :, :1], to[:, None, :, 1] - own[:, :, 1:]) for to in (start, end)]

    gaps = [torch.minimum(*(x * x + y * y for x, y in steps(own))) for own in (start, end)]
    aside = torch.maximum(*((y * cos - x * sin) ** 2 for x, y in steps(start)))
    parallel = (direction @ direction.transpose(1, 2)) ** 2
    return torch.stack([*(2 / (2 + squared) for squared in (*gaps, aside)), parallel], 3)
