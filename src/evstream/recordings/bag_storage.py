"""The stored messages of a ROS 1 or ROS 2 bag, whatever state its files are in."""

import io
import re
import struct
from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import apsw
from rosbags import rosbag1, rosbag2
from rosbags.rosbag2 import storage_mcap
from rosbags.rosbag2.storage_mcap import McapReader

from evstream.errors import InputError

_MCAP_MAGIC = b"\x89MCAP0\r\n"
_MCAP_FOOTER = struct.pack("<BQQQI", 2, 20, 0, 0, 0) + _MCAP_MAGIC
_MCAP_DATA_END = 0x0F


def _known_mcap_definition(schema: Any, look_up: Callable[[Any], Any] = storage_mcap.get_msgdef) -> Any:
    return look_up(schema if schema and schema.encoding in ("ros2msg", "ros2idl", "omgidl") else None)


def _hide_unknown_definitions(database: apsw.Connection) -> None:
    if database.readonly("main"):
        database.execute(
            "CREATE TEMP VIEW message_definitions AS "
            "SELECT * FROM main.message_definitions WHERE encoding IN ('ros2msg', 'ros2idl')"
        )


# rosbag2 stores a type whose definition it cannot find, such as an action's feedback, in the encoding "unknown".
# rosbags then refuses the whole bag, so such definitions are hidden from it.
storage_mcap.get_msgdef = _known_mcap_definition
apsw.connection_hooks.append(_hide_unknown_definitions)


class BagStorage:
    def __init__(self, path: Path, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self.is_ros1 = path.suffix.lower() == ".bag" and path.is_file()
        self._paths = [path]
        # rosbags is strict about metadata.yaml, which only a compressed bag really needs.
        if path.is_dir() and not _is_compressed(path):
            files = [file for file in path.iterdir() if file.suffix in (".mcap", ".db3")]
            self._paths = sorted(files, key=lambda file: [part.zfill(20) for part in re.split(r"(\d+)", file.name)])
            if not self._paths:
                raise InputError("it holds no .mcap or .db3 file")
        self.types: dict[str, str] = {}
        for part in self._paths:
            with closing(self._opened(part)) as reader:
                self.types |= {
                    connection.topic: connection.msgtype for connection in reader.connections if connection.msgcount
                }

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, bytes]]:
        for part in self._paths:
            with closing(self._opened(part)) as reader:
                if connections := [connection for connection in reader.connections if connection.topic in topics]:
                    read = reader.messages_scan if isinstance(reader, McapReader) else reader.messages
                    yield from ((connection.topic, data) for connection, _, data in read(connections))

    def _opened(self, path: Path) -> Any:
        reader: Any
        if self.is_ros1:
            reader = rosbag1.Reader(path)
        elif path.suffix == ".mcap" and (end := _end_of_whole_records(path)):
            self._warn("it is cut short; everything before the cut is read")
            reader = McapReader(_Mended(path, end))  # type: ignore[arg-type]
        else:
            reader = rosbag2.Reader(path)
        reader.open()
        return reader


def _is_compressed(folder: Path) -> bool:
    metadata = folder / "metadata.yaml"
    return metadata.exists() and bool(
        re.search(r"compression_mode:\W*(file|message)", metadata.read_text(), re.IGNORECASE)
    )


def _end_of_whole_records(path: Path) -> int:
    """For an MCAP file that its writer never closed; else 0."""
    size = path.stat().st_size
    with path.open("rb") as file:
        begins = file.read(8)
        file.seek(max(size - 8, 8))
        if begins != _MCAP_MAGIC or file.read() == _MCAP_MAGIC:
            return 0
        end = file.seek(8)
        while len(header := file.read(9)) == 9:
            kind, length = struct.unpack("<BQ", header)
            if end + 9 + length > size or kind in (0, _MCAP_DATA_END):
                break
            end = file.seek(end + 9 + length)
    return end


class _Mended(io.RawIOBase):
    """A file's whole records with a footer after them. It stands in for the path, too."""

    def __init__(self, path: Path, end: int) -> None:
        self._file, self._end, self._position = path.open("rb"), end, 0

    def open(self, mode: str) -> io.BufferedReader:
        return io.BufferedReader(self)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = offset + (0, self._position, self._end + len(_MCAP_FOOTER))[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._position)
        left = self._end - self._position
        data = self._file.read(min(len(buffer), left)) if left > 0 else _MCAP_FOOTER[-left:][: len(buffer)]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        self._file.close()
        super().close()
