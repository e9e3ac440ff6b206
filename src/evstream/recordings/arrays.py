"""NumPy's .npy and .npz files, and the writer of our own."""

import math
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from evstream.errors import InputError
from evstream.events import Events, Size
from evstream.recordings.columns import EVENT_COLUMNS
from evstream.recordings.contents import (
    MOST_ARRAYS,
    NOTE_VALUES,
    Array,
    Contents,
    chunks_of,
    is_transposed,
    tables_in,
    zip_member,
)
from evstream.recordings.recording import Warn

_LONGEST_RECORD = 256  # Bytes.


def npy_contents(path: Path, warn: Warn) -> Contents:
    with path.open("rb") as file:
        array = _array(file, partial(path.open, "rb"), warn)
    return Contents("NumPy .npy", tables_in({"": array}), names=[f"an array of the shape {array.shape}"])


def npz_contents(path: Path, warn: Warn) -> Contents:
    arrays, notes = {}, {}
    with zipfile.ZipFile(path) as archive:
        names = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
        if len(names) > MOST_ARRAYS:
            raise InputError(f"it has more than {MOST_ARRAYS} arrays, which is the limit")
        for name in names:
            with archive.open(f"{name}.npy") as file:
                arrays[name] = own = _array(file, partial(zip_member, path, f"{name}.npy"), warn)
                if math.prod(own.shape) <= NOTE_VALUES and own.dtype.kind in "iufSU" and own.dtype.itemsize < 4000:
                    notes[name] = np.frombuffer(file.read(math.prod(own.shape) * own.dtype.itemsize), own.dtype)
    names = [
        f"{name} (a pickle, which is never loaded)" if own.dtype.hasobject else name for name, own in arrays.items()
    ]
    return Contents("NumPy .npz", tables_in(arrays), notes, names)


def _array(file: IO[bytes], opened: Callable[[], Any], warn: Warn) -> Array:
    """np.load would read all of an archive's member, and a memory map would keep all of a file resident."""
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, by_column, dtype = read_header(file)
    offset = file.tell()
    if is_transposed(shape):
        shape, by_column = shape[::-1], not by_column
    length, width = (shape or (1,))[0], math.prod(shape[1:])
    runs = width if by_column else 1  # The stretches of the file that a chunk is gathered from.

    def rows() -> Iterator[np.ndarray]:
        if dtype.hasobject or dtype.itemsize > _LONGEST_RECORD:
            raise InputError(f"it holds pickled objects, or records of more than {_LONGEST_RECORD} bytes")
        row_bytes = width // runs * dtype.itemsize
        with ExitStack() as stack:
            files = [stack.enter_context(opened()) for _ in range(runs)]
            for index, file in enumerate(files):
                file.seek(offset + index * length * row_bytes)
            for part in chunks_of(length):
                wanted = part.stop - part.start
                data = [file.read(wanted * row_bytes) for file in files]
                count = min(map(len, data)) // row_bytes
                parts = [np.frombuffer(own, dtype, count * width // runs) for own in data]
                yield np.stack(parts, 1) if runs > 1 else parts[0].reshape(count, *shape[1:])
                if count < wanted:
                    warn("it is cut short")
                    return

    return Array(shape, dtype, rows)


def write_npz(path: Path, chunks: Iterable[Events], size: Size) -> None:
    """Each column is spooled to disk, because a zip member needs its length first."""
    with ExitStack() as stack:
        spools = [stack.enter_context(tempfile.TemporaryFile(dir=path.parent)) for _ in EVENT_COLUMNS]
        count = 0
        for events in chunks:
            count += len(events)
            for spool, column in zip(spools, events.columns, strict=True):
                spool.write(column.tobytes())
        archive = stack.enter_context(zipfile.ZipFile(path, "w"))
        for name, spool, column in zip(EVENT_COLUMNS, spools, Events.allocate().columns, strict=True):
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write_array_header_1_0(
                    member, {"descr": column.dtype.str, "fortran_order": False, "shape": (count,)}
                )
                spool.seek(0)
                shutil.copyfileobj(spool, member)
        for name, side in size._asdict().items():
            with archive.open(f"{name}.npy", "w") as member:
                npy.write_array(member, np.array(side))
