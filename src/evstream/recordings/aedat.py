"""iniVation's AEDAT 3.1 and 4, and the choice among the versions."""

import math
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from evstream.codecs.libcaer import decode_libcaer
from evstream.errors import InputError, one_line
from evstream.events import Events, Size
from evstream.geometry.inivation import BUILT_IN_IMU, imu_samples
from evstream.isolated import aedat4_packets, aedat4_streams, isolated
from evstream.recordings.aedat2 import Aedat2Recording
from evstream.recordings.headers import header_lines
from evstream.recordings.recording import CHUNK_EVENTS, Recording, chosen_camera
from evstream.recordings.sensor_sizes import named_chip
from evstream.samples import Frame, Imu, Sample, Trigger

_GRAVITY, _DEGREE = 9.80665, math.pi / 180


def open_aedat(path: Path, topic: str) -> Recording:
    with path.open("rb") as file:
        magic = file.read(12)
    if magic == b"#!AER-DAT2.0":
        return Aedat2Recording(path)
    if magic == b"#!AER-DAT3.1":
        return Aedat3Recording(path)
    if magic == b"#!AER-DAT4.0":
        return Aedat4Recording(path, topic)
    raise InputError("it does not start as AEDAT 2.0, 3.1 or 4.0 does")


class Aedat3Recording(Recording):
    format = "AEDAT 3.1"
    _HEADER = struct.Struct("<hhiiiiii")
    _SPECIAL, _POLARITY, _FRAME, _IMU = range(4)
    _RISING, _FALLING, _PULSE = 2, 3, 4

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        lines, self._offset = header_lines(path, b"#", "!END-HEADER")
        self.size = named_chip(" ".join(line for line in lines if line.startswith(("AEChip", "Source")))) or self.size

    def stored_samples(self) -> Iterator[Sample]:
        waiting: list[Events] = []
        count = 0
        for kind, base, records in self._packets():
            valid = records if (records[:, 0] & 1).all() else records[records[:, 0] & 1 == 1]
            if kind == self._POLARITY and valid.shape[1] == 8:
                # Packets hold few events each, so they are handed on in larger chunks.
                waiting.append(decode_libcaer(valid.view("<u4").ravel(), base))
                count += len(valid)
                others = []
            else:
                others = [sample for record in valid for sample in self._other(kind, base, record.tobytes())]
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

    def __init__(self, path: Path, topic: str) -> None:
        super().__init__(path)
        streams, sources = dict(isolated(aedat4_streams, path)), _sources(path)
        keys = sorted(key for key, stream in streams.items() if stream["type"] == "events")
        if not keys:
            raise InputError("it has no stream of events")
        names = [sources.get(key, "") for key in keys]
        if len(set(names)) < len(names):  # One camera's events, before and after a filter.
            names = [f"{name}/{key}" for name, key in zip(names, keys, strict=True)]
        self._stream = keys[names.index(chosen_camera(self, names, topic, names[0]))]
        self.size = Size(streams[self._stream]["width"], streams[self._stream]["height"])
        other_cameras = {sources.get(key) for key in keys} - {sources.get(self._stream)}
        # The first stream of each type: a later one of frames is some module's drawing.
        self._wanted = {
            streams[key]["type"]: key for key in sorted(streams, reverse=True) if sources.get(key) not in other_cameras
        } | {"events": self._stream}

    def stored_samples(self) -> Iterator[Sample]:
        try:
            for packet in isolated(aedat4_packets, self.path):
                if packet["stream_id"] not in self._wanted.values():
                    continue
                if "events" in packet:
                    yield Events.of(*(packet["events"][name] for name in ("t", "x", "y", "on")))
                elif "imus" in packet:
                    yield BUILT_IN_IMU
                    yield from imu_samples(packet["imus"], _DEGREE, _GRAVITY)
                elif "frame" in packet:
                    frame = packet["frame"]
                    pixels = frame["pixels"]
                    channels = {1: "mono", 3: "rgb", 4: "rgba"}[pixels[0, 0].size]
                    yield Frame.of(frame["t"], pixels, f"{channels}{8 * pixels.itemsize}")
                elif "triggers" in packet:
                    # Sources 1 to 3 are the external input's rising edge, falling edge and pulse.
                    yield from (
                        Trigger(t, 0, source != 2) for t, source in packet["triggers"].tolist() if 1 <= source <= 3
                    )
        except RuntimeError as error:
            self.warn(f"it is cut short or damaged: {one_line(error)}")


def _sources(path: Path) -> dict[int, str]:
    """The camera of each stream, from the XML in an AEDAT 4 header, which the library does not hand on."""
    with path.open("rb") as file:
        file.readline(20)
        header = file.read(min(int.from_bytes(file.read(4), "little"), 1 << 20))
    if not (description := re.search(rb"<dv .*</dv>", header, re.DOTALL)):
        return {}
    streams = ElementTree.fromstring(description[0]).iterfind("node[@name='outInfo']/node")
    return {int(node.attrib["name"]): node.findtext("node[@name='info']/attr[@key='source']", "") for node in streams}
