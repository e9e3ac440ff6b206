"""What every stream goes through before an algorithm sees it."""

from dataclasses import dataclass

import numpy as np

from evstream.conditioning.filters import FAINT_FLICKER, MAJOR_FLICKER, BackgroundFilter, FlickerFilter, HotPixelFilter
from evstream.conditioning.thinning import Budget, Run, Thinner
from evstream.conditioning.timeline import Steadier, Timeline
from evstream.events import Events, Size
from evstream.health import Health

# Pixels are slow in the dark, so there a neighbour's event counts for longer.
_BACKGROUND_MEMORY_US = (20_000, 50_000)


@dataclass(frozen=True)
class FilterSettings:
    hot_pixels: bool = True
    flicker: bool = True
    background_below_lux: float = 15.0  # Without a light meter, only the highest setting applies.


ALWAYS_LUX = 100_000.0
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
            for run in self.thinner.runs(unbroken, self._may_thin):
                runs.append(run._replace(events=self._filtered(run.events)) if len(run.events) else run)
        return runs

    def _may_thin(self) -> bool:
        """The flicker and background filters need each pixel's whole past."""
        return not (self.flicker.is_suspected or self._denoises)

    @property
    def _denoises(self) -> bool:
        """In a dense stream most events have a neighbour by chance, so the filter would remove few."""
        limit = self._settings.background_below_lux
        return limit >= ALWAYS_LUX or (self.lux is not None and self.lux < limit and not self.thinner.is_dense)

    def _filtered(self, events: Events) -> Events:
        settings, count = self._settings, len(events)
        if settings.hot_pixels:
            events = self.hot(events)
        if settings.flicker:
            self.flicker.least_share = MAJOR_FLICKER if self.thinner.is_dense else FAINT_FLICKER
            events = self.flicker(events)
        if self._denoises:
            dark = min(settings.background_below_lux, FilterSettings.background_below_lux)
            is_very_dark = self.lux is not None and self.lux < dark / 3
            self._background = self._background or BackgroundFilter(self._size, 0)
            self._background.memory_us = _BACKGROUND_MEMORY_US[is_very_dark]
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
        if self.lux is not None and self.lux < FilterSettings.background_below_lux:
            health.report("it is too dark for full accuracy")
        self.received = self.removed = 0


def compile_filters() -> None:
    """Loads the kernels that only a troubled stream needs, so that they do not stall one later."""
    size, t = Size(2, 2), np.arange(0, 250_000, 50)
    events = Events.of(t - 100 * (t % 1000 == 0), t // 50 % 2, t // 100 % 2, t // 5000 % 2)
    Conditioner(size, FilterSettings(background_below_lux=ALWAYS_LUX)).runs(Steadier()(events))
