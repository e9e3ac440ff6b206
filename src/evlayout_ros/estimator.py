"""From events, and whatever other sensors there are, to a tracked layout."""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from evlayout_ros.detection.detector import Detector
from evlayout_ros.detection.windowing import Windows
from evlayout_ros.floor_plan import FloorPlan
from evlayout_ros.mapping.placement import Placement, place
from evlayout_ros.parameters import LayoutParameters
from evlayout_ros.tracking.alignment import similarity
from evlayout_ros.tracking.tracker import Tracker
from evlayout_ros.wireframe import Tracked
from evstream.algorithm import Algorithm
from evstream.conditioning.thinning import Run
from evstream.events import Events, Size
from evstream.geometry.lens import Lens, spans_within
from evstream.geometry.motion import Gyro
from evstream.health import Health
from evstream.samples import Calibration, Device, Frame, Imu, Mounting, Sample
from evstream.scene_motion import scene_motion

_RGB_STALE_US = 500_000
_LONGEST_SKIP_US = 200_000  # However far behind a node is, a late layout is better than none.
_FULL_EVIDENCE = 0.15  # Of a full window's events, on edges.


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
        self._windows = Windows(size, round(1e6 / self.settings.detection_rate))
        super().__init__(size, self.settings.filters, self._windows.budget)
        self.tracker: Tracker = Tracker(Lens.assumed(size), follows.tracker.next_id if follows else 1)
        self.window = Events.allocate()
        self.calibrations: dict[Device, Calibration] = {}
        self.mountings: dict[Device, np.ndarray] = {}
        self.detections: int = follows.detections if follows else 0
        self.skipped: int = follows.skipped if follows else 0
        self._frame_times: deque[int] = deque(maxlen=16)
        self._now, self._looked_at, self._skipped_before = 0, 0, self.skipped
        self._has_imu = self._rgb_has_stopped = False

    def retune(self, detector: Detector, settings: LayoutParameters) -> None:
        self.detector, self.settings = detector, settings

    @property
    def lens(self) -> Lens:
        """The event camera's, or an assumed one while it has no calibration."""
        return self.tracker.lens

    @property
    def due(self) -> int | None:
        return self._windows.next_tick

    def _advance(self, run: Run) -> list[Estimate]:
        return [estimate for tick in self._windows.ticks(run) for estimate in self._look(tick)]

    def _finish(self) -> list[Estimate]:
        end, self._is_behind = self._windows.last_end(self._has_every_event), False
        estimates = [] if end is None else self._look(end)
        self._windows = Windows(self.size, self._windows.budget.period_us)
        self.tracker.hold(self._now)
        self._looked_at = self._now
        return estimates

    def _look(self, t: int) -> list[Estimate]:
        self._now = t
        if self._is_behind and t - self._looked_at < _LONGEST_SKIP_US:
            self.skipped += 1
        else:
            self._looked_at = t
            self.window = self._windows.ending_at(t)
            if on_edges := scene_motion(self.window, self.size, self.tracker.is_turning(t)):
                evidence = min(on_edges / (_FULL_EVIDENCE * self._windows.wanted), 1)
                found = self.detector(self.window, self.size, self.tracker.lens)
                self.tracker.update(t, found, evidence, self.settings.threshold)
                self.detections += 1
            else:
                self.tracker.hold(t)
        self._rgb_has_stopped = bool(self._frame_times) and abs(t - self._frame_times[-1]) > _RGB_STALE_US
        return [self.estimate_at(t)] if self._rgb_has_stopped or not self._frame_times else []

    def _note(self, sample: Sample) -> list[Estimate]:
        match sample:
            case Imu():
                self._has_imu = True
                if not self.tracker.gyro and Device.IMU in self.mountings and Device.EVENT_CAMERA in self.calibrations:
                    self.tracker.gyro = Gyro(self.mountings[Device.IMU])
                if self.tracker.gyro:
                    self.tracker.gyro.add(sample)
            case Mounting(device=device, pose=pose) if not np.array_equal(pose, self.mountings.get(device, ())):
                self.mountings[device] = pose
                if device is Device.IMU:
                    self.tracker.gyro = None
            case Calibration() if sample.is_calibrated:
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
                self.tracker.lens = Lens(calibration)
                self.tracker.clear()

    def estimate_at(self, t: int, hidden_too: bool = False) -> Estimate:
        tracker, height = self.tracker, self.settings.camera_height
        tracked = tracker.at(t, hidden_too)
        down = tracker.gyro.down(t) if tracker.gyro and height else None
        placement = None if down is None else place(tracked.wireframe, tracker.lens, down, height)
        has_skipped = self._looked_at != self._now
        degraded = has_skipped or self._rgb_has_stopped or self._lux_has_stopped or bool(self._imu_gate.problem)
        return Estimate(t, self.size, tracked, placement, degraded)

    def describe(self, health: Health) -> None:
        super().describe(health)
        health.values |= {"detections": self.detections, "detections skipped": self.skipped}
        if self.skipped > self._skipped_before:
            health.report("falling behind: shedding detections")
        self._skipped_before = self.skipped
        if self._rgb_has_stopped:
            health.report("RGB frames have stopped or are on another clock, so outputs follow the events")
        if self._has_imu and not self.tracker.gyro:
            health.values["IMU"] = "not in use"
            missing = (
                "the event camera has no calibration"
                if Device.IMU in self.mountings
                else "neither /tf_static nor imu_pose says how it is mounted"
            )
            health.report(f"the IMU is not fused: {missing}")
        if self.settings.camera_height and not self.tracker.gyro:
            health.report("camera_height is set, but metres also need a fused IMU")


def compile_estimator() -> None:
    """Loads the kernels that a detector does not, so that none stalls the first window."""
    size, line = Size(64, 64), np.array([[(9.0, 9.0), (50.0, 9.0)]])
    scene_motion(Events.allocate(), size)
    spans_within(rays := Lens.assumed(size).rays(line), np.eye(3))
    similarity(rays, rays, 1.0)
