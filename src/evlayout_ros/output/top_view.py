"""Draws a floor plan from above, with x up and y to the left, and the camera in it."""

import cv2
import numpy as np

from evlayout_ros.floor_plan import FloorPlan
from evlayout_ros.output.markers import COLOURS
from evlayout_ros.output.plan_shapes import doorway_ends

_INSET_SHARE = 0.4  # Of the picture's shorter side.
_SMALLEST_INSET = 48
_LEAST_METRES = 4.0
_SUBPIXEL_BITS = 4
_GREY, _WHITE = (110, 110, 110), (255, 255, 255)


def draw_inset(picture: np.ndarray, plan: FloorPlan, pose: np.ndarray | None, view_rays: np.ndarray) -> None:
    """In the bottom right corner. `view_rays` are the left and right edges of the camera's view, (2, 3)."""
    side = round(_INSET_SHARE * min(picture.shape[:2]))
    if side < _SMALLEST_INSET or not plan.walls:
        return
    inset, walls, thickness = picture[-side:, -side:] // 5, plan.wall_ends, max(2, side // 100)
    places = np.vstack([*walls, *([] if pose is None else [pose[:2, 3]])])
    middle, metres = (places.min(0) + places.max(0)) / 2, 1.3 * max(np.ptp(places, axis=0).max(), _LEAST_METRES)

    def draw(points: np.ndarray, colour: tuple[int, int, int], width: int) -> None:
        pixels = ((0.5 - (points - middle)[:, ::-1] / metres) * (side << _SUBPIXEL_BITS)).astype(np.int32)
        cv2.polylines(inset, [pixels], False, colour[::-1], width, cv2.LINE_AA, _SUBPIXEL_BITS)

    for ends in walls:
        draw(ends, COLOURS["wall"], thickness)
    for _, ends in doorway_ends(plan):
        draw(ends, COLOURS["door"], 2 * thickness)
    if pose is not None:
        left, right = view_rays @ pose[:2, :3].T * 0.14 * metres
        draw(pose[:2, 3] + np.array([left, (0, 0), right]), _WHITE, 1)
        draw(pose[:2, 3] + np.zeros((2, 2)), _WHITE, 3 * thickness)
    cv2.rectangle(inset, (0, 0), (side - 1, side - 1), _GREY)
    cv2.line(inset, (5, side - 7), (5 + round(side / metres), side - 7), _WHITE)
    cv2.putText(inset, "1 m", (9 + round(side / metres), side - 4), cv2.FONT_HERSHEY_PLAIN, 0.7, _WHITE, 1, cv2.LINE_AA)
    picture[-side:, -side:] = inset
