"""Messages to and from their CDR bytes, through rosbags. That is faster than rclpy's own classes."""

import os
import struct
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from evstream.errors import InputError, one_line
from evstream.messages.common import Fields
from evstream.resources import PACKAGE, shipped

_FOREIGN = {
    "event_camera_msgs/msg/EventPacket": (
        "std_msgs/Header header\nuint32 height\nuint32 width\nuint64 seq\nuint64 time_base\n"
        "string encoding\nbool is_bigendian\nuint8[] events"
    ),
    "vision_msgs/msg/ObjectHypothesis": "string class_id\nfloat64 score",
    "vision_msgs/msg/Classification": "std_msgs/Header header\nObjectHypothesis[] results",
    "vision_msgs/msg/Point2D": "float64 x\nfloat64 y",
    "vision_msgs/msg/Pose2D": "Point2D position\nfloat64 theta",
    "vision_msgs/msg/BoundingBox2D": "Pose2D center\nfloat64 size_x\nfloat64 size_y",
    "vision_msgs/msg/ObjectHypothesisWithPose": "ObjectHypothesis hypothesis\ngeometry_msgs/PoseWithCovariance pose",
    "vision_msgs/msg/Detection2D": (
        "std_msgs/Header header\nObjectHypothesisWithPose[] results\nBoundingBox2D bbox\nstring id"
    ),
    "vision_msgs/msg/Detection2DArray": "std_msgs/Header header\nDetection2D[] detections",
}
_NUMPY_NAMES = {"byte": "uint8", "char": "uint8", "octet": "uint8"}


@cache
def typestore() -> Typestore:
    distribution = os.environ.get("ROS_DISTRO", "jazzy").upper()
    store = get_typestore(Stores.__members__.get(f"ROS2_{distribution}", Stores.LATEST))
    own = {f"{PACKAGE}/msg/{path.stem}": path.read_text() for path in shipped("msg").glob("*.msg")}
    store.register(
        {name: kind for key, text in (_FOREIGN | own).items() for name, kind in get_types_from_msg(text, key).items()}
    )
    return store


def serialise(kind: str, fields: Fields | bytes) -> bytes:
    """Bytes are serialised already."""
    return fields if isinstance(fields, bytes) else bytes(typestore().serialize_cdr(_builder(kind)(fields), kind))


def deserialise(kind: str, data: bytes, is_ros1: bool = False) -> Any:
    """Its arrays are views of `data`."""
    try:
        return typestore().deserialize_cdr(typestore().ros1_to_cdr(data, kind) if is_ros1 else memoryview(data), kind)
    except (SerdeError, AssertionError, IndexError, ValueError, OverflowError, struct.error) as error:
        raise InputError(f"a damaged {kind}: {one_line(error)}") from error


def times_in(kind: str, message: Any) -> list[Any]:
    """The header's stamp, and the message's own fields of type Time."""
    fields: Any = typestore().fielddefs[kind][1]
    own = [name for name, node in fields if node == (Nodetype.NAME, "builtin_interfaces/msg/Time")]
    return [message.header.stamp, *(getattr(message, name) for name in own)]


def compile_message(kind: str) -> None:
    """Generates the type's code now, so that its first message does not stall a stream."""
    serialise(kind, {})


def header_stamp(data: bytes) -> int:
    """The stamp of a message that begins with a header, without reading the rest."""
    seconds, nanoseconds = struct.unpack_from("<iI", data, 4)
    return seconds * 1_000_000_000 + nanoseconds


@cache
def _builder(kind: str) -> Callable[[Fields], Any]:
    """Makes a message from the fields that are given, with zeros for the rest."""
    store = typestore()
    defaults: Fields = {}
    converters: dict[str, Callable[[Any], Any]] = {}
    node: Any
    for name, node in store.fielddefs[kind][1]:
        if node[0] == Nodetype.BASE:
            defaults[name] = "" if node[1][0] == "string" else 0
        elif node[0] == Nodetype.NAME:
            converters[name] = _builder(node[1])
            defaults[name] = converters[name]({})
        else:
            (item_type, item), length = node[1]
            if item_type == Nodetype.NAME:
                converters[name] = partial(_each, _builder(item))
            elif item[0] != "string":
                converters[name] = partial(np.asarray, dtype=_NUMPY_NAMES.get(item[0], item[0]))
            defaults[name] = converters.get(name, list)([0] * length if node[0] == Nodetype.ARRAY else [])
    message = store.types[kind]

    def build(fields: Fields) -> Any:
        values = defaults | fields
        for name in converters:
            if name in fields:
                values[name] = converters[name](fields[name])
        return message(**values)

    return build


def _each(build: Callable[[Fields], Any], items: list[Fields]) -> list[Any]:
    return [build(item) for item in items]
