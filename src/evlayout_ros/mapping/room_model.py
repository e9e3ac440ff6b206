"""Gathers the network's maps round the camera, and fits the room afresh whenever they have told enough that is new."""

import numpy as np

from evlayout_ros.detection.detector import Detector
from evlayout_ros.mapping.cylinder import COLUMNS, Cylinder
from evlayout_ros.mapping.evidence import plain_evidence
from evlayout_ros.mapping.identities import Identities
from evlayout_ros.mapping.openings import find_openings
from evlayout_ros.mapping.room import Room
from evlayout_ros.mapping.walls import fit_walls
from evlayout_ros.wireframe import LINE_KINDS
from evstream.events import Size
from evstream.geometry.lens import Lens

_NEWS = 0.12  # Views' worth of directions seen for the first time, which call for a fit.
_FIT_US = 100_000, 600_000  # The least time between fits, and the most while evidence comes.
_FORGOTTEN = 0.5  # The share of old evidence that each window takes away while the camera travels.
_SAME_SPOT = 0.5  # Metres, over which evidence holds.
_STRIDE = 0.04  # Metres between two windows, which count as a `moved` of 1.
_SWAY = 0.12  # Of `moved`. A hand that holds a camera moves it so much.
_LEAST_SQUARENESS, _SETTLING_WINDOWS = 0.15, 100


class RoomModel:
    def __init__(self, first_id: int = 1) -> None:
        self.identities = Identities(first_id)
        self.clear()

    def clear(self) -> None:
        self.room: Room | None = None
        self.identities.forget()
        self._cylinder: Cylinder | None = None
        self._windows = self._fitted_windows = self._fitted_at = 0
        self._news = 0.0
        self._seen_from = np.full((COLUMNS, 3), np.nan)

    def add(
        self, maps: np.ndarray, rotation: np.ndarray, lens: Lens, weight: float,
        moved: float = 0.0, position: np.ndarray | None = None,
    ) -> None:  # fmt: skip
        """`maps` span the view of `lens.straight`, and `rotation` takes the optical frame to the level one.

        The cylinder holds what is seen from one spot. So old evidence goes by the camera's `position` in metres, where
        that is known, and else by `moved`, which says from 0 to 1 how clearly the camera travels.
        """
        cylinder = self._cylinder = self._cylinder or Cylinder(len(maps))
        if position is None:
            moved = max(moved - _SWAY, 0) / (1 - _SWAY)
            kept = np.full(COLUMNS, 1 - _FORGOTTEN * moved**2)
        else:
            distances = np.nan_to_num(np.linalg.norm(self._seen_from - position, axis=1))
            moved = min(float(distances[cylinder.in_view].max(initial=0)) / _STRIDE, 1)
            kept = 1.0 * (distances < _SAME_SPOT)
        if moved or not kept.all():
            cylinder.fade(np.where(cylinder.in_view, kept * (1 - _FORGOTTEN * moved), kept))
        left, top, right, bottom = lens.bounds
        to_picture = np.array([(2, 0, -left - right), (0, 2, -top - bottom), (0, 0, 1)])
        projection = to_picture / [[right - left], [bottom - top], [1]] @ rotation.T
        self._news += cylinder.add(maps, projection, weight) + _NEWS * moved / 3
        self._seen_from[cylinder.in_view] = np.nan if position is None else position
        self._windows += 1

    def is_due(self, t: int) -> bool:
        elapsed, (least, most) = abs(t - self._fitted_at), _FIT_US
        return not self.room or elapsed >= most or (elapsed >= least and self._news >= _NEWS)

    def fit(self, t: int, detector: Detector, camera_height: float, is_exact: bool = True) -> None:
        """Does nothing without a new window. `camera_height` is in metres, or 0.

        `is_exact` says that the level was measured and the lens is calibrated.
        """
        if not self._cylinder or self._windows == self._fitted_windows:
            return
        evidence = detector.evidence(self._cylinder.means, camera_height)
        squareness = 1.0 if is_exact else min(_LEAST_SQUARENESS + self._windows / _SETTLING_WINDOWS, 0.7)
        walls, ceiling = fit_walls(evidence, camera_height, squareness)
        walls = self.identities.of_walls(walls)
        openings = [opening for wall in walls for opening in find_openings(evidence, wall, ceiling)]
        self.room = Room(walls, self.identities.of_openings(openings), ceiling)
        self._fitted_windows, self._fitted_at, self._news = self._windows, t, 0.0


def compile_mapping() -> None:
    cylinder = Cylinder(len(LINE_KINDS))
    cylinder.add(np.ones((len(LINE_KINDS), 8, 8), np.float32), np.eye(3)[[1, 2, 0]], 1)
    walls, ceiling = fit_walls(evidence := plain_evidence(cylinder.means), 0)
    room = Room(walls, find_openings(evidence, walls[0], ceiling), ceiling)
    room.seen(np.eye(3), Lens.assumed(Size(64, 64)), 0, set(), 0)
