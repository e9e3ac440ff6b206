"""Decides, from what was measured of a stream, which filters work on it and whether it may be thinned."""

from dataclasses import dataclass
from typing import NamedTuple

DARK_LUX = 15.0
FAINT_FLICKER, MAJOR_FLICKER = 0.04, 0.25  # Shares of a stream that pulse.
# Pixels are slow in the dark, so there a neighbour's event counts for longer.
DARK_MEMORY_US, VERY_DARK_MEMORY_US = 20_000, 50_000


@dataclass(frozen=True)
class FilterSettings:
    hot_pixels: bool = True
    flicker: bool = True
    denoise_below_lux: float = DARK_LUX
    always_denoise: bool = False  # In any light, at any event rate, and without a light meter.


class Measured(NamedTuple):
    lux: float | None = None
    is_dense: bool = False  # Beyond the budget, and too costly to keep whole without a good reason.
    may_flicker: bool = False


class Mode(NamedTuple):
    may_thin: bool
    flicker_share: float | None  # The least share that counts as flicker. None rests the filter.
    background_memory_us: int | None  # None rests the filter.


def choose_mode(settings: FilterSettings, measured: Measured) -> Mode:
    lux = float("inf") if measured.lux is None else measured.lux
    # In a dense stream most events have a neighbour by chance, so the filter would remove few.
    denoises = settings.always_denoise or (lux < settings.denoise_below_lux and not measured.is_dense)
    is_very_dark = lux < min(settings.denoise_below_lux, DARK_LUX) / 3
    memory_us = VERY_DARK_MEMORY_US if is_very_dark else DARK_MEMORY_US
    share = MAJOR_FLICKER if measured.is_dense else FAINT_FLICKER
    return Mode(
        may_thin=not (denoises or measured.may_flicker),  # Both filters need each pixel's whole past.
        flicker_share=share if settings.flicker else None,
        background_memory_us=memory_us if denoises else None,
    )
