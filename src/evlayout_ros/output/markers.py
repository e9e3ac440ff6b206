"""A layout as markers for RViz."""

import numpy as np

from evlayout_ros.estimator import Estimate
from evlayout_ros.floor_plan import FloorPlan
from evlayout_ros.output.messages import metres_of
from evlayout_ros.output.plan_frame import ORIGIN, plan_frame
from evlayout_ros.output.plan_shapes import doorway_ends, wall_panels
from evlayout_ros.wireframe import JUNCTION_KINDS, LINE_KINDS
from evstream.geometry.lens import Lens
from evstream.messages.common import Fields, header, xyz

COLOURS = {  # Red, green, blue.
    "wall": (70, 220, 90),
    "floor": (255, 160, 40),
    "ceiling": (240, 90, 230),
    "window": (60, 200, 255),
    "door": (255, 235, 70),
    "intersection": (255, 255, 255),
    "endpoint": (150, 150, 150),
}

MARKER_SECONDS = 1 / 30  # Between two arrays.
_ARROW, _LINE_LIST, _SPHERE_LIST, _TRIANGLE_LIST = 0, 5, 7, 11
_DELETE_ALL = 3
_PLANE_METRES = 2.0
_FAINT = 0.4  # Of a colour's brightness.
_WALL_OPACITY = 0.25


def marker_array(estimate: Estimate, lens: Lens, stamp: int, frame: str, origin: str = ORIGIN) -> Fields:
    """A marker per kind. What has no place in metres lies on a plane before the camera, faint if the rest has one."""
    wireframe, (line_metres, junction_metres) = estimate.tracked.wireframe, metres_of(estimate)

    def points(name: str, pixels: np.ndarray, metres: np.ndarray) -> Fields:
        rays, is_unplaced = lens.rays(pixels), np.isnan(metres)
        places = np.where(is_unplaced, rays / rays[..., 2:] * _PLANE_METRES, metres).reshape(-1, 3)
        fields: Fields = {"points": [xyz(place) for place in places.tolist()], "color": _colour(name)}
        if estimate.placement and is_unplaced.any():
            # Both ends of a line get one colour.
            are_faint = is_unplaced.reshape(len(metres), -1).any(1).repeat(len(places) // len(metres))
            fields["colors"] = [_colour(name, _FAINT if is_faint else 1) for is_faint in are_faint]
        return fields

    # Clearing first leaves nothing stale. With a namespace, RViz 2 would clear only that one.
    markers: list[Fields] = [{"action": _DELETE_ALL}]
    for kind, name in enumerate(LINE_KINDS):
        if (own := wireframe.line_kinds == kind).any():
            style = {"ns": name, "type": _LINE_LIST, "scale": {"x": 0.025}}
            markers.append(style | points(name, wireframe.lines[own], line_metres[own]))
    for kind, name in enumerate(JUNCTION_KINDS):
        if (own := wireframe.junction_kinds == kind).any():
            style = {"ns": "junction", "id": kind, "type": _SPHERE_LIST, "scale": xyz([0.06] * 3)}
            markers.append(style | points(name, wireframe.junctions[own], junction_metres[own]))
    if estimate.plan:
        in_plan = {"header": header(stamp, plan_frame(estimate, origin))}
        markers += [marker | in_plan for marker in _plan_markers(estimate.plan) if marker["points"]]
        arrow = {"ns": "camera", "type": _ARROW, "scale": xyz([0.05, 0.15, 0.2]), "color": _colour("intersection")}
        markers.append(arrow | {"points": [{}, {"z": 0.5}]})
    common = {"header": header(stamp, frame), "frame_locked": True, "pose": {"orientation": {"w": 1.0}}}
    return {"markers": [common | marker for marker in markers]}


def _plan_markers(plan: FloorPlan) -> list[Fields]:
    faces, feet, frames = list[Fields](), list[Fields](), list[Fields]()
    for start, end, bottom in wall_panels(plan):
        corners = _upright_rectangle(start, end, bottom, plan.ceiling_height)
        faces += [corners[index] for index in (0, 1, 2, 0, 2, 3)]
        feet += [] if bottom else corners[::3]
    for doorway, (start, end) in doorway_ends(plan):
        corners = _upright_rectangle(start, end, 0, doorway.height)
        frames += [corners[index] for index in (0, 1, 1, 2, 2, 3)]
    walls = {"ns": "plan_wall", "type": _TRIANGLE_LIST, "scale": xyz([1, 1, 1])}
    lines = {"type": _LINE_LIST, "scale": {"x": 0.04}}
    return [
        walls | {"points": faces, "color": _colour("wall") | {"a": _WALL_OPACITY}},
        lines | {"ns": "plan_outline", "points": feet, "color": _colour("wall")},
        lines | {"ns": "plan_doorway", "points": frames, "color": _colour("door")},
    ]


def _upright_rectangle(start: np.ndarray, end: np.ndarray, bottom: float, top: float) -> list[Fields]:
    return [xyz((*place, z)) for place, z in ((start, bottom), (start, top), (end, top), (end, bottom))]


def _colour(name: str, brightness: float = 1) -> Fields:
    red, green, blue = (brightness * part / 255 for part in COLOURS[name])
    return {"r": red, "g": green, "b": blue, "a": 1.0}
