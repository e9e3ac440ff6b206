"""Surface textures: procedural ones, and photographed ones where a scenery folder is given."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from evlayout_ros.simulation.scenery import scenery_images
from evstream.simulation.rng import Rng

SIDE = 128
BLUR_LEVELS = 6
STEPS_PER_UNIT = 80  # Log brightness is stored as int8.

_PROCEDURAL_PER_KIND = 24


def _clouds(rng: Rng) -> np.ndarray:
    frequency = np.hypot(np.fft.fftfreq(SIDE)[:, None], np.fft.rfftfreq(SIDE) * rng.log_between(1, 6))
    spectrum = np.fft.rfft2(rng.arrays.standard_normal((SIDE, SIDE)))
    image = np.fft.irfft2(spectrum / (frequency + 0.01) ** rng.between(1.2, 2.6))
    return image / image.std() * 0.15


def _tiles(rng: Rng) -> np.ndarray:
    rows, columns = rng.one_of([(2, 2), (4, 4), (2, 4), (1, 8), (2, 2)])
    shades = rng.arrays.normal(0, rng.log_between(0.005, 0.15), (rows, columns))
    image = np.kron(shades, np.ones((SIDE // rows, SIDE // columns)))
    image[:: SIDE // rows] = image[:, :: SIDE // columns] = rng.between(-0.9, 0.3)
    return image + _clouds(rng) * rng.between(0, 0.2)


def _stripes(rng: Rng) -> np.ndarray:
    phase = np.linspace(0, 2 * np.pi, SIDE, endpoint=False)
    wave = sum(np.sin(phase * rng.count(3, 14) + rng.between(0, 6)) for _ in range(3))
    return np.tile(0.25 * np.tanh(wave * rng.log_between(0.5, 3)), (SIDE, 1))


def _picture(rng: Rng) -> np.ndarray:
    image = _clouds(rng) * rng.between(0, 1.5)
    for _ in range(rng.count(3, 25)):
        x, y, across, down = (rng.count(0, SIDE) for _ in range(4))
        shade = rng.around(0, 0.5)
        shape = rng.count(0, 3)
        if shape == 0:
            cv2.rectangle(image, (x, y), (x + across // 2, y + down // 2), shade, -1)
        elif shape == 1:
            cv2.ellipse(image, (x, y), (across // 5, down // 5), x * 3, 0, 360, shade, -1)
        elif shape == 2:
            cv2.line(image, (x, y), (across, down), shade, rng.count(1, 3))
        else:
            cv2.putText(image, str(rng.count(10, 10**7)), (x // 3, y), 0, 0.5, shade)
    return image


def _figure(rng: Rng) -> np.ndarray:
    """Stems that branch from the bottom, with leaves. Thick ones make a heap or a body."""
    shape, tips = np.zeros((SIDE, SIDE), np.uint8), [(SIDE // 2, 0)]
    thickness, leaf = round(rng.log_between(1, 18)), rng.log_between(2, 16)
    for _ in range(rng.count(6, 50)):
        x, y = rng.one_of(tips)
        tips.append((int(np.clip(x + rng.around(0, 18), 12, 116)), min(y + rng.count(0, 45), 116)))
        cv2.line(shape, (x, y), tips[-1], rng.count(100, 255), thickness)
        cv2.ellipse(shape, tips[-1], (round(leaf), round(leaf / 2)), x * 7, 0, 360, rng.count(100, 255), -1)
    return np.where(shape, shape / 150 + _clouds(rng), np.nan)


_PROCEDURAL: dict[str, tuple[Callable[[Rng], np.ndarray], ...]] = {
    "wall": (_clouds, _clouds, _clouds, _tiles),
    "floor": (_clouds, _tiles),
    "ceiling": (_tiles,),
    "furniture": (_clouds,),
    "cloth": (_stripes,),
    "picture": (_picture, _picture, _picture),
    "figure": (_figure, _figure),
}


class Textures:
    """Tiling log-brightness images. The `held_out` ones are never those of training."""

    def __init__(self, scenery: Path | None = None, held_out: bool = False) -> None:
        rng = Rng("textures", held_out)
        images: list[np.ndarray] = []
        self._by_use: dict[str, range] = {}
        for use, makers in _PROCEDURAL.items():
            first = len(images)
            images += [make(rng) for make in makers * _PROCEDURAL_PER_KIND]
            if scenery:
                images += scenery_images(scenery, use, SIDE, held_out)
            self._by_use[use] = range(first, len(images))
        self.solid = np.isfinite(images)
        self.levels = np.stack([_blur_levels(image) for image in images])

    def pick(self, use: str, rng: Rng) -> int:
        return rng.one_of(self._by_use[use])


def _blur_levels(image: np.ndarray) -> np.ndarray:
    """Ever blurrier copies, so that distant surfaces do not alias."""
    frequency = np.fft.fftfreq(SIDE)[:, None] ** 2 + np.fft.rfftfreq(SIDE) ** 2
    sigmas = 0.5 * (2.0 ** np.arange(BLUR_LEVELS) - 1)[:, None, None]
    spectrum = np.fft.rfft2(np.nan_to_num(image - np.nanmean(image))) * np.exp(-2 * np.pi**2 * sigmas**2 * frequency)
    return np.clip(np.fft.irfft2(spectrum) * STEPS_PER_UNIT, -127, 127).round().astype(np.int8)
