"""iniVation's AEDAT 2, 3.1 and 4."""

import math
import struct
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from evstream.codecs.libcaer import decode_libcaer
from evstream.errors import InputError, one_line
from evstream.events import Events, Size
from evstream.extras import require
from evstream.geometry.inivation import BUILT_IN_IMU, imu_samples
from evstream.recordings.columns import Unwrapper
from evstream.recordings.headers import header_lines
from evstream.recordings.recording import CHUNK_EVENTS, Recording
from evstream.samples import Frame, Imu, Sample, Trigger

_CHIPS = {
    "dvs128": Size(128, 128),
    "tmpdiff128": Size(128, 128),
    "davis240": Size(240, 180),
    "davis346": Size(346, 260),
    "davis640": Size(640, 480),
}
_GRAVITY, _DEGREE = 9.80665, math.pi / 180


def open_aedat(path: Path) -> Recording:
    with path.open("rb") as file:
        magic = file.read(12)
    readers: dict[bytes, Callable[[Path], Recording]] = {
        b"#!AER-DAT2.0": Aedat2Recording,
        b"#!AER-DAT3.1": Aedat3Recording,
        b"#!AER-DAT4.0": Aedat4Recording,
    }
    if magic not in readers:
        raise InputError("it does not start as AEDAT 2.0, 3.1 or 4.0 does")
    return readers[magic](path)


def _chip(lines: list[str]) -> Size | None:
    named = " ".join(line.lower() for line in lines if line.startswith(("AEChip", "Source")))
    return next((size for chip, size in _CHIPS.items() if chip in named), None)


class Aedat2Recording(Recording):
    """The bit layouts are those of jAER's extractors. Its origin is the bottom left."""

    format = "AEDAT 2.0"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        lines, self._offset = header_lines(path, b"#", "End Of ASCII Header")
        addresses = next(self.records(self._offset, (">u4", 2)), np.zeros((1, 2)))[:, 0]
        # Early files name no chip, and only a DVS128 has addresses of 16 bits.
        if not (size := _chip(lines) or (_CHIPS["dvs128"] if addresses.max(initial=0) < 1 << 16 else None)):
            raise InputError(f"its header names none of the chips {', '.join(_CHIPS)}")
        self.size = size

    def stored_samples(self) -> Iterator[Sample]:
        unwrap, bottom = Unwrapper(), self.size.height - 1
        for records in self.records(self._offset, (">u4", 2)):
            address, t = records[:, 0].astype(np.uint32), unwrap(records[:, 1])
            if self.size == _CHIPS["dvs128"]:
                events = Events.of(t, 127 - (address >> 1 & 127), bottom - (address >> 8 & 127), ~address & 1)
                is_trigger = is_other = address >= 1 << 15
            else:
                x = self.size.width - 1 - (address >> 12 & 1023)  # A DAVIS counts its columns from the right.
                events = Events.of(t, x, bottom - (address >> 22 & 511), address >> 11 & 1)
                is_other, is_trigger = (address & (1 << 31 | 1 << 10) != 0, address & (1 << 31 | 1 << 10) == 1 << 10)
                if (address >> 31).any():
                    self.warn("its frames and IMU samples are not read; DV converts the file to AEDAT 4 with them")
            yield from (Trigger(time, 0, True) for time in t[is_trigger].tolist())
            yield events[~is_other] if is_other.any() else events


class Aedat3Recording(Recording):
    format = "AEDAT 3.1"
    _HEADER = struct.Struct("<hhiiiiii")
    _SPECIAL, _POLARITY, _FRAME, _IMU = range(4)
    _RISING, _FALLING, _PULSE = 2, 3, 4

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        lines, self._offset = header_lines(path, b"#", "!END-HEADER")
        self.size = _chip(lines) or self.size_from_events()

    def stored_samples(self) -> Iterator[Sample]:
        waiting: list[Events] = []
        count = 0
        for kind, base, records in self._packets():
            valid = records if (records[:, 0] & 1).all() else records[records[:, 0] & 1 == 1]
            if kind == self._POLARITY and valid.shape[1] == 8:
                # Packets hold few events each, so they are handed on in larger chunks.
                waiting.append(decode_libcaer(valid.view("<u4").ravel(), base))
                count += len(valid)
            others = (
                [sample for record in valid for sample in self._other(kind, base, record.tobytes())]
                if kind != self._POLARITY
                else []
            )
            if others or count >= CHUNK_EVENTS:
                yield from (Events.join(waiting), *others)
                waiting, count = [], 0
        yield Events.join(waiting)

    def _packets(self) -> Iterator[tuple[int, int, np.ndarray]]:
        with self.path.open("rb") as file:
            file.seek(self._offset)
            while len(header := file.read(self._HEADER.size)) == self._HEADER.size:
                kind, _, size, _, overflow, capacity, count, _ = self._HEADER.unpack(header)
                if not (size > 0 and 0 <= count <= capacity and size * capacity <= 1 << 28):
                    raise InputError("a packet's header is damaged")
                data = file.read(size * capacity)
                if len(data) < size * capacity:
                    self.warn("it is cut short in the middle of a packet")
                whole = min(count, len(data) // size)
                yield kind, overflow << 31, np.frombuffer(data, np.uint8, whole * size).reshape(whole, size)
            if header:
                self.warn("it is cut short in the middle of a packet")

    def _other(self, kind: int, base: int, record: bytes) -> list[Sample]:
        info, t = struct.unpack_from("<Ii", record.ljust(8))
        if kind == self._SPECIAL and info >> 1 & 127 in (self._RISING, self._FALLING, self._PULSE):
            return [Trigger(base + t, 0, info >> 1 & 127 != self._FALLING)]
        if kind == self._IMU and len(record) >= 32:
            values = struct.unpack_from("<6f", record, 8)
            return [
                BUILT_IN_IMU,
                Imu(base + t, tuple(v * _DEGREE for v in values[3:]), tuple(v * _GRAVITY for v in values[:3])),
            ]
        if kind == self._FRAME and len(record) >= 36 and info >> 1 & 7 == 1:
            opened, closed, width, height = struct.unpack_from("<4i", record, 12)
            pixels = np.frombuffer(record, "<u2", width * height, 36).reshape(height, width)
            return [Frame.of(base + (opened + closed) // 2, (pixels >> 8).astype(np.uint8), "mono8")]
        return []


class Aedat4Recording(Recording):
    format = "AEDAT 4"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._library = require("aedat", "formats")
        streams = {
            key: stream
            for key, stream in self._library.Decoder(path).id_to_stream().items()
            if stream["type"] == "events"
        }
        if not streams:
            raise InputError("it has no stream of events")
        self._stream = min(streams)
        if len(streams) > 1:
            self.warn(f"it has {len(streams)} streams of events, and only the first is read")
        self.size = Size(streams[self._stream]["width"], streams[self._stream]["height"])

    def stored_samples(self) -> Iterator[Sample]:
        try:
            for packet in self._library.Decoder(self.path):
                if packet["stream_id"] == self._stream:
                    yield Events.of(*(packet["events"][name] for name in ("t", "x", "y", "on")))
                elif "imus" in packet:
                    yield BUILT_IN_IMU
                    yield from imu_samples(packet["imus"], _DEGREE, _GRAVITY)
                elif "frame" in packet:
                    frame = packet["frame"]
                    yield Frame.of(
                        frame["t"], frame["pixels"], {"L": "mono8", "RGB": "rgb8", "RGBA": "rgba8"}[frame["format"]]
                    )
                elif "triggers" in packet:
                    # Sources 1 to 3 are the external input's rising edge, falling edge and pulse.
                    yield from (
                        Trigger(t, 0, source != 2) for t, source in packet["triggers"].tolist() if 1 <= source <= 3
                    )
        except RuntimeError as error:
            self.warn(f"it is cut short or damaged: {one_line(error)}")
