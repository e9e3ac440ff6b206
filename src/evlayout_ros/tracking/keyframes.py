"""Earlier views of the room, to register new ones against."""

import math
from dataclasses import dataclass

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
    rate: np.ndarray
    lever: np.ndarray  # How far its attitude turns with the focal length's logarithm.
    variance: float  # Square radians: the errors of all that lie between it and the first.
    misses: int = 0

    def distance(self, attitude: np.ndarray, camera: np.ndarray) -> float:
        """From 1 on, the views overlap too little."""
        (_, _, x), (roll, _, y), (_, _, z) = (self.attitude.T @ attitude).tolist()
        height, width = self.picture.fine.shape
        across, down = math.atan(width / 2 / camera[0]), math.atan(height / 2 / camera[1])
        return math.hypot(math.atan2(x, z) / across, math.atan2(y, z) / down, roll) / (2 * _SPACING)

    def refocus(self, change: float) -> None:
        self.attitude = turn(*(self.lever * change).tolist()) @ self.attitude


class Keyframes:
    def __init__(self) -> None:
        self.current: Keyframe | None = None
        self._all: list[Keyframe] = []  # The one that was used last comes last.
        self._refocused = 0.0  # What only the current one has been moved for so far.

    def __contains__(self, keyframe: Keyframe) -> bool:
        return keyframe is self.current or keyframe in self._all

    def use(self, keyframe: Keyframe) -> None:
        keyframe.misses = 0
        if keyframe is not self.current:
            self._catch_up()
            self.current, self._all = keyframe, [*(own for own in self._all if own is not keyframe), keyframe][-_MOST:]

    def miss(self, keyframe: Keyframe) -> bool:
        """Whether it is given up. One miss may only mean that the camera now moves along the edges that it crossed."""
        keyframe.misses += 1
        if keyframe.misses >= _MOST_MISSES and keyframe in self._all:
            self._all.remove(keyframe)
        return keyframe.misses >= _MOST_MISSES

    def others_near(self, attitude: np.ndarray, camera: np.ndarray) -> list[Keyframe]:
        """At most two: the one with the least drift in it, and the closest."""
        self._catch_up()
        if not self._all:
            return []
        ahead = np.array([own.attitude[:, 2] for own in self._all]) @ attitude[:, 2]
        facing = [self._all[index] for index in np.argsort(-ahead)[:8].tolist()]
        near = [own for own in facing if own is not self.current and own.distance(attitude, camera) < 0.9]
        return list(dict.fromkeys([min(near, key=lambda own: own.variance), near[0]])) if near else []

    def refocus(self, change: float) -> None:
        """Puts each where it would be, had the focal length's logarithm been larger by `change` all along."""
        if change and self.current:
            self.current.refocus(change)
            self._refocused += change

    def _catch_up(self) -> None:
        for own in self._all if self._refocused else ():
            if own is not self.current:
                own.refocus(self._refocused)
        self._refocused = 0.0

    def turn(self, rotation: np.ndarray) -> None:
        for own in self._all:
            own.attitude = rotation @ own.attitude
