"""What a node, an offline run and an evaluation all drive in the same way."""

from abc import ABC, abstractmethod
from typing import Generic, TypeVar

from evstream.conditioner import Conditioner, FilterSettings, Run
from evstream.events import Events, Size
from evstream.health import Health
from evstream.motion import ImuGate
from evstream.samples import Illuminance, Imu, Sample

Result = TypeVar("Result")
_STALE_LUX_US = 5_000_000


class Algorithm(ABC, Generic[Result]):
    def __init__(self, size: Size, filters: FilterSettings) -> None:
        self.size = size
        self.conditioner, self._imu_gate = Conditioner(size, filters), ImuGate()
        self._lux_time: int | None = None

    def take(self, sample: Sample) -> list[Result]:
        if isinstance(sample, Events):
            results: list[Result] = []
            for run in self.conditioner.runs(sample):
                self._imu_gate.now = run.until if run else None
                results += self._advance(run) if run else self._finish()
            if self._lux_has_stopped:
                self.conditioner.lux = None
            return results
        if isinstance(sample, Imu) and not self._imu_gate.admits(sample):
            return []
        if isinstance(sample, Illuminance) and 0 <= sample.lux < 1e6:
            self.conditioner.lux, self._lux_time = sample.lux, sample.t
        return self._note(sample)

    def flush(self) -> list[Result]:
        """The stream has stopped. The next event starts afresh."""
        self.conditioner.restart()
        self._imu_gate.now = None
        return self._finish()

    @property
    def _lux_has_stopped(self) -> bool:
        now = self._imu_gate.now
        return self._lux_time is not None and now is not None and now - self._lux_time > _STALE_LUX_US

    def describe(self, health: Health) -> None:
        self.conditioner.describe(health)
        self._imu_gate.describe(health)
        if self._lux_has_stopped:
            health.report("the light meter has stopped")

    @abstractmethod
    def _advance(self, run: Run) -> list[Result]: ...

    @abstractmethod
    def _finish(self) -> list[Result]: ...

    @abstractmethod
    def _note(self, sample: Sample) -> list[Result]:
        """Any sample but events."""
