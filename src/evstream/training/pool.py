"""A bounded store of simulated scenes."""

from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

from evstream.simulation.rng import Rng

T = TypeVar("T")


class ScenePool(Generic[T]):
    """Simulating costs more than augmenting, so each scene is drawn about `uses` times."""

    def __init__(self, simulate: Callable[[], T], capacity: int, uses: int, rng: Rng) -> None:
        self._simulate, self._uses, self._rng = simulate, uses, rng
        self._scenes: deque[T] = deque(maxlen=capacity)
        self._draws = 0

    def draw(self) -> T:
        self._draws += 1
        # A small pool would show its first scenes too often, so it fills at a scene a draw.
        if self._draws % self._uses == 0 or len(self._scenes) * 4 < (self._scenes.maxlen or 0):
            self._scenes.append(self._simulate())
        return self._rng.one_of(self._scenes)
