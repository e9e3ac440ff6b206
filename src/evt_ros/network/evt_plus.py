"""EvT+, the authors' follow-up, for running their published weights."""

import torch
from torch import Tensor, nn

from evt_ros.network.attention import Attention
from evt_ros.network.shape import Shape
from evt_ros.tokens.recent_times import RecentTimesSettings


class PostNormBlock(nn.Module):
    def __init__(self, shape: Shape, is_cross: bool = False) -> None:
        super().__init__()
        self.key_norm, self.norm = nn.LayerNorm(shape.width), nn.LayerNorm(shape.width)
        self.query_norm = nn.LayerNorm(shape.width) if is_cross else None
        self.attention = Attention(shape.width, shape.heads)
        self.feed_forward = nn.Linear(shape.width, shape.width)

    def forward(self, queries: Tensor, inputs: Tensor) -> tuple[Tensor, Tensor]:
        keys = self.key_norm(inputs)
        attended, weights = self.attention(
            self.query_norm(queries) if self.query_norm else keys, self.attention.key_value(keys)
        )
        result = self.norm(queries + attended)
        return result + self.feed_forward(result), weights


class EvtPlus(nn.Module):
    """Called as `EventTransformer` is. Its state is the memory less the learned latent vectors."""

    def __init__(self, shape: Shape, settings: RecentTimesSettings, classes: int) -> None:
        super().__init__()
        width, code = shape.width, 4 * shape.position_bands
        self.positions = nn.Parameter(torch.zeros(settings.patches.width * settings.patches.height, code))
        self.latents = nn.Parameter(torch.zeros(shape.latents, width))
        self.project, self.join = nn.Linear(settings.token_size, width), nn.Linear(width + code, width)
        self.encoder, self.cross, self.decoder = (
            PostNormBlock(shape),
            PostNormBlock(shape, True),
            PostNormBlock(shape),
        )
        self.memory_norm = nn.LayerNorm(width)
        self.per_latent, self.hidden, self.output = (
            nn.Linear(width, width),
            nn.Linear(width, width),
            nn.Linear(width, classes),
        )

    def forward(
        self, tokens: Tensor, positions: Tensor, context: Tensor, state: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        gelu = nn.functional.gelu
        inputs = gelu(self.join(torch.cat([gelu(self.project(tokens)), self.positions[positions]], 1)))[None]
        inputs = inputs + self.encoder(inputs, inputs)[0]
        memory = (self.latents + state)[None]
        gathered, weights = self.cross(memory, inputs)
        memory = self.memory_norm(memory + gathered)
        pooled = self.per_latent(self.decoder(memory, memory)[0]).relu().mean((0, 1))
        return (self.output(self.hidden(pooled).relu()).softmax(-1), memory[0] - self.latents, weights.mean((0, 1, 2)))
