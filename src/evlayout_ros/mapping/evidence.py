"""Where the room's borders and corners probably are, in each column of the cylinder."""

from typing import NamedTuple

import cv2
import numpy as np

from evlayout_ros.mapping.cylinder import COLUMNS, ROWS
from evlayout_ros.wireframe import CEILING, DOOR, FLOOR, WALL, WINDOW

_UNSEEN_CHANCE, _LEAST_CHANCE = 0.04, 0.004


class Evidence(NamedTuple):
    """All are probabilities."""

    borders: np.ndarray  # Of the ceiling's and of the floor's, over the rows of their halves of the cylinder.
    corners: np.ndarray
    outlines: np.ndarray  # Of windows and of doors.
    seen: np.ndarray  # How well each cell was.


def plain_evidence(means: np.ndarray) -> Evidence:
    """From the averaged line maps alone, for a model that has no room network."""
    maps = np.moveaxis(means, 2, 0)
    seen = maps[-1]
    borders = np.stack([maps[CEILING], maps[FLOOR]]) + np.where(seen > 0, _LEAST_CHANCE, _UNSEEN_CHANCE)
    borders = np.stack([borders[0, : ROWS // 2], borders[1, ROWS // 2 :]])
    # A corner counts by its clearest third, since furniture hides the rest.
    corners = cv2.blur(maps[WALL], (1, ROWS // 8)).max(0).reshape(COLUMNS)
    return Evidence(borders / borders.sum(1, keepdims=True), corners, maps[[WINDOW, DOOR]], seen)
