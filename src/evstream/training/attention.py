"""Scaled dot-product attention, for every network."""

from collections.abc import Callable

from torch import Tensor


def attend(
    query: Tensor, key: Tensor, value: Tensor, adjust: Callable[[Tensor], Tensor] | None = None
) -> tuple[Tensor, Tensor]:
    """From (batch, heads, tokens, head width) each, to the result and the weights.

    The result is (batch, queries, heads * head width). The weights are (batch, heads, queries, keys), as are the
    logits, which `adjust` may bias or mask. PyTorch's fused attention would show neither.
    """
    logits = query * query.shape[-1] ** -0.5 @ key.transpose(2, 3)
    weights = (adjust(logits) if adjust else logits).softmax(-1)
    return (weights @ value).transpose(1, 2).flatten(2), weights
