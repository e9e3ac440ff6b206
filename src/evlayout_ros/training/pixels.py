"""The events of many windows at once, from panoramas, as the network's pictures. It runs on the training device.

Each pixel has dynamics: it lags behind the light, more so in the dark, it must cross a dead band before it fires after
a reversal, and its refractory time caps its rate. While a camera turns steadily, all pixels that pass a point of the
room have come the same way, so one short trail behind each point gives its rate for the whole window.
"""

import math
from itertools import pairwise

import torch
from torch import Tensor
from torch.nn import functional

from evlayout_ros.detection.representations import PATCH, RATE_BINS, Representation
from evstream.training.draws import Draws, spread

SIMULATED_KIND = "split_voxel_grid"
_FINER = 1.5  # Sensors resolve more than the network's picture does.
_TRAIL = (20, 9, 4.5, 2.5, 1.5, 0.5, -0.5)  # Pixels behind a point.


def _patchy(draw: Draws, deviation: float, side: int) -> Tensor:
    return spread((draw.between(-1.7, 1.7, 1, 4, 5) * draw.between(0, deviation)).exp(), side)


def _points(side: int, device: torch.device) -> Tensor:
    steps = (torch.arange(side, device=device) + 0.5) * (2 / side) - 1
    return torch.stack([*torch.meshgrid(steps, steps, indexing="xy"), torch.ones(side, side, device=device)], 2)


def transformed(points: Tensor, matrices: Tensor) -> Tensor:
    """From (rows, columns, 3) and (..., 3, 3) to (..., rows, columns, 3)."""
    return (points.flatten(0, 1) @ matrices.mT).unflatten(-2, points.shape[:2])


def _flow(points: Tensor, flows: Tensor) -> Tensor:
    """With a mean speed of 1."""
    change = transformed(points, flows)
    flow = change[..., :2] - points[..., :2] * change[..., 2:]
    return flow / flow[:, ::8, ::8].norm(dim=3, keepdim=True).mean((1, 2), keepdim=True)


def _sampled(pictures: Tensor, places: Tensor, mode: str = "bilinear") -> Tensor:
    return functional.grid_sample(pictures, places, mode, padding_mode="border", align_corners=False)


def _views(panoramas: Tensor, to_room: Tensor, points: Tensor) -> Tensor:
    x, y, z = transformed(points, to_room).flatten(1, 2).unbind(3)
    rows, columns = panoramas.shape[1:]
    places = torch.stack([y.atan2(x) / -math.pi, z.atan2(x.hypot(y)) * (-columns / rows / math.pi)], 3)
    return _sampled(panoramas[:, None].float(), places, "bicubic").reshape(-1, 1, *points.shape[:2])


def _as_sensed(views: Tensor, draw: Draws) -> Tensor:
    """Through some lens, with a dark current that flattens shadows, and perhaps a limit that flattens lamps."""
    views = (views - views.mean((2, 3), keepdim=True)) * draw.log_between(0.8, 1.8)
    views = views.minimum(draw.log_between(0.6, 8)).logaddexp(draw.between(-6, -1.2))
    blurred = functional.avg_pool2d(views, 3, 1, 1, count_include_pad=False)
    return views.lerp(blurred, draw.between(-1.5, 0.7)) + torch.randn_like(views) * draw.log_between(0.001, 0.015)


def _rates(views: Tensor, points: Tensor, flow: Tensor, draw: Draws) -> Tensor:
    """Of OFF and ON events, for each pixel that the picture moves."""
    side = views.shape[-1]
    threshold, step = draw.log_between(0.1, 0.4), flow * (draw.between(0.8, 1.3) * 2 / side)
    lag = draw.log_between(0.03, 1.2) * (-0.5 * views).exp().clamp(0.3, 4)
    band = threshold * draw.between(0.1, 0.55)
    level = _sampled(views, points[..., :2] + _TRAIL[0] * step)
    fired = before = level + band * ((2 * torch.rand_like(level) - 1) * draw.log_between(0.8, 4)).clamp(-1, 1)
    for last, behind in pairwise(_TRAIL):
        level = _sampled(views, points[..., :2] + behind * step).lerp(level, ((behind - last) / lag).exp())
        before, fired = fired, level + (fired - level).clamp(-band, band)
    change = (fired - before) / threshold * _patchy(draw, 0.5, side)
    change = change / (1 + change.abs() / draw.log_between(0.5, 12))
    balance = draw.log_between(0.7, 1.4)
    return torch.cat([-change / balance, change * balance], 1).relu()


def _over_time(rates: Tensor, flows: Tensor, draw: Draws) -> Tensor:
    """As (windows, polarities, slices, side, side). Most windows have been turned to their end, more or less well."""
    side = rates.shape[-1]
    points = _points(side, rates.device)
    flow, is_turned = _flow(points, flows), draw.happens(0.7)
    swept = torch.where(is_turned, draw.log_between(0.002, 0.14), draw.log_between(0.002, 0.08))
    left = torch.where(is_turned, draw.between(-0.12, 0.12), 1.0)
    bend, speeding = flow.flip(3) * draw.between(-0.15, 0.15, 1, 1, 2), draw.between(-0.7, 0.7)
    slices = []
    for index in range(RATE_BINS):
        age = 1 - (index + 0.5) / RATE_BINS
        path = (flow + bend * age) * (swept * age)
        in_view = ((points[..., :2] - path * (1 - left)).abs().amax(3) < 1)[:, None]
        slices.append(
            _sampled(rates, points[..., :2] + path * left, "nearest") * (in_view * (1 + speeding * (age - 0.5)))
        )
    return torch.stack(slices, 2)


@torch.no_grad()
def simulated_windows(
    representation: Representation, panoramas: Tensor, to_room: Tensor, flows: Tensor, is_noise: Tensor
) -> tuple[Tensor, Tensor]:
    """What `representation` gives for each window. The other arguments are over turns, then over their windows."""
    side, device, flows = representation.side, panoramas.device, flows.flatten(0, 1)
    draw, points = Draws(len(flows), device, (1, 1, 1)), _points(round(_FINER * side), device)
    views = _as_sensed(_views(panoramas, to_room, points), draw)
    rates = functional.interpolate(_rates(views, points, _flow(points, flows), draw), (side, side), mode="area")
    noise = _patchy(draw, 0.6, side) * (functional.interpolate(views, (side, side)) * draw.between(-0.5, 0.15)).exp()
    noise = noise * draw.between(0.3, 1, 2, 1, 1) + 2000 * (torch.rand_like(rates) < 1e-4 * draw.between(-8, 2))
    share = torch.where(draw.happens(0.8), draw.log_between(0.008, 0.25), draw.log_between(0.2, 0.7))
    share, total = share.maximum(is_noise.reshape(-1, 1, 1, 1)), draw.log_between(0.3, 5) * side**2 / RATE_BINS
    rates = rates * (total * (1 - share) / (rates.sum((1, 2, 3), keepdim=True) + 1e-6))
    noise = noise * (total * share / noise.sum((1, 2, 3), keepdim=True))
    expected = _over_time(rates * draw.between(0.55, 1.45, 1, side, side), flows, draw).add_(noise[:, :, None])
    counts = expected.add_(torch.rand_like(expected)).floor_()  # A pixel fires evenly, but from an unknown phase.
    times = (torch.arange(RATE_BINS, device=device) + 0.5) / RATE_BINS * (representation.bins - 1)
    shares = (1 - (times - torch.arange(representation.bins, device=device)[:, None]).abs()).relu()
    timings = functional.avg_pool2d(counts.sum(1), PATCH)
    mean = timings.mean((1, 2, 3), keepdim=True) + 1e-9
    pictures = (shares @ counts.flatten(3)).reshape(len(flows), -1, side, side)
    return (pictures * (2 / RATE_BINS / mean)).log1p(), timings / mean
