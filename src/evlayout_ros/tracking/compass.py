"""Registers windows against keyframes, and says what that corrects."""

import math
from typing import NamedTuple

import numpy as np

from evlayout_ros.tracking.drift import Correction, Drift
from evlayout_ros.tracking.edge_picture import EdgePicture
from evlayout_ros.tracking.keyframes import Keyframe, Keyframes
from evlayout_ros.tracking.registration import Match, register
from evstream.geometry.frames import turn

_KEYFRAME_ERROR = 0.002  # Radians, of one keyframe against the next.
_LINK_ERROR = 0.005  # With room for what is not chance.
_GATE = 5.0
_WIDE = 0.55  # Of the picture's width. What agrees over less may be a person.


class View(NamedTuple):
    picture: EdgePicture
    camera: np.ndarray
    is_turning: bool  # So that edges in a narrow strip are the room's too.
    noise: float = 0.0  # Radians by which the guessed attitude's time may put it off.


class Fix(NamedTuple):
    attitude: np.ndarray
    correction: Correction
    match: Match
    keyframe: Keyframe
    drift: Drift


class Compass:
    def __init__(self) -> None:
        self.drift, self.keyframes = Drift(), Keyframes()

    def fix(self, view: View, guess: np.ndarray, keyframe: Keyframe | None) -> Fix | None:
        """Where `keyframe` puts the view. Nothing changes until it is accepted."""
        if keyframe is None or keyframe.distance(guess, view.camera) > 2:
            return None
        current = self.keyframes.current or keyframe
        links = abs(current.depth - keyframe.depth) + (keyframe is not current)
        drift = self.drift.rebased(current.lever - keyframe.lever, _LINK_ERROR * math.sqrt(links))
        match = register(view.picture, keyframe.picture, view.camera, keyframe.attitude.T @ guess, drift.reach)
        if not match or (match.spread < _WIDE and not view.is_turning):
            return None
        correction = drift.correct(guess, keyframe.attitude @ match.rotation, match, view.noise, _GATE)
        if not correction:
            return None
        attitude = turn(*(correction.turn + keyframe.lever * correction.focal).tolist()) @ guess
        return Fix(attitude, correction, match, keyframe, drift)

    def fix_elsewhere(self, view: View, guess: np.ndarray) -> Fix | None:
        """Against the other keyframes that should show this view."""
        for keyframe in self.keyframes.others_near(guess, view.camera):
            if fix := self.fix(view, guess, keyframe):
                return fix
            if view.is_turning:
                self.keyframes.miss(keyframe)
        return None

    def accept(self, fix: Fix) -> None:
        self.drift = fix.drift
        if fix.keyframe is not self.keyframes.current:
            self.keyframes.use(fix.keyframe)
        self.keyframes.refocus(fix.correction.focal)

    def as_keyframe(self, view: View, attitude: np.ndarray) -> Keyframe:
        if current := self.keyframes.current:
            return Keyframe(view.picture, attitude, current.lever + self.drift.lever, current.depth + 1)
        return Keyframe(view.picture, attitude)

    def keep(self, view: View, attitude: np.ndarray) -> None:
        self.keyframes.use(self.as_keyframe(view, attitude))
        self.drift.reset_turn(_KEYFRAME_ERROR)
