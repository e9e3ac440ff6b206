"""MATLAB's .mat files."""

import struct
import zlib
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from evstream.errors import InputError
from evstream.extras import require
from evstream.recordings.contents import NOTE_VALUES, Contents, array_of, sliced, tables_in
from evstream.recordings.hdf5 import hdf5_contents
from evstream.recordings.recording import CHUNK_EVENTS, Warn

_MOST_BYTES = 256 << 20  # SciPy reads a file whole.
_HEADER_BYTES, _COMPRESSED = 128, 15


def matlab_contents(path: Path, warn: Warn) -> Contents:
    library = require("scipy.io", "formats")
    if library.matlab.matfile_version(str(path))[0] == 2:
        return hdf5_contents(path, warn)._replace(format="MATLAB 7.3")
    if max(path.stat().st_size, sum(_unpacked_sizes(path))) > _MOST_BYTES:
        raise InputError(f"it unpacks to more than {_MOST_BYTES >> 20} MiB, which is the limit; save it with -v7.3")
    values = dict(_flattened(library.loadmat(path, simplify_cells=True), ""))
    arrays = {name: array_of(own, partial(sliced, own, CHUNK_EVENTS)) for name, own in values.items()}
    notes = {name: own for name, own in values.items() if own.size <= NOTE_VALUES}
    return Contents("MATLAB", tables_in(arrays), notes, list(arrays))


def _unpacked_sizes(path: Path) -> Iterator[int]:
    """Each variable starts with its type and size. A compressed one holds another such start."""
    with path.open("rb") as file:
        order = {b"IM": "<", b"MI": ">"}.get(file.read(_HEADER_BYTES)[-2:])
        while order and len(tag := file.read(8)) == 8:
            kind, size = struct.unpack(f"{order}II", tag)
            end = file.tell() + size
            if kind == _COMPRESSED:
                _, size = struct.unpack(f"{order}II", zlib.decompressobj().decompress(file.read(1024), 8))
            yield size
            file.seek(end)


def _flattened(variables: Mapping[str, Any], folder: str) -> Iterator[tuple[str, np.ndarray]]:
    for name, value in variables.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{folder}{name}/")
        elif not name.startswith("__") and not isinstance(value, list):
            yield folder + name, np.asarray(value)
