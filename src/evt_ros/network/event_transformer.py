"""The Event Transformer, box by box as in the paper's figure 2."""

import math

import torch
from torch import Tensor, nn

from evstream.events import Size
from evt_ros.network.attention import Attention
from evt_ros.network.shape import Shape
from evt_ros.tokens.tokeniser import TokenSettings

_CONTEXT_WIDTH = 32
_RETENTION = (0.3, 0.95)  # Per window, from the first latent vector to the last.


def fourier_positions(patches: Size, bands: int) -> Tensor:
    grid = torch.cartesian_prod(torch.linspace(-1, 1, patches.height), torch.linspace(-1, 1, patches.width))
    angles = (grid[:, :, None] * torch.linspace(0.5, max(patches) / 2, bands) * math.pi).flatten(1)
    return torch.cat([angles.sin(), angles.cos()], 1)


class PatchPreprocessing(nn.Module):
    def __init__(self, shape: Shape, settings: TokenSettings) -> None:
        super().__init__()
        width = shape.width
        self.positions = nn.Parameter(fourier_positions(settings.patches, shape.position_bands))
        self.project = nn.Sequential(nn.Linear(settings.token_size, shape.token_width), nn.GELU())
        joined = shape.token_width + self.positions.shape[1]
        self.context = None
        if settings.context_size:
            self.context = nn.Sequential(
                nn.Linear(settings.context_size, width), nn.GELU(), nn.Linear(width, _CONTEXT_WIDTH)
            )
            joined += _CONTEXT_WIDTH
        self.join = nn.Sequential(nn.Linear(joined, width), nn.GELU())
        self.refine = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU())

    def forward(self, tokens: Tensor, positions: Tensor, contexts: Tensor, windows: Tensor) -> Tensor:
        """`contexts` has a row per window, and `windows` says which one each token belongs to."""
        parts = [self.project(tokens), self.positions.index_select(0, positions)]
        if self.context:
            parts.append(self.context(contexts).index_select(0, windows))
        joined = self.join(torch.cat(parts, 1))
        return joined + self.refine(joined)


class AttentionBlock(nn.Module):
    """Cross-attention where it is given keys and values, else self-attention."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        width = shape.width
        self.query_norm, self.key_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.attention = Attention(width, shape.heads)
        self.dropout = nn.Dropout(shape.dropout)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, width), nn.GELU(),
            nn.LayerNorm(width), nn.Linear(width, width), nn.GELU(), nn.Linear(width, width),
        )  # fmt: skip

    def keys_values(self, inputs: Tensor) -> Tensor:
        return self.attention.key_value(self.key_norm(inputs))

    def forward(
        self, queries: Tensor, keys_values: Tensor | None = None, bias: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        if keys_values is None:
            keys_values = self.keys_values(queries)
        attended, weights = self.attention(self.query_norm(queries), keys_values, bias)
        queries = queries + self.dropout(attended)
        return queries + self.dropout(self.feed_forward(queries)), weights


class LatentMemory(nn.Module):
    """The learned latent vectors, plus a state that starts at zero and gathers each window."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.latents = nn.Parameter(0.2 * torch.randn(shape.latents, shape.width))
        self.norm = nn.LayerNorm(shape.width, elementwise_affine=False)
        retention = torch.linspace(*_RETENTION, shape.latents)[:, None]
        self.register_buffer("retention", retention if shape.forgetting else None, False)

    def read(self, state: Tensor) -> Tensor:
        return self.latents + state

    def update(self, state: Tensor, window: Tensor) -> Tensor:
        if self.retention is None:
            return state + self.norm(window)
        # A weighted mean of normalised vectors stays bounded for ever.
        return torch.lerp(self.norm(window), state, self.get_buffer("retention"))


class Classifier(nn.Module):
    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.per_latent = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.ReLU())
        self.hidden = nn.Sequential(nn.Linear(width, width), nn.ReLU())
        self.output = nn.Linear(width, classes)

    def pooled(self, memory: Tensor) -> Tensor:
        return self.per_latent(memory).mean(-2)

    def forward(self, pooled: Tensor) -> Tensor:
        return self.output(self.hidden(pooled))


class EventTransformer(nn.Module):
    def __init__(self, shape: Shape, settings: TokenSettings, classes: int) -> None:
        super().__init__()
        self.preprocessing = PatchPreprocessing(shape, settings)
        self.cross_attention = AttentionBlock(shape)
        self.self_attention = nn.ModuleList(AttentionBlock(shape) for _ in range(shape.self_attention_blocks))
        self.memory = LatentMemory(shape)
        self.classifier = Classifier(shape.width, classes)

    def embed(self, tokens: Tensor, positions: Tensor, contexts: Tensor, windows: Tensor) -> Tensor:
        """Keys and values, a row per token. They need no memory, so training batches them all."""
        return self.cross_attention.keys_values(self.preprocessing(tokens, positions, contexts, windows))

    def advance(self, state: Tensor, embedded: Tensor, bias: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The state after one more window, and the attention that its tokens got."""
        latents, weights = self.cross_attention(self.memory.read(state), embedded, bias)
        for block in self.self_attention:
            latents, _ = block(latents)
        return self.memory.update(state, latents), weights

    def pooled(self, state: Tensor) -> Tensor:
        return self.classifier.pooled(self.memory.read(state))

    def forward(
        self, tokens: Tensor, positions: Tensor, context: Tensor, state: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """One window of one stream: class probabilities, the next state, attention per token."""
        embedded = self.embed(tokens, positions, context[None], positions * 0)
        state, weights = self.advance(state[None], embedded[None])
        return self.classifier(self.pooled(state))[0].softmax(-1), state[0], weights.mean((0, 1, 2))
