"""Simulated turns for the room network: the arrays that workers make of them, and their losses."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from evlayout_ros import simulation
from evlayout_ros.detection import fields
from evlayout_ros.detection.representations import Representation
from evlayout_ros.mapping.cylinder import RAYS, ROWS, TAPER
from evlayout_ros.network.room_network import RoomNetwork
from evlayout_ros.simulation.panorama import random_panoramas
from evlayout_ros.simulation.textures import Textures
from evlayout_ros.simulation.turns import random_belief, random_turn
from evlayout_ros.training.pixels import simulated_windows, transformed
from evlayout_ros.training.targets import room_targets
from evlayout_ros.wireframe import Wireframe
from evstream.simulation.rng import Rng
from evstream.training.pool import SceneCache, ScenePool, fresh_scenes
from evstream.training.task import Batch

_ROW_SIGMA = 0.6
_UNSEEN_WEIGHT = 0.05


class SimulatedTurns:
    def __init__(self, side: int, windows: int, scenery: Path | None, pooled: int, uses: int, cache: bool) -> None:
        self._side, self._windows, self._pooled, self._uses = side, windows, pooled, uses
        self._textures = Textures(scenery)
        files = sorted(scenery.resolve().rglob("*")) if scenery else None
        self._cache = SceneCache(simulation, "panoramas", files) if cache else None

    def training(self, rng: Rng) -> Iterator[tuple[dict[str, np.ndarray], list[Wireframe]]]:
        """Each turn makes two examples of its room: from all its windows, and from the first alone."""
        fresh = fresh_scenes(lambda own: next(random_panoramas(own, self._textures)), rng, self._cache)
        pool = ScenePool(fresh, self._pooled, self._uses, rng)
        while True:
            turn = random_turn(room := pool.draw(), self._windows, rng)
            beliefs = np.stack([random_belief(turn, is_single, rng) for is_single in (False, True)])
            targets = [room_targets(room.lines @ np.linalg.inv(belief).T, room.line_kinds) for belief in beliefs]
            is_noise, projections = rng.arrays.random(self._windows) < 0.015, turn.projections
            numbers = {
                "to_room": np.linalg.inv(projections),
                "flows": turn.flows,
                "views": turn.views,
                "is_noise": is_noise,
                "from_level": projections @ beliefs[:, None],
                "heights": np.array([room.camera_height * rng.around(1, 0.08) * rng.happens(0.6) for _ in beliefs]),
            }
            arrays = {name: own.astype(np.float32) for name, own in numbers.items()} | {"panoramas": room.picture}
            arrays |= zip(("rows", "corners", "outlines"), map(np.stack, zip(*targets, strict=True)), strict=True)
            truths = zip(turn.truths(self._side), is_noise, strict=True)
            yield arrays, [Wireframe() if is_blank else truth for truth, is_blank in truths]


def on_cylinder(maps: Tensor, from_level: Tensor, rays: Tensor) -> Tensor:
    """What `Cylinder.means` holds after each turn's windows, with gradients. Both have turns and windows first."""
    points = transformed(rays, from_level.flatten(0, 1))
    places = (points[..., :2] / points[..., 2:].clamp(min=1e-3)).clamp(-1.5, 1.5)
    tapers = ((1 - places.abs()) / TAPER).clamp(0, 1).prod(3).unflatten(0, maps.shape[:2])[:, :, None]
    # A rim repeats the border, and beyond it nothing is sampled, which spares most of the work.
    side, rimmed = maps.shape[-1], functional.pad(maps.flatten(0, 1), (1, 1, 1, 1), "replicate")
    sampled = functional.grid_sample(rimmed, places * (side / (side + 2)), align_corners=False)
    means = (sampled.unflatten(0, maps.shape[:2]) * (tapers / (tapers.sum(1, keepdim=True) + 1e-9))).sum(1)
    return torch.cat([means, tapers.amax(1)], 1).permute(0, 2, 3, 1)


def windows_of(turns: Batch, representation: Representation) -> tuple[Tensor, Tensor]:
    with torch.autocast(turns["flows"].device.type, enabled=False):
        return simulated_windows(
            representation, *(turns[name] for name in ("panoramas", "to_room", "flows", "is_noise"))
        )


def cylinders_of(turns: Batch, maps: Tensor, rays: Tensor) -> Tensor:
    """Two for each turn. `maps` are those of the turns' windows, in order."""
    from_level = turns["from_level"]
    with torch.autocast(maps.device.type, enabled=False):
        kept = torch.cat([maps[:, part] for part in fields.GATHERED], 1).unflatten(0, (len(from_level), -1))
        whole, single = on_cylinder(kept, from_level[:, 0], rays), on_cylinder(kept[:, :1], from_level[:, 1, :1], rays)
    return torch.stack([whole, single], 1).flatten(0, 1)


class TurnLosses(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("rays", torch.from_numpy(RAYS), False)

    def forward(self, room: RoomNetwork, maps: Tensor, batch: Batch) -> dict[str, Tensor]:
        means = cylinders_of(batch, maps, self.get_buffer("rays"))
        borders, corners, outlines = room.logits(means, batch["heights"].flatten())
        rows, seen = batch["rows"].flatten(0, 1), means[..., -1].detach()
        weights = _UNSEEN_WEIGHT + seen.amax(1)
        own_rows = torch.arange(ROWS, device=rows.device).reshape(2, -1, 1)
        wanted = (-(((own_rows - rows.nan_to_num()[:, :, None]) / _ROW_SIGMA) ** 2) / 2).softmax(2)
        of_borders = (-(wanted * borders.log_softmax(2)).sum(2) * rows.isfinite()).mean(1)
        entropy = functional.binary_cross_entropy_with_logits
        of_corners = entropy(corners, batch["corners"].flatten(0, 1), reduction="none")
        of_outlines = entropy(outlines, batch["outlines"].flatten(0, 1) / 255, reduction="none").sum(1)
        misses = (maps[:, fields.VIEW].mean((2, 3)).view_as(batch["views"]) - batch["views"]).abs() * (
            1 - batch["is_noise"][..., None]
        )
        return {
            "borders": (of_borders * weights).sum() / weights.sum(),
            "corners": 4 * (of_corners * weights).sum() / weights.sum(),
            "outlines": 6 * (of_outlines * seen).sum() / seen.sum(),
            "view": 4 * misses[..., 0].mean() + misses[..., 1:].mean((0, 1)).sum(),
        }
