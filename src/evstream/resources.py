"""Finds the files that ship beside the code, and our cache."""

import os
import stat
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from evstream.errors import InputError

PACKAGE = "event_perception"


def shipped(relative: str) -> Path:
    """A path such as "config/bridge.yaml": in a wheel, in a checkout or in a colcon installation."""
    here = Path(__file__).resolve()
    installed = [prefix / "share" / PACKAGE for prefix in here.parents[2:6]]
    for root in (here.parent / "share", here.parents[2], *installed):
        if (root / relative).exists() and (root / "msg/Gesture.msg").exists():
            return root / relative
    raise InputError(f"this installation has no {relative}; the nodes need a colcon build or ros2_ws/run")


def user_path(text: str | Path) -> Path:
    """With ~ expanded. One that names an unknown user stays, and is then a file that is not found."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


def is_writable(folder: Path) -> bool:
    """Makes the folder if it is missing. Only trying tells: permissions say nothing of a read-only mount."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def cache_folder() -> Path:
    """In the user's cache or, where that is read-only, among the temporary files."""
    folder = user_path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / PACKAGE
    if folder.is_absolute() and is_writable(folder):
        return folder
    with suppress(OSError):
        spare = Path(tempfile.gettempdir(), f"{PACKAGE}-{os.getuid()}")
        spare.mkdir(0o700, exist_ok=True)
        # Compiled kernels are code, so nobody else may be able to put any there.
        status = spare.lstat()
        if (status.st_uid, status.st_mode) == (os.getuid(), stat.S_IFDIR | 0o700) and is_writable(spare):
            return spare
    raise InputError(f"cannot write to {folder}; set XDG_CACHE_HOME to a folder that may be written to")


def find_a_place_for_kernels() -> None:
    """numba caches beside the sources or in the home, and fails on import where both are read-only."""
    given = os.environ.get("NUMBA_CACHE_DIR")
    if not (given and is_writable(Path(given))) and not is_writable(Path(__file__).with_name("__pycache__")):
        os.environ["NUMBA_CACHE_DIR"] = str(cache_folder() / "kernels")
        if numba := sys.modules.get("numba"):
            numba.config.reload_config()
