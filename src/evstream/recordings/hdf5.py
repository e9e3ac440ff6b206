"""HDF5 files, which MATLAB's version 7.3 is too."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from evstream.errors import InputError
from evstream.extras import require
from evstream.recordings.contents import MOST_ARRAYS, NOTE_VALUES, Array, Contents, array_of, sliced, tables_in
from evstream.recordings.recording import CHUNK_EVENTS, Warn

_ECF_FILTER = 0x8ECF


def hdf5_contents(path: Path, warn: Warn) -> Contents:
    require("hdf5plugin", "formats")
    h5py = require("h5py", "formats")
    arrays: dict[str, Array] = {}
    notes: dict[str, Any] = {}

    def rows(name: str) -> Iterator[np.ndarray]:
        with h5py.File(path) as file:
            if file[name].id.get_create_plist().get_filter_by_id(_ECF_FILTER) and not h5py.h5z.filter_avail(
                _ECF_FILTER
            ):
                raise InputError(
                    "it is compressed with Prophesee's ECF codec, which no Python package provides. Set "
                    "HDF5_PLUGIN_PATH to Metavision's plugin, or export it with metavision_file_to_dat"
                )
            yield from sliced(file[name], 4 * CHUNK_EVENTS)

    def visit(name: str) -> bool | None:
        """Data sets keep thousands of frames beside their events, so only a file with too many others is refused."""
        item = file[name]
        if isinstance(item, h5py.Dataset) and item.shape is not None:
            if item.ndim > 2 or (item.ndim == 2 and min(item.shape) > 8):
                return None
            arrays[name] = array_of(item, partial(rows, name))
            if item.size <= NOTE_VALUES and not item.dtype.names and item.dtype.itemsize < 1000:
                notes[name] = item[()]
        notes.update({f"{name}/{key}".lstrip("/"): value for key, value in item.attrs.items()})
        return len(arrays) > MOST_ARRAYS or None

    def names_below(group: Any, prefix: str, seen: set[Any]) -> Iterator[str]:
        """As `Group.visit`, which may never end in a damaged file."""
        for key in sorted(group):
            if isinstance(group.get(key, getlink=True), h5py.HardLink) and (item := group[key]).id not in seen:
                yield prefix + key
                if isinstance(item, h5py.Group):
                    seen.add(item.id)
                    yield from names_below(item, f"{prefix}{key}/", seen)

    with h5py.File(path) as file:
        if visit("/") or any(map(visit, names_below(file, "", {file["/"].id}))):
            raise InputError(f"it has more than {MOST_ARRAYS} tables and lists, which is the limit")
    return Contents("HDF5", tables_in(arrays), notes, list(arrays))
