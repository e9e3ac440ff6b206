"""A Kalman filter for what makes a turn come out wrong: the attitude, the focal length and the gyro's errors."""

import math
from typing import NamedTuple

import numpy as np

from evlayout_ros.tracking.registration import Match
from evstream.geometry.frames import turn_vector

_TURN, _FOCAL, _SEEN, _BIAS, _SCALE, _GYRO = slice(0, 3), 3, slice(0, 4), slice(4, 7), 7, slice(4, 8)
_EYE, _EYE_4 = np.eye(3), np.eye(4)
_BIAS_SPREAD, _BIAS_WALK = 0.015, 2e-4  # rad/s, and rad/s in a second.
_SCALE_SPREAD = 0.01
_FOCAL_WALK, _LOOSE_FOCAL = 0.002, 0.02  # In a second, and at most.
_MOST_REACH = 1.0
_GATE = 5.0  # Standard deviations.


class Correction(NamedTuple):
    turn: np.ndarray = np.zeros(3)  # A rotation vector on the fixed frame's axes.
    focal: float = 0.0  # Of the logarithm.
    bias: np.ndarray = np.zeros(3)
    scale: float = 0.0


class Drift:
    """It holds only the covariance: its owner applies each correction. The attitude's error is against a keyframe."""

    def __init__(self, covariance: np.ndarray | None = None) -> None:
        self._covariance = np.zeros((8, 8)) if covariance is None else covariance

    @property
    def reach(self) -> float:
        """Radians by which the attitude may be off."""
        return 2 * math.sqrt(sum(self._covariance.diagonal()[_TURN].tolist()))

    @property
    def bias_spread(self) -> float:
        return math.sqrt(sum(self._covariance.diagonal()[_BIAS].tolist()) / 3)

    @property
    def focal_spread(self) -> float:
        return math.sqrt(self._covariance[_FOCAL, _FOCAL])

    @property
    def lever(self) -> np.ndarray:
        """How far the attitude would turn with the focal length's logarithm."""
        return self._covariance[_TURN, _FOCAL] / (self._covariance[_FOCAL, _FOCAL] or 1)

    def variances(self, attitude: np.ndarray) -> np.ndarray:
        """Of the turn about each of the camera's axes."""
        return (attitude.T @ self._covariance[_TURN, _TURN] @ attitude).diagonal()

    def reset_gyro(self) -> None:
        self.reset_bias(_BIAS_SPREAD)
        self._reset(slice(_SCALE, _SCALE + 1), _SCALE_SPREAD)

    def reset_bias(self, spread: float) -> None:
        self._reset(_BIAS, spread)

    def reset_focal(self, spread: float) -> None:
        self._reset(slice(_FOCAL, _FOCAL + 1), spread)

    def reset_turn(self, spread: float) -> None:
        self._reset(_TURN, spread)

    def _reset(self, part: slice, spread: float) -> None:
        self._covariance[part] = self._covariance[:, part] = 0
        np.fill_diagonal(self._covariance[part, part], spread**2)

    def widen(self, radians: float) -> None:
        if self.reach < _MOST_REACH:
            self._covariance[_TURN, _TURN] += _EYE * radians**2

    def loosen_focal(self, seconds: float) -> None:
        """A lens stays as it is, but what was learned about it may be wrong."""
        if 0 < self.focal_spread < _LOOSE_FOCAL:
            self._covariance[_FOCAL, _FOCAL] += _FOCAL_WALK**2 * min(seconds, 1)

    def follow_gyro(self, attitude: np.ndarray, step: np.ndarray, seconds: float) -> None:
        """It has turned by `step`, a rotation vector on the fixed frame's axes."""
        self._spread_into_turn(_GYRO, np.column_stack([-seconds * attitude, step]))
        self._covariance[_BIAS, _BIAS] += _EYE * (_BIAS_WALK**2 * seconds * (self.bias_spread < _BIAS_SPREAD))

    def _spread_into_turn(self, part: slice, slopes: np.ndarray) -> None:
        self._covariance[_TURN] += slopes @ self._covariance[part]
        self._covariance[:, _TURN] += self._covariance[:, part] @ slopes.T

    def rebased(self, lever: np.ndarray, radians: float) -> "Drift":
        """Against another keyframe, whose place depends on the focal length by `lever` less."""
        other = Drift(self._covariance.copy())
        if radians:
            other._spread_into_turn(slice(_FOCAL, _FOCAL + 1), lever[:, None])
            other.widen(radians)
        return other

    def correct(self, attitude: np.ndarray, seen: np.ndarray, match: Match, noise: float = 0.0) -> Correction | None:
        """`match` says `seen` where we held `attitude`. None if no drift explains that.

        `noise` is in radians, on top of the match's own.
        """
        axes = _EYE_4.copy()
        axes[_TURN, _TURN] = seen
        information = axes @ match.information @ axes.T
        error = turn_vector(seen @ attitude.T)
        pull = information[:, _TURN] @ error + axes @ match.gradient
        doubt = self._covariance[_SEEN, _SEEN].copy()
        doubt[_TURN, _TURN] += _EYE * noise**2
        inverse = np.linalg.inv(_EYE_4 + information @ doubt)
        weight = inverse @ information
        if error @ weight[_TURN, _TURN] @ error > _GATE**2:
            return None
        shared = self._covariance[:, _SEEN]
        step = shared @ (inverse @ pull)
        covariance = self._covariance - shared @ weight @ shared.T
        self._covariance = (covariance + covariance.T) / 2
        return Correction(step[_TURN], float(step[_FOCAL]), step[_BIAS], float(step[_SCALE]))
