"""How the camera has turned: by TF, else by the gyro, else by the events alone."""

import math
from dataclasses import replace

import numpy as np

from evlayout_ros.tracking.compass import Compass, Fix, View
from evlayout_ros.tracking.edge_picture import edge_picture, intrinsics
from evlayout_ros.tracking.keyframes import Keyframe, Keyframes
from evlayout_ros.tracking.seen_turn import SeenTurn
from evstream.events import Events, Size
from evstream.geometry.frames import turn, turn_vector
from evstream.geometry.lens import Lens, pinhole
from evstream.geometry.motion import Gyro
from evstream.geometry.trajectory import Trajectory
from evstream.health import Health
from evstream.samples import Calibration, Device, Imu, Mounting, Pose, Sample

_RECENT_US = 70_000
_TURNING = 0.2  # rad/s, which no gyro's bias reaches.
_RESTING, _RESTING_SPEED = 0.015, 0.01  # rad/s and m/s.
_TF_REACH_US = 250_000
_CHECK_US = 120_000  # Between the windows that correct a gyro.
_UNSEEN_US = 400_000  # Without a fix for this long, the scene is still, or the camera is lost.
_SHORTEST_US, _SWEEP = 33_000, 4.0  # A window is cut to where edges sweep this many pixels of the edge picture.
_FEWEST_EVENTS = 200
_JOLT = 3.0  # rad/s by which the turn may differ from the one before.
_GYRO_NOISE, _GYRO_SCALE, _STAMP_SECONDS = 0.001, 0.02, 0.002
_FOCAL_SPREAD, _SUGGESTED_SPREAD, _LENS_STEP = 0.3, 0.12, 0.01
_FOCAL_RANGE = (0.2, 4.0)  # In picture widths.
_PARALLAX = (0.003, 0.008)  # Radians, from which and up to which `moved` rises.


class Attitude:
    """How the camera has turned, in a frame that stays fixed to the room."""

    def __init__(self, size: Size) -> None:
        self.lens = Lens.assumed(size)  # Without a calibration, a new object whenever the focal length changes by 1 %.
        self.is_known_still = False  # A gyro or TF says that the camera rests.
        self.is_lost = False  # The last update could not tell how it turned, so the fixed frame is a new one.
        self.moved = 0.0  # 0 to 1: how badly the latest windows disagree with a pure turn of what was seen before.
        self._calibration: Calibration | None = None
        self._focal = float(self.lens.matrix[0, 0])
        self._suggestions = 0
        self._compass = Compass()
        self._compass.drift.reset_focal(_FOCAL_SPREAD)
        self._mounting: np.ndarray | None = None
        self._gyro: Gyro | None = None
        self._imu: Imu | None = None
        self._tf = Trajectory(_TF_REACH_US)
        self._source: Trajectory | Gyro | SeenTurn | None = None
        self._offset = self._latest = np.eye(3)  # From the source's frame to ours; and the attitude at `_now`.
        self._now = self._checked_at = self._fixed_at = -(1 << 62)
        self._previous: Keyframe | None = None
        self._strays = 0  # Windows in a row that show a turn, but not from where.

    def suggest_focal(self, pixels: float) -> None:
        """A rough guess. Their mean holds until the turns have told the focal length better."""
        drift = self._compass.drift
        if pixels > 0 and drift.focal_spread > 0.8 * _SUGGESTED_SPREAD:
            self._suggestions = min(self._suggestions + 1, 30)
            self._refocus(math.log(pixels / self._focal) / self._suggestions)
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
            case Calibration(device=Device.EVENT_CAMERA) if sample.is_calibrated and sample.size == self.lens.size:
                if (calibration := replace(sample, t=0)) != self._calibration:
                    self._calibration, self.lens = calibration, Lens(calibration)
                    self._compass.drift.reset_focal(0)
                    self._compass.keyframes, self._previous = Keyframes(), None

    def _note_imu(self, imu: Imu) -> None:
        before, self._imu = self._imu, imu
        if self._mounting is None:
            return
        if not self._gyro or self._gyro.restarts_at(imu.t):
            self._gyro = Gyro(self._mounting)
            self._compass.drift.reset_bias()
        elif before and imu.bias != before.bias:  # Measured at rest, which beats what turns have taught.
            self._gyro.bias = np.zeros(3)
            self._compass.drift.reset_bias(0.002)
        self._gyro.add(imu)

    def update(self, t: int, window: Events | None) -> None:
        """`window` ends at `t`. None says that the events show no motion of the scene, or were not looked at."""
        self.is_lost = False
        self._choose_source(t)
        if window is not None and len(window) < _FEWEST_EVENTS:
            window = None
        if isinstance(self._source, SeenTurn):
            self._follow_events(t, window, self._source)
        else:
            self._follow_sensor(t, window)
        if t - max(self._fixed_at, self._checked_at) > _UNSEEN_US:
            self.moved = 0.0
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
        source = self._sensor(t) or self._source
        before, after = (source.attitude(own) if source else None for own in (t - _RECENT_US, t))
        if before is None or after is None:
            return False
        return math.hypot(*turn_vector(before.T @ after)) > _TURNING * _RECENT_US / 1e6

    def describe(self, health: Health) -> None:
        source = "TF" if self._source is self._tf else "gyro" if isinstance(self._source, Gyro) else "events"
        health.values["turn from"] = source
        if not self._calibration:
            health.values["estimated focal length (px)"] = round(self._focal)
        if self._imu and self._mounting is None and source != "TF":
            health.values["IMU"] = "not in use"
            health.report("the IMU is not fused: neither /tf_static nor imu_pose says how it is mounted")
        if self._tf.times and self._source and source != "TF":
            health.report("TF has stopped or is on another clock, so it is not used")

    def _sensor(self, t: int) -> Trajectory | Gyro | None:
        return next((own for own in (self._tf, self._gyro) if own and own.attitude(t) is not None), None)

    def _choose_source(self, t: int) -> None:
        """Another source goes on from where the one before has left the camera."""
        source = self._sensor(t) or (self._source if isinstance(self._source, SeenTurn) else SeenTurn(t))
        if source is self._source:
            return
        since = t if source.attitude(self._now) is None else self._now
        attitude = source.attitude(since)
        assert attitude is not None
        if self._source:
            self._compass.drift.widen(0.1)
        self._source, self._offset, self._previous = source, self._latest @ attitude.T, None

    def _rate(self, start: int, end: int) -> np.ndarray:
        return turn_vector(self.at(start).T @ self.at(end)) * (1e6 / max(end - start, 1))

    def _view(self, t: int, window: Events, speed: float) -> tuple[int, View]:
        """The window's middle, where a wrong rate only blurs the picture and does not shift it."""
        camera = intrinsics(self.lens)
        if not self._calibration:
            camera[:2] *= self._focal / self.lens.matrix[0, 0]
        span = max(round(1e6 * _SWEEP / (camera[0] * speed + 1)), _SHORTEST_US)
        events = window[min(int(window.t.searchsorted(t - span)), len(window) - _FEWEST_EVENTS) :]
        middle = int(events.t[len(events) // 2])
        picture = edge_picture(events, self.lens, camera, middle, self._rate(int(events.t[0]), t))
        return middle, View(picture, camera, speed > _TURNING)

    def _follow_sensor(self, t: int, window: Events | None) -> None:
        drift, gyro = self._compass.drift, self._source if isinstance(self._source, Gyro) else None
        speed = math.hypot(*self._rate(t - _RECENT_US, t))
        seconds = min(max(t - self._now, 0) / 1e6, 1.0)
        if gyro:
            self.is_known_still = speed < _RESTING + 3 * drift.bias_spread and t - self._fixed_at > _UNSEEN_US
        else:
            before, after = self._tf.at(t - _RECENT_US), self._tf.at(t)
            travel = math.inf if before is None or after is None else math.hypot(*(after - before)[:3, 3])
            self.is_known_still = speed < _RESTING and travel < _RESTING_SPEED * _RECENT_US / 1e6
        if gyro and self.is_known_still and window is None:
            self._offset = self._latest @ self.at(t).T @ self._offset
        elif gyro:
            drift.follow_gyro(self._latest, seconds)
        drift.widen((_GYRO_NOISE + 0.25 * _GYRO_SCALE * speed) * math.sqrt(seconds))
        if window is not None and not 0 <= t - self._checked_at < _CHECK_US:
            self._checked_at = t
            middle, view = self._view(t, window, speed)
            self._check(middle, view._replace(noise=_STAMP_SECONDS * speed))

    def _check(self, t: int, view: View) -> None:
        """Corrects a sensor's attitude by the events."""
        compass = self._compass
        current = compass.keyframes.current
        if fix := compass.fix(view, self.at(t), current):
            self._accept(t, fix)
        self._renew_keyframe(t, view, fix)

    def _follow_events(self, t: int, window: Events | None, seen: SeenTurn) -> None:
        self.is_known_still = False
        if window is None:
            seen.has_stopped, self._previous, self._strays = True, None, 0
            return
        compass = self._compass
        middle, view = self._view(t, window, math.hypot(*self._rate(t - _RECENT_US // 2, t)))
        compass.drift.widen(_JOLT * min(max(middle - seen.seen_at, _SHORTEST_US) / 1e6, 0.1) / 2)
        guesses = [self._offset @ own for own in seen.guesses(middle)]
        fixes = [fix for guess in guesses if (fix := compass.fix(view, guess, compass.keyframes.current))]
        fix = max(fixes, key=lambda fix: fix.match.similarity, default=None)
        is_adrift = middle - seen.seen_at > _UNSEEN_US
        if by_keyframe := fix or compass.fix_elsewhere(view, guesses[0]):
            fix = by_keyframe
        elif (fix := compass.fix(view, guesses[0], self._previous)) and is_adrift and compass.keyframes.current:
            self._strays += 1
            if self._strays < 3:
                fix = None
            else:
                self._lose()
        if fix:
            self._strays = 0
            self._accept(middle, fix)
            self._renew_keyframe(middle, view, fix)
        elif is_adrift and not seen.has_stopped:
            seen.has_stopped = True
            self._lose()
        self._previous = compass.as_keyframe(view, self.at(middle))

    def _lose(self) -> None:
        self.is_lost, self.moved, self._compass.keyframes = True, 1.0, Keyframes()

    def _accept(self, t: int, fix: Fix, is_jump: bool = False) -> None:
        """A jump corrects old errors, and is no part of the camera's present motion."""
        self._compass.accept(fix)
        self._fixed_at = t
        self._refocus(fix.correction.focal)
        if isinstance(self._source, SeenTurn) and not is_jump:
            self._offset = turn(*(fix.keyframe.lever * fix.correction.focal).tolist()) @ self._offset
            self._source.add(t, self._offset.T @ fix.attitude)
        elif self._source is self._tf:  # The plan is in TF's frame, so the keyframes give way.
            self._compass.keyframes.turn(self.at(t) @ fix.attitude.T)
        else:
            self._offset = turn(*turn_vector(fix.attitude @ self.at(t).T @ self._offset).tolist())
        if self._gyro and self._source is self._gyro:
            self._gyro.bias = self._gyro.bias + fix.correction.bias
        if not is_jump:
            low, high = _PARALLAX
            self.moved += (min(max((fix.match.parallax - low) / (high - low), 0), 1) - self.moved) / 2

    def _renew_keyframe(self, t: int, view: View, fix: Fix | None) -> None:
        compass, attitude = self._compass, self.at(t)
        current = compass.keyframes.current
        if current and fix and current.distance(attitude, view.camera) < 1:
            return
        if other := compass.fix_elsewhere(view, attitude):
            self._accept(t, other, is_jump=True)
        else:
            compass.keep(view, attitude)

    def _refocus(self, change: float) -> None:
        if self._calibration:
            return
        size = self.lens.size
        self._focal = min(
            max(self._focal * math.exp(change), _FOCAL_RANGE[0] * size.width), _FOCAL_RANGE[1] * size.width
        )
        if abs(math.log(self._focal / self.lens.matrix[0, 0])) > _LENS_STEP:
            self.lens = Lens(pinhole(size, self._focal))


def compile_attitude() -> None:
    """Loads the kernels, so that none stalls the first windows."""
    attitude, steps = Attitude(Size(64, 64)), np.arange(_FEWEST_EVENTS)
    for t in (_SHORTEST_US, 2 * _SHORTEST_US):
        attitude.update(t, Events.of(t - steps[::-1], steps % 64, steps % 61, steps % 2))
