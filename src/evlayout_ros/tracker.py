"""Gives lines and junctions lasting ids, and carries them from one detection to any time near it."""

import cv2
import numpy as np

from evlayout_ros.alignment import best_rotation, likeness, pairs_by_likeness, refinement
from evlayout_ros.wireframe import ENDPOINT, LINE_KINDS, Tracked, Wireframe
from evstream.frames import turn
from evstream.lens import Lens, points_along, spans_within
from evstream.motion import Gyro

_MOST_LINES = 48
_GAIN = 0.35
_LEAST_SCORE = 0.04
_HOLD_SHARE = 0.5  # Of the threshold: a line that is shown stays until its score falls this far.
_TOLERANCE = 0.03  # Of the field of view.
_FASTEST_TURN = 13.0
_GYRO_BIAS = 0.1  # Up to this many rad/s, a gyro is wrong if the events show no motion.
_BLIND_RADIANS = 1.0  # How far the gyro alone is trusted to carry a line.
_COAST_US = 70_000

_TRACK = np.dtype([
    ("id", int), ("rays", float, (2, 3)), ("scores", float, len(LINE_KINDS)), ("shown", bool), ("blind", float),
    ("end_ids", int, 2), ("end_kinds", int, 2), ("end_scores", float, 2),
])  # fmt: skip


class Tracker:
    """Tracks are rays in the optical frame at the time of the last update."""

    def __init__(self, lens: Lens, first_id: int = 1) -> None:
        self.lens, self.next_id = lens, first_id
        self.gyro: Gyro | None = None
        self._tracks: np.ndarray = np.zeros(0, _TRACK)
        self._time: int | None = None
        self._velocity: np.ndarray = np.zeros(3)  # As the events show it, per microsecond.
        self._is_still = True

    def clear(self) -> None:
        self._tracks = self._tracks[:0]

    def is_turning(self, t: int) -> bool:
        """Whether a gyro shows a turn just before `t` that cannot be its own bias."""
        rotation = self.gyro.rotation(t - _COAST_US, t) if self.gyro else None
        return rotation is not None and _angle(rotation) > 2 * _GYRO_BIAS * _COAST_US / 1e6

    def hold(self, t: int) -> None:
        """Move on to `t`, where the events showed no motion."""
        self._is_still, self._velocity = True, np.zeros(3)
        self._carry(t)

    def update(self, t: int, found: Wireframe, evidence: float, threshold: float) -> None:
        """`evidence` runs from 0 to 1. A poor window changes little, so a camera may slow and stop."""
        elapsed = max(t - (self._time or 0), 1) if self._time is not None else 1
        self._is_still = False
        carried, by_gyro = self._carry(t)
        seen = self._as_tracks(found)
        rows, columns, correction = self._align(seen, 0.0 if by_gyro else min(_FASTEST_TURN * elapsed / 1e6, 0.6))
        self._velocity = (
            cv2.Rodrigues(correction @ carried)[0].ravel() / elapsed if len(rows) > 1 else self._velocity / 2
        )

        tracks, gain = self._tracks, _GAIN * evidence
        self._name_junctions(seen, tracks[rows], columns)
        is_new = ~np.isin(np.arange(len(seen)), columns)
        if tracks["shown"].any():
            seen["scores"][is_new] *= 2 * gain
        tracks["scores"] *= 1 - gain
        seen["scores"][columns] = tracks["scores"][rows] + gain * seen["scores"][columns]
        seen["id"][columns], seen["shown"][columns] = tracks["id"][rows], tracks["shown"][rows]
        seen["id"][is_new] = self._new_ids(int(is_new.sum()))
        # A missed line that lies on a seen one is the same line, found with other ends.
        missed = np.delete(tracks, rows)
        doubles = (likeness(missed["rays"], seen["rays"][seen["shown"]], self._tolerance / 2) > 0.4).any(1)
        tracks = np.concatenate([seen, missed[~doubles]])
        scores = tracks["scores"].max(1)
        tracks["shown"] = scores >= threshold * np.where(tracks["shown"], _HOLD_SHARE, 1)
        self._tracks = tracks[np.argsort(-scores, kind="stable")[: min((scores > _LEAST_SCORE).sum(), _MOST_LINES)]]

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
            tracks["end_scores"].ravel()[first],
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
        return turn(*self._velocity * np.clip(t - self._time, -_COAST_US, _COAST_US)), False

    def _carry(self, t: int) -> tuple[np.ndarray, bool]:
        rotation, by_gyro = self._motion(t)
        self._time = t
        self._tracks["rays"] = self._tracks["rays"] @ rotation.T
        self._tracks["blind"] += _angle(rotation)
        self._tracks = self._tracks[self._tracks["blind"] < _BLIND_RADIANS]
        return rotation, by_gyro

    def _as_tracks(self, found: Wireframe) -> np.ndarray:
        """`end_ids` are indices into the detection's junctions, until they are named."""
        seen, ends = np.zeros(len(found.lines), _TRACK), found.end_junctions()
        seen["rays"], seen["end_ids"] = self.lens.rays(found.lines), ends
        seen["scores"][np.arange(len(seen)), found.line_kinds] = found.line_scores
        seen["end_kinds"], seen["end_scores"] = found.junction_kinds[ends], found.junction_scores[ends]
        return seen[found.line_scores > _LEAST_SCORE]

    def _align(self, seen: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Turns the tracks onto what is seen. Returns the pairs, and that turn."""
        tracks, correction = self._tracks, np.eye(3)
        if not len(tracks) or not len(seen):
            return np.empty(0, int), np.empty(0, int), correction
        weights = np.sqrt(tracks["scores"] @ seen["scores"].T) + 0.25 * np.sqrt(
            np.outer(tracks["scores"].max(1), seen["scores"].max(1))
        )
        if reach:
            correction = best_rotation(tracks["rays"], seen["rays"], weights, self._tolerance, reach)
        for tolerance in (1.5 * self._tolerance, self._tolerance):
            rays = tracks["rays"] @ correction.T
            scores = likeness(rays, seen["rays"], tolerance) * weights
            rows, columns = pairs_by_likeness(scores)
            correction = refinement(rays[rows], seen["rays"][columns], scores[rows, columns] ** 2) @ correction
        tracks["rays"] = tracks["rays"] @ correction.T
        return rows, columns, correction

    def _name_junctions(self, seen: np.ndarray, partners: np.ndarray, columns: np.ndarray) -> None:
        """A junction takes the id of the nearby end of its line's track."""
        names: dict[int, int] = {}
        for own, partner in zip(seen[columns], partners, strict=True):
            distances = np.linalg.norm(own["rays"][:, None] - partner["rays"], axis=2)
            for end, nearest in enumerate(distances.argmin(1)):
                stays_on_border = own["end_kinds"][end] == partner["end_kinds"][nearest] == ENDPOINT
                if (stays_on_border or distances[end, nearest] < 2 * self._tolerance) and partner["end_ids"][
                    nearest
                ] not in names.values():
                    names.setdefault(own["end_ids"][end], partner["end_ids"][nearest])
        unnamed = sorted(set(seen["end_ids"].flat) - set(names))
        names |= zip(unnamed, self._new_ids(len(unnamed)), strict=True)
        seen["end_ids"].flat[:] = [names[index] for index in seen["end_ids"].flat]

    def _new_ids(self, count: int) -> np.ndarray:
        self.next_id += count
        return np.arange(self.next_id - count, self.next_id) % (1 << 30)


def _angle(rotation: np.ndarray) -> float:
    return float(np.arccos(np.clip((np.trace(rotation) - 1) / 2, -1, 1)))
