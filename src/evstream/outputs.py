"""Writes results so that nothing is overwritten, and nothing half-written is left behind."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evstream.errors import InputError


def refuse_existing(path: Path) -> None:
    if path.exists() or path.is_symlink():
        raise InputError(f"{path} exists already; remove it or choose another name")


@contextmanager
def new_output(path: Path) -> Iterator[Path]:
    """A scratch path of the same name, for a file or a folder. It becomes `path` on success."""
    refuse_existing(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=path.parent) as scratch:
        yield Path(scratch, path.name)
        refuse_existing(path)
        Path(scratch, path.name).rename(path)
