"""Turns a score per window into one start and one end per gesture."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evt_ros.labels import NONE
from evt_ros.tokens import Window

_CONFIRM_US = 140_000
_RELEASE_US = 330_000
_HOLD_SCORE = 0.25
_ONSET_SCORE = 0.5


@dataclass(frozen=True)
class Gesture:
    id: int
    label: str
    score: float
    started: bool  # False for the end.
    t: int
    onset: int
    box: tuple[float, float, float, float]


class Debouncer:
    """A gesture starts once its score has stayed above `threshold`, and ends once it stays low."""

    def __init__(self, labels: Sequence[str], first_id: int = 1) -> None:
        self._labels, self._next_id = labels, first_id
        self._sure_us = self._doubt_us = self._leader = self._leader_since = -1
        self.current: Gesture | None = None

    def update(self, window: Window, scores: np.ndarray, threshold: float) -> list[Gesture]:
        length, leader = window.end - window.start, int(scores.argmax())
        if leader != self._leader or scores[leader] < _ONSET_SCORE:
            self._leader, self._leader_since, self._sure_us = leader, window.start, 0
        self._sure_us = self._sure_us + length if scores[leader] >= threshold else 0
        label = self._labels[leader]
        is_confirmed = self._sure_us >= _CONFIRM_US and label != NONE

        changes = []
        if self.current:
            score = float(scores[self._labels.index(self.current.label)])
            self._doubt_us = self._doubt_us + length if score < _HOLD_SCORE else 0
            if not self._doubt_us:
                self.current = replace(self.current, score=max(score, self.current.score), box=window.box)
            if self._doubt_us >= _RELEASE_US:
                changes += self._end(window.end)
        if is_confirmed and not self.current:
            self.current = Gesture(self._next_id, label, float(scores[leader]), True, window.end, self._leader_since, window.box)
            self._next_id, self._doubt_us = self._next_id + 1, 0
            changes.append(self.current)
        return changes

    def flush(self, t: int) -> list[Gesture]:
        self._leader = -1
        return self._end(t)

    def _end(self, t: int) -> list[Gesture]:
        ended, self.current = self.current, None
        return [replace(ended, started=False, t=t)] if ended else []
