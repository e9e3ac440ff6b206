"""Says on standard error how far a long job has come."""

import sys
import time
from collections.abc import Collection, Iterator
from typing import Generic, TypeVar

T = TypeVar("T")
_SECONDS = 5.0


class Ticker:
    def __init__(self) -> None:
        self._said_at = time.monotonic()

    def say(self, text: str) -> None:
        if time.monotonic() - self._said_at > _SECONDS:
            self._said_at = time.monotonic()
            print(text, file=sys.stderr, flush=True)


class Progress(Generic[T]):
    def __init__(self, unit: str, items: Collection[T]) -> None:
        self._unit, self._items = unit, items

    def __iter__(self) -> Iterator[T]:
        ticker = Ticker()
        for done, item in enumerate(self._items):
            ticker.say(f"{done} of {len(self._items)} {self._unit}")
            yield item
