"""Where the room's borders and corners probably are, in each column of the cylinder."""

from typing import NamedTuple

import cv2
import numpy as np

from evlayout_ros.mapping.cylinder import COLUMNS, ROWS
from evlayout_ros.wireframe import CEILING, DOOR, FLOOR, WALL, WINDOW

_CLAIM, _MOST_CLAIMED, _SHARPNESS, _SEEN_SHARE = 1.3, 0.97, 1.6, 0.2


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
    borders = np.stack([maps[CEILING, : ROWS // 2], maps[FLOOR, ROWS // 2 :]])
    # Averaging smears a line, so its peak is sharpened again. What the maps do not claim is mostly out of sight.
    claimed = np.tanh(borders.sum(1, keepdims=True) / _CLAIM) * _MOST_CLAIMED
    peaks, rest = borders**_SHARPNESS + 1e-9, np.where(seen > 0, _SEEN_SHARE, 1).reshape(borders.shape)
    borders = peaks * (claimed / peaks.sum(1, keepdims=True)) + rest * ((1 - claimed) / rest.sum(1, keepdims=True))
    # A corner counts by its clearest stretch, since furniture hides the rest.
    corners = cv2.blur(maps[WALL], (1, ROWS // 8)).max(0).reshape(COLUMNS)
    return Evidence(borders.astype(np.float32), corners, maps[[WINDOW, DOOR]], seen)
