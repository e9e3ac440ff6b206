"""Parts that most messages have. A message is written as a dict of the fields that are not zero."""

from collections.abc import Iterable
from typing import Any, NamedTuple

Fields = dict[str, Any]


class Topic(NamedTuple):
    name: str  # Relative to the namespace, unless it starts with a slash.
    type: str
    latched: bool = False


def nanoseconds(stamp: Any) -> int:
    return stamp.sec * 1_000_000_000 + stamp.nanosec


def time_fields(stamp: int) -> Fields:
    seconds, rest = divmod(min(max(stamp, 0), (1 << 31) * 1_000_000_000 - 1), 1_000_000_000)
    return {"sec": seconds, "nanosec": rest}


def header(stamp: int, frame: str) -> Fields:
    return {"stamp": time_fields(stamp), "frame_id": frame}


def xyz(values: Iterable[float]) -> Fields:
    """A point, a vector or a quaternion."""
    return dict(zip("xyzw", values, strict=False))
