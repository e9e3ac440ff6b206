"""Whether events come from moving edges, and from all over the picture."""

import cv2
import numpy as np
from numba import njit

from evstream.events import Events, Size

_GRID = 48
_LEAST_SPREAD = (0.5, 0.15)  # Of the picture's width and height. A person who gestures spans less.


def scene_motion(events: Events, size: Size, is_turning: bool = False) -> float:
    """How many events lie on edges, if those are spread across the picture or the camera turns; else 0."""
    step = max(1, len(events) // 30_000)
    columns, rows = (np.arange(side) * _GRID // side for side in size)
    areas = np.outer(np.bincount(rows, minlength=_GRID), np.bincount(columns, minlength=_GRID))
    counts = _cell_counts(events.x, events.y, step, columns, rows)
    noise = float(np.median(counts / np.maximum(areas, 1))) * areas + 0.4
    is_edge = counts > noise + 3 * np.sqrt(noise)
    is_edge &= cv2.boxFilter(is_edge.astype(np.uint8), -1, (3, 3), normalize=False) >= 3
    edge_rows, edge_columns = np.nonzero(is_edge)
    if len(edge_rows) < 12:
        return 0.0
    spread = [
        np.ptp(np.sort(cells)[[len(cells) // 40, -1 - len(cells) // 40]]) / _GRID for cells in (edge_columns, edge_rows)
    ]
    is_wide = spread[0] >= _LEAST_SPREAD[0] and spread[1] >= _LEAST_SPREAD[1]
    return float((counts - noise)[is_edge].sum() * step) if is_wide or is_turning else 0.0


@njit(cache=True)
def _cell_counts(x: np.ndarray, y: np.ndarray, step: int, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    counts = np.zeros((_GRID, _GRID), np.int32)
    for i in range(0, len(x), step):
        counts[rows[y[i]], columns[x[i]]] += 1
    return counts
