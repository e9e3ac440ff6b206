"""What every kind of recording offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from evstream.conditioning.timeline import Steadier
from evstream.errors import InputError, one_line
from evstream.events import MAX_SIDE, Events, Size
from evstream.geometry.frames import ODOM
from evstream.messages.common import Topic
from evstream.messages.sensors import Reading
from evstream.recordings.sensor_sizes import holds, sensor_filled_by
from evstream.samples import Sample
from evstream.transport.packetiser import Packetiser

CHUNK_EVENTS = 1 << 16
MAX_GAP_US = 3_600_000_000

Warn = Callable[[str], None]


class NotEvents(InputError):
    """The file is something else: notes, labels, another sensor's readings."""


class Recording(ABC):
    """Opening one reads its header. `warnings` fills as it is read."""

    format: str
    size = Size(0, 0)  # Until the header, or `settle_size`, gives it.
    fixed_frame = ODOM  # A bag gives the camera's poses in this frame of /tf. Empty for none.

    def __init__(self, path: Path) -> None:
        self.path = path
        self.warnings: list[str] = []
        self.assumptions: dict[str, str] = {}  # What the file leaves open, and how it was settled.
        self.extent: Size | None = None  # That of the events, where the sensor's size is a guess.
        self.annotation_topics: set[Topic] = set()  # Of those that were asked for, the ones that it holds.

    @abstractmethod
    def stored_samples(self) -> Iterator[Sample]:
        """As they are in the file."""

    def read(self) -> Iterator[Sample]:
        """Samples in about the order of their times. Every event lies on the sensor."""
        steadier, total, outside = Steadier(), 0, 0
        with error_context(self.path):
            for sample in self.stored_samples():
                if not isinstance(sample, Events):
                    yield sample
                    continue
                events = steadier(sample.inside(self.size))
                total, outside = total + len(events), outside + len(sample) - len(events)
                if steadier.longest_gap > MAX_GAP_US:
                    raise InputError("its time jumps ahead by more than an hour, which is the limit")
                if steadier.strays > 2000 + total // 100:
                    raise InputError("its events are not in time order")
                if len(events):
                    yield events
            if not total:
                raise InputError(f"it holds no events on a sensor of {self.size}")
        if outside:
            self.warn(f"{outside} events outside the {self.size} sensor were left out")
        if steadier.strays:
            self.warn(f"{steadier.strays} events strayed into the past and were given the latest time")
        if steadier.shift:
            self.warn("its clock is set back; what follows was moved to after what came before")

    def readings(self, most_bytes: int, period_us: int) -> Iterator[Reading]:
        """What a bridge sends. Recordings that hold EVT3 hand on those bytes untouched."""
        return Packetiser(most_bytes, period_us).all_of(self.read())

    def events(self) -> Iterator[Events]:
        return (sample for sample in self.read() if isinstance(sample, Events))

    def remarks(self) -> list[str]:
        """Its assumptions and warnings, as lines for the terminal."""
        notes = [f"note: {self.path}: assumed {subject}: {text}" for subject, text in self.assumptions.items()]
        return notes + [f"warning: {self.path}: {text}" for text in self.warnings]

    def first_time(self) -> int:
        return int(next(self.events()).t[0])

    @cached_property
    def last_time(self) -> int:
        """It costs a reading of the whole recording."""
        return max(int(events.t[-1]) for events in self.events())

    def warn(self, text: str) -> None:
        if text not in self.warnings and len(self.warnings) < 20:
            self.warnings.append(text)

    def settle_size(self, given: Size | None) -> None:
        """The user's, else the file's, else the known sensor that the events about fill, else their extent."""
        if given:
            self.assumptions.pop("sensor", None)
        elif not all(self.size):
            self.extent = self.extent_of_events().checked()
            self.size = sensor_filled_by(self.extent) or self.extent
            self.assumptions["sensor"] = f"{self.size}, from the events; --size overrides it"
        self.size = (given or self.size).checked()

    def take_labelled_size(self, size: Size) -> None:
        """A labelled picture's size beats a guess, unless the events show that it is a scaled copy."""
        if (
            self.extent
            and holds(size, self.extent)
            and not sensor_filled_by(self.extent, 0.99)
            and max(size) <= MAX_SIDE
        ):
            self.size, self.assumptions["sensor"] = size, f"{size}, from its labels; --size overrides it"

    def extent_of_events(self) -> Size:
        width = height = 1
        for sample in self.stored_samples():
            if isinstance(sample, Events) and len(sample):
                width, height = max(width, int(sample.x.max()) + 1), max(height, int(sample.y.max()) + 1)
                Size(width, height).checked()
        return Size(width, height)

    def records(self, offset: int, dtype: DTypeLike, count: int = CHUNK_EVENTS) -> Iterator[np.ndarray]:
        """The file from `offset` on, as arrays of whole records."""
        size = np.dtype(dtype).itemsize
        with self.path.open("rb") as file:
            file.seek(offset)
            while data := file.read(size * count):
                if len(data) % size:
                    self.warn("it is cut short in the middle of an event")
                yield np.frombuffer(data, dtype, len(data) // size)


def chosen_camera(recording: Recording, names: list[str], topic: str, usual: str | None) -> str:
    """Among the event streams in a file. A file with one takes any `topic`, which may be meant for its neighbours."""
    if len(names) == 1:
        return names[0]
    matching = [name for name in names if (f"/{topic.strip('/')}/" in f"/{name}/" if topic else name == usual)]
    listed = ", ".join(names[:10]) + ", ..." * (len(names) > 10)
    if len(matching) != 1:
        raise InputError(f"choose its events with --topic or bag_topic:= from {listed}")
    if not topic:
        recording.assumptions["camera"] = f"{usual}; --topic chooses from {listed}"
    return matching[0]


@contextmanager
def error_context(path: Path) -> Iterator[None]:
    """Turns whatever reading a file raises into one line that names the file."""
    try:
        yield
    except InputError as error:
        raise type(error)(str(error) if str(path) in str(error) else f"{path}: {error}") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or one_line(error)}") from error
    except (KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:  # On damaged bytes the libraries raise anything, and a Rust panic is no Exception.
        raise InputError(f"{path} is damaged, or not what its name says: {one_line(error)}") from error
