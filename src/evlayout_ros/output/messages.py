"""A layout as our own ROS message, and back."""

from typing import Any

import numpy as np

from evlayout_ros.estimator import Estimate
from evlayout_ros.wireframe import JUNCTION_KINDS, LINE_KINDS, Wireframe
from evstream.messages.common import Fields, header, xyz

IMAGE_PLANE, METRIC = range(2)


def metres_of(estimate: Estimate) -> tuple[np.ndarray, np.ndarray]:
    """Of the lines and the junctions, with NaN where unknown."""
    if estimate.placement:
        return estimate.placement.lines, estimate.placement.junctions
    wireframe = estimate.tracked.wireframe
    return np.full((len(wireframe.lines), 2, 3), np.nan), np.full((len(wireframe.junctions), 3), np.nan)


def layout_message(estimate: Estimate, stamp: int, frame: str) -> Fields:
    tracked, placement = estimate.tracked, estimate.placement
    wireframe, (line_metres, junction_metres) = tracked.wireframe, metres_of(estimate)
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
