"""HAWP's line classifier, with a class for each kind of line."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from evlayout_ros.detection import fields
from evlayout_ros.network.shape import Shape
from evlayout_ros.wireframe import LINE_KINDS

_SAMPLES, _POOLED = 32, 8


class HawpClassifier(nn.Module):
    """Line-of-interest pooling, then two hidden layers. Its classes are no line, then each kind."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        inputs, width = shape.line_features * _POOLED, shape.classifier_width
        self.hidden = nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU())
        self.output = nn.Linear(width, 1 + len(LINE_KINDS))

    def logits(self, maps: Tensor, lines: Tensor) -> Tensor:
        start, end = (lines * (2 / maps.shape[-1]) - 1).chunk(2, 2)
        points = start + (end - start) * torch.linspace(0, 1, _SAMPLES, device=maps.device)[:, None]
        features = maps[:, fields.CHANNELS : fields.ATTRACTION.start]
        samples = functional.grid_sample(features, points, padding_mode="border", align_corners=False)
        pooled = samples.unflatten(3, (_POOLED, -1)).amax(4)
        return self.output(self.hidden(pooled.transpose(1, 2).flatten(2)))

    def forward(self, maps: Tensor, lines: Tensor) -> Tensor:
        return self.logits(maps, lines).softmax(-1)
