"""What every stream goes through before an algorithm sees it."""

import numpy as np

from evstream.conditioning.filters import BackgroundFilter, FlickerFilter, HotPixelFilter
from evstream.conditioning.mode import DARK_LUX, FilterSettings, Measured, Mode, choose_mode
from evstream.conditioning.thinning import Budget, Run, Thinner
from evstream.conditioning.timeline import Steadier, Timeline
from evstream.events import Events, Size
from evstream.health import Health

EVERY_EVENT = Budget(1 << 60, 1 << 50)


class Conditioner:
    def __init__(self, size: Size, settings: FilterSettings, budget: Budget = EVERY_EVENT) -> None:
        self._size, self._settings, self._budget = size, settings, budget
        self.lux: float | None = None
        self.received = self.removed = 0
        self.restart()

    def restart(self) -> None:
        self._timeline = Timeline()
        self._forget()

    def _forget(self) -> None:
        self.hot, self.flicker = HotPixelFilter(self._size), FlickerFilter(self._size)
        self.thinner = Thinner(self._budget)
        self._background: BackgroundFilter | None = None

    def runs(self, events: Events) -> list[Run | None]:
        """With None at each silence, where an algorithm is flushed."""
        runs: list[Run | None] = []
        for unbroken in self._timeline.runs(events.inside(self._size)):
            if unbroken is None:
                self._forget()
                runs.append(None)
                continue
            for run in self.thinner.runs(unbroken, lambda: self._mode().may_thin):
                runs.append(run._replace(events=self._filtered(run.events)) if len(run.events) else run)
        return runs

    def _mode(self) -> Mode:
        return choose_mode(self._settings, Measured(self.lux, self.thinner.is_dense, self.flicker.is_suspected))

    def _filtered(self, events: Events) -> Events:
        mode, count = self._mode(), len(events)
        if self._settings.hot_pixels:
            events = self.hot(events, self.thinner.left_out_us)
        if mode.flicker_share is not None:
            self.flicker.least_share = mode.flicker_share
            events = self.flicker(events)
        if mode.background_memory_us is not None:
            self._background = self._background or BackgroundFilter(self._size, 0)
            self._background.memory_us = mode.background_memory_us
            events = self._background(events)
        self.received, self.removed = self.received + count, self.removed + count - len(events)
        return events

    def describe(self, health: Health) -> None:
        share = self.removed / max(self.received, 1)
        health.values |= {
            "lux": "unknown" if self.lux is None else round(self.lux),
            "hot pixels": self.hot.hot_pixels,
            "flicker (Hz)": self.flicker.hertz,
            "thinning": self.thinner.is_thinning,
            "removed as noise (%)": round(100 * share, 1),
        }
        if share > 0.5:
            health.report("most events are noise, hot pixels or flicker")
        if self.lux is not None and self.lux < DARK_LUX:
            health.report("it is too dark for full accuracy")
        self.received = self.removed = 0


def compile_filters() -> None:
    """Loads the kernels that only a troubled stream needs, so that they do not stall one later."""
    size, t = Size(2, 2), np.arange(0, 250_000, 50)
    events = Events.of(t - 100 * (t % 1000 == 0), t // 50 % 2, t // 100 % 2, t // 5000 % 2)
    Conditioner(size, FilterSettings(always_denoise=True)).runs(Steadier()(events))
