"""Chooses the reader for a path."""

from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from evstream.errors import InputError
from evstream.events import Size
from evstream.messages.common import Topic
from evstream.recordings.aedat import open_aedat
from evstream.recordings.arrays import NpyRecording, NpzRecording
from evstream.recordings.hdf5 import Hdf5Recording
from evstream.recordings.prophesee import DatRecording, RawRecording
from evstream.recordings.recording import Recording, error_context
from evstream.recordings.session import SessionRecording, is_session
from evstream.recordings.text import TextRecording, holds_events
from evstream.tables import MICROSECONDS_PER

_BAG_SUFFIXES = (".bag", ".mcap", ".db3")
_READERS: dict[str, Callable[[Path], Recording]] = {
    ".raw": RawRecording,
    ".dat": DatRecording,
    ".aedat": open_aedat,
    ".aedat4": open_aedat,
    ".h5": Hdf5Recording,
    ".hdf5": Hdf5Recording,
    ".npz": NpzRecording,
    ".npy": NpyRecording,
    ".txt": TextRecording,
    ".csv": TextRecording,
    ".tsv": TextRecording,
}


def _is_bag(path: Path) -> bool:
    if not path.is_dir():
        return path.suffix.lower() in _BAG_SUFFIXES
    if (path / "metadata.yaml").exists():
        return True
    # A killed recorder leaves only storage files, named after their folder.
    stored = [file.name for file in path.iterdir() if file.suffix in _BAG_SUFFIXES[1:]]
    return len(stored) == len(list(path.iterdir())) == 1 or (
        bool(stored) and all(name.startswith(path.name) for name in stored)
    )


def is_recording_name(path: Path) -> bool:
    return path.suffix.lower() in (*_READERS, *_BAG_SUFFIXES)


def is_recording(path: Path) -> bool:
    """By its name alone."""
    return _is_bag(path) or is_session(path) or (path.is_file() and path.suffix.lower() in _READERS)


def find_recordings(path: Path) -> Iterator[Path]:
    """`path` itself, or all below it. Tables and notes that hold no events are passed over."""
    if not path.is_dir() or is_recording(path):
        yield path
        return
    for child in sorted(path.iterdir()):
        if child.name.startswith(".") or (
            child.is_symlink() and child.is_dir() and child.resolve() in (path.resolve(), *path.resolve().parents)
        ):
            continue
        if child.is_dir() or (
            is_recording(child) and (_READERS.get(child.suffix.lower()) is not TextRecording or holds_events(child))
        ):
            yield from find_recordings(child)


def open_recording(
    path: Path,
    topic: str = "",
    annotations: Collection[Topic] = (),
    overlays: Collection[str] = (),
    time_unit: str = "",
    size: Size | None = None,
) -> Recording:
    """`topic` chooses among the event topics. `time_unit` (s, ms, us or ns) and `size` override what a file says.

    In any namespace, the topics in `annotations` are read as `Annotation`s, and the image topics named in `overlays`
    are not taken for the RGB camera's.
    """
    with error_context(path):
        status = path.stat()
        if not path.is_dir() and not status.st_size:
            raise InputError("it is empty")
        if not is_recording(path):
            known = ", ".join([*_READERS, *_BAG_SUFFIXES])
            raise InputError(f"not a recording; we read bag folders, Ev-Layout sessions and {known}")
        if _is_bag(path):
            # Only bags need the ROS types, which take a moment to load.
            from evstream.recordings.bag import BagRecording

            recording: Recording = BagRecording(path, topic, annotations, overlays)
        else:
            recording = SessionRecording(path, open_recording) if path.is_dir() else _READERS[path.suffix.lower()](path)
        recording.size = (size or recording.size).checked()
        recording.unit = MICROSECONDS_PER[time_unit] if time_unit else 0.0
        return recording
