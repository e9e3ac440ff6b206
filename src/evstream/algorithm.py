"""What a node, an offline run and an evaluation all drive in the same way."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from typing import Generic, TypeVar

from evstream.conditioning.conditioner import Conditioner, FilterSettings
from evstream.conditioning.thinning import Budget, Run
from evstream.events import Events, Size
from evstream.geometry.gyro_bias import GyroBias
from evstream.geometry.lens import lens_problem
from evstream.geometry.motion import ImuGate
from evstream.health import Health
from evstream.samples import Calibration, Device, Illuminance, Imu, Mounting, Sample

Result = TypeVar("Result")
_STALE_LUX_US = 5_000_000
_MOST_HELD = 10_000  # Events. Small packets cost more than their events do, so they are taken together.


class Algorithm(ABC, Generic[Result]):
    def __init__(self, size: Size, filters: FilterSettings, budget: Budget) -> None:
        self.size = size
        self.conditioner, self._imu_gate = Conditioner(size, filters, budget), ImuGate()
        self.gyro_bias = GyroBias(size)
        self._has_given_calibration = False
        self._lens_problems: dict[Device, str] = {}
        self._lux_time: int | None = None
        self._held: list[Events] = []
        self._held_count = 0
        self._has_every_event = True
        self._is_behind = False  # Newer input is waiting, so work may be skipped.

    def set_up(self, calibration: Calibration | None, mountings: Iterable[Mounting]) -> None:
        """From parameters. This calibration outlasts any in the stream; a mounting there replaces these."""
        for sample in filter(None, (calibration, *mountings)):
            self.take(sample)
        self._has_given_calibration = calibration is not None

    def take(self, sample: Sample) -> list[Result]:
        if isinstance(sample, Events):
            return self._take_events(sample) if len(sample) else []
        if isinstance(sample, Imu):
            return self._note(self.gyro_bias.corrected(sample)) if self._imu_gate.admits(sample) else []
        if isinstance(sample, Calibration):
            return self._take_calibration(sample)
        if isinstance(sample, Illuminance) and sample.is_plausible:
            results = self._release()
            self.conditioner.lux, self._lux_time = sample.lux, sample.t
            return results
        return self._note(sample)

    def take_live(self, events: Events, is_behind: bool) -> list[Result]:
        """As `take`, from a node. Its decoder may have skipped the events before `wanted_from`."""
        self._has_every_event, self._is_behind = False, is_behind
        return self.take(events)

    def flush(self) -> list[Result]:
        """The stream has stopped. The next event starts afresh."""
        results = self._release()
        self.conditioner.restart()
        self._imu_gate.now = None
        return results + self._finish()

    def _take_calibration(self, calibration: Calibration) -> list[Result]:
        is_ours = calibration.device is Device.EVENT_CAMERA
        if is_ours and self._has_given_calibration:
            return []
        problem = lens_problem(replace(calibration, t=0))
        if is_ours and calibration.is_calibrated and calibration.size != self.size:
            problem = f"it is for {calibration.size}, and the sensor is {self.size}"
        self._lens_problems[calibration.device] = problem
        # Without its numbers, an RGB camera's still marks a frame.
        return self._note(Calibration(calibration.t, calibration.device, calibration.size) if problem else calibration)

    def _take_events(self, events: Events) -> list[Result]:
        is_large = len(events) > _MOST_HELD // 10
        results = self._release() if is_large else []
        self._held.append(events)
        self._held_count += len(events)
        self._imu_gate.now = now = int(events.t[-1])
        if is_large or self._held_count > _MOST_HELD or self.due is None or now >= self.due:
            results += self._release()
        return results

    def _release(self) -> list[Result]:
        if not self._held:
            return []
        events, self._held, self._held_count = Events.join(self._held), [], 0
        results: list[Result] = []
        for run in self.conditioner.runs(events):
            self._imu_gate.now = run.until if run else None
            if run:
                self.gyro_bias.note_events(run.events, is_whole=not run.is_thinned)
            results += self._advance(run) if run else self._finish()
        if self._lux_has_stopped:
            self.conditioner.lux = None
        return results

    @property
    def wanted_from(self) -> int:
        """Events before this time would be thinned out, so they need not be decoded."""
        return self.conditioner.thinner.since

    @property
    def lux(self) -> float | None:
        """None without a recent reading."""
        return self.conditioner.lux

    @property
    def _lux_has_stopped(self) -> bool:
        now = self._imu_gate.now
        return self._lux_time is not None and now is not None and now - self._lux_time > _STALE_LUX_US

    def describe(self, health: Health) -> None:
        self.conditioner.describe(health)
        self._imu_gate.describe(health)
        if self.gyro_bias.blocks:
            health.values["gyro bias (rad/s)"] = " ".join(f"{rate:.4f}" for rate in self.gyro_bias.bias)
        for device, problem in self._lens_problems.items():
            if problem:
                camera = "event" if device is Device.EVENT_CAMERA else "RGB"
                health.report(f"the {camera} camera's calibration is not used: {problem}")
        if self._lux_has_stopped:
            health.report("the light meter has stopped")

    @property
    @abstractmethod
    def due(self) -> int | None:
        """The time before which events give no result, once a window is open."""

    @abstractmethod
    def _advance(self, run: Run) -> list[Result]: ...

    @abstractmethod
    def _finish(self) -> list[Result]: ...

    @abstractmethod
    def _note(self, sample: Sample) -> list[Result]:
        """Any sample but events."""
