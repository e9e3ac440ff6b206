"""Chooses the reader for a path."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path

from evstream.errors import InputError
from evstream.events import Size
from evstream.messages.common import Topic
from evstream.recordings.aedat import open_aedat
from evstream.recordings.arrays import npy_contents, npz_contents
from evstream.recordings.arrow import feather_contents, parquet_contents
from evstream.recordings.event_stream import EventStreamRecording
from evstream.recordings.hdf5 import hdf5_contents
from evstream.recordings.matlab import matlab_contents
from evstream.recordings.n_mnist import NMnistRecording
from evstream.recordings.prophesee import DatRecording, RawRecording
from evstream.recordings.recording import NotEvents, Recording, error_context
from evstream.recordings.session import SessionRecording, is_session
from evstream.recordings.table_recording import Container, TableRecording, event_tables
from evstream.recordings.text import TEXT_SUFFIXES, text_contents, zip_contents
from evstream.tables import MICROSECONDS_PER

_BAG_SUFFIXES = (".bag", ".mcap", ".db3")
_AEDAT_SUFFIXES = (".aedat", ".aedat2", ".aedat3", ".aedat4")
_READERS: dict[str, Callable[[Path], Recording]] = {
    ".raw": RawRecording,
    ".dat": DatRecording,
    ".es": EventStreamRecording,
    ".bin": NMnistRecording,
}
_CONTAINERS: dict[str, Container] = {
    ".npz": npz_contents,
    ".npy": npy_contents,
    ".h5": hdf5_contents,
    ".hdf5": hdf5_contents,
    ".mat": matlab_contents,
    ".feather": feather_contents,
    ".arrow": feather_contents,
    ".parquet": parquet_contents,
    ".zip": zip_contents,
    **dict.fromkeys((*TEXT_SUFFIXES, ".gz"), text_contents),
}
_SUFFIXES = (*_READERS, *_AEDAT_SUFFIXES, *_CONTAINERS, *_BAG_SUFFIXES)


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
    return path.suffix.lower() in _SUFFIXES


def is_recording(path: Path) -> bool:
    """By its name alone."""
    return _is_bag(path) or is_session(path) or (path.is_file() and is_recording_name(path))


def holds_events(path: Path) -> bool:
    """False only for a file that is plainly something else, in a format that has many other uses."""
    try:
        with error_context(path):
            container = _CONTAINERS.get(path.suffix.lower())
            if container and container not in (npz_contents, npy_contents, hdf5_contents):
                event_tables(container(path, lambda _: None))
            elif _READERS.get(path.suffix.lower()) is NMnistRecording:
                NMnistRecording(path)
    except InputError as error:
        return not isinstance(error, NotEvents)
    return True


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
        if child.is_dir() or (is_recording(child) and holds_events(child)):
            yield from find_recordings(child)


def open_recording(
    path: Path,
    topic: str = "",
    annotations: Collection[Topic] = (),
    overlays: Collection[str] = (),
    time_unit: str = "",
    size: Size | None = None,
) -> Recording:
    """`topic` chooses among cameras. `size` overrides the sensor's, and `time_unit` (s, ms, us or ns) a table's.

    In any namespace, the topics in `annotations` are read as `Annotation`s, and the image topics named in `overlays`
    are not taken for the RGB camera's.
    """
    if time_unit and time_unit not in MICROSECONDS_PER:
        raise InputError(f"the time unit must be one of {', '.join(MICROSECONDS_PER)}, not {time_unit!r}")
    with error_context(path):
        suffix, status = path.suffix.lower(), path.stat()
        if not path.is_dir() and not status.st_size:
            raise InputError("it is empty")
        if not is_recording(path):
            raise InputError(f"not a recording; we read bag folders, Ev-Layout sessions and {', '.join(_SUFFIXES)}")
        if _is_bag(path):
            # Only bags need the ROS types, which take a moment to load.
            from evstream.recordings.bag import BagRecording

            recording: Recording = BagRecording(path, topic, annotations, overlays)
        elif path.is_dir():
            recording = SessionRecording(path, partial(open_recording, topic=topic, time_unit=time_unit, size=size))
        elif suffix in _CONTAINERS:
            recording = TableRecording(path, _CONTAINERS[suffix], topic, time_unit)
        else:
            recording = open_aedat(path, topic) if suffix in _AEDAT_SUFFIXES else _READERS[suffix](path)
        recording.settle_size(size)
        return recording
