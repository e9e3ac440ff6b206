"""Turns one person's score per window into one start and one end per gesture."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from evt_ros.labels import NONE, with_other_arm
from evt_ros.tokens.upright_view import Box

_RELEASE_US = 330_000
_HOLD_SCORE, _ONSET_SCORE, _SURE_SCORE = 0.25, 0.5, 0.975
_EVIDENCE_US = 1_000_000
_ARM_US, _LAST_ARM_SHARE = (200_000, 1_500_000), 0.6  # The longer a movement lasts, the less of a lead its arm needs.
_OTHER_ARM_SCORE, _OTHER_ARM_US = 0.9, 500_000


class StartRule(NamedTuple):
    """For how long a score must hold: one just at the threshold, and one that is all but certain."""

    confirm_us: int
    sure_confirm_us: int
    first_arm_share: float = 0.9  # Of the evidence, that one arm needs at first.

    def share(self, score: float, threshold: float, length: int) -> float:
        """How much of the way to a start one window takes."""
        sureness = min((score - threshold) / max(_SURE_SCORE - threshold, 1e-6), 1)
        return length / (self.confirm_us + sureness * (self.sure_confirm_us - self.confirm_us))


@dataclass(frozen=True)
class Gesture:
    id: int
    label: str
    score: float
    started: bool  # False for the end.
    t: int
    onset: int
    box: Box
    person: int = 0


class Debouncer:
    """A gesture starts once its score has stayed above a threshold, and ends once it stays low.

    Which arm moves is the hardest thing to see. So both arms' scores count together, and the arm is decided on all
    the evidence so far. It takes a lasting, sure score for the other arm to make that a new gesture.
    """

    def __init__(self, labels: Sequence[str], rule: StartRule, ids: Iterator[int]) -> None:
        self._labels, self._rule, self._ids = labels, rule, ids
        twins = [twin if (twin := with_other_arm(label)) in labels else label for label in labels]
        self._twins = np.array([labels.index(twin) for twin in twins])
        self._has_twin = self._twins != np.arange(len(labels))
        self._evidence = np.zeros(len(labels))
        self._leader, self._leader_since, self._confirmed = -1, 0, 0.0
        self._sure_us = self._doubt_us = self._other_arm_us = 0
        self.current: Gesture | None = None

    def update(self, start: int, end: int, scores: np.ndarray, box: Box, threshold: float) -> list[Gesture]:
        """The starts and ends that the window from `start` to `end` brings."""
        joint, length = scores + scores[self._twins] * self._has_twin, end - start
        leader = int(joint.argmax())
        score = min(float(joint[leader]), 1.0)
        if leader != self._leader or score < _ONSET_SCORE:
            self._leader, self._leader_since, self._sure_us, self._confirmed = leader, start, 0, 0.0
            self._evidence[:] = 0
        is_high = score >= threshold
        self._sure_us = self._sure_us + length if is_high else 0
        self._confirmed = self._confirmed + self._rule.share(score, threshold, length) if is_high else 0.0
        self._evidence = self._evidence * math.exp(-length / _EVIDENCE_US) + scores
        changes = self._follow(self.current, end, length, scores, joint, box) if self.current else []
        if not self.current and self._confirmed > 0.999 and (label := self._with_its_arm(leader)) != NONE:
            self.current = Gesture(next(self._ids), label, score, True, end, self._leader_since, box)
            self._doubt_us = self._other_arm_us = 0
            changes.append(self.current)
        return changes

    def _follow(
        self, gesture: Gesture, end: int, length: int, scores: np.ndarray, joint: np.ndarray, box: Box
    ) -> list[Gesture]:
        index = self._labels.index(gesture.label)
        score, other_arm = min(float(joint[index]), 1.0), scores[self._twins[index]] * self._has_twin[index]
        self._doubt_us = self._doubt_us + length if score < _HOLD_SCORE else 0
        self._other_arm_us = self._other_arm_us + length if other_arm > _OTHER_ARM_SCORE else 0
        if not self._doubt_us:
            self.current = replace(gesture, score=max(score, gesture.score), box=box)
        if self._other_arm_us >= _OTHER_ARM_US:
            self._evidence, self._leader_since = scores.astype(float), end - self._other_arm_us
        return self.end(end) if self._doubt_us >= _RELEASE_US or self._other_arm_us >= _OTHER_ARM_US else []

    def _with_its_arm(self, leader: int) -> str:
        """`none` while the arm is unclear."""
        pair = np.unique([leader, self._twins[leader]])
        best = pair[self._evidence[pair].argmax()]
        needed = np.interp(self._sure_us, _ARM_US, (self._rule.first_arm_share, _LAST_ARM_SHARE))
        return self._labels[best] if self._evidence[best] >= needed * self._evidence[pair].sum() else NONE

    def end(self, t: int) -> list[Gesture]:
        """Ends the gesture that is under way, if any."""
        ended, self.current = self.current, None
        return [replace(ended, started=False, t=t)] if ended else []
