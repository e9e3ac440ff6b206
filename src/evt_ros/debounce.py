"""Turns a score per window into one start and one end per gesture."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evt_ros.labels import NONE, with_other_arm
from evt_ros.tokens.tokeniser import Window

_CONFIRM_US = 330_000
_RELEASE_US = 330_000
_HOLD_SCORE = 0.25
_ONSET_SCORE = 0.5
_EVIDENCE_US = 1_000_000
_ARM_SHARE = ((200_000, 1_500_000), (0.9, 0.6))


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
    """A gesture starts once its score has stayed above a threshold, and ends once it stays low.

    Which arm moves is the hardest thing to see, and nobody changes arms in the middle of a
    gesture. So both arms' scores count together, and the arm is decided once, on all the evidence.
    """

    def __init__(self, labels: Sequence[str], first_id: int = 1) -> None:
        self._labels, self._next_id = labels, first_id
        self._twins = np.array(
            [
                labels.index(twin) if (twin := with_other_arm(label)) in labels else index
                for index, label in enumerate(labels)
            ]
        )
        self._evidence = np.zeros(len(labels))
        self._sure_us = self._doubt_us = self._leader = self._leader_since = -1
        self.current: Gesture | None = None

    def update(self, window: Window, scores: np.ndarray, threshold: float) -> list[Gesture]:
        joint = np.where(self._twins == np.arange(len(scores)), scores, scores + scores[self._twins])
        length, leader = window.end - window.start, int(joint.argmax())
        if leader != self._leader or joint[leader] < _ONSET_SCORE:
            self._leader, self._leader_since, self._sure_us = leader, window.start, 0
            self._evidence[:] = 0
        self._sure_us = self._sure_us + length if joint[leader] >= threshold else 0
        self._evidence = self._evidence * math.exp(-length / _EVIDENCE_US) + scores

        changes = []
        if self.current:
            score = min(float(joint[self._labels.index(self.current.label)]), 1.0)
            self._doubt_us = self._doubt_us + length if score < _HOLD_SCORE else 0
            if not self._doubt_us:
                self.current = replace(self.current, score=max(score, self.current.score), box=window.box)
            if self._doubt_us >= _RELEASE_US:
                changes += self._end(window.end)
        if not self.current and self._sure_us >= _CONFIRM_US and (label := self._with_its_arm(leader)) != NONE:
            self.current = Gesture(
                self._next_id, label, min(float(joint[leader]), 1.0), True, window.end, self._leader_since, window.box
            )
            self._next_id, self._doubt_us = self._next_id + 1, 0
            changes.append(self.current)
        return changes

    def _with_its_arm(self, leader: int) -> str:
        """`none` while the arm is unclear. The longer the movement lasts, the less of a lead it needs."""
        pair = np.unique([leader, self._twins[leader]])
        best = pair[self._evidence[pair].argmax()]
        needed = np.interp(self._sure_us, *_ARM_SHARE)
        return self._labels[best] if self._evidence[best] >= needed * self._evidence[pair].sum() else NONE

    def flush(self, t: int) -> list[Gesture]:
        self._leader = -1
        return self._end(t)

    def _end(self, t: int) -> list[Gesture]:
        ended, self.current = self.current, None
        return [replace(ended, started=False, t=t)] if ended else []
