"""Surface textures: procedural ones, and photographed ones where a scenery folder is given."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from evlayout_ros.simulation.scenery import scenery_images, scenery_models
from evstream.simulation.rng import Rng

SIDE = 128
BLUR_LEVELS = 6
GRAIN = 0  # The texture that is only speckle.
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


def _boards(rng: Rng) -> np.ndarray:
    count = rng.one_of([4, 8, 16])
    image = np.repeat(rng.arrays.normal(0, rng.log_between(0.03, 0.25), count), SIDE // count)[:, None] + np.zeros(SIDE)
    image += cv2.blur(rng.arrays.normal(0, rng.between(0.1, 0.6), (SIDE, SIDE)), (25, 1))
    image[:: SIDE // count] -= rng.between(0.1, 0.9)
    return image.T if rng.happens(0.5) else image


def _checks(rng: Rng) -> np.ndarray:
    stripes = _stripes(rng)
    return 1.5 * (stripes + stripes.T * rng.one_of([0, 1]))


def _ornament(rng: Rng) -> np.ndarray:
    """Flowers, leaves or a damask."""
    image, size = np.zeros((SIDE, SIDE)), rng.log_between(3, 14)
    for _ in range(round(rng.between(200, 900) / size)):
        centre, axes = (rng.count(0, SIDE), rng.count(0, SIDE)), (round(size), round(size * rng.between(0.2, 0.8)))
        cv2.ellipse(image, centre, axes, rng.count(0, 180), 0, 360, rng.around(0.4, 0.6), rng.one_of([-1, -1, 1]))
    return image if rng.happens(0.4) else np.pad(image[: SIDE // 2, : SIDE // 2], (0, SIDE // 2), "symmetric")


def _creases(rng: Rng) -> np.ndarray:
    """Wrinkles in cloth, and perhaps quilting."""
    image = np.abs(cv2.GaussianBlur(_clouds(rng), (0, 0), 1.5)) ** 0.6
    if rng.happens(0.3):
        image[::32] = image[:, ::32] = -0.4
    return image


def _scribble(rng: Rng) -> np.ndarray:
    """Patches with ragged edges, as in a landscape or a painting."""
    return sum((np.tanh(_clouds(rng) * rng.log_between(5, 60)) * 0.35 for _ in range(3)), _clouds(rng))


_PROCEDURAL: dict[str, tuple[Callable[[Rng], np.ndarray], ...]] = {
    "paint": (_clouds,),
    "wall": (_clouds, _tiles, _stripes, _ornament),
    "floor": (_clouds, _tiles, _tiles, _boards, _boards, _ornament),
    "ceiling": (_tiles,),
    "furniture": (_clouds,),
    "cloth": (_clouds, _creases, _creases),
    "pattern": (_checks, _ornament, _ornament),
    "folds": (_stripes,),
    "boards": (_boards,),
    "tiles": (_tiles,),
    "picture": (_picture, _scribble),
}


class Textures:
    """Tiling log-brightness images, and the scenery's furniture. The `held_out` ones are never those of training."""

    def __init__(self, scenery: Path | None = None, held_out: bool = False) -> None:
        rng = Rng("textures", held_out)
        images = [rng.arrays.normal(0, 0.3, (SIDE, SIDE))]
        self._by_use: dict[str, range] = {}
        for use, makers in _PROCEDURAL.items():
            first = len(images)
            images += [make(rng) for make in makers * _PROCEDURAL_PER_KIND]
            if scenery:
                images += scenery_images(scenery, use, SIDE, held_out)
            self._by_use[use] = range(first, len(images))
        self.models = scenery_models(scenery, held_out) if scenery else {}
        self.levels = np.zeros((len(images), BLUR_LEVELS, SIDE, SIDE), np.int8)
        for image, levels in zip(images, self.levels, strict=True):
            _store_levels(image.astype(np.float32), levels)

    def pick(self, use: str, rng: Rng) -> int:
        return rng.one_of(self._by_use[use])


def _store_levels(image: np.ndarray, levels: np.ndarray) -> None:
    """Ever smaller copies, each in the corner of its level, so that distant surfaces do not alias."""
    for level in levels:
        level[: len(image), : len(image)] = np.clip((image - image.mean()) * STEPS_PER_UNIT, -127, 127).round()
        image = cv2.resize(image, None, None, 0.5, 0.5, cv2.INTER_AREA)
