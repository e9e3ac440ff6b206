"""The paper's four data sets, in the layouts that they are downloaded in."""

import hashlib
import re
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from evstream.errors import InputError
from evstream.events import Events, Size
from evstream.recordings import open_recording
from evstream.recordings.recording import error_context
from evstream.resources import cache_folder
from evstream.tables import Table, number
from evt_ros.evaluation.label_files import read_labels
from evt_ros.labels import GESTURES, LABELS

TRAIN, VALIDATION, TEST = "train", "validation", "test"


@dataclass(frozen=True)
class Item:
    label: str
    split: str
    load: Callable[[], Events]


@dataclass(frozen=True)
class Dataset:
    size: Size
    labels: list[str]
    items: list[Item]


def read_dataset(name: str, folder: Path) -> Dataset:
    readers: dict[str, tuple[Size, Callable[[Path], Iterator[Item]]]] = {
        "dvs128_10": (Size(128, 128), partial(_dvs128_gesture, labels=GESTURES)),
        "dvs128_11": (Size(128, 128), partial(_dvs128_gesture, labels=LABELS)),
        "sl_animals_3": (Size(128, 128), partial(_sl_animals, with_indoor=False)),
        "sl_animals_4": (Size(128, 128), partial(_sl_animals, with_indoor=True)),
        "asl_dvs": (Size(240, 180), partial(_class_folders, suffix=".mat")),
        "n_caltech101": (Size(240, 180), partial(_class_folders, suffix=".bin")),
    }
    if name not in readers:
        raise InputError(f"no data set '{name}'; there are: {', '.join(readers)}")
    size, read = readers[name]
    items = list(read(folder))
    if not any(item.split == TRAIN for item in items):
        raise InputError(f"{folder} holds no training clips of {name}; docs/training.md shows its layout")
    present = {item.label for item in items}
    labels = (
        [label for label in LABELS if label in present]
        if name.startswith("dvs128")
        else sorted(present, key=lambda label: (len(label) * label[-1].isdigit(), label))
    )
    return Dataset(size, labels, items)


def _find(folder: Path, name: str) -> Path:
    """Archives unpack with or without a folder of their own."""
    if not (found := sorted(folder.glob(name)) + sorted(folder.glob(f"*/{name}"))):
        raise InputError(f"{folder} has no {name}")
    return found[0]


def _user(path: Path) -> int:
    if not (match := re.match(r"user(\d+)", path.name)):
        raise InputError(f"{path} is not named user<number>_...")
    return int(match[1])


def _dvs128_gesture(folder: Path, labels: tuple[str, ...]) -> Iterator[Item]:
    for split in (TRAIN, TEST):
        listing = _find(folder, f"trials_to_{split}.txt")
        for name in listing.read_text().split():
            path = listing.parent / name
            intervals, _ = read_labels(path.with_name(f"{path.stem}_labels.csv"), _warn)
            # Validation takes whole users, so it measures the same thing as the test split.
            own = VALIDATION if split == TRAIN and _user(path) % 10 == 0 else split
            times = _unpacked(path)[0]
            for label, start, end in intervals:
                if label in labels:
                    yield Item(label, own, partial(_excerpt, path, *np.searchsorted(times, (start, end))))


def _sl_animals(folder: Path, with_indoor: bool) -> Iterator[Item]:
    tags = _find(folder, "tags_updated*")
    for path in sorted(_find(folder, "allusers_aedat").glob("*.aedat")):
        if with_indoor or not path.stem.endswith("_indoor"):
            split = TEST if _user(path) % 4 == 0 else VALIDATION if _user(path) % 10 == 1 else TRAIN
            columns = {"class": "class", "first": "starttimeev", "last": "endtimeev"}
            for where, row in Table(tags / f"{path.stem}.csv", columns).rows():
                sign, first, last = (int(number(cell, where)) for cell in row.values())
                yield Item(f"sign_{sign}", split, partial(_excerpt, path, first, last))


def _class_folders(folder: Path, suffix: str) -> Iterator[Item]:
    for path in sorted(folder.rglob(f"*{suffix}")):
        if "annotation" not in str(path.relative_to(folder)).lower() and not path.name.startswith("."):
            share = zlib.crc32(f"{path.parent.name}/{path.name}".encode()) % 100
            yield Item(
                path.parent.name.lower(),
                TEST if share < 20 else VALIDATION if share < 28 else TRAIN,
                partial(_clip, path),
            )


def _clip(path: Path) -> Events:
    return Events.join(list(open_recording(path, time_unit="us", size=Size(240, 180)).events())).in_time_order()


def _warn(text: str) -> None:
    print(f"warning: {text}", file=sys.stderr)


def _unpacked(path: Path) -> list[np.ndarray]:
    """A long recording's columns, decoded once into the cache so that any clip loads at once."""
    with error_context(path):
        key = hashlib.sha256(f"{path.resolve()} {path.stat().st_size} {path.stat().st_mtime_ns}".encode()).hexdigest()[
            :20
        ]
    files = [cache_folder() / "datasets" / f"{key}.{column}.npy" for column in "txyp"]
    if not all(file.exists() for file in files):
        events = Events.join(list(open_recording(path).events()))
        files[0].parent.mkdir(exist_ok=True)
        for file, column in zip(files, (np.maximum.accumulate(events.t), *events.columns[1:]), strict=True):
            with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as scratch:
                np.save(scratch, column)
            Path(scratch.name).replace(file)
    return [np.load(file, mmap_mode="r") for file in files]


def _excerpt(path: Path, first: int, last: int) -> Events:
    return Events(*(np.asarray(column[first:last]) for column in _unpacked(path)))
