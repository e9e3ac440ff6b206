"""Calls the libraries that a damaged file can crash, in a child process. It imports little, to start fast."""

import os
import pickle
import resource
import signal
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from evstream.errors import InputError
from evstream.extras import require

MOST_BYTES = 1 << 30
_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
Reader = Callable[[str], Iterator[Any]]
# A data set has thousands of files, so a child that survives one reads the next. A fork must not use its parent's.
_idle_children: dict[int, list[subprocess.Popen]] = defaultdict(list)


def isolated(reader: Reader, path: Path) -> Iterator[Any]:
    """What one of this module's readers yields or raises."""
    idle = _idle_children[os.getpid()]
    child: Any = idle.pop() if idle else None
    if not child or child.poll() is not None:
        child = subprocess.Popen(
            [sys.executable, "-c", _PROGRAM, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # Each thread's buffers count towards MOST_BYTES.
        )
    try:
        _send((reader, str(path.absolute())), child.stdin)
        while not isinstance(item := pickle.load(child.stdout), Exception | None):
            yield item
    except BaseException as error:
        with suppress(BrokenPipeError), child:
            child.kill()
        if isinstance(error, EOFError | pickle.UnpicklingError):
            raise InputError("it is damaged, and crashed the library that reads it") from None
        raise
    idle.append(child)
    if item:
        raise item


def _send(item: object, pipe: Any) -> None:
    pickle.dump(item, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def serve() -> None:
    """Ends with the parent, when a pipe breaks."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # The user's own limit is lower.
        resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    while True:
        for item in _replies(*pickle.load(sys.stdin.buffer)):
            _send(item, sys.stdout.buffer)


def _replies(reader: Reader, path: str) -> Iterator[Any]:
    """The last is None, or the error."""
    try:
        yield from reader(path)
        yield None
    except Exception as error:
        yield error


def aedat4_streams(path: str) -> Iterator[tuple[int, dict[str, Any]]]:
    yield from require("aedat", "formats").Decoder(path).id_to_stream().items()


def aedat4_packets(path: str) -> Iterator[dict[str, Any]]:
    yield from require("aedat", "formats").Decoder(path)


def matlab_arrays(path: str) -> Iterator[tuple[str, Any]]:
    """By their paths through the structures. Cells and objects are left out."""

    def flattened(variables: Mapping[str, Any], folder: str) -> Iterator[tuple[str, Any]]:
        for name, value in variables.items():
            if isinstance(value, dict):
                yield from flattened(value, f"{folder}{name}/")
            elif not name.startswith("__") and not isinstance(value, list) and not np.asarray(value).dtype.hasobject:
                yield folder + name, np.asarray(value)

    try:
        yield from flattened(require("scipy.io", "formats").loadmat(path, simplify_cells=True), "")
    except MemoryError:
        raise InputError(f"it is damaged, or needs over {MOST_BYTES >> 20} MiB; save such a file with -v7.3") from None
