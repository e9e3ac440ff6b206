"""What every kind of recording offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from evstream.conditioning.timeline import Steadier
from evstream.errors import InputError, one_line
from evstream.events import Events, Size
from evstream.messages.common import Topic
from evstream.messages.sensors import Reading
from evstream.samples import Sample
from evstream.transport.packetiser import Packetiser

CHUNK_EVENTS = 1 << 16
MAX_GAP_US = 3_600_000_000
_SENSORS = [
    Size(*sides) for sides in ((128, 128), (240, 180), (304, 240), (346, 260), (320, 320), (640, 480), (1280, 720))
]


class Recording(ABC):
    """Opening one reads its header. `warnings` fills as it is read."""

    format: str
    size: Size
    unit = 0.0  # Microseconds per unit of a table's times, where the user says.

    def __init__(self, path: Path) -> None:
        self.path = path
        self.warnings: list[str] = []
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

    def first_time(self) -> int:
        return int(next(self.events()).t[0])

    def warn(self, text: str) -> None:
        if text not in self.warnings and len(self.warnings) < 20:
            self.warnings.append(text)

    def size_from_events(self) -> Size:
        """For a file that does not say: the known sensor that its events about fill, or their extent."""
        width = height = 1
        for sample in self.stored_samples():
            if isinstance(sample, Events) and len(sample):
                width, height = max(width, int(sample.x.max()) + 1), max(height, int(sample.y.max()) + 1)
                Size(width, height).checked()
        fitting = (
            size
            for size in _SENSORS
            if 0.8 * size.width < width <= size.width and 0.8 * size.height < height <= size.height
        )
        return next(fitting, Size(width, height))

    def records(self, offset: int, dtype: DTypeLike, count: int = CHUNK_EVENTS) -> Iterator[np.ndarray]:
        """The file from `offset` on, as arrays of whole records."""
        size = np.dtype(dtype).itemsize
        with self.path.open("rb") as file:
            file.seek(offset)
            while data := file.read(size * count):
                if len(data) % size:
                    self.warn("it is cut short in the middle of an event")
                yield np.frombuffer(data, dtype, len(data) // size)


@contextmanager
def error_context(path: Path) -> Iterator[None]:
    """Turns whatever reading a file raises into one line that names the file."""
    try:
        yield
    except InputError as error:
        raise InputError(str(error) if str(path) in str(error) else f"{path}: {error}") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or one_line(error)}") from error
    except Exception as error:  # On damaged bytes, the formats' libraries raise nearly anything.
        raise InputError(f"{path} is damaged, or not what its name says: {one_line(error)}") from error
