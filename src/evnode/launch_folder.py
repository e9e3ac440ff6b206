"""Each launch has a folder in the cache, for its parameters and for what its nodes remember across a respawn.

The folder's name starts with the launcher's process id.
"""

import json
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from evstream.resources import cache_folder

_VARIABLE = "EVP_LAUNCH_FOLDER"
_ENDED_KEPT = 20  # Not none, since a launch in another container that shares the cache looks ended from here.
_ID_BLOCK = 1000


def new_launch_folder(launcher: int) -> Path:
    """Also removes those of launches that ended long ago."""
    (parent := cache_folder() / "launch").mkdir(exist_ok=True)
    ended = []
    for folder in parent.iterdir():
        with suppress(OSError):  # Another launch is removing it.
            if not _is_running(folder):
                ended.append((folder.stat().st_mtime, folder))
    for _, folder in sorted(ended)[:-_ENDED_KEPT]:
        shutil.rmtree(folder, ignore_errors=True)
    return Path(tempfile.mkdtemp(prefix=f"{launcher}-", dir=parent))


def launcher_has_ended() -> bool:
    """False for a node that was started in another way."""
    return bool(folder := os.environ.get(_VARIABLE)) and not _is_running(Path(str(folder)))


def _is_running(folder: Path) -> bool:
    try:
        status = Path("/proc", str(int(folder.name.partition("-")[0])), "stat").read_bytes()
    except (ValueError, FileNotFoundError, ProcessLookupError):
        return False
    return status.rpartition(b")")[2].split()[0] != b"Z"


class RespawnState:
    """What a node's next process should know. Outside our launch files there is no next one, and nothing is saved."""

    def __init__(self, node: str) -> None:
        folder = os.environ.get(_VARIABLE)
        self._path = Path(folder, f"{node}.state.json") if folder else None
        self._values: dict[str, Any] = {}
        self.problem = ""
        with suppress(OSError, ValueError):
            self._values = json.loads(self._path.read_bytes()) if self._path else {}

    def get(self, name: str, otherwise: Any) -> Any:
        return self._values.get(name, otherwise)

    def put(self, name: str, value: Any) -> None:
        self._values[name] = value
        if self._path:
            try:
                (partial := self._path.with_suffix(".partial")).write_text(json.dumps(self._values, default=float))
                partial.replace(self._path)
                self.problem = ""
            except OSError as error:
                self.problem = f"a respawn would lose live settings and ids: {self._path}: {error.strerror}"

    def first_id(self, kind: str) -> int:
        """One that no earlier process has published."""
        return self.get(f"{kind} ids", 1)

    def reserve_ids(self, kind: str, below: int) -> None:
        """To be called before they are published. A block at a time, so that it seldom writes."""
        if below > self.first_id(kind):
            self.put(f"{kind} ids", below + _ID_BLOCK)
