"""Registers views against keyframes, and says what that corrects."""

import math
from typing import NamedTuple

import numpy as np

from evlayout_ros.tracking.drift import Correction, Drift
from evlayout_ros.tracking.edge_picture import EdgePicture
from evlayout_ros.tracking.keyframes import Keyframe, Keyframes
from evlayout_ros.tracking.registration import Match, register
from evstream.geometry.frames import turn, turn_angle

TURNING = 0.2  # rad/s, which no gyro's bias reaches.
_KEYFRAME_ERROR = 0.002  # Radians, of one keyframe against the next.
_LINK_ERROR = 0.005  # The same, with room for what is not chance.
_STAMP_ERROR = 0.005  # Seconds, between the events and another sensor.
_FRESH, _FRESHER = 0.6, 0.12  # Similarities.
_FARTHEST = 2.3  # In keyframe spacings, where a third of the picture still overlaps.
_FOCAL_REACH = 0.5  # Travel may have taught a wrong focal length, which must not pass for more travel.
_ROUGH_FOCAL = 0.04
_WIDE, _NARROW = 0.62, 0.3  # Spreads. Less than the first may be a person, who cannot match a view of the room.
_WIDE_SECONDS = 1.0  # For so long after a wide fix, a turn may go on by a narrow strip of edges.
# In pixels of the edge picture: from where to where parallax raises a doubt, and shows that the view has changed.
_DOUBTFUL_PARALLAX, _PLAIN_PARALLAX = (0.1, 0.25), (0.15, 0.45)
_TRAVEL_ERROR = 0.1  # Radians by which travel may put a turn off.
_DOUBT_SECONDS, _MOVED_SECONDS = 2.0, 0.5
_TELLING_RADIANS = 0.05  # Over less, travel looks like a turn, and a turn says nothing of the focal length.


class View(NamedTuple):
    picture: EdgePicture
    camera: np.ndarray  # Its `intrinsics`.
    rate: np.ndarray  # rad/s.
    is_measured: bool  # A gyro or TF gives its attitude, which the events only correct.

    @property
    def is_turning(self) -> bool:
        return math.hypot(*self.rate.tolist()) > TURNING


class Fix(NamedTuple):
    attitude: np.ndarray
    correction: Correction
    match: Match
    disagreement: float  # With a pure turn, from 0 to 1.
    doubt: float  # The same, from fainter signs.
    keyframe: Keyframe
    drift: Drift


class Compass:
    def __init__(self) -> None:
        self.drift, self.keyframes = Drift(), Keyframes()
        self.moved, self._since_wide = 0.0, math.inf
        self._doubt = 0.0  # That the camera only turns. Travel goes on for a while, and does not show in every window.

    def wait(self, seconds: float) -> None:
        self._since_wide += seconds
        self.moved *= math.exp(-seconds / _MOVED_SECONDS)
        self.drift.loosen_focal(seconds)
        self._doubt *= math.exp(-seconds / _DOUBT_SECONDS)

    def start_anew(self) -> None:
        self.keyframes = Keyframes()

    def fix(self, view: View, guess: np.ndarray, keyframe: Keyframe | None) -> Fix | None:
        """Where `keyframe` puts the view, if it shows the same. Nothing changes until the fix is accepted."""
        if keyframe is None or keyframe.distance(guess, view.camera) > _FARTHEST:
            return None
        current = self.keyframes.current or keyframe
        apart = abs(current.variance - keyframe.variance) + _LINK_ERROR**2 * (keyframe is not current)
        drift = self.drift.rebased(current.lever - keyframe.lever, math.sqrt(apart))
        expected = keyframe.attitude.T @ guess
        reach = drift.reach + 2 * drift.focal_spread * turn_angle(expected)
        reach = max(reach, _TELLING_RADIANS * (not view.is_turning))  # It may travel.
        match = register(
            view.picture, keyframe.picture, view.camera, expected, reach, _FOCAL_REACH * (drift.focal_spread > 0)
        )
        if not match or match.spread < self._least_spread(view, keyframe):
            return None
        disagreement, doubt = _ramp(match.parallax, *_PLAIN_PARALLAX), _ramp(match.parallax, *_DOUBTFUL_PARALLAX)
        travel = max(doubt, self._doubt)
        seen, is_telling = keyframe.attitude @ match.rotation, turn_angle(match.rotation) > _TELLING_RADIANS
        correction: Correction | None = Correction()
        if not view.is_measured:
            # A focal length that is far off looks like travel too, and only these windows can put it right.
            share = 1 if drift.focal_spread > _ROUGH_FOCAL else (1 - travel) ** 4
            correction = drift.correct(guess, seen, _with_focal(match, share * is_telling))
            if correction is None:
                return None
        elif is_telling or view.is_turning or turn_angle(expected) > _TELLING_RADIANS:
            noise = _STAMP_ERROR * math.dist(view.rate, keyframe.rate) + _TRAVEL_ERROR * travel**2
            correction = drift.correct(guess, seen, _with_focal(match, (1 - travel) ** 4), noise)
        if correction is None:  # The picture has moved, but not as the camera has turned.
            correction, disagreement, doubt = Correction(), 1.0, 1.0
        attitude = turn(*(correction.turn + keyframe.lever * correction.focal).tolist()) @ guess
        return Fix(attitude, correction, match, disagreement, doubt, keyframe, drift)

    def _least_spread(self, view: View, keyframe: Keyframe) -> float:
        if view.is_measured:
            return 0 if view.is_turning else _WIDE
        if keyframe not in self.keyframes:
            return 0 if view.is_turning and self._since_wide < _WIDE_SECONDS else _WIDE
        return 0 if view.is_turning else _NARROW

    def fix_elsewhere(self, view: View, guess: np.ndarray) -> Fix | None:
        """Against the other keyframes that should show this view."""
        for keyframe in self.keyframes.others_near(guess, view.camera):
            if (fix := self.fix(view, guess, keyframe)) and fix.disagreement < 1:
                return fix
            if fix or view.is_turning:
                self.keyframes.miss(keyframe)
        return None

    def fresher(self, view: View, guess: np.ndarray, fix: Fix | None, previous: Keyframe | None) -> Fix | None:
        """`fix`, unless its keyframe has gone stale, and the window before gives a much better one."""
        if not is_stale(fix) or not (other := self.fix(view, guess, previous)):
            return fix
        gain = other.match.similarity - (fix.match.similarity if fix else 0)
        if fix and gain < _FRESHER:
            return fix
        change, old = fix.disagreement if fix else 0, self.keyframes.current
        # A turn in another direction shows other edges. In the same one, the view itself has changed.
        if old and old.distance(guess, view.camera) < 1 and _are_alike(view.rate, old.rate):
            change = max(change, _ramp(gain, _FRESHER / 2, 1.5 * _FRESHER))
        return other._replace(disagreement=max(other.disagreement, change), doubt=max(other.doubt, change))

    def accept(self, fix: Fix) -> None:
        self.moved = max(self.moved, (self.moved + fix.disagreement) / 2)
        self._doubt = max(self._doubt, (self._doubt + fix.doubt) / 2)
        self.drift, self._since_wide = fix.drift, self._since_wide if fix.match.spread < _WIDE else 0
        self.keyframes.use(fix.keyframe)
        self.keyframes.refocus(fix.correction.focal)

    def as_keyframe(self, view: View, attitude: np.ndarray) -> Keyframe:
        if current := self.keyframes.current:
            variance = current.variance + _LINK_ERROR**2 + (self.drift.reach / 2) ** 2
            return Keyframe(view.picture, attitude, view.rate, current.lever + self.drift.lever, variance)
        return Keyframe(view.picture, attitude, view.rate, np.zeros(3), 0)

    def keep(self, view: View, attitude: np.ndarray) -> None:
        self.keyframes.use(self.as_keyframe(view, attitude))
        self.drift.reset_turn(_KEYFRAME_ERROR)


def is_stale(fix: Fix | None) -> bool:
    return not fix or fix.match.similarity < _FRESH


def _ramp(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0), 1)


def _are_alike(rate: np.ndarray, other: np.ndarray) -> bool:
    return math.dist(rate, other) < 0.05 + 0.3 * math.hypot(*rate)


def _with_focal(match: Match, share: float) -> Match:
    """With only this share of what it says about the focal length alone. Its turn still depends on that length."""
    if share > 0.99:
        return match
    information, gradient = match.information.copy(), match.gradient.copy()
    lever = np.linalg.solve(information[:3, :3] + 1e-6 * np.eye(3), information[:3, 3])
    information[3, 3] -= (1 - share) * (information[3, 3] - lever @ information[:3, 3])
    gradient[3] -= (1 - share) * (gradient[3] - lever @ gradient[:3])
    return match._replace(information=information, gradient=gradient)
