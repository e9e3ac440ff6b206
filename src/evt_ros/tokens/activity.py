"""Where in the picture something moves, above the sensor's noise and apart from a moving camera's background.

Events are counted in cells, about 128 to the picture's shorter side. Activity is judged in blocks of 3x3 cells.
"""

import math

import cv2
import numpy as np
from numba import njit

BLOCK = 3
_HEAT_SECONDS, _PATH_SECONDS, _OUTLINE_SECONDS = 0.35, 0.25, 1.0
_LEAST_HEAT, _NOISE_DEVIATIONS = 2.5, 3.5
_SHARE_OF_NEARBY, _SHARE_OF_STRONGEST = 0.07, 0.022  # Fainter blocks are a body's fringe, or a shadow.
_NEARBY, _ADJACENT = np.ones((13, 13), np.uint8), np.ones((3, 3), np.uint8)
_BACKGROUND_GAIN = 0.3  # Per window.
_TILES = (8, 6)
_MOVING_TILES = (0.45, 0.65)  # Shares of the picture with lasting activity: from a still camera to a moving one.
_TURN_CELLS = 1.1  # Per window. A gyro's bias stays below it, and so slow a background needs no warping.


class ActivityMap:
    """After `update`, `bins`, their sum `counts`, `path` and `outline` are per cell, and `heat` is per block."""

    def __init__(self, rows: int, columns: int, seconds: float) -> None:
        """The grid must be a whole number of blocks."""
        self._seconds = seconds
        self.path, self.outline = np.zeros((2, rows, columns), np.float32)
        self._heat, self._background, self._lasting = np.zeros((3, rows // BLOCK, columns // BLOCK), np.float32)
        self._windows = 0
        self._was_turning = False
        self.camera_motion = 0.0  # From 0 for a still camera to 1.
        self._noise = self.outline_noise = 0.0  # Events per block and window, and per cell of the outline.

    def update(self, bins: np.ndarray, warp: np.ndarray | None) -> None:
        """`bins` is (bins, rows, columns) of counts. `warp` takes the last window's cells to this one's."""
        if warp is not None:
            self.path, self.outline = warped(self.path, warp), warped(self.outline, warp)
            self._heat = warped(self._heat, warp, BLOCK)
        self.bins, self._windows = bins, self._windows + 1
        self.counts = counts = _without_lone_cells(bins)
        self._heat = self._faded(self._heat, self._foreground(_block_sums(counts), warp), _HEAT_SECONDS)
        self.path = self._faded(self.path, counts, _PATH_SECONDS)
        self.outline = self._faded(self.outline, counts, _OUTLINE_SECONDS)
        noise = _noise_level(self._heat)
        self._noise = noise / self._span(_HEAT_SECONDS)
        self.outline_noise = self._noise / BLOCK**2 * self._span(_OUTLINE_SECONDS)
        excess = self._heat - np.float32(noise)
        least = max(_LEAST_HEAT + _NOISE_DEVIATIONS * math.sqrt(0.6 * noise), _SHARE_OF_STRONGEST * excess.max())
        self.heat = excess * (excess > np.maximum(_SHARE_OF_NEARBY * cv2.dilate(excess, _NEARBY), np.float32(least)))

    @property
    def spans(self) -> tuple[float, float, float]:
        """How many windows' worth of events `heat`, `path` and `outline` hold."""
        return self._span(_HEAT_SECONDS), self._span(_PATH_SECONDS), self._span(_OUTLINE_SECONDS)

    def _span(self, seconds: float) -> float:
        kept = math.exp(-self._seconds / seconds)
        return (1 - kept**self._windows) / (1 - kept)

    def _faded(self, trail: np.ndarray, fresh: np.ndarray, seconds: float) -> np.ndarray:
        # The small constant keeps a fading trail from becoming denormal, which is slow.
        return cv2.addWeighted(trail, math.exp(-self._seconds / seconds), fresh, 1, 1e-9)

    def _foreground(self, blocks: np.ndarray, warp: np.ndarray | None) -> np.ndarray:
        """Each block's count or, while the camera moves, by how much that differs from what the scenery gives there.

        An edge of the scenery fires steadily as the camera moves. A hand comes and goes.
        """
        is_turning, smooth = warp is not None, cv2.GaussianBlur(blocks, (3, 3), 0)
        if self._windows == 1 or (is_turning and not self._was_turning):
            self._background = smooth
        elif warp is not None:
            is_known = warped(np.ones_like(smooth), warp, BLOCK, border=cv2.BORDER_CONSTANT) > 0.99
            self._background = np.where(
                cv2.erode(is_known.view(np.uint8), _ADJACENT), warped(self._background, warp, BLOCK), smooth
            )
        expected, self._was_turning = self._background, is_turning
        self._background = cv2.addWeighted(expected, 1 - _BACKGROUND_GAIN, smooth, _BACKGROUND_GAIN, 1e-9)
        change = (blocks if self._windows > 1 else 3 * blocks) - self._lasting
        self._lasting += np.minimum(change * np.float32(0.15), change * np.float32(0.5))
        self.camera_motion = 1.0 if is_turning else (self.camera_motion + self._spread()) / 2
        if self.camera_motion < 0.05:
            return blocks
        slopes = cv2.morphologyEx(expected, cv2.MORPH_GRADIENT, _ADJACENT)
        # Without a gyro the scenery's edges are not where they are expected, so slopes count for more.
        tolerance = 0.07 * expected + (0.07 if is_turning else 0.25) * slopes + 0.5 * np.sqrt(expected)
        return cv2.addWeighted(
            (np.abs(smooth - expected) - tolerance).clip(0), 2 * self.camera_motion, blocks, 1 - self.camera_motion, 0
        )

    def _spread(self) -> float:
        """A camera that drives or sways gives lasting edges all over the picture."""
        if self._windows < 3:
            return 0.0
        lasting = (self._lasting > self._noise + 2 * math.sqrt(self._noise) + 0.8).astype(np.float32)
        tiles = cv2.resize(lasting, _TILES, interpolation=cv2.INTER_AREA)
        low, high = _MOVING_TILES
        return min(max((np.count_nonzero(tiles > 0.08) / tiles.size - low) / (high - low), 0.0), 1.0)


def is_a_turn(warp: np.ndarray, rows: int, columns: int) -> bool:
    """Whether a homography moves the picture by more than a gyro's bias would."""
    points = np.array([[[columns / 4, rows / 2], [columns * 3 / 4, rows / 2]]])
    return bool(np.abs(cv2.perspectiveTransform(points, warp) - points).max() > _TURN_CELLS)


def warped(
    plane: np.ndarray,
    warp: np.ndarray,
    cells: int = 1,
    flags: int = cv2.INTER_LINEAR,
    border: int = cv2.BORDER_REPLICATE,
) -> np.ndarray:
    """`plane`, whose elements span `cells` cells, as the turned camera sees it."""
    to_cells = np.array([[cells, 0, cells / 2], [0, cells, cells / 2], [0, 0, 1]])
    own = np.linalg.inv(to_cells) @ warp @ to_cells
    return cv2.warpPerspective(plane, own, plane.shape[::-1], flags=flags, borderMode=border)


def _noise_level(blocks: np.ndarray) -> float:
    """Most of the picture is still, so the blocks near its lower quartile measure the noise."""
    sample = blocks.ravel()[::5]
    quartile = max(float(np.partition(sample, len(sample) // 4)[len(sample) // 4]), 0.0)
    return float(sample[sample <= quartile + 2.5 * math.sqrt(quartile) + 2.5].mean())


def _block_sums(cells: np.ndarray) -> np.ndarray:
    rows, columns = cells.shape
    return cv2.resize(cells, (columns // BLOCK, rows // BLOCK), interpolation=cv2.INTER_AREA) * np.float32(BLOCK**2)


@njit(cache=True, fastmath=True)
def _without_lone_cells(bins: np.ndarray) -> np.ndarray:
    """Each cell's count, but hardly more than its neighbours have together, since a warm pixel fires alone."""
    _, rows, columns = bins.shape
    padded = np.zeros((rows + 2, columns + 2), np.float32)
    for plane in bins:
        for row in range(rows):
            line, out = plane[row], padded[row + 1]
            for c in range(columns):
                out[c + 1] += line[c]
    counts = np.empty((rows, columns), np.float32)
    for row in range(rows):
        above, here, below, out = padded[row], padded[row + 1], padded[row + 2], counts[row]
        for c in range(columns):
            sides = above[c] + here[c] + below[c] + above[c + 2] + here[c + 2] + below[c + 2]
            out[c] = min(here[c + 1], sides + above[c + 1] + below[c + 1] + np.float32(0.5))
    return counts
