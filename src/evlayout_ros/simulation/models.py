"""Furniture meshes from a Sweet Home 3D library: a zip of OBJ files with a catalogue of their names and sizes."""

import re
import zipfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from evlayout_ros.simulation.shapes import Mesh
from evstream.errors import InputError, one_line

_CATALOGUE = "PluginFurnitureCatalog.properties"
_TRIANGLES_PER_METRE, _FEWEST_TRIANGLES, _MOST_TRIANGLES = 2000, 500, 3500
_NAMES = {
    "bed": "Bed",
    "sofa": "Sofa|Couch|.* sofa",
    "armchair": "Armchair|Winchester armchair",
    "chair": "Chair.*|Oak chair|Osaka chair|Armchair",
    "table": "Table.*cloth|Table|Oak table|Desk",
    "storage": "Bookcase|Shelves|Vertical shelves|Television cabinet|Wardrobe|Cupboard|Vanity|Desk",
    "appliance": "Refrigerator|Large fridge|High cabinet|Sink cabinet",
    "sanitary": "Toilets unit|Washbasin|Bidet|Shower stall",
    "plant": "Plant|Decorative plant|Orchids",
    "ceiling": "Ceiling fan|Lamp|Outdoor lamp",
    "hanging": "Cuckoo clock|Wall light|Towel|Towel rack|Range hood|Extinguisher|Upper shelves cabinet",
    "standing": "Stool|Radiator|Speaker|Electric guitar|Rocking horse|Baby bed|White board|Dustbin|Briefcase|Crate"
    "|Piano bench|Folding chair|Bedside table|Grand piano",
    "small": "Desk lamp|Mixer|Table fan|Teddy bear|Little plant|Cactus|Coffee brewer|Handbag|Orchids|Deer|Milk"
    "|Japanese lantern|Knife stand|TV",
}


@dataclass(frozen=True)
class Model:
    library: Path
    member: str
    size: tuple[float, ...]  # Width, depth and height in metres.

    @cached_property
    def mesh(self) -> Mesh:
        """Read on first use, since one room needs few of them."""
        try:
            with zipfile.ZipFile(self.library) as library:
                points, triangles, groups = _read_obj(library.read(self.member).decode("latin1"))
            points = points[:, [0, 2, 1]] * self.size / np.ptp(points, axis=0)[[0, 2, 1]].clip(1e-9)
            most = np.clip(max(self.size) * _TRIANGLES_PER_METRE, _FEWEST_TRIANGLES, _MOST_TRIANGLES)
            points, triangles, kept = _decimated(points, triangles, int(most))
        except (zipfile.BadZipFile, KeyError, ValueError, IndexError) as error:
            raise InputError(f"cannot read {self.member} in {self.library}: {one_line(error)}") from error
        return Mesh.of(points, triangles, 0.8 * np.sin(2.4 * groups[kept]))


def read_models(path: Path) -> dict[str, list[Model]]:
    """The library's models, by what they are used as."""
    entries: dict[str, dict[str, str]] = {}
    try:
        with zipfile.ZipFile(path) as library:
            catalogue = library.read(_CATALOGUE).decode("latin1")
        for key, number, value in re.findall(r"^(\w+)#(\d+)=(.*?)\r?$", catalogue, re.M):
            entries.setdefault(number, {})[key] = value
        named = [
            (e["name"], Model(path, e["model"][1:], tuple(float(e[key]) / 100 for key in ("width", "depth", "height"))))
            for e in entries.values()
        ]
    except (zipfile.BadZipFile, KeyError, ValueError) as error:
        raise InputError(f"cannot read the furniture {path}: {one_line(error)}") from error
    return {use: [model for name, model in named if re.fullmatch(names, name)] for use, names in _NAMES.items()}


def _read_obj(text: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Points, triangles, and the number of each triangle's material."""
    points = np.array(re.findall(r"^v +(\S+) +(\S+) +(\S+)", text, re.M), float)
    triangles: list[tuple[str, str, str, int]] = []
    materials: dict[str, int] = {}
    for section in re.sub(r"/\S*", "", text).split("usemtl "):
        group = materials.setdefault(section.partition("\n")[0], len(materials))
        for face in map(str.split, re.findall(r"^f (.*)", section, re.M)):
            triangles += [(face[0], face[i - 1], face[i], group) for i in range(2, len(face))]
    table = np.array(triangles, int)
    return points, table[:, :3] - 1, table[:, 3]


def _decimated(points: np.ndarray, triangles: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Merges points on ever coarser grids. Also returns which triangles are left."""
    cell = 0.002
    while True:
        cells = ((points - points.min(0)) / cell).astype(np.int64) @ (1, 1 << 20, 1 << 40)
        cluster = np.unique(cells, return_inverse=True)[1]
        ordered = np.sort(cluster[triangles], 1)
        kept = np.unique(ordered @ (1, 1 << 20, 1 << 40), return_index=True)[1]
        kept = kept[np.diff(ordered[kept]).all(1)]
        if len(kept) <= most:
            merged = np.stack([np.bincount(cluster, axis) for axis in points.T], 1) / np.bincount(cluster)[:, None]
            return merged, cluster[triangles[kept]], kept
        cell *= max(1.15, (len(kept) / most) ** 0.4)
