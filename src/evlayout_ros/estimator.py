"""From events, and whatever other sensors there are, to a model of the room and its lines in view."""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from evlayout_ros.detection.detector import Detector
from evlayout_ros.detection.view import seen_focal, seen_up
from evlayout_ros.detection.windowing import Windows
from evlayout_ros.floor_plan import FloorPlan
from evlayout_ros.mapping.placement import Placement
from evlayout_ros.mapping.room import Room
from evlayout_ros.mapping.room_model import RoomModel, compile_mapping
from evlayout_ros.parameters import LayoutParameters
from evlayout_ros.tracking.attitude import Attitude, compile_attitude
from evlayout_ros.tracking.level import Level
from evlayout_ros.wireframe import Tracked
from evstream.algorithm import Algorithm
from evstream.conditioning.conditioner import Conditioner
from evstream.conditioning.thinning import Run
from evstream.events import Events, Size
from evstream.geometry.lens import Lens
from evstream.health import Health
from evstream.samples import Calibration, Device, Frame, Mounting, Sample
from evstream.scene_motion import scene_motion

_RGB_STALE_US = 500_000
_LONGEST_SKIP_US = 200_000  # However far behind a node is, a late layout is better than none.
_FULL_EVIDENCE = 0.15  # Of a full window's events, on edges.
_UNCONFIRMED_US = 500_000  # After so long without a window, the camera may have moved or be blind.
_LOWEST = 0.1  # Metres. A camera that TF has lower than this is not measured from the floor.
_TURN_STEPS = np.linspace(0, 1, 4)


@dataclass(frozen=True)
class Estimate:
    t: int
    size: Size
    tracked: Tracked
    placement: Placement | None
    degraded: bool
    is_for_frame: bool = False
    plan: FloorPlan | None = None  # The same object for as long as it does not change.
    pose: np.ndarray | None = None  # 4x4, from the optical frame to the plan's.
    plan_frame: str = ""  # The TF frame that the plan is in, or none where it starts below the camera.


class LayoutEstimator(Algorithm[Estimate]):
    """Gives an estimate for each RGB frame or, while there are none, for each window."""

    def __init__(
        self,
        detector: Detector,
        size: Size,
        settings: LayoutParameters | None = None,
        follows: "LayoutEstimator | None" = None,
    ) -> None:
        """Ids and counts go on from those of `follows`, the estimator of a stream that has restarted."""
        self.detector, self.settings = detector, settings or LayoutParameters()
        self._windows = self._new_windows(size)
        super().__init__(size, self.settings.filters, self._windows.budget)
        self.attitude = Attitude(size)
        self.model: RoomModel = RoomModel(follows.model.identities.next_id if follows else 1)
        self.window = Events.allocate()
        self.calibrations: dict[Device, Calibration] = {}
        self.mountings: dict[Device, np.ndarray] = {}
        self.detections: int = follows.detections if follows else 0
        self.skipped: int = follows.skipped if follows else 0
        self._frame_times: deque[int] = deque(maxlen=16)
        self._now, self._looked_at, self._skipped_before = 0, 0, self.skipped
        self._rgb_has_stopped = False
        self._level: Level | None = None
        self._confirmed_at: int | None = None
        self._shown: set[int] = set()
        self._plan: FloorPlan | None = None
        self._planned: object = None

    def retune(self, detector: Detector, settings: LayoutParameters) -> None:
        if detector is not self.detector:
            self.model.clear()
        has_other_windows = detector.representation.window_us != self.detector.representation.window_us
        self.detector, self.settings = detector, settings
        if has_other_windows:
            self._windows = self._new_windows(self.size)
            self.conditioner = Conditioner(self.size, settings.filters, self._windows.budget)

    def _new_windows(self, size: Size) -> Windows:
        return Windows(size, round(1e6 / self.settings.detection_rate), self.detector.representation.window_us)

    @property
    def lens(self) -> Lens:
        """The event camera's, or an assumed one while it has no calibration."""
        return self.attitude.lens

    @property
    def due(self) -> int | None:
        return self._windows.next_tick

    def _advance(self, run: Run) -> list[Estimate]:
        return [estimate for tick in self._windows.ticks(run) for estimate in self._look(tick)]

    def _finish(self) -> list[Estimate]:
        end, self._is_behind = self._windows.last_end(self._has_every_event), False
        estimates = [] if end is None else self._look(end, is_last=True)
        self._windows = self._new_windows(self.size)
        self._looked_at = self._now
        return estimates

    def _look(self, t: int, is_last: bool = False) -> list[Estimate]:
        self._now, attitude, on_edges = t, self.attitude, 0.0
        if self._is_behind and t - self._looked_at < _LONGEST_SKIP_US:
            self.skipped += 1
        else:
            self._looked_at, self.window = t, self._windows.ending_at(t)
            on_edges = scene_motion(self.window, self.size, attitude.is_turning(t))
            attitude.update(t, self.window if on_edges else None)
            if attitude.is_lost:
                self.model.clear()
                self._level = None
            if on_edges:
                self._detect(t, min(on_edges / (_FULL_EVIDENCE * self._windows.wanted), 1))
            if on_edges or (attitude.is_known_still and self._is_confirmed(t)):
                self._confirmed_at = t
            if is_last or self.model.is_due(t):
                self.model.fit(t, self.detector, self._camera_height(t), self._is_exact)
        self._rgb_has_stopped = bool(self._frame_times) and abs(t - self._frame_times[-1]) > _RGB_STALE_US
        return [self.estimate_at(t)] if self._rgb_has_stopped or not self._frame_times else []

    def _detect(self, t: int, weight: float) -> None:
        attitude, detector, first = self.attitude, self.detector, int(self.window.t[0])
        now, steps = attitude.at(t), first + (self.window.t[-1] - first) * _TURN_STEPS
        maps = detector(self.window, self.lens, np.stack([now.T @ attitude.at(int(own)) for own in steps]))
        self.detections += 1
        if detector.has_room_network:
            attitude.suggest_focal(seen_focal(maps, self.size))
        self._level = self._level or Level(attitude.at(t - self._windows.budget.period_us))
        if (up := attitude.up) is None:
            self._level.guess(now @ seen_up(maps, self.lens, detector.has_room_network), weight)
        else:
            self._level.measure(up)
        position = None if (pose := attitude.placement(t)) is None else pose[:3, 3]
        self.model.add(detector.gathered(maps), self._level.rotation @ now, self.lens, weight, attitude.moved, position)

    def _is_confirmed(self, t: int) -> bool:
        return self._confirmed_at is not None and t - self._confirmed_at < _UNCONFIRMED_US

    @property
    def _is_exact(self) -> bool:
        return bool(self._level and self._level.is_measured and Device.EVENT_CAMERA in self.calibrations)

    def _camera_height(self, t: int) -> float:
        """0 where lines cannot be placed in metres."""
        if not self._is_exact:
            return 0.0
        pose = self.attitude.placement(t)
        return self.settings.camera_height or (float(pose[2, 3]) if pose is not None and pose[2, 3] > _LOWEST else 0.0)

    def _note(self, sample: Sample) -> list[Estimate]:
        self.attitude.note(sample)
        if isinstance(sample, Mounting):
            self.mountings[sample.device] = sample.pose
        elif isinstance(sample, Calibration) and sample.is_calibrated:
            self._calibrate(replace(sample, t=0))
        is_frame = isinstance(sample, Frame) or (isinstance(sample, Calibration) and sample.device is Device.RGB_CAMERA)
        # A frame and its camera info have one stamp, which two conversions may round differently.
        if not is_frame or any(abs(sample.t - t) < 1500 for t in self._frame_times):
            return []
        self._frame_times.append(int(sample.t))
        return [replace(self.estimate_at(int(sample.t)), is_for_frame=True)]

    def _calibrate(self, calibration: Calibration) -> None:
        is_ours = calibration.device is Device.EVENT_CAMERA
        if calibration != self.calibrations.get(calibration.device) and (not is_ours or calibration.size == self.size):
            self.calibrations[calibration.device] = calibration
            if is_ours:
                self.model.clear()

    def estimate_at(self, t: int, hidden_too: bool = False) -> Estimate:
        has_skipped, room = self._looked_at != self._now, self.model.room
        degraded = has_skipped or self._rgb_has_stopped or self._lux_has_stopped or bool(self._imu_gate.problem)
        if not room or not self._level:
            return Estimate(t, self.size, Tracked(), None, degraded)
        rotation, height = self._level.rotation @ self.attitude.at(t), self._camera_height(t)
        tracked, placement = room.seen(
            rotation, self.lens, 0 if hidden_too else self.settings.threshold, self._shown, height
        )
        if not hidden_too:
            self._shown = set(tracked.line_ids.tolist())
        estimate = Estimate(t, self.size, tracked, placement, degraded or not self._is_confirmed(t))
        return self._with_plan(estimate, room, rotation, height) if height else estimate

    def _with_plan(self, estimate: Estimate, room: Room, rotation: np.ndarray, height: float) -> Estimate:
        pose, frame = self.attitude.placement(estimate.t), self.settings.fixed_frame
        if pose is None:
            pose, frame = np.eye(4), ""
            pose[:3, :3], pose[2, 3] = rotation, height
        if self._planned != (planned := (room, frame, self.settings)):
            from_level = pose.copy()
            from_level[:3, :3] = pose[:3, :3] @ rotation.T
            self._plan, self._planned = room.plan(height, from_level, self.settings.threshold), planned
        return replace(estimate, plan=self._plan, pose=pose, plan_frame=frame)

    def describe(self, health: Health) -> None:
        super().describe(health)
        health.values |= {"detections": self.detections, "detections skipped": self.skipped}
        if self.skipped > self._skipped_before:
            health.report("falling behind: shedding detections")
        self._skipped_before = self.skipped
        if self._rgb_has_stopped:
            health.report("RGB frames have stopped or are on another clock, so outputs follow the events")
        self.attitude.describe(health)
        if self.model.room and not self._is_confirmed(self._now):
            health.values["room"] = "unconfirmed: the camera sees no motion, and no gyro or TF says that it rests"
        if self.settings.camera_height and self._level and not self._camera_height(self._now):
            missing = (
                "a fused IMU or TF" if Device.EVENT_CAMERA in self.calibrations else "the event camera's calibration"
            )
            health.report(f"camera_height is set, but metres also need {missing}")


def compile_estimator() -> None:
    """Loads the kernels that a detector does not, so that none stalls the first window."""
    scene_motion(Events.allocate(), Size(64, 64))
    compile_attitude()
    compile_mapping()
