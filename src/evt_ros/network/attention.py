"""Multi-head attention whose keys and values can be prepared ahead of the queries."""

from torch import Tensor, nn

from evstream.training.attention import attend


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.head_width = heads, width // heads
        self.query = nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width)
        self.merge = nn.Linear(width, width)

    def forward(self, queries: Tensor, keys_values: Tensor, bias: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The result and the weights. `bias` is (batch, keys), very negative for padding."""
        batch, count, _ = queries.shape
        query = self.query(queries).reshape(batch, count, self.heads, self.head_width).transpose(1, 2)
        key, value = keys_values.reshape(batch, -1, 2, self.heads, self.head_width).permute(2, 0, 3, 1, 4).unbind(0)
        result, weights = attend(query, key, value, None if bias is None else lambda own: own + bias[:, None, None])
        return self.merge(result), weights
