"""HDF5 files, which MATLAB's version 7.3 is too."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from evstream.errors import InputError
from evstream.extras import require
from evstream.recordings.contents import MOST_ARRAYS, MOST_COLUMNS, NOTE_VALUES, Contents, array_of, tables_in
from evstream.recordings.recording import Warn

_ECF = 0x8ECF


def hdf5_contents(path: Path, warn: Warn) -> Contents:
    require("hdf5plugin", "formats")
    h5py = require("h5py", "formats")

    @contextmanager
    def opened(name: str) -> Iterator[Any]:
        with h5py.File(path) as file:
            if file[name].id.get_create_plist().get_filter_by_id(_ECF) and not h5py.h5z.filter_avail(_ECF):
                raise InputError(
                    "it is compressed with Prophesee's ECF codec, which no Python package provides. Set "
                    "HDF5_PLUGIN_PATH to Metavision's plugin, or export it with metavision_file_to_dat"
                )
            yield file[name]

    def walk(item: Any, name: str, seen: set[Any]) -> Iterator[tuple[str, Any]]:
        """As `Group.visititems`, which may never end in a damaged file."""
        if isinstance(item, h5py.Group) and item.id not in seen:
            seen.add(item.id)
            yield name, item
            for key in sorted(item):
                if isinstance(item.get(key, getlink=True), h5py.HardLink):
                    yield from walk(item[key], f"{name}/{key}".lstrip("/"), seen)
        elif isinstance(item, h5py.Dataset) and item.shape is not None and not _is_picture(item.shape):
            yield name, item

    arrays, notes = {}, dict[str, Any]()
    with h5py.File(path) as file:
        for name, item in walk(file, "", set()):
            notes |= {f"{name}/{key}".lstrip("/"): value for key, value in item.attrs.items()}
            if isinstance(item, h5py.Group):
                continue
            if notes.get(f"{name}/MATLAB_class") == b"char" and item.size < 1000:
                notes[name] = item[()].tobytes().decode("utf-16-le", "replace")
            elif item.size <= NOTE_VALUES and not item.dtype.names and item.dtype.itemsize < 1000:
                notes[name] = item[()]
            arrays[name] = array_of(item, partial(opened, name))
            if len(arrays) > MOST_ARRAYS:
                raise InputError(f"it has more than {MOST_ARRAYS} tables and lists, which is the limit")
    return Contents("HDF5", tables_in(arrays), notes, list(arrays))


def _is_picture(shape: tuple[int, ...]) -> bool:
    return len(shape) > 2 or (len(shape) == 2 and min(shape) > MOST_COLUMNS)
