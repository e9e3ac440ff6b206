"""Bounded stores of simulated scenes, in memory and on disk."""

import hashlib
import pickle
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from types import ModuleType
from typing import Generic, TypeVar

from evstream import simulation
from evstream.resources import cache_folder
from evstream.simulation.rng import Rng

T = TypeVar("T")
_MOST_CACHED = 5_000  # Per stream of scenes.


class ScenePool(Generic[T]):
    """Simulating costs more than augmenting, so each scene is drawn about `uses` times."""

    def __init__(self, scenes: Iterator[T], capacity: int, uses: int, rng: Rng) -> None:
        self._fresh, self._uses, self._rng = scenes, uses, rng
        self._scenes: deque[T] = deque(maxlen=capacity)
        self._draws = 0

    def draw(self) -> T:
        self._draws += 1
        # A small pool would show its first scenes too often, so it fills at a scene a draw.
        if self._draws % self._uses == 0 or len(self._scenes) * 4 < (self._scenes.maxlen or 0):
            self._scenes.append(next(self._fresh))
        return self._rng.one_of(self._scenes)


class SceneCache:
    """Keeps scenes in the user's cache folder, so that the next run with the same seed need not simulate them.

    They are filed under the simulator's source and its `inputs`, so a changed simulator never gets stale ones.
    """

    def __init__(self, simulator: ModuleType, *inputs: object) -> None:
        sources = [path for own in (simulation, simulator) for path in sorted(Path(own.__path__[0]).glob("*.py"))]
        digest = hashlib.sha256(b"".join([repr(inputs).encode(), *map(Path.read_bytes, sources)]))
        self._folder = cache_folder() / "scenes" / digest.hexdigest()[:16]
        self._folder.mkdir(parents=True, exist_ok=True)

    def scene(self, name: str, simulate: Callable[[], T]) -> T:
        if (path := self._folder / name).exists():
            return pickle.loads(path.read_bytes())
        scene = simulate()
        with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as partial:
            pickle.dump(scene, partial)
        Path(partial.name).replace(path)
        return scene


def fresh_scenes(simulate: Callable[[Rng], T], rng: Rng, cache: SceneCache | None = None) -> Iterator[T]:
    """Each from a seed of its own, so that they are the same with a cache and without."""
    stream = rng.count(0, 1 << 60)
    for index in count():
        own = Rng(stream, index)
        if cache and index < _MOST_CACHED:
            yield cache.scene(f"{stream:x}-{index}", lambda: simulate(own))  # noqa: B023
        else:
            yield simulate(own)
