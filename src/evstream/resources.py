"""Finds the files that ship beside the code, and our cache."""

import os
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


def cache_folder() -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", PACKAGE)
    folder.mkdir(parents=True, exist_ok=True)
    return folder
