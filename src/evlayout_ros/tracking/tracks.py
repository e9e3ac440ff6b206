"""What is known of each line, and how a detection adds to it. Ends are unit rays in the optical frame."""

import numpy as np

from evlayout_ros.tracking.alignment import onto_lines
from evlayout_ros.wireframe import ENDPOINT, LINE_KINDS, Wireframe
from evstream.geometry.lens import Lens, points_along, spans_within

_BORDER_SHARE = 0.015
_BEYOND_BORDER_RADIANS = 0.35
_NEW_PLACE_WEIGHT = 2.0  # A line's place is less sure to last than its score is.
_NEW_END_SUPPORT = 0.5

_END_FIELDS = [
    ("rays", float, (2, 3)),
    ("open", bool, 2),  # It runs off the picture, so its true end has not been seen.
    ("support", float, 2),
    ("end_ids", int, 2),
    ("end_kinds", int, 2),
    ("end_scores", float, 2),
]
TRACK = np.dtype([
    ("id", int), ("scores", float, len(LINE_KINDS)), ("shown", bool), ("was_shown", bool), ("blind", float),
    *_END_FIELDS,
])  # fmt: skip


def as_tracks(found: Wireframe, lens: Lens) -> np.ndarray:
    """`end_ids` are indices into the detection's junctions, until they are named."""
    tracks, ends, rays = np.zeros(len(found.lines), TRACK), found.end_junctions(), lens.rays(found.lines)
    tracks["scores"][np.arange(len(tracks)), found.line_kinds] = found.line_scores
    tracks["support"] = _NEW_END_SUPPORT * found.line_scores[:, None]
    tracks["end_ids"], tracks["end_kinds"] = ends, found.junction_kinds[ends]
    tracks["end_scores"] = found.junction_scores[ends]
    margins = np.minimum(found.lines, lens.size - found.lines) / lens.size
    tracks["open"] = (margins.min(2) < _BORDER_SHARE) & (tracks["end_kinds"] == ENDPOINT)
    # An open end is taken to go on, or the next turn would show where the border cut it.
    tracks["rays"] = _unit(rays + _unit(rays - rays[:, ::-1]) * _BEYOND_BORDER_RADIANS * tracks["open"][..., None])
    return tracks


def facing(tracks: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """Swaps the ends of those that run against their line."""
    against = ((tracks["rays"][:, 1] - tracks["rays"][:, 0]) * (lines[:, 1] - lines[:, 0])).sum(1) < 0
    for name, *_ in _END_FIELDS if against.any() else ():
        tracks[name][against] = tracks[name][against, ::-1]
    return tracks


def fused(old: np.ndarray, new: np.ndarray, gain: float, same_end_radians: float, lens: Lens) -> np.ndarray:
    """An end moves elsewhere on its line only once the detections against it outweigh those for it."""
    score = new["scores"].max(1, keepdims=True)
    weight = gain * _NEW_PLACE_WEIGHT * score
    trust = weight / (weight + (1 - gain) * old["scores"].max(1, keepdims=True) + 1e-12)
    is_near = (np.linalg.norm(old["rays"] - new["rays"], axis=2) < same_end_radians) & ~(old["open"] | new["open"])
    agrees = is_near | (old["open"] & new["open"])
    is_out_of_sight = new["open"] & ~old["open"] & ((old["rays"] @ lens.borders.T).min(2) < 0)
    support = np.where(is_out_of_sight, old["support"], (1 - gain) * old["support"] + gain * score * agrees)
    stays = is_out_of_sight | (~agrees & (support > new["support"]))

    rays = np.where(is_near[..., None], old["rays"], onto_lines(new["rays"], old["rays"]))
    rays += trust[..., None] * (new["rays"] - rays)
    for name, *_ in _END_FIELDS:
        new[name][stays] = old[name][stays]
    new["rays"] = _unit(np.where(stays[..., None], onto_lines(old["rays"], rays), rays))
    new["support"] = np.where(agrees | stays, support, new["support"])
    new["scores"] = (1 - gain) * old["scores"] + gain * new["scores"]
    for name in ("id", "shown", "was_shown"):
        new[name] = old[name]
    return new


def in_view(rays: np.ndarray, lens: Lens) -> tuple[np.ndarray, np.ndarray]:
    """The part of each line that is in the picture, and that part's length."""
    spans = spans_within(rays, lens.borders)
    parts = points_along(rays, spans)
    return parts, np.linalg.norm(parts[:, 1] - parts[:, 0], axis=1) * (spans[:, 0] < spans[:, 1])


def _unit(rays: np.ndarray) -> np.ndarray:
    return rays / (np.linalg.norm(rays, axis=2, keepdims=True) + 1e-12)
