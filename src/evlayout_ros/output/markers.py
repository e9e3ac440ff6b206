"""A layout as markers for RViz."""

import math
import struct
from functools import lru_cache

import numpy as np

from evlayout_ros.estimator import Estimate
from evlayout_ros.output.messages import metres_of
from evlayout_ros.wireframe import JUNCTION_KINDS, LINE_KINDS
from evstream.geometry.lens import Lens
from evstream.messages import topics
from evstream.messages.common import Fields, header, time_fields, xyz
from evstream.messages.serialisation import serialise

COLOURS = {  # Red, green, blue.
    "wall": (70, 220, 90),
    "floor": (255, 160, 40),
    "ceiling": (240, 90, 230),
    "window": (60, 200, 255),
    "door": (255, 235, 70),
    "intersection": (255, 255, 255),
    "endpoint": (150, 150, 150),
}

_MARKER = "visualization_msgs/msg/Marker"
_SPHERE, _LINE_LIST = 2, 5
_DELETE_ALL = 3
_PLANE_METRES = 2.0
_BLANK_ID, _BLANK_POINT = -1, [-math.inf] * 3  # Their bytes cannot occur in a frame's name.
_CDR_HEADER, _COUNT, _STAMP = 4, 4, 8  # Bytes.


def marker_array(estimate: Estimate, lens: Lens, stamp: int, frame: str) -> bytes:
    """Serialised. What has no place in metres is drawn on a plane in front of the camera, faintly if the rest has.

    Serialising each marker anew would take a tenth of a core at 100 Hz, so its numbers go into a template.
    """
    tracked, wireframe = estimate.tracked, estimate.tracked.wireframe
    line_metres, junction_metres = metres_of(estimate)
    time = struct.pack("=iI", *time_fields(stamp).values())
    data = bytearray(_cleared(frame))
    struct.pack_into("=I8s", data, _CDR_HEADER, 1 + len(tracked.line_ids) + len(tracked.junction_ids), time)
    for names, kinds, ids, pixels, metres in (
        (LINE_KINDS, wireframe.line_kinds, tracked.line_ids, wireframe.lines, line_metres),
        (JUNCTION_KINDS, wireframe.junction_kinds, tracked.junction_ids, wireframe.junctions, junction_metres),
    ):
        rays, is_unplaced = lens.rays(pixels), np.isnan(metres)
        places = np.where(is_unplaced, rays / rays[..., 2:] * _PLANE_METRES, metres)
        are_faint = is_unplaced.any(tuple(range(1, metres.ndim))) & bool(estimate.placement)
        for kind, id, place, is_faint in zip(kinds.tolist(), ids.tolist(), places, are_faint.tolist(), strict=True):
            data += bytes(-len(data) % 4)
            before, between, after = _template(names[kind], is_faint, frame, (len(data) - _CDR_HEADER) % 8 == 0)
            data += b"".join((time, before, struct.pack("=I", id), between, place.tobytes(), after))
    return bytes(data)


def _common(frame: str) -> Fields:
    return {"header": header(0, frame), "frame_locked": True}


@lru_cache(maxsize=4)
def _cleared(frame: str) -> bytes:
    """Clearing first leaves nothing stale, even for a viewer that has missed messages."""
    return serialise(topics.MARKERS.type, {"markers": [_common(frame) | {"ns": "clear", "action": _DELETE_ALL}]})


@lru_cache(maxsize=128)
def _template(kind: str, is_faint: bool, frame: str, is_aligned: bool) -> tuple[bytes, bytes, bytes]:
    """A marker's bytes from its stamp to its id, from there to its points, and after those.

    Their padding depends on whether it starts at a multiple of eight bytes. An array's first marker does not.
    """
    colour = dict(zip("rgba", [*(part / 255 for part in COLOURS[kind]), 0.3 if is_faint else 1.0], strict=True))
    marker, upright = _common(frame) | {"id": _BLANK_ID, "color": colour}, {"orientation": {"w": 1.0}}
    if kind in LINE_KINDS:
        points = [xyz(_BLANK_POINT)] * 2
        marker |= {"ns": kind, "type": _LINE_LIST, "pose": upright, "scale": {"x": 0.025}, "points": points}
    else:
        points = [xyz(_BLANK_POINT)]
        pose = upright | {"position": points[0]}
        marker |= {"ns": "junction", "type": _SPHERE, "pose": pose, "scale": xyz([0.06] * 3)}
    data = serialise(_MARKER, marker) if is_aligned else serialise(topics.MARKERS.type, {"markers": [marker]})[_COUNT:]
    before, _, rest = data[_CDR_HEADER + _STAMP :].partition(struct.pack("=i", _BLANK_ID))
    between, _, after = rest.partition(np.array(_BLANK_POINT * len(points)).tobytes())
    return before, between, after
