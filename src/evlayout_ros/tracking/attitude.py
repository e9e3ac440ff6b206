"""How the camera has turned: by TF, else by the gyro, else by the events alone."""

import math

import numpy as np

from evlayout_ros.tracking.compass import TURNING, Compass, Fix, View, is_stale
from evlayout_ros.tracking.edge_picture import edge_picture
from evlayout_ros.tracking.focal_length import FocalLength
from evlayout_ros.tracking.keyframes import Keyframe
from evlayout_ros.tracking.seen_turn import SeenTurn
from evstream.events import Events, Size
from evstream.geometry.frames import turn, turn_angle, turn_vector
from evstream.geometry.lens import Lens
from evstream.geometry.motion import Gyro
from evstream.geometry.trajectory import Trajectory
from evstream.health import Health
from evstream.samples import Calibration, Device, Imu, Mounting, Pose, Sample

_RECENT_US = 70_000
_RESTING, _RESTING_SPEED = 0.015, 0.01  # rad/s and m/s.
_TF_REACH_US = 250_000
_TF_ERROR, _TF_ACCELERATION = 0.003, 6.0  # Radians; and rad/s^2, by which it errs beyond its last pose.
_CHECK_US, _CHECK_RADIANS = 120_000, 0.25  # Between the windows that correct a gyro.
_UNSEEN_US = 400_000  # Without a fix for this long, the scene is still, or the camera is lost.
_SHORTEST_US, _SWEEP = 33_000, 4.0  # A window is cut to where edges sweep this many pixels of the edge picture.
_FEWEST_EVENTS = 200
_JOLT = 1.5  # rad/s by which the turn may differ from that in the window before.
_SENSOR_NOISE, _SENSOR_SLIP = 0.001, 0.003  # Radians of error in a second: at rest, and more for each rad/s.
_FOCAL_SPREAD, _SUGGESTED_SPREAD, _RESTED_BIAS_SPREAD = 0.3, 0.12, 0.002
_MOST_STRAYS = 2
_NEVER = -(1 << 62)


class Attitude:
    """How the camera has turned, in a frame that stays fixed to the room."""

    def __init__(self, size: Size) -> None:
        self.is_known_still = False  # A gyro or TF says that the camera rests.
        self.is_lost = False  # The last update could not tell how it turned, so the fixed frame is a new one.
        self._focal = FocalLength(size)
        self._compass = Compass()
        self._compass.drift.reset_focal(_FOCAL_SPREAD)
        self._mounting: np.ndarray | None = None
        self._gyro: Gyro | None = None
        self._imu: Imu | None = None
        self._tf = Trajectory(_TF_REACH_US)
        self._source: Trajectory | Gyro | SeenTurn | None = None
        self._offset = self._latest = np.eye(3)  # From the source's frame to ours; and the attitude at `_now`.
        self._now = self._checked_at = self._fixed_at = _NEVER
        self._previous: Keyframe | None = None
        self._strays = 0  # Windows in a row that show a turn, but not from where.

    @property
    def lens(self) -> Lens:
        """Without a calibration, a pinhole that is a new object whenever its focal length has changed by 1 %."""
        return self._focal.lens

    @property
    def moved(self) -> float:
        """0 to 1: how badly the latest windows disagree with a pure turn of what was seen before."""
        return self._compass.moved

    def suggest_focal(self, pixels: float) -> None:
        """A rough guess. Their mean holds until the turns have told the focal length better."""
        if not 0 < pixels < math.inf:
            return
        drift, is_first = self._compass.drift, self._focal.suggested is None
        suggested = self._focal.suggest(pixels)
        if drift.focal_spread > 0.8 * _SUGGESTED_SPREAD:
            self._focal.change(math.log(suggested / self._focal.pixels))
            if is_first:
                drift.reset_focal(_SUGGESTED_SPREAD)

    def note(self, sample: Sample) -> None:
        match sample:
            case Imu():
                self._note_imu(sample)
            case Pose():
                self._tf.add(sample.t, sample.pose)
            case Mounting(device=Device.IMU, pose=pose):
                if self._mounting is None or not np.array_equal(pose, self._mounting):
                    self._mounting, self._gyro = pose, None
            case Calibration(device=Device.EVENT_CAMERA) if self._focal.calibrate(sample):
                self._compass.drift.reset_focal(0)
                self._compass.start_anew()
                self._previous = None

    def _note_imu(self, imu: Imu) -> None:
        before, self._imu = self._imu, imu
        if self._mounting is None:
            return
        if not self._gyro or self._gyro.restarts_at(imu.t):
            self._gyro = Gyro(self._mounting)
            self._compass.drift.reset_gyro()
        elif before and imu.bias != before.bias:  # Measured at rest, which beats what turns have taught.
            self._gyro.bias = np.zeros(3)
            self._compass.drift.reset_bias(_RESTED_BIAS_SPREAD)
        self._gyro.add(imu)

    def update(self, t: int, window: Events | None) -> None:
        """`window` ends at `t`. None says that the events show no motion of the scene, or were not looked at."""
        self.is_lost = False
        self._compass.wait(max(t - self._now, 0) / 1e6)
        self._choose_source(t)
        if window is not None and len(window) < _FEWEST_EVENTS:
            window = None
        if isinstance(self._source, SeenTurn):
            self._follow_events(t, window, self._source)
        else:
            self._follow_sensor(t, window)
        self._now, self._latest = t, self.at(t)

    def at(self, t: int) -> np.ndarray:
        """3x3, from the optical frame at `t` to the fixed frame, which is the optical frame at the first update."""
        attitude = self._source.attitude(t) if self._source else None
        return self._latest if attitude is None else self._offset @ attitude

    @property
    def up(self) -> np.ndarray | None:
        """A unit vector in the fixed frame."""
        if self._source is self._tf:
            return self._offset[:, 2]
        down = self._gyro.down(self._now) if self._gyro else None
        return None if down is None else self._latest @ -down

    def placement(self, t: int) -> np.ndarray | None:
        """4x4, from the optical frame to TF's fixed frame, where TF reaches it."""
        return self._tf.at(t)

    def is_turning(self, t: int) -> bool:
        """Whether the camera turned just before `t`, faster than a gyro's bias could make it seem."""
        return _speed(self._sensor(t) or self._source, t) > TURNING

    def describe(self, health: Health) -> None:
        source = "TF" if self._source is self._tf else "gyro" if isinstance(self._source, Gyro) else "events"
        health.values["turn from"] = source
        if not self._focal.calibration:
            health.values["estimated focal length (px)"] = round(self._focal.pixels)
        if self._imu and self._mounting is None and source != "TF":
            health.values["IMU"] = "not in use"
            health.report("the IMU is not fused: neither /tf_static nor imu_pose says how it is mounted")
        if self._tf.times and self._source and self._tf.at(self._now) is None:
            health.report("the camera's poses on /tf have stopped or are on another clock, so they are not used")

    def _sensor(self, t: int) -> Trajectory | Gyro | None:
        return next((own for own in (self._tf, self._gyro) if own and own.covers(t)), None)

    def _choose_source(self, t: int) -> None:
        """Another source goes on from where the one before has left the camera."""
        before = self._source
        source = self._sensor(t) or (before if isinstance(before, SeenTurn) else SeenTurn(t))
        if source is before:
            return
        since = min(self._now, self._tf.times[-1]) if before is self._tf else self._now
        if not isinstance(source, SeenTurn) and source.covers(since):
            attitude, known = source.attitude(since), self.at(since)
        else:
            attitude, known = source.attitude(t), self._latest
        assert attitude is not None
        if before is self._tf:  # The last keyframes went by poses that were only guessed.
            self._compass.start_anew()
        if before:
            self._compass.drift.widen(0.1)
        self._source, self._offset, self._previous = source, known @ attitude.T, None

    def _view(self, t: int, window: Events, speed: float) -> tuple[int, View]:
        """At the window's middle, where a wrong rate only blurs the picture and does not shift it."""
        camera, seen = self._focal.camera, self._source if isinstance(self._source, SeenTurn) else None
        span = max(round(1e6 * _SWEEP / (camera[0] * speed + 1)), _SHORTEST_US)
        events = window[min(int(window.t.searchsorted(t - span)), len(window) - _FEWEST_EVENTS) :]
        start, middle = int(events.t[0]), int(events.t[len(events) // 2])
        rate = seen.rate(t) if seen else turn_vector(self.at(start).T @ self.at(t)) * (1e6 / max(t - start, 1))
        return middle, View(edge_picture(events, self.lens, camera, middle, rate), camera, rate, not seen)

    def _follow_sensor(self, t: int, window: Events | None) -> None:
        drift, speed, seconds = self._compass.drift, _speed(self._source, t), min(max(t - self._now, 0) / 1e6, 1.0)
        if self._source is self._tf:
            before, after = self._tf.at(t - _RECENT_US), self._tf.at(t)
            travel = math.inf if before is None or after is None else math.hypot(*(after - before)[:3, 3])
            self.is_known_still = rests = speed < _RESTING and travel < _RESTING_SPEED * _RECENT_US / 1e6
        else:
            rests = speed < _RESTING + 3 * drift.bias_spread and t - self._fixed_at > _UNSEEN_US
            # A gyro does not feel travel.
            self.is_known_still = rests and window is None and t - self._checked_at > _UNSEEN_US
            step = turn_vector(self.at(t) @ self._latest.T)
            if rests:
                self._shift(-step)
            else:
                drift.follow_gyro(self._latest, step, seconds)
        # A turn too slow to tell from a bias is left to the events.
        drift.widen((_SENSOR_NOISE + (1 if rests else _SENSOR_SLIP) * speed) * math.sqrt(seconds))
        is_due = not 0 <= t - self._checked_at < min(_CHECK_US, 1e6 * _CHECK_RADIANS / (speed + 1e-9))
        previous, self._previous = self._previous, None
        if window is not None and (is_due or previous):
            self._check(t, window, speed, previous)

    def _check(self, t: int, window: Events, speed: float, previous: Keyframe | None) -> None:
        """Corrects a sensor by the events. A stale keyframe gets a second look, at the next window."""
        compass, self._checked_at = self._compass, t
        if self._source is self._tf:
            compass.drift.widen(_TF_ERROR + _TF_ACCELERATION * (max(t - self._tf.times[-1], 0) / 1e6) ** 2 / 2)
        middle, view = self._view(t, window, speed)
        guess, current = self.at(middle), compass.keyframes.current
        fix = compass.fresher(view, guess, compass.fix(view, guess, current), previous)
        if is_stale(fix) and not previous and current and current.distance(guess, view.camera) < 1:
            self._previous = compass.as_keyframe(view, guess)
            return
        if fix:
            self._accept(middle, fix)
        self._renew_keyframe(middle, view, fix)

    def _follow_events(self, t: int, window: Events | None, seen: SeenTurn) -> None:
        self.is_known_still = False
        if window is None or t - self._now > _UNSEEN_US:
            seen.has_stopped, self._strays = True, 0
        if window is None:
            return
        compass = self._compass
        middle, view = self._view(t, window, math.hypot(*seen.rate(t).tolist()))
        compass.drift.widen(_JOLT * min(max(middle - seen.seen_at, _SHORTEST_US) / 1e6, 0.1))
        guesses = [self._offset @ own for own in seen.guesses(middle)]
        fixes = [fix for guess in guesses if (fix := compass.fix(view, guess, compass.keyframes.current))]
        fix = max(fixes, key=lambda fix: fix.match.similarity, default=None) or compass.fix_elsewhere(view, guesses[0])
        is_adrift = middle - seen.seen_at > _UNSEEN_US
        if not fix and is_adrift and compass.keyframes.current:
            fix = self._start_anew(view, guesses[0])
        else:
            fix = compass.fresher(view, guesses[0], fix, self._previous)
        if fix:
            self._strays = 0
            self._accept(middle, fix)
            self._renew_keyframe(middle, view, fix)
        elif is_adrift and not seen.has_stopped:
            self._source, self._offset = SeenTurn(t), self.at(t)
            self._lose()
        self._previous = compass.as_keyframe(view, self.at(middle))

    def _start_anew(self, view: View, guess: np.ndarray) -> Fix | None:
        """After a rest, no keyframe shows this view. It may be a passer-by, unless the whole picture keeps turning."""
        fix = self._compass.fix(view, guess, self._previous)
        self._strays = self._strays + 1 if fix else 0
        if self._strays <= _MOST_STRAYS:
            return None
        self._lose()
        return fix

    def _lose(self) -> None:
        self.is_lost = True
        self._compass.start_anew()

    def _shift(self, vector: np.ndarray) -> None:
        self._offset = turn(*vector.tolist()) @ self._offset

    def _accept(self, t: int, fix: Fix, is_jump: bool = False) -> None:
        """A jump corrects old errors, and is no part of the camera's present motion."""
        source, correction = self._source, fix.correction
        self._compass.accept(fix)
        self._focal.change(correction.focal)
        self._fixed_at = t
        if isinstance(source, SeenTurn) and not is_jump:
            if correction.focal:
                self._shift(fix.keyframe.lever * correction.focal)
            source.add(t, self._offset.T @ fix.attitude, fix.drift.variances(fix.attitude))
        elif source is self._tf:  # The plan is in TF's frame, so the keyframes give way.
            self._compass.keyframes.turn(self.at(t) @ fix.attitude.T)
        else:
            self._shift(turn_vector(fix.attitude @ self.at(t).T))
        if isinstance(source, Gyro):
            source.bias, source.scale = source.bias + correction.bias, source.scale + correction.scale

    def _renew_keyframe(self, t: int, view: View, fix: Fix | None) -> None:
        compass, attitude = self._compass, fix.attitude if fix and not view.is_measured else self.at(t)
        if (current := compass.keyframes.current) and current.distance(attitude, view.camera) < 1:
            if fix and fix.disagreement < 1:
                return
            # Before a camera that rests, it may only be someone who walks by.
            if not compass.keyframes.miss(current) and not fix and not view.is_turning:
                return
        if other := compass.fix_elsewhere(view, attitude):
            self._accept(t, other, is_jump=True)
        else:
            compass.keep(view, attitude)


def _speed(source: Trajectory | Gyro | SeenTurn | None, t: int) -> float:
    """rad/s, just before `t`."""
    before, after = (source.attitude(own) if source else None for own in (t - _RECENT_US, t))
    if after is not None and before is None and isinstance(source, Gyro):  # It has only just started.
        return math.hypot(*source.rate(t))
    return 0.0 if before is None or after is None else turn_angle(before.T @ after) * 1e6 / _RECENT_US


def compile_attitude() -> None:
    """Loads the kernels, so that none stalls the first windows."""
    attitude, steps = Attitude(Size(64, 64)), np.arange(_FEWEST_EVENTS)
    for t in (_SHORTEST_US, 2 * _SHORTEST_US):
        attitude.update(t, Events.of(t - steps[::-1], steps * t % 61, steps**2 % 59, steps % 2))
