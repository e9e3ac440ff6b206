"""A layout as ROS messages: the wireframe, and markers for RViz."""

from typing import Any

import numpy as np

from evlayout_ros.estimator import Estimate
from evlayout_ros.wireframe import JUNCTION_KINDS, LINE_KINDS, Wireframe
from evstream.lens import Lens
from evstream.messages.common import Fields, header, xyz

IMAGE_PLANE, METRIC = range(2)
LINE_COLOURS = {
    "wall": (70, 220, 90),
    "floor": (255, 160, 40),
    "ceiling": (240, 90, 230),
    "window": (60, 200, 255),
    "door": (255, 235, 70),
}
JUNCTION_COLOURS = {"intersection": (255, 255, 255), "endpoint": (150, 150, 150)}  # Red, green, blue.

_SPHERE, _LINE_LIST = 2, 5
_DELETE_ALL = 3
_PLANE_METRES = 2.0


def _metres(estimate: Estimate) -> tuple[np.ndarray, np.ndarray]:
    if estimate.placement:
        return estimate.placement.lines, estimate.placement.junctions
    wireframe = estimate.tracked.wireframe
    return np.full((len(wireframe.lines), 2, 3), np.nan), np.full((len(wireframe.junctions), 3), np.nan)


def layout_message(estimate: Estimate, stamp: int, frame: str) -> Fields:
    tracked, placement = estimate.tracked, estimate.placement
    wireframe, (line_metres, junction_metres) = tracked.wireframe, _metres(estimate)
    lines = zip(
        tracked.line_ids.tolist(),
        wireframe.line_kinds,
        wireframe.line_scores,
        wireframe.lines,
        line_metres.tolist(),
        strict=True,
    )
    junctions = zip(
        tracked.junction_ids.tolist(),
        wireframe.junction_kinds,
        wireframe.junction_scores,
        wireframe.junctions,
        junction_metres.tolist(),
        strict=True,
    )
    walls = (
        zip(tracked.line_ids[placement.wall_lines].tolist(), placement.normals, placement.distances, strict=True)
        if placement
        else ()
    )
    return estimate.size._asdict() | {
        "header": header(stamp, frame),
        "geometry": METRIC if placement else IMAGE_PLANE,
        "degraded": estimate.degraded,
        "lines": [
            {
                "id": id,
                "kind": LINE_KINDS[kind],
                "score": score,
                "start_pixel": pixels[0],
                "end_pixel": pixels[1],
                "start": xyz(start),
                "end": xyz(end),
            }
            for id, kind, score, pixels, (start, end) in lines
        ],
        "junctions": [
            {"id": id, "kind": JUNCTION_KINDS[kind], "score": score, "pixel": pixel, "position": xyz(position)}
            for id, kind, score, pixel, position in junctions
        ],
        "walls": [{"id": id, "normal": xyz(normal), "distance": distance} for id, normal, distance in walls],
    }


def wireframe_from(message: Any) -> Wireframe:
    """Raises ValueError for a kind that we do not know."""
    lines, junctions = message.lines, message.junctions
    return Wireframe(
        np.array([(line.start_pixel, line.end_pixel) for line in lines], float).reshape(-1, 2, 2),
        np.array([LINE_KINDS.index(line.kind) for line in lines], int),
        np.array([line.score for line in lines], float),
        np.array([junction.pixel for junction in junctions], float).reshape(-1, 2),
        np.array([JUNCTION_KINDS.index(junction.kind) for junction in junctions], int),
        np.array([junction.score for junction in junctions], float),
    )


def markers_message(estimate: Estimate, lens: Lens, stamp: int, frame: str) -> Fields:
    """What has no place in metres is drawn on a plane in front of the camera, faintly if the rest has."""
    tracked, wireframe = estimate.tracked, estimate.tracked.wireframe
    common = {"header": header(stamp, frame), "frame_locked": True}

    def placed(pixels: np.ndarray, metres: np.ndarray) -> list[Any]:
        rays = lens.rays(pixels)
        return np.where(np.isnan(metres), rays / rays[..., 2:] * _PLANE_METRES, metres).tolist()

    def marker(space: str, id: int, colour: tuple[int, ...], metres: np.ndarray) -> Fields:
        opacity = 0.3 if estimate.placement and np.isnan(metres).any() else 1.0
        return common | {
            "ns": space,
            "id": id - (id >> 31 << 32),
            "color": dict(zip("rgba", [*(part / 255 for part in colour), opacity], strict=True)),
        }

    # Clearing first leaves nothing stale, even for a viewer that has missed messages.
    markers = [common | {"ns": "clear", "action": _DELETE_ALL}]
    line_metres, junction_metres = _metres(estimate)
    for id, kind, ends, metres in zip(
        tracked.line_ids.tolist(), wireframe.line_kinds, placed(wireframe.lines, line_metres), line_metres, strict=True
    ):
        shape = {
            "type": _LINE_LIST,
            "pose": {"orientation": {"w": 1.0}},
            "scale": {"x": 0.025},
            "points": [xyz(end) for end in ends],
        }
        markers.append(marker(LINE_KINDS[kind], id, LINE_COLOURS[LINE_KINDS[kind]], metres) | shape)
    for id, kind, position, metres in zip(
        tracked.junction_ids.tolist(),
        wireframe.junction_kinds,
        placed(wireframe.junctions, junction_metres),
        junction_metres,
        strict=True,
    ):
        shape = {
            "type": _SPHERE,
            "pose": {"position": xyz(position), "orientation": {"w": 1.0}},
            "scale": xyz([0.06] * 3),
        }
        markers.append(marker("junction", id, JUNCTION_COLOURS[JUNCTION_KINDS[kind]], metres) | shape)
    return {"markers": markers}
