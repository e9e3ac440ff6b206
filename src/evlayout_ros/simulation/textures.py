"""Surface textures: procedural ones, and photographed ones where a scenery folder is given."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from evstream.chance import Chance
from evstream.errors import InputError

SIDE = 128
BLUR_LEVELS = 6
STEPS_PER_UNIT = 80  # Log brightness is stored as int8.

_HELD_OUT_EVERY = 8
_PROCEDURAL_PER_KIND = 24
_SCENERY_USES = {
    "wall": ("Bricks", "Concrete", "Paint", "Plaster", "Wallpaper", "WoodSiding"),
    "floor": ("Carpet", "Granite", "Marble", "Planks", "Tatami", "Terrazzo", "Tiles", "WoodFloor"),
    "ceiling": ("OfficeCeiling",),
    "furniture": ("Chipboard", "Cork", "Fabric", "Travertine", "Wood"),
}


def _clouds(chance: Chance) -> np.ndarray:
    frequency = np.hypot(np.fft.fftfreq(SIDE)[:, None], np.fft.rfftfreq(SIDE) * chance.log_between(1, 6))
    spectrum = np.fft.rfft2(chance.arrays.standard_normal((SIDE, SIDE)))
    image = np.fft.irfft2(spectrum / (frequency + 0.01) ** chance.between(1.2, 2.6))
    return image / image.std() * 0.15


def _tiles(chance: Chance) -> np.ndarray:
    rows, columns = chance.one_of([(2, 2), (4, 4), (2, 4), (1, 8), (2, 2)])
    shades = chance.arrays.normal(0, chance.log_between(0.005, 0.15), (rows, columns))
    image = np.kron(shades, np.ones((SIDE // rows, SIDE // columns)))
    image[:: SIDE // rows] = image[:, :: SIDE // columns] = chance.between(-0.9, 0.3)
    return image + _clouds(chance) * chance.between(0, 0.2)


def _stripes(chance: Chance) -> np.ndarray:
    phase = np.linspace(0, 2 * np.pi, SIDE, endpoint=False)
    wave = sum(np.sin(phase * chance.count(3, 14) + chance.between(0, 6)) for _ in range(3))
    return np.tile(0.25 * np.tanh(wave * chance.log_between(0.5, 3)), (SIDE, 1))


def _picture(chance: Chance) -> np.ndarray:
    image = _clouds(chance) * chance.between(0, 1.5)
    for _ in range(chance.count(3, 25)):
        x, y, across, down = (chance.count(0, SIDE) for _ in range(4))
        shade = chance.around(0, 0.5)
        shape = chance.count(0, 3)
        if shape == 0:
            cv2.rectangle(image, (x, y), (x + across // 2, y + down // 2), shade, -1)
        elif shape == 1:
            cv2.ellipse(image, (x, y), (across // 5, down // 5), x * 3, 0, 360, shade, -1)
        elif shape == 2:
            cv2.line(image, (x, y), (across, down), shade, chance.count(1, 3))
        else:
            cv2.putText(image, str(chance.count(10, 10**7)), (x // 3, y), 0, 0.5, shade)
    return image


_PROCEDURAL: dict[str, tuple[Callable[[Chance], np.ndarray], ...]] = {
    "wall": (_clouds, _clouds, _clouds, _tiles),
    "floor": (_clouds, _tiles),
    "ceiling": (_tiles,),
    "furniture": (_clouds,),
    "cloth": (_stripes,),
    "picture": (_picture, _picture, _picture),
}


class Textures:
    """Tiling log-brightness images. The `held_out` ones are never those of training."""

    def __init__(self, scenery: Path | None = None, held_out: bool = False) -> None:
        chance = Chance("textures", held_out)
        images: list[np.ndarray] = []
        self._by_use: dict[str, range] = {}
        for use, makers in _PROCEDURAL.items():
            first = len(images)
            images += [make(chance) for make in makers * _PROCEDURAL_PER_KIND]
            if scenery:
                images += _photographed(scenery, use, held_out)
            self._by_use[use] = range(first, len(images))
        self.levels = np.stack([_blur_levels(image) for image in images])

    def pick(self, use: str, chance: Chance) -> int:
        return chance.one_of(self._by_use[use])


def _photographed(scenery: Path, use: str, held_out: bool) -> list[np.ndarray]:
    if not (scenery / "textures").is_dir():
        raise InputError(f"the scenery folder {scenery} has no folder 'textures'")
    paths = [
        path
        for name in _SCENERY_USES.get(use, ())
        for index, path in enumerate(sorted((scenery / "textures" / name).glob("*.jpg")))
        if (index % _HELD_OUT_EVERY == 0) == held_out
    ]
    images = []
    for path in paths:
        if (grey := cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)) is None:
            raise InputError(f"cannot read the texture {path}")
        images.append(2.2 * np.log(cv2.resize(grey, (SIDE, SIDE), interpolation=cv2.INTER_AREA) + 20.0))
    return images


def _blur_levels(image: np.ndarray) -> np.ndarray:
    """Ever blurrier copies, so that distant surfaces do not alias."""
    frequency = np.fft.fftfreq(SIDE)[:, None] ** 2 + np.fft.rfftfreq(SIDE) ** 2
    sigmas = 0.5 * (2.0 ** np.arange(BLUR_LEVELS) - 1)[:, None, None]
    spectrum = np.fft.rfft2(image - image.mean()) * np.exp(-2 * np.pi**2 * sigmas**2 * frequency)
    return np.clip(np.fft.irfft2(spectrum) * STEPS_PER_UNIT, -127, 127).round().astype(np.int8)
