"""The level frame: z up, and x ahead of the camera's start."""

import numpy as np

_MOST_GUESSES = 90


class Level:
    """All directions that it takes are in the frame that `Attitude` keeps fixed to the room."""

    def __init__(self, start: np.ndarray) -> None:
        """`start` is the camera's attitude at the start."""
        self._start, self._up, self._guesses = start, -start[:, 1], 0.0
        self.is_measured = False
        self.rotation = self._rotation()  # From the fixed frame to the level one.

    def measure(self, up: np.ndarray) -> None:
        self._up, self._guesses, self.is_measured = up, _MOST_GUESSES, True
        self.rotation = self._rotation()

    def guess(self, up: np.ndarray, weight: float) -> None:
        """From what one window shows. Guesses are averaged."""
        self._guesses, self.is_measured = min(self._guesses + weight, _MOST_GUESSES), False
        self._up = self._up + (up - self._up) * (weight / self._guesses)
        self.rotation = self._rotation()

    def _rotation(self) -> np.ndarray:
        up = self._up / np.linalg.norm(self._up)
        # A camera that looks straight up or down has no direction ahead, so the top of its picture gives one.
        ahead = self._start[:, 2] if abs(self._start[:, 2] @ up) < 0.99 else -self._start[:, 1]
        ahead = ahead - (ahead @ up) * up
        ahead /= np.linalg.norm(ahead)
        return np.stack([ahead, np.cross(up, ahead), up])
