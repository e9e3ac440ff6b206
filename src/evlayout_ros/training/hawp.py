"""What HAWP's decoder learns from: its targets, its choice of proposals, and its losses. Positions are in cells."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from evlayout_ros.detection import fields
from evlayout_ros.detection.hawp import REACH, cell_centres, propose
from evlayout_ros.network.hawp_classifier import HawpClassifier
from evlayout_ros.network.layout_network import FieldNetwork
from evlayout_ros.wireframe import Wireframe
from evstream.simulation.rng import Rng

_LEAST_SINE = 0.1  # Of the angles to both ends. Nearer to an end, a cell says too little about it.
_JUNCTION_WEIGHTS = (0.4, 100.0, 100.0)
_MATCH, _MOST_JUNCTIONS = 1.5, 50
_MOST_PROPOSED, _MOST_TRUE, _MOST_FALSE = 300, 50, 10
_PADDING = -1


def hawp_targets(truth: Wireframe, side: int) -> dict[str, np.ndarray]:
    """`attraction` has the channels of `fields.ATTRACTION`, and is 0 where it does not count."""
    cells = cell_centres(side)
    attraction, nearest = np.zeros((4, side, side), np.float32), np.full((side, side), REACH)
    for start, end in truth.lines @ (1, 1j):
        along = (end - start) / (abs(end - start) + 1e-9)
        own = (cells - start) * along.conjugate()
        before, after, distance = own.real, abs(end - start) - own.real, abs(own.imag)
        heading = np.angle(-1j * own.imag * along) / (2 * np.pi) + 0.5
        angles = np.arctan2(np.where(own.imag > 0, (after, before), (before, after)), distance)
        counts = (np.sin(angles).min(0) > _LEAST_SINE) & (distance > 1e-3)
        gaps = np.hypot(distance, np.minimum(before, after).clip(max=0))
        values = np.stack([distance / REACH, heading, *angles / (np.pi / 2)]) * counts
        np.copyto(attraction, values, where=gaps < nearest)
        nearest = np.minimum(nearest, gaps)

    kinds, offsets = np.zeros((side, side), np.int64), np.zeros((2, side, side), np.float32)
    columns, rows = (corners := truth.junctions.astype(int).clip(0, side - 1)).T
    kinds[rows, columns], offsets[:, rows, columns] = 1 + truth.junction_kinds, (truth.junctions - corners - 0.5).T
    return {"attraction": attraction, "junction_kinds": kinds, "junction_offsets": offsets}


def field_losses(logits: Tensor, maps: Tensor, targets: dict[str, Tensor]) -> dict[str, Tensor]:
    """The residual learns how wrong the distance is."""
    errors = (maps[:, fields.ATTRACTION] - targets["attraction"]).abs()
    of_lines = errors[:, 0] + errors[:, 1:].mean(1) + (maps[:, fields.RESIDUAL] - errors[:, 0].detach()).abs()
    kinds, weights = targets["junction_kinds"], logits.new_tensor(_JUNCTION_WEIGHTS)
    of_kinds = functional.cross_entropy(FieldNetwork.junction_logits(logits), kinds, weights)
    of_offsets = (maps[:, fields.OFFSET] - targets["junction_offsets"]).abs().mean(1)
    return {
        "attraction": _mean(of_lines, targets["attraction"][:, 0] > 0),
        "junctions": of_kinds + 0.25 * _mean(of_offsets, kinds > 0),
    }


def class_loss(
    classifier: HawpClassifier, maps: Tensor, arrays: np.ndarray, truths: list[Wireframe], rng: Rng
) -> Tensor:
    """True lines count as much as false ones, however few they are."""
    drawn = [sampled_lines(*pair, rng) for pair in zip(arrays, truths, strict=True)]
    most = max(1, *(len(own) for own, _ in drawn))
    lines, classes = np.zeros((len(drawn), most, 2, 2), np.float32), np.full((len(drawn), most), _PADDING)
    for index, (own, own_classes) in enumerate(drawn):
        lines[index, : len(own)], classes[index, : len(own)] = own, own_classes
    proposals, wanted = (torch.from_numpy(part).to(maps.device) for part in (lines, classes))
    losses = functional.cross_entropy(classifier.logits(maps, proposals).mT, wanted.clamp(min=0), reduction="none")
    return _mean(losses, wanted > 0) + _mean(losses, wanted == 0)


def sampled_lines(maps: np.ndarray, truth: Wireframe, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    """Some proposals, some true lines and some false ones between true junctions. Class 0 is no line."""
    proposed = propose(maps, min(2 * len(truth.junctions) + 2, _MOST_JUNCTIONS)).lines
    places = np.unique(truth.junctions, axis=0)
    places = places[np.argsort(places[:, 1], kind="stable")]
    joining = places[np.transpose(np.triu_indices(len(places), 1))]
    lines, classes = [], []
    for own, limits in ((proposed, (_MOST_PROPOSED, _MOST_PROPOSED)), (joining, (_MOST_TRUE, _MOST_FALSE))):
        own_classes = _classes(own, truth)
        for is_wanted, most in zip((own_classes > 0, own_classes == 0), limits, strict=True):
            chosen = rng.arrays.permutation(np.flatnonzero(is_wanted))[:most]
            lines.append(own[chosen])
            classes.append(own_classes[chosen])
    return np.concatenate(lines), np.concatenate(classes)


def _classes(lines: np.ndarray, truth: Wireframe) -> np.ndarray:
    """That of the true line whose two ends each one matches."""
    ends, true = (lines @ (1, 1j))[:, None], truth.lines @ (1, 1j)
    gaps = np.minimum(abs(ends - true).max(2), abs(ends - true[:, ::-1]).max(2))
    return np.append(0, 1 + truth.line_kinds)[np.insert(gaps, 0, _MATCH, 1).argmin(1)]


def _mean(values: Tensor, counts: Tensor) -> Tensor:
    return (values * counts).sum() / counts.sum().clamp(min=1)
