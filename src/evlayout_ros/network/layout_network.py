"""The whole network: a backbone with junction and line heads, the line classifier, and the room network."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from evlayout_ros.detection import fields
from evlayout_ros.detection.representations import PATCH, Representation
from evlayout_ros.network.blocks import PatchEmbedding, convolution
from evlayout_ros.network.est_kernel import EstKernel
from evlayout_ros.network.hawp_classifier import HawpClassifier
from evlayout_ros.network.plain_backbones import TransformerInTransformer, VisionTransformer
from evlayout_ros.network.relations import RelationBlock
from evlayout_ros.network.room_network import RoomNetwork
from evlayout_ros.network.shape import Shape
from evlayout_ros.network.swin_unet import SwinUnet
from evlayout_ros.wireframe import LINE_KINDS

_BACKBONES = {"swin_unet": SwinUnet, "vit": VisionTransformer, "tnt": TransformerInTransformer}
_SAMPLES, _POOLED = 16, 4
_BEYOND_ENDS = (0.0, 1.5, 3.5)  # Cells. They tell a whole line from a piece of one.


class FieldNetwork(nn.Module):
    """From a representation to the channels of `fields`, then features for the classifier."""

    def __init__(self, shape: Shape, representation: Representation) -> None:
        super().__init__()
        width, inputs, self._is_hawp = shape.widths[0], representation.channels, shape.hawp
        self.kernel: nn.Module = nn.Identity()
        if representation.has_learned_kernel:
            self.kernel, inputs = EstKernel(representation.est_steps, representation.bins), 2 * representation.bins
        self.embedding = (
            PatchEmbedding(inputs, width, PATCH)
            if shape.swin_layers
            else nn.Sequential(convolution(inputs, width // 2, 4, 2), convolution(width // 2, width, 4, 2))
        )
        shape.check(representation.side // PATCH)
        self.backbone = _BACKBONES[shape.backbone](shape, representation.side // PATCH)
        self.heads, hidden = convolution(width, 3 * width // 2, 1), 3 * width // 2
        if shape.wide_heads:
            expansion, hidden = (nn.Conv2d(width, width * PATCH**2, 1), nn.PixelShuffle(PATCH)), 5 * 64
            self.heads = nn.Sequential(*expansion, convolution(width, 256, 3, PATCH), convolution(256, hidden))
        self.output = nn.Conv2d(hidden, shape.channels, 1)
        priors = torch.zeros(self.output.out_channels)
        priors[fields.LINE.start], priors[fields.JUNCTION] = 4, -4
        self.output.bias = nn.Parameter(priors)

    def logits(self, picture: Tensor, timing: Tensor) -> Tensor:
        return self.output(self.heads(self.backbone(self.embedding(self.kernel(picture)), timing)))

    @staticmethod
    def junction_logits(logits: Tensor) -> Tensor:
        """HAWP's classes: no junction, whose logit is 0, then each kind."""
        return functional.pad(logits[:, fields.JUNCTION], (0, 0, 0, 0, 1, 0))

    def maps(self, logits: Tensor) -> Tensor:
        line, junction, last = fields.LINE, fields.JUNCTION, fields.ATTRACTION.start
        parts = [logits[:, line].softmax(1), logits[:, line.stop : junction.start]]
        if not self._is_hawp:
            return torch.cat([*parts, logits[:, junction].sigmoid(), logits[:, junction.stop :]], 1)
        parts += [self.junction_logits(logits).softmax(1)[:, 1:], logits[:, fields.OFFSET].sigmoid() - 0.5]
        return torch.cat([*parts, logits[:, fields.CHANNELS : last], logits[:, last:].sigmoid()], 1)

    def forward(self, picture: Tensor, timing: Tensor) -> Tensor:
        return self.maps(self.logits(picture, timing))


class LineClassifier(nn.Module):
    """Scores proposals from the maps sampled along them: no line, then each kind."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        channels, width = shape.channels, shape.classifier_width
        inputs = channels * (_POOLED + 2 * len(_BEYOND_ENDS)) + 2 * _POOLED + 7
        self.hidden = nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU())
        self.relations = nn.ModuleList(RelationBlock(width) for _ in range(shape.relation_blocks))
        self.output = nn.Linear(width, 1 + len(LINE_KINDS))

    def logits(self, maps: Tensor, lines: Tensor) -> Tensor:
        side = maps.shape[-1]
        start, end = lines[:, :, :1], lines[:, :, 1:]
        length = ((end - start) ** 2).sum(-1, keepdim=True).sqrt() + 1e-3
        direction = (end - start) / length
        shares = (torch.arange(_SAMPLES, device=maps.device)[:, None] + 0.5) / _SAMPLES
        beyond = direction * torch.tensor(_BEYOND_ENDS, device=maps.device)[:, None]
        points = torch.cat([start + (end - start) * shares, start - beyond, end + beyond], 2)
        inside = torch.cat([start, end], 2).clamp(0.5, side - 0.5) - torch.cat([start, end], 2)
        # Ends on the border are sampled half a cell inside it, and what lies beyond reads as zero.
        nudge = torch.cat([inside[:, :, :1] * 0 * shares, inside.repeat_interleave(len(_BEYOND_ENDS), 2)], 2)
        samples = functional.grid_sample(maps, (points + nudge) * (2 / side) - 1, align_corners=False)
        samples = samples.permute(0, 2, 3, 1)
        along = samples[:, :, :_SAMPLES].unflatten(2, (_POOLED, -1))
        cos, sin = direction[..., :1], direction[..., 1:]
        doubled = torch.cat([cos * cos - sin * sin, 2 * cos * sin], -1)
        agreement = (along[..., fields.DIRECTION] * doubled[:, :, None]).sum(-1).mean(3)
        gaps = along[..., fields.LINE.start].amax(3)
        parts = along.mean(3), samples[:, :, _SAMPLES:], lines * (2 / side) - 1, doubled, length.log() - 2
        tokens = self.hidden(torch.cat([*(part.flatten(2) for part in parts), agreement, gaps], 2))
        for block in self.relations:
            tokens = block(tokens, lines)
        return self.output(tokens)

    def forward(self, maps: Tensor, lines: Tensor) -> Tensor:
        return self.logits(maps, lines).softmax(-1)


class LayoutNetwork(nn.Module):
    def __init__(self, shape: Shape, representation: Representation) -> None:
        super().__init__()
        self.fields = FieldNetwork(shape, representation)
        self.classifier = HawpClassifier(shape) if shape.hawp else LineClassifier(shape)
        if shape.room_width:
            channels = torch.arange(shape.channels)
            self.room = RoomNetwork(sum(len(channels[part]) for part in fields.GATHERED) + 1, shape.room_width)
