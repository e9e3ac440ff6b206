"""The older EventArray messages, with a record per event, read as a view of their bytes."""

import struct
from typing import NamedTuple

import numpy as np

from evstream.errors import InputError
from evstream.events import Events, Size

LEGACY_TYPES = tuple(
    f"{package}/msg/EventArray" for package in ("dvs_msgs", "prophesee_event_msgs", "dv_ros2_msgs", "dv_ros_msgs")
)


def _record(*offsets: int, size: int) -> np.dtype:
    names, formats = ["x", "y", "seconds", "nanoseconds", "p"], ["<u2", "<u2", "<u4", "<u4", "u1"]
    return np.dtype({"names": names, "formats": formats, "offsets": list(offsets), "itemsize": size})


_PACKED = _record(0, 2, 4, 8, 12, size=13)
_CDR_LATER = _record(1, 3, 7, 11, 15, size=16)  # Alignment pads every record but the first.


class LegacyArray(NamedTuple):
    frame: str
    size: Size
    events: Events  # Their times are ROS time.


def decode_legacy(data: bytes, is_ros1: bool) -> LegacyArray:
    try:
        # Four bytes come first in both: ROS 1's sequence number, or CDR's encapsulation.
        (length,) = struct.unpack_from("<I", data, 12)
        start = 16 + length + (0 if is_ros1 else -length % 4)
        height, width, count = struct.unpack_from("<III", data, start)
        packed = count if is_ros1 else min(count, 1)
        first = np.frombuffer(data, _PACKED, packed, start + 12)
        later = np.frombuffer(data, _CDR_LATER, count - packed, start + 12 + first.nbytes)
    except (struct.error, ValueError) as error:
        raise InputError("an EventArray is shorter than it says") from error
    parts = [
        Events.of(
            part["seconds"].astype(np.int64) * 1_000_000 + part["nanoseconds"] // 1000,
            part["x"],
            part["y"],
            part["p"] != 0,
        )
        for part in (first, later)
        if len(part)
    ]
    frame = bytes(data[16 : 16 + length]).rstrip(b"\0").decode(errors="replace")
    return LegacyArray(frame, Size(width, height).checked(), Events.join(parts))
