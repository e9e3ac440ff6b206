"""Event Stream (.es) version 2, from a DVS or an ATIS. Its origin is the bottom left."""

import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numba import njit

from evstream.errors import InputError
from evstream.events import Events, Size
from evstream.recordings.recording import CHUNK_EVENTS, Recording

_HEADER = struct.Struct("<12sBxxBHH")
_DVS, _ATIS = 1, 2
_EVENT_BYTES = 5


class EventStreamRecording(Recording):
    format = "Event Stream"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with path.open("rb") as file:
            magic, version, self._kind, width, self._height = _HEADER.unpack(
                file.read(_HEADER.size).ljust(_HEADER.size)
            )
        if (magic, version) != (b"Event Stream", 2) or self._kind not in (_DVS, _ATIS):
            raise InputError("it is not a version 2 Event Stream file from a DVS or an ATIS")
        self.size = Size(width, self._height)

    def stored_samples(self) -> Iterator[Events]:
        rest, now = np.empty(0, np.uint8), 0
        for chunk in self.records(_HEADER.size, np.uint8, _EVENT_BYTES * CHUNK_EVENTS):
            data = np.concatenate([rest, chunk])
            events = Events.allocate(len(data) // _EVENT_BYTES)
            count, used, now = _decode(data, self._kind == _ATIS, self._height - 1, now, *events.columns)
            rest = data[used:]
            yield events[:count]
        if len(rest):
            self.warn("it is cut short in the middle of an event")


@njit(cache=True)
def _decode(
    data: np.ndarray, is_atis: bool, bottom: int, now: int, t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray
) -> tuple[int, int, int]:
    """An event's first byte is a step in time above one flag, or an ATIS's two. The largest step marks a long wait."""
    flags = 2 if is_atis else 1
    longest, count, i = 255 >> flags, 0, 0
    while i < len(data):
        byte = int(data[i])
        step, low = byte >> flags, byte & ((1 << flags) - 1)
        if step == longest:
            now, i = now + longest * low, i + 1
            continue
        if i + _EVENT_BYTES > len(data):
            break
        now += step
        if not (is_atis and low & 1):  # An ATIS also measures exposure.
            t[count], p[count] = now, low >> (flags - 1)
            x[count], y[count] = data[i + 1] + 256 * data[i + 2], bottom - (data[i + 3] + 256 * data[i + 4])
            count += 1
        i += _EVENT_BYTES
    return count, i, now
