"""Gives lines and junctions lasting ids, and carries them from one detection to any time near it."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from evlayout_ros.tracking.alignment import best_rotation, pairs_by_likeness, refinement, similarity
from evlayout_ros.tracking.tracks import TRACK, as_tracks, facing, fused, in_view
from evlayout_ros.wireframe import ENDPOINT, Tracked, Wireframe
from evstream.geometry.frames import turn
from evstream.geometry.lens import Lens, points_along, spans_within
from evstream.geometry.motion import Gyro

_MOST_LINES = 48
_GAIN = 0.25
_MISS_WEIGHT = 0.7  # An edge that the camera moves along gives no events, so a miss says less than a find.
_TELLING_RADIANS = 0.1  # Less of a line in view is easily missed.
_TWIN_SCORE = 0.85  # What a line needs to be shown beside another of its kind.
_LEAST_SCORE = 0.04
_HOLD_SHARE = 0.5  # Of the threshold: a line that is shown stays until its score falls this far.
_TOLERANCE = 0.06  # Of the field of view.
_FASTEST_TURN = 13.0
_GYRO_BIAS = 0.1  # Up to this many rad/s, a gyro is wrong if the events show no motion.
_BLIND_RADIANS = 1.0  # How far the gyro alone is trusted to carry a line.
_CORRECTED_SHARE = 0.75  # Of a turn that other lines have confirmed.
_COAST_US = 70_000
_ACCELERATION_TRUST = 0.7


class _SeenMotion(NamedTuple):
    """How the picture turns by the detections alone, per microsecond."""

    velocity: np.ndarray = np.zeros(3)  # The mean since the detection before,
    elapsed: int = 0  # which was this long ago.
    acceleration: np.ndarray = np.zeros(3)

    def after(self, rotation: np.ndarray | None, elapsed: int) -> "_SeenMotion":
        if rotation is None:
            return _SeenMotion(self.velocity / 2)
        velocity = cv2.Rodrigues(rotation)[0].ravel() / elapsed
        change = _ACCELERATION_TRUST * (velocity - self.velocity) if self.elapsed else np.zeros(3)
        return _SeenMotion(velocity, elapsed, 2 * change / (elapsed + self.elapsed))

    def rotation(self, ahead: int) -> np.ndarray:
        return turn(*(self.velocity + self.acceleration * (self.elapsed + ahead) / 2) * ahead)


class Tracker:
    """Tracks are rays in the optical frame at the time of the last update."""

    def __init__(self, lens: Lens, first_id: int = 1) -> None:
        self.lens, self.next_id = lens, first_id
        self.gyro: Gyro | None = None
        self._tracks: np.ndarray = np.zeros(0, TRACK)
        self._time: int | None = None
        self._seen_motion = _SeenMotion()
        self._is_still = True

    def clear(self) -> None:
        self._tracks = self._tracks[:0]

    def is_turning(self, t: int) -> bool:
        """Whether a gyro shows a turn just before `t` that cannot be its own bias."""
        rotation = self.gyro.rotation(t - _COAST_US, t) if self.gyro else None
        return rotation is not None and _angle(rotation) > 2 * _GYRO_BIAS * _COAST_US / 1e6

    def hold(self, t: int) -> None:
        """Move on to `t`, where the events showed no motion."""
        self._is_still, self._seen_motion = True, _SeenMotion()
        self._carry(t)

    def update(self, t: int, found: Wireframe, evidence: float, threshold: float) -> None:
        """`found` is in the pixels of `lens.straight`, and `evidence` runs from 0 to 1.

        A poor window changes little, so a camera may slow and stop.
        """
        elapsed = max(t - (self._time or 0), 1) if self._time is not None else 1
        self._is_still = False
        carried, by_gyro = self._carry(t)
        seen = as_tracks(found, self.lens.straight)[found.line_scores > _LEAST_SCORE]
        rows, columns, correction = self._align(seen, 0.0 if by_gyro else min(_FASTEST_TURN * elapsed / 1e6, 0.6))
        self._seen_motion = self._seen_motion.after(correction @ carried if len(rows) > 1 else None, elapsed)

        tracks, gain = self._tracks, _GAIN * evidence
        if len(rows) > 1:
            tracks["blind"] -= _CORRECTED_SHARE * _angle(carried)
        partners = facing(tracks[rows], seen["rays"][columns])
        self._name_junctions(seen, partners, columns)
        new = np.delete(np.arange(len(seen)), columns)
        seen["id"][new] = self._new_ids(len(new))
        if tracks["shown"].any():
            seen["scores"][new] *= 2 * gain
        seen[columns] = fused(partners, seen[columns], gain, self._tolerance, self.lens)

        tracks = np.concatenate([seen, self._faded(np.delete(tracks, rows), seen, gain)])
        scores = tracks["scores"].max(1)
        needed = np.where(tracks["shown"], _HOLD_SHARE * threshold, threshold)
        rising = np.flatnonzero(~tracks["shown"] & (scores >= threshold))
        needed[rising[self._have_twins(tracks[rising], tracks[tracks["shown"]])]] = max(threshold, _TWIN_SCORE)
        tracks["shown"] = scores >= needed
        tracks["was_shown"] |= tracks["shown"]
        # A line that was once shown is remembered, so that it has its old id if it is found again.
        standing = scores + _LEAST_SCORE * tracks["was_shown"]
        self._tracks = tracks[np.argsort(-standing, kind="stable")[: min((standing > _LEAST_SCORE).sum(), _MOST_LINES)]]

    def _faded(self, missed: np.ndarray, seen: np.ndarray, gain: float) -> np.ndarray:
        """Only in view does a miss count. A missed line that lies on a shown one is that line's double."""
        parts, lengths = in_view(missed["rays"], self.lens)
        missed["scores"] *= 1 - _MISS_WEIGHT * gain * np.minimum(lengths / _TELLING_RADIANS, 1)[:, None]
        return missed[~(similarity(parts, seen["rays"][seen["shown"]], self._tolerance) > 0.4).any(1) | (lengths == 0)]

    def _have_twins(self, tracks: np.ndarray, shown: np.ndarray) -> np.ndarray:
        """Beside a line of the same kind, a second one is more often its shadow or frame than a line."""
        if not len(tracks):
            return np.empty(0, bool)
        parts, others = (in_view(own["rays"], self.lens)[0] for own in (tracks, shown))
        same_kind = tracks["scores"].argmax(1)[:, None] == shown["scores"].argmax(1)
        return (same_kind & (similarity(parts, others, 2 * self._tolerance) > 0.2)).any(1)

    def at(self, t: int, hidden_too: bool = False) -> Tracked:
        tracks = self._tracks if hidden_too else self._tracks[self._tracks["shown"]]
        if not len(tracks):
            return Tracked()
        rays = tracks["rays"] @ self._motion(t)[0].T
        spans = spans_within(rays, self.lens.borders * (1, 1, 1.002))
        visible = spans[:, 1] - spans[:, 0] > 0.02
        tracks, spans = tracks[visible], spans[visible]
        ends = self.lens.pixels(points_along(rays[visible], spans)).clip(0, self.lens.size).reshape(-1, 2)
        is_cut = (spans != (0, 1)).ravel()
        # A junction that has left the picture gives way to one on the border for each of its lines.
        ids = np.where(
            is_cut, (1 << 31) + 2 * tracks["id"].repeat(2) + np.tile([0, 1], len(tracks)), tracks["end_ids"].ravel()
        )
        ids, first, owners = np.unique(ids % (1 << 32), return_index=True, return_inverse=True)
        wireframe = Wireframe(
            ends[first][owners].reshape(-1, 2, 2),
            tracks["scores"].argmax(1),
            tracks["scores"].max(1),
            ends[first],
            np.where(is_cut, ENDPOINT, tracks["end_kinds"].ravel())[first],
            np.where(is_cut, tracks["scores"].max(1).repeat(2), tracks["end_scores"].ravel())[first],
        )
        return Tracked(wireframe, tracks["id"], ids)

    @property
    def _tolerance(self) -> float:
        return _TOLERANCE * self.lens.field_of_view

    def _motion(self, t: int) -> tuple[np.ndarray, bool]:
        """How directions have turned since the last update, and whether a gyro says so."""
        if self._time is None:
            return np.eye(3), False
        if self.gyro and (rotation := self.gyro.rotation(self._time, t)) is not None:
            is_bias = self._is_still and _angle(rotation) < _GYRO_BIAS * abs(t - self._time) / 1e6
            return (np.eye(3) if is_bias else rotation), True
        return self._seen_motion.rotation(min(max(t - self._time, -_COAST_US), _COAST_US)), False

    def _carry(self, t: int) -> tuple[np.ndarray, bool]:
        rotation, by_gyro = self._motion(t)
        self._time = t
        self._tracks["rays"] = self._tracks["rays"] @ rotation.T
        self._tracks["blind"] += _angle(rotation)
        self._tracks = self._tracks[self._tracks["blind"] < _BLIND_RADIANS]
        return rotation, by_gyro

    def _align(self, seen: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Turns the tracks onto what is seen. Returns the pairs, and that turn."""
        tracks, correction = self._tracks, np.eye(3)
        if not len(tracks) or not len(seen):
            return np.empty(0, int), np.empty(0, int), correction
        strengths = tracks["scores"].max(1, keepdims=True) + 1e-12
        same_kind = np.sqrt(tracks["scores"] / strengths @ seen["scores"].T)
        claims = np.sqrt(np.where(tracks["was_shown"][:, None], 1, strengths))
        weights = claims * (same_kind + 0.2 * np.sqrt(seen["scores"].max(1)))
        lines = in_view(seen["rays"], self.lens)[0]
        if reach:
            correction = best_rotation(tracks["rays"], lines, weights, self._tolerance, reach)
        for _ in range(2):
            parts, lengths = in_view(tracks["rays"] @ correction.T, self.lens)
            scores = similarity(parts, lines, self._tolerance) * weights * (lengths[:, None] > 0)
            rows, columns = pairs_by_likeness(scores)
            correction = refinement(parts[rows], lines[columns], scores[rows, columns] ** 2) @ correction
        tracks["rays"] = tracks["rays"] @ correction.T
        return rows, columns, correction

    def _name_junctions(self, seen: np.ndarray, partners: np.ndarray, columns: np.ndarray) -> None:
        """A junction takes the id of the nearby end of its line's track."""
        own, names = seen[columns], dict[int, int]()
        is_same = np.linalg.norm(own["rays"] - partners["rays"], axis=2) < self._tolerance
        is_same |= (
            (own["end_kinds"] == ENDPOINT) & (partners["end_kinds"] == ENDPOINT) & (own["open"] == partners["open"])
        )
        for index, name in zip(own["end_ids"][is_same].tolist(), partners["end_ids"][is_same].tolist(), strict=True):
            if name not in names.values():
                names.setdefault(index, name)
        indices = seen["end_ids"].ravel().tolist()
        unnamed = sorted(set(indices) - set(names))
        names |= zip(unnamed, self._new_ids(len(unnamed)).tolist(), strict=True)
        seen["end_ids"] = np.reshape([names[index] for index in indices], (-1, 2))

    def _new_ids(self, count: int) -> np.ndarray:
        self.next_id += count
        return np.arange(self.next_id - count, self.next_id) % (1 << 30)


def _angle(rotation: np.ndarray) -> float:
    return math.acos(min(max((rotation.trace() - 1) / 2, -1), 1))
