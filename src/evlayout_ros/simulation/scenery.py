"""Reads a scenery folder as log-brightness images and meshes. The `held_out` ones are never those of training."""

import math
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from evlayout_ros.simulation.camera import orientation
from evlayout_ros.simulation.models import Model, read_models
from evstream.errors import InputError
from evstream.events import Size
from evstream.geometry.lens import Lens, pinhole
from evstream.simulation.rng import Rng

T = TypeVar("T")

_HELD_OUT_EVERY = 8
_HELD_OUT_PANORAMAS = ("blocky_photo_studio", "brown_photostudio_02", "brown_photostudio_06", "vestibule")
_VIEWS_PER_PANORAMA = 24
_TEXTURE_FOLDERS = {
    "wall": ("Bricks", "Concrete", "Paint", "Plaster", "Wallpaper", "WoodSiding"),
    "floor": ("Carpet", "Granite", "Marble", "Planks", "Tatami", "Terrazzo", "Tiles", "WoodFloor", "WoodFloor"),
    "ceiling": ("OfficeCeiling",),
    "furniture": ("Chipboard", "Cork", "Travertine", "Wood"),
    "cloth": ("Carpet", "Fabric"),
    "pattern": ("Fabric", "Wallpaper"),
    "boards": ("Planks", "WoodSiding"),
    "tiles": ("Marble", "Tiles"),
}


# There are far more of these than rooms have.
_TAKEN = {("wall", "Bricks"): slice(0, None, 4), ("floor", "Tiles"): slice(0, None, 3)}


def scenery_images(folder: Path, use: str, side: int, held_out: bool) -> list[np.ndarray]:
    """Square images whose first row is the lowest."""
    if not (folder / "textures").is_dir():
        raise InputError(f"the scenery folder {folder} has no folder 'textures'")
    if use == "picture":
        return _panorama_views(folder / "panoramas", side, held_out)
    return [
        _log_brightness(_read(path, cv2.IMREAD_GRAYSCALE), side)
        for name in _TEXTURE_FOLDERS.get(use, ())
        for path in _share(sorted((folder / "textures" / name).glob("*.jpg")), held_out)[
            _TAKEN.get((use, name), slice(None))
        ]
    ]


def scenery_models(folder: Path, held_out: bool) -> dict[str, list[Model]]:
    models: dict[str, list[Model]] = {}
    for path in sorted((folder / "furniture").glob("*.sh3f")):
        for use, found in read_models(path).items():
            own = [model for model in found if (zlib.crc32(model.member.encode()) % _HELD_OUT_EVERY == 0) == held_out]
            models.setdefault(use, []).extend(own)
    return models


def read_panorama(path: Path) -> np.ndarray:
    brightness = _read(path, cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR).mean(2, dtype=np.float32)
    if path.suffix == ".jpg":
        brightness **= 2.2
    return np.log(brightness + 0.02 * np.median(brightness))


def panorama_view(panorama: np.ndarray, size: Size, focal: float, yaw: float, pitch: float) -> np.ndarray:
    pixels = np.stack(np.meshgrid(*(np.arange(side) + 0.5 for side in size)), 2)
    x, y, z = np.moveaxis((Lens(pinhole(size, focal)).rays(pixels) @ orientation(yaw, pitch)).astype(np.float32), 2, 0)
    height, width = panorama.shape
    columns, rows = (0.5 - np.arctan2(y, x) / math.tau) * width, np.arccos(z.clip(-1, 1)) / math.pi * height
    return cv2.remap(panorama, columns, rows, cv2.INTER_CUBIC, borderMode=cv2.BORDER_WRAP)


def _share(items: Iterable[T], held_out: bool) -> list[T]:
    return [item for index, item in enumerate(items) if (index % _HELD_OUT_EVERY == 0) == held_out]


def _read(path: Path, flags: int) -> np.ndarray:
    if (image := cv2.imread(str(path), flags)) is None:
        raise InputError(f"cannot read the picture {path}")
    return image


def _log_brightness(grey: np.ndarray, side: int) -> np.ndarray:
    """Faint textures are strengthened and harsh ones softened, since a material sets its own contrast."""
    image = 2.2 * np.log(cv2.resize(grey, (side, side), interpolation=cv2.INTER_AREA) + np.float32(20))
    return image * (0.27 / (image.std() + 0.01)) ** 0.6


def _panorama_views(folder: Path, side: int, held_out: bool) -> list[np.ndarray]:
    views, size = [], Size(side, side)
    for path in sorted([*folder.glob("*.hdr"), *folder.glob("*.jpg")]):
        if path.name.startswith(_HELD_OUT_PANORAMAS) == held_out:
            panorama, rng = read_panorama(path), Rng(path.name)
            for _ in range(_VIEWS_PER_PANORAMA):
                aim = side * rng.between(0.9, 1.6), rng.between(0, math.tau), rng.around(-0.05, 0.15)
                views.append(0.7 * panorama_view(panorama, size, *aim)[::-1])
    return views
