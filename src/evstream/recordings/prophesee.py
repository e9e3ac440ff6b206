"""Prophesee's RAW (EVT2, EVT2.1, EVT3) and DAT files."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from evstream.codecs.evt2 import Evt2Decoder
from evstream.codecs.evt3 import Evt3Decoder
from evstream.codecs.evt3_encoder import Evt3Cutter
from evstream.errors import InputError
from evstream.events import MAX_SIDE, Events, Size
from evstream.messages.sensors import Reading
from evstream.recordings.headers import header_lines
from evstream.recordings.recording import CHUNK_EVENTS, Recording, error_context
from evstream.recordings.sensor_sizes import named_chip, stated_size
from evstream.recordings.unwrapping import Unwrapper
from evstream.samples import Sample, Trigger

_DAT_EVENT_TYPES = (0, 12)
_TIME_HIGH = 8


def _size_in(header: str) -> Size | None:
    return stated_size(header) or named_chip("\n".join(re.findall("plugin_name .*", header)))


class RawRecording(Recording):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        lines, self._offset = header_lines(path, b"% ", "end")
        header = "\n".join(lines).lower()
        if not (version := re.search(r"^(?:format evt|evt )(21|2\.1|2|3)(?:\.0)?\b", header, re.MULTILINE)):
            raise InputError("its header does not name EVT2, EVT2.1 or EVT3")
        self.format = "RAW EVT" + version[1].replace("21", "2.1")
        self._halves_swapped = self.format == "RAW EVT2.1" and self._are_halves_swapped(header)
        self.size = _size_in(header) or self.size

    def _are_halves_swapped(self, header: str) -> bool:
        """Not every writer says. A time word's other half is empty, which an event's never is."""
        pairs = next(self.records(self._offset, ("<u4", 2), 4096), np.zeros((0, 2), np.uint32))
        times = [pairs[(pairs[:, half] >> 28 == _TIME_HIGH) & (pairs[:, 1 - half] == 0), half] for half in (0, 1)]
        first, second = (len(np.unique(own)) for own in times)
        return first > second if first != second else "endianness little" not in header.replace("=", " ")

    def readings(self, most_bytes: int, period_us: int) -> Iterator[Reading]:
        if self.format != "RAW EVT3":
            yield from super().readings(most_bytes, period_us)
            return
        cutter = Evt3Cutter(most_bytes, period_us)
        with error_context(self.path):
            for words in self._evt3_words():
                yield from cutter.cut(words)
        yield from cutter.finish()

    def _evt3_words(self) -> Iterator[np.ndarray]:
        return self.records(self._offset, "<u2", 4 * CHUNK_EVENTS)

    def stored_samples(self) -> Iterator[Sample]:
        decoded: Iterator[tuple[Events, list[Trigger]]]
        if self.format == "RAW EVT3":
            decoded = map(Evt3Decoder(Size(MAX_SIDE, MAX_SIDE)).decode, self._evt3_words())
        elif self.format == "RAW EVT2":
            decoded = map(Evt2Decoder().decode, self.records(self._offset, "<u4"))
        else:
            decoder, word = Evt2Decoder(), 0 if self._halves_swapped else 1
            decoded = (
                decoder.decode(pair[:, word], pair[:, 1 - word]) for pair in self.records(self._offset, ("<u4", 2))
            )
        for events, triggers in decoded:
            yield from triggers
            yield events


class DatRecording(Recording):
    format = "DAT"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        lines, self._offset = header_lines(path, b"% ", "end")
        kind = np.fromfile(path, np.uint8, 2, offset=self._offset).tolist()
        header = "\n".join(lines).lower()
        if "version 2" not in header or kind not in [[event_type, 8] for event_type in _DAT_EVENT_TYPES]:
            raise InputError("it is not a version 2 DAT file of change events")
        self.size = _size_in(header) or self.size

    def stored_samples(self) -> Iterator[Events]:
        unwrap = Unwrapper()
        for records in self.records(self._offset + 2, ("<u4", 2)):
            address = records[:, 1]
            yield Events.of(unwrap(records[:, 0]), address & 0x3FFF, address >> 14 & 0x3FFF, address >> 28 & 1)
