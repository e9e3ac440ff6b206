"""Varies whole batches of crop sequences on the training device, so that a track can be shown many times.

Crops come and go as (sequence, window, column, row, channel). In between, channels come before columns.
"""

import math
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

from evstream.training.draws import Draws
from evt_ros.labels import LABELS, NONE, mirrored
from evt_ros.network.shape import EACH_WRIST, LANDMARKS, LOG_METRE
from evt_ros.tokens.crops import NEAR, ROOT_SCALE, WIDE
from evt_ros.training.examples import PIXEL_STEPS

_WIDE_CHANNELS = 2  # The last ones: the outline, and other regions.
_NEIGHBOUR_RADII = 3.5, 7.0


def augmented(batch: dict[str, Tensor], mirrors: bool = True) -> dict[str, Tensor]:
    """With its crops in the network's units. Without `mirrors`, labels need not be the built-in ones."""
    crops, labels = batch["crops"].permute(0, 1, 4, 2, 3), batch["labels"]
    draw = Draws(len(crops), crops.device)
    is_mirrored, is_warped = draw.happens(0.5 * mirrors), draw.happens(0.85)
    matrices = torch.eye(2, device=crops.device) + is_warped[:, None, None] * _distortions(draw)
    matrices[:, 0] *= 1 - 2 * is_mirrored[:, None].float()
    shifts = is_warped[:, None] * draw.around(0.1, 2)
    # A smooth bend gives another build and another path. It is too slight to move the landmarks.
    bends = (is_warped[:, None, None, None] * 0.07 * draw.field(2, 5, crops.shape[-1])).permute(0, 2, 3, 1)
    near, wide = (
        _resampled(part, view, (_offsets(view, crops) + bends - shifts[:, None, None]) @ _inverse(matrices).mT[:, None])
        for part, view in ((crops[:, :, :-_WIDE_CHANNELS], NEAR), (crops[:, :, -_WIDE_CHANNELS:], WIDE))
    )
    is_idle = ((labels == LABELS.index(NONE)) & (batch["weights"] > 0)).all(1)
    _add_others(near, wide, crops, is_idle, draw)
    _vary_contrast(near, wide, draw)
    varied = torch.cat([near, wide], 2).add_(1).sqrt_().sqrt_().sub_(1).mul_(ROOT_SCALE)
    if mirrors:
        labels = torch.where(is_mirrored[:, None], _mirrored_labels(labels.device)[labels], labels)
    return batch | {
        "crops": varied.permute(0, 1, 3, 4, 2).contiguous(),
        "contexts": _contexts(batch["contexts"], matrices, draw),
        "labels": labels,
        "poses": _poses(batch["poses"], matrices, shifts, is_mirrored),
    }


@cache
def _mirrored_labels(device: torch.device) -> Tensor:
    return torch.tensor([LABELS.index(mirrored(label)) for label in LABELS], device=device)


def _distortions(draw: Draws) -> Tensor:
    """Small turns, shears and stretches."""
    size, turn = draw.between(-0.12, 0.15), draw.around(0.07)
    return torch.stack([size, turn, -turn, size], 1).view(-1, 2, 2) + draw.between(-0.11, 0.11, 2, 2)


def _determinant(matrices: Tensor) -> Tensor:
    return matrices[:, 0, 0] * matrices[:, 1, 1] - matrices[:, 0, 1] * matrices[:, 1, 0]


def _inverse(matrices: Tensor) -> Tensor:
    """torch.linalg would make a GPU wait for the host."""
    a, b, c, d = matrices.flatten(1).unbind(1)
    return torch.stack([d, -b, -c, a], 1).view(-1, 2, 2) / _determinant(matrices)[:, None, None]


def _offsets(view: tuple[float, float], crops: Tensor) -> Tensor:
    """(column, row, 2): x and y of each pixel, in radii."""
    across = (torch.arange(crops.shape[-1], device=crops.device) * 2 + 1) / crops.shape[-1] - 1
    return torch.stack(torch.meshgrid(*[view[0] * across + view[1] * across**3] * 2, indexing="ij"), 2)


def _resampled(crops: Tensor, view: tuple[float, float], offsets: Tensor) -> Tensor:
    """The event densities that `crops` of this view show at `offsets`."""
    (linear, cubic), side = view, crops.shape[-1]
    scale = 2 * math.sqrt(linear / cubic / 3)
    across = scale * torch.sinh(torch.asinh(3 * offsets / linear / scale) / 3)  # The cubic's one real root.
    # Interpolating blurs, so every other sequence takes the nearest pixel.
    across[::2] = (torch.floor((across[::2] + 1) * side / 2) * 2 + 1) / side - 1
    planes = crops.to(torch.float32, memory_format=torch.contiguous_format).flatten(1, 2)
    sampled = functional.grid_sample(planes, across.flip(3), align_corners=False).view(crops.shape)
    return sampled.div_(PIXEL_STEPS * ROOT_SCALE).add_(1).square_().square_().sub_(1)


def _each(values: Tensor) -> Tensor:
    return values.view(*values.shape, *[1] * (5 - values.ndim))


def _add_others(near: Tensor, wide: Tensor, crops: Tensor, is_idle: Tensor, draw: Draws) -> None:
    """Another sequence of the batch becomes a neighbour or, if it shows no gesture, faint clutter in the region."""
    place = torch.stack([draw.between(*_NEIGHBOUR_RADII) * draw.around(1).sign(), draw.around(1.2)], 1)
    offsets = (_offsets(WIDE, crops) - place[:, None, None]) * draw.between(0.7, 1.5, 1, 1, 1)
    strength = _each(draw.happens(0.2) * draw.around(0.8).exp())
    wide[:, :, :1] += _resampled(crops[:, :, -2:-1].roll(1, 0), WIDE, offsets) * strength
    wide[:, :, 1:] += _resampled(crops[:, :, -3:-2].roll(1, 0), NEAR, offsets) * strength
    clutter = _each((is_idle & draw.happens(0.4)) * draw.between(0, 0.5) ** 2)
    near += (near * clutter).roll(2, 0)


def _vary_contrast(near: Tensor, wide: Tensor, draw: Draws) -> None:
    """What is behind a limb decides how many events it gives, and a body that keeps still gives hardly any."""
    _, windows, channels, side, _ = near.shape
    patches = (draw.field(1, 7, side) * draw.between(0, 0.8, 1, 1, 1)).exp()[:, None]
    near *= patches * _each((draw.around(0.2, 1) + draw.around(0.1, windows)).exp())
    grain = draw.between(-1, 1, windows, channels, side, side).mul_(_each(draw.between(0, 1) ** 2))
    near *= grain.add_(1)
    wide *= (draw.field(_WIDE_CHANNELS, 6, side) * 0.5 + draw.around(0.5, _WIDE_CHANNELS, 1, 1)).exp()[:, None]
    # Noise hides a faint outline.
    specks = draw.between(0, 1, 1, side, side) ** 6 * (draw.happens(0.3) * draw.between(0, 1.5))[:, None, None, None]
    wide[:, :, 0] += specks
    near.clamp_(min=0)
    wide.clamp_(min=0)


def _contexts(contexts: Tensor, matrices: Tensor, draw: Draws) -> Tensor:
    varied = contexts.clone()
    varied[..., :2] = contexts[..., :2] @ matrices.mT
    varied[..., :3] += draw.around(0.03, contexts.shape[1], 3)
    varied[..., 3] += draw.around(0.15, 1)
    # Without its age, a new track looks like an old region that does something else, and the memory must let go.
    varied[..., 4] *= draw.happens(0.75, 1)
    return varied


def _poses(poses: Tensor, matrices: Tensor, shifts: Tensor, is_mirrored: Tensor) -> Tensor:
    varied = poses.clone()
    points = poses[..., LANDMARKS].unflatten(2, (3, 2)) @ matrices.mT[:, None] + shifts[:, None, None]
    swapped = torch.cat([points[:, :, :1], points[:, :, 1:].flip(2)], 2)
    varied[..., LANDMARKS] = torch.where(is_mirrored[:, None, None, None], swapped, points).flatten(2)
    wrists = poses[..., EACH_WRIST]
    varied[..., EACH_WRIST] = torch.where(is_mirrored[:, None, None], wrists.roll(wrists.shape[2] // 2, 2), wrists)
    varied[..., LOG_METRE] += _determinant(matrices).abs().log()[:, None] / 2
    return varied
