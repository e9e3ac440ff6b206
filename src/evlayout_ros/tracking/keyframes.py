"""Earlier views of the room, to register new ones against."""

import math
from dataclasses import dataclass, field

import numpy as np

from evlayout_ros.tracking.edge_picture import EdgePicture
from evstream.geometry.frames import turn

_MOST = 128  # About 15 MB.
_SPACING = 0.3  # Of the field of view.
_MOST_MISSES = 3


@dataclass(eq=False)
class Keyframe:
    picture: EdgePicture
    attitude: np.ndarray
    lever: np.ndarray = field(default_factory=lambda: np.zeros(3))  # Its turn with the focal length's logarithm.
    depth: int = 0  # How many others lie between it and the first, each adding its error.
    misses: int = 0

    def distance(self, attitude: np.ndarray, camera: np.ndarray) -> float:
        """From 1 on, the views overlap too little."""
        (x, _, _), (y, _, _), (z, _, _) = (self.attitude.T @ attitude[:, ::-1]).tolist()
        if z <= 0:
            return math.inf
        roll = float(self.attitude[:, 1] @ attitude[:, 0])
        height, width = self.picture.fine.shape
        across, down = math.atan(width / 2 / camera[0]), math.atan(height / 2 / camera[1])
        return math.hypot(math.atan2(x, z) / across, math.atan2(y, z) / down, roll) / (2 * _SPACING)


class Keyframes:
    def __init__(self) -> None:
        self.current: Keyframe | None = None
        self._all: list[Keyframe] = []  # The one that was used last comes last.

    def use(self, keyframe: Keyframe) -> None:
        keyframe.misses, self.current = 0, keyframe
        self._all = [*(own for own in self._all if own is not keyframe), keyframe][-_MOST:]

    def miss(self, keyframe: Keyframe) -> None:
        """One miss may only mean that the camera now moves along the edges that it crossed then."""
        keyframe.misses += 1
        if keyframe.misses >= _MOST_MISSES and keyframe in self._all:
            self._all.remove(keyframe)

    def others_near(self, attitude: np.ndarray, camera: np.ndarray) -> list[Keyframe]:
        """At most two: the one with the least drift in it, and the closest."""
        if not self._all:
            return []
        ahead = np.array([own.attitude[:, 2] for own in self._all]) @ attitude[:, 2]
        facing = [self._all[index] for index in np.argsort(-ahead)[:8].tolist()]
        near = [own for own in facing if own is not self.current and own.distance(attitude, camera) < 0.9]
        return list(dict.fromkeys([min(near, key=lambda own: own.depth), near[0]])) if near else []

    def refocus(self, change: float) -> None:
        """Puts each where it would be, had the focal length's logarithm been larger by `change` all along."""
        for own in self._all if change else ():
            own.attitude = turn(*(own.lever * change).tolist()) @ own.attitude

    def turn(self, rotation: np.ndarray) -> None:
        for own in self._all:
            own.attitude = rotation @ own.attitude
