"""What a container of arrays holds, whatever its format: tables that may be events, and notes on them."""

import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from evstream.errors import InputError
from evstream.recordings.recording import CHUNK_EVENTS

MOST_ARRAYS = 10_000
MOST_COLUMNS = 8  # Of a table without names.
NOTE_VALUES = 3  # An array with no more values than this may be a note, such as the sensor's size.
_FIRST_ROWS = 1024


@dataclass(frozen=True)
class Columns:
    """A table. `read` takes the places of some columns, and gives those in chunks."""

    name: str  # Its path in the file.
    headings: list[str]  # Empty strings where they are not known.
    read: Callable[[Sequence[int]], Iterator[Sequence[np.ndarray]]]
    comments: list[str] = field(default_factory=list)


class Contents(NamedTuple):
    format: str
    tables: list[Columns]
    notes: Mapping[str, Any] = {}  # Attributes and single values, by their paths in the file.
    names: Sequence[str] = ()  # Of all arrays.


class Array(NamedTuple):
    """`rows` gives it in chunks along its long axis, which comes first in them and in `shape`."""

    shape: tuple[int, ...]
    dtype: np.dtype
    rows: Callable[[], Iterator[np.ndarray]]


def is_transposed(shape: tuple[int, ...]) -> bool:
    return len(shape) == 2 and shape[0] <= MOST_COLUMNS < shape[1]


def chunks_of(length: int, rows: int = CHUNK_EVENTS) -> Iterator[slice]:
    """The first is short, because opening a recording looks at it."""
    starts = chain([0], range(_FIRST_ROWS, length, rows), [length])
    return (slice(first, last) for first, last in pairwise(starts))


def array_of(source: Any, opened: Callable[[], AbstractContextManager[Any]]) -> Array:
    """Anything that slices like an array. `opened` gives it again for each reading."""
    is_turned = is_transposed(source.shape)
    shape = source.shape[::-1] if is_turned else source.shape

    def rows() -> Iterator[np.ndarray]:
        with opened() as own:
            yield from (own[:, part].T if is_turned else own[part] for part in chunks_of(shape[0], 4 * CHUNK_EVENTS))

    return Array(shape, source.dtype, rows)


def zip_member(path: Path, name: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        return archive.open(name)  # The file stays open until the member is closed.


def tables_in(arrays: Mapping[str, Array]) -> list[Columns]:
    """Each array of records, each narrow matrix, and the lists that share a folder."""
    tables = defaultdict[str, list[tuple[str, str, Any]]](list)  # Each column's heading, array and index in that.
    for path, array in arrays.items():
        folder, _, name = path.rpartition("/")
        width = array.shape[1] if len(array.shape) == 2 else len(array.shape)
        if array.dtype.names and array.shape:
            tables[path] += [(own, path, own) for own in array.dtype.names]
        elif array.dtype.kind not in "biufmM" or len(array.shape) > 2:
            continue
        elif width == 1:
            tables[folder].append((name, path, np.s_[:]))
        elif width == 2 and name.lower().endswith(("xy", "xys", "xy_pos")):
            tables[folder] += [("x", path, np.s_[:, 0]), ("y", path, np.s_[:, 1])]
        elif 4 <= width <= MOST_COLUMNS:
            tables[path] += [("", path, np.s_[:, i]) for i in range(width)]

    def read(columns: list[tuple[str, str, Any]], places: Sequence[int]) -> Iterator[list[np.ndarray]]:
        paths = list(dict.fromkeys(columns[place][1] for place in places))
        if len({arrays[path].shape[0] for path in paths}) > 1:
            raise InputError(f"{', '.join(paths)} must be lists of one length")
        for rows in zip(*(arrays[path].rows() for path in paths), strict=True):
            yield [rows[paths.index(path)][index].reshape(-1) for _, path, index in map(columns.__getitem__, places)]

    return [Columns(name, [own[0] for own in columns], partial(read, columns)) for name, columns in tables.items()]
