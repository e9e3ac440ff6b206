"""The paper's three losses (lines, junctions and classes), and those of the room network."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from evlayout_ros.detection import fields
from evlayout_ros.detection.proposals import MAX_LINES, propose
from evlayout_ros.detection.representations import Representation
from evlayout_ros.network.hawp_classifier import HawpClassifier
from evlayout_ros.network.layout_network import LayoutNetwork
from evlayout_ros.training import hawp
from evlayout_ros.training.targets import FIELD_WEIGHT, OFFSET_WEIGHT, line_targets
from evlayout_ros.training.turns import TurnLosses, windows_of
from evlayout_ros.wireframe import LINE_KINDS, Wireframe
from evstream.simulation.rng import Rng
from evstream.training.task import Batch

_TRUE_LINES = 8  # Sometimes added to a window's proposals, of which there are none at first.


class Objective(torch.nn.Module):
    """A batch's single windows come first, then those of its turns. The classifier takes as many as have `truths`."""

    def __init__(self, layout: LayoutNetwork, representation: Representation) -> None:
        super().__init__()
        self.layout, self._representation, self.turn_losses = layout, representation, TurnLosses()

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        singles = len(batch.get("pictures", ()))
        inputs = [(batch["pictures"], batch["timings"])] if singles else []
        if has_turns := "panoramas" in batch:
            inputs.append(windows_of(batch, self._representation))
        pictures, timings = map(torch.cat, zip(*inputs, strict=True))
        pictures = pictures.contiguous(memory_format=torch.channels_last)
        logits = self.layout.fields.logits(pictures, timings).float().contiguous()
        maps, truths = self.layout.fields.maps(logits), batch["truths"]
        arrays, rng = maps[: len(truths)].detach().cpu().numpy(), Rng(batch["seed"])
        losses = _dense_losses(logits, batch["targets"])
        if has_turns:
            losses |= self.turn_losses(self.layout.room, maps[singles:], batch)
        if isinstance(classifier := self.layout.classifier, HawpClassifier):
            # Its junction loss replaces ours. Our line maps are still learned, since the node gathers them.
            losses |= hawp.field_losses(logits, maps, batch)
            return losses | {"classes": hawp.class_loss(classifier, maps[: len(truths)], arrays, truths, rng)}
        return losses | {"classes": self._class_loss(maps[: len(truths)], arrays, truths, rng)}

    def _class_loss(self, maps: Tensor, arrays: np.ndarray, truths: list[Wireframe], rng: Rng) -> Tensor:
        lines = np.zeros((len(truths), MAX_LINES + _TRUE_LINES, 2, 2), np.float32)
        targets = np.zeros((*lines.shape[:2], 1 + len(LINE_KINDS)), np.float32)
        for index, (own, truth) in enumerate(zip(arrays, truths, strict=True)):
            proposed = propose(own).lines
            if len(proposed) < _TRUE_LINES and rng.happens(0.2):
                true = truth.lines[:_TRUE_LINES]
                proposed = np.concatenate([proposed, true + rng.arrays.normal(0, 0.3, true.shape)])
            lines[index, : len(proposed)] = proposed
            targets[index, : len(proposed)] = line_targets(proposed, truth, maps.shape[-1])
        used = max(1, targets.any((0, 2)).sum())
        proposals, wanted = (torch.from_numpy(part[:, :used]).to(maps.device) for part in (lines, targets))
        return -(wanted * self.layout.classifier.logits(maps, proposals).log_softmax(-1)).sum() / (15 * len(truths))


def _dense_losses(logits: Tensor, targets: Tensor) -> dict[str, Tensor]:
    def regression(channels: slice, weight: int) -> Tensor:
        errors = (logits[:, channels] - targets[:, channels]).abs().sum(1)
        return (errors * targets[:, weight]).sum() / (targets[:, weight].sum() + 1)

    # Both maps are mostly empty, so their means are scaled up to count as much as the rest.
    kinds = 6 * functional.cross_entropy(logits[:, fields.LINE], targets[:, fields.LINE])
    heat = 30 * functional.binary_cross_entropy_with_logits(logits[:, fields.JUNCTION], targets[:, fields.JUNCTION])
    return {
        "lines": kinds + 0.7 * regression(fields.FOOT, FIELD_WEIGHT) + 0.7 * regression(fields.DIRECTION, FIELD_WEIGHT),
        "junctions": heat + 0.3 * regression(fields.OFFSET, OFFSET_WEIGHT),
    }
