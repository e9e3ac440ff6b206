"""Arrow's Feather files, and Parquet."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from evstream.extras import require
from evstream.recordings.contents import Columns, Contents
from evstream.recordings.recording import CHUNK_EVENTS, Warn


def feather_contents(path: Path, warn: Warn) -> Contents:
    ipc = require("pyarrow.ipc", "arrow")

    def batches() -> Iterator[Any]:
        with path.open("rb") as file:
            reader = ipc.open_file(file, options=ipc.IpcReadOptions(use_threads=False))
            yield from map(reader.get_batch, range(reader.num_record_batches))

    with path.open("rb") as file:
        return _contents("Feather", ipc.open_file(file).schema, batches)


def parquet_contents(path: Path, warn: Warn) -> Contents:
    parquet = require("pyarrow.parquet", "arrow")

    def batches() -> Iterator[Any]:
        with parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            yield from file.iter_batches(CHUNK_EVENTS, use_threads=False)

    return _contents("Parquet", parquet.read_schema(path), batches)


def _contents(format: str, schema: Any, batches: Callable[[], Iterator[Any]]) -> Contents:
    def read(places: Sequence[int]) -> Iterator[list[np.ndarray]]:
        for batch in batches():
            for first in range(0, len(batch), CHUNK_EVENTS):
                yield [batch[place].slice(first, CHUNK_EVENTS).to_numpy(zero_copy_only=False) for place in places]

    # pandas numbers the columns that have no names, and describes its own types in a note.
    headings = ["" if name.isdigit() else name for name in schema.names]
    notes = {key.decode(errors="replace"): value for key, value in (schema.metadata or {}).items() if key != b"pandas"}
    return Contents(format, [Columns("", headings, read)], notes, schema.names)
