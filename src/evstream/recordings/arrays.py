"""NumPy files: our own .npz, and .npy tables."""

import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from evstream.errors import InputError
from evstream.events import Events, Size
from evstream.recordings.columns import EVENT_COLUMNS, column_order, events_from, time_unit
from evstream.recordings.recording import CHUNK_EVENTS, Recording
from evstream.tables import columns_in


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    read = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, by_column, dtype = read(file)
    if dtype.hasobject:
        raise InputError("it holds pickled objects, which are never loaded")
    return shape, by_column, dtype


def _named(names: list[str]) -> list[str]:
    if not (columns := columns_in(names, EVENT_COLUMNS)):
        raise InputError(f"it needs t, x, y and p, and has {', '.join(names) or 'nothing'}")
    return [names[index] for index in columns.values()]


class NpzRecording(Recording):
    format = "NumPy .npz"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with zipfile.ZipFile(path) as archive, np.load(path) as arrays:
            self._names = _named(arrays.files)
            sides = {name.lower(): name for name in arrays.files if archive.getinfo(f"{name}.npy").file_size < 1000}
            stated = [int(arrays[sides[name]].item()) for name in Size._fields if name in sides]
        self.size = Size(*stated) if len(stated) == 2 else self.size_from_events()

    def stored_samples(self) -> Iterator[Events]:
        with zipfile.ZipFile(self.path) as archive, ExitStack() as stack:
            files = [stack.enter_context(archive.open(f"{name}.npy")) for name in self._names]
            shapes, _, dtypes = zip(*map(_header, files), strict=True)
            if len(set(shapes)) > 1 or np.prod(shapes[0]) != max(shapes[0], default=1):
                raise InputError("t, x, y and p must be lists of one length")
            unit = self.unit
            while True:
                t, x, y, p = (
                    np.frombuffer(file.read(CHUNK_EVENTS * dtype.itemsize), dtype)
                    for file, dtype in zip(files, dtypes, strict=True)
                )
                if not len(t) == len(x) == len(y) == len(p):
                    raise InputError("t, x, y and p must be lists of one length")
                if not len(t):
                    return
                unit = unit or time_unit(t)
                yield events_from(t, x, y, p, unit)


class NpyRecording(Recording):
    """Records with named fields, or a table of four columns."""

    format = "NumPy .npy"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with path.open("rb") as file:
            self._shape, self._by_column, self._dtype = _header(file)
            self._offset = file.tell()
        if not self._dtype.names and self._shape[1:] != (4,):
            raise InputError(f"it needs named fields or four columns, and has the shape {self._shape}")
        if path.stat().st_size < self._offset + np.prod(self._shape) * self._dtype.itemsize:
            self.warn("it is cut short")
        self.size = self.size_from_events()

    def stored_samples(self) -> Iterator[Events]:
        unit, order = self.unit, tuple[int, ...]()
        for rows in self._rows():
            if self._dtype.names:
                t, x, y, p = [rows[name] for name in _named(list(self._dtype.names))]
            else:
                order = order or column_order(rows)
                t, x, y, p = [rows[:, column] for column in order]
            unit = unit or time_unit(t)
            yield events_from(t, x, y, p, unit)

    def _rows(self) -> Iterator[np.ndarray]:
        if self._by_column and not self._dtype.names:
            for first in range(0, self._shape[0], CHUNK_EVENTS):
                yield np.array(np.load(self.path, mmap_mode="r")[first : first + CHUNK_EVENTS])
        else:
            yield from self.records(self._offset, self._dtype if self._dtype.names else (self._dtype, 4))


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
