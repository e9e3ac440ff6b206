"""Reads a scenery folder as log-brightness images. The `held_out` ones are never those of training."""

import math
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from evlayout_ros.simulation.camera import orientation
from evstream.errors import InputError, one_line
from evstream.events import Size
from evstream.geometry.lens import Lens, pinhole
from evstream.simulation.rng import Rng

T = TypeVar("T")

_HELD_OUT_EVERY = 8
_HELD_OUT_PANORAMAS = ("blocky_photo_studio", "brown_photostudio_02", "brown_photostudio_06", "vestibule")
_VIEWS_PER_PANORAMA = 24
_TEXTURE_FOLDERS = {
    "wall": ("Bricks", "Concrete", "Paint", "Plaster", "Wallpaper", "WoodSiding"),
    "floor": ("Carpet", "Granite", "Marble", "Planks", "Tatami", "Terrazzo", "Tiles", "WoodFloor"),
    "ceiling": ("OfficeCeiling",),
    "furniture": ("Chipboard", "Cork", "Fabric", "Travertine", "Wood"),
}


def scenery_images(folder: Path, use: str, side: int, held_out: bool) -> list[np.ndarray]:
    """Square images whose first row is the lowest. NaN is transparent."""
    if not (folder / "textures").is_dir():
        raise InputError(f"the scenery folder {folder} has no folder 'textures'")
    if use == "picture":
        return _panorama_views(folder / "panoramas", side, held_out)
    if use == "figure":
        return _furniture_icons(folder / "furniture", side, held_out)
    return [
        _log_brightness(_read(path, cv2.IMREAD_GRAYSCALE), side)
        for name in _TEXTURE_FOLDERS.get(use, ())
        for path in _share(sorted((folder / "textures" / name).glob("*.jpg")), held_out)
    ]


def read_panorama(path: Path) -> np.ndarray:
    brightness = _read(path, cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR).mean(2, dtype=np.float32)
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
    return 2.2 * np.log(cv2.resize(grey, (side, side), interpolation=cv2.INTER_AREA) + 20.0)


def _panorama_views(folder: Path, side: int, held_out: bool) -> list[np.ndarray]:
    views, size = [], Size(side, side)
    for path in sorted(folder.glob("*.hdr")):
        if path.name.startswith(_HELD_OUT_PANORAMAS) == held_out:
            panorama, rng = read_panorama(path), Rng(path.name)
            for _ in range(_VIEWS_PER_PANORAMA):
                aim = side * rng.between(0.9, 1.6), rng.between(0, math.tau), rng.around(-0.05, 0.15)
                views.append(0.6 * panorama_view(panorama, size, *aim)[::-1])
    return views


def _furniture_icons(folder: Path, side: int, held_out: bool) -> list[np.ndarray]:
    """A Sweet Home 3D library holds a cut-out picture of each model, beside the model's folder."""
    figures = []
    for path in sorted(folder.glob("*.sh3f")):
        try:
            with zipfile.ZipFile(path) as library:
                names = sorted(name for name in library.namelist() if name.endswith(".png") and name.count("/") == 1)
                icons = [cv2.imdecode(np.frombuffer(library.read(name), np.uint8), -1) for name in names]
        except zipfile.BadZipFile as error:
            raise InputError(f"cannot read the furniture {path}: {one_line(error)}") from error
        for icon in _share([icon for icon in icons if icon is not None and icon.shape[2:] == (4,)], held_out):
            left, top, width, height = cv2.boundingRect(icon[..., 3])
            if width and height:
                icon = icon[top : top + height, left : left + width][::-1]
                is_solid = cv2.resize(icon[..., 3], (side, side)) > 128
                figures.append(np.where(is_solid, 0.7 * _log_brightness(icon[..., 1], side), np.nan))
    return figures
