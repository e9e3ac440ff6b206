"""Draws a layout on the event picture, or on the RGB camera's."""

import cv2
import numpy as np

from evlayout_ros.estimator import Estimate, LayoutEstimator
from evlayout_ros.output.markers import COLOURS
from evlayout_ros.output.top_view import draw_inset
from evlayout_ros.wireframe import JUNCTION_KINDS, LINE_KINDS, Wireframe
from evstream.events import Size
from evstream.geometry.lens import Lens, points_along, spans_within
from evstream.picture import caption, event_picture
from evstream.samples import Device

_BENDS = np.linspace(0, 1, 13)
_DARKEST_LUX, _DARK, _BRIGHT = 3.0, 16, 250


def event_overlay(estimate: Estimate, estimator: LayoutEstimator) -> np.ndarray:
    """On the events of the latest detection. BGR."""
    picture = event_picture(estimator.window, estimate.size)
    draw_wireframe(picture, estimate.tracked.wireframe, estimate.size)
    return _annotated(picture, estimate, estimator.lens)


def rgb_overlay(picture: np.ndarray, estimate: Estimate, estimator: LayoutEstimator) -> np.ndarray | None:
    """Draws on `picture`, which is BGR. None where it shows no room, or cannot be related to the events."""
    if is_useless(picture, estimator.lux) or not draw_on_rgb(picture, estimate, estimator):
        return None
    return _annotated(picture, estimate, estimator.lens)


def draw_wireframe(picture: np.ndarray, wireframe: Wireframe, size: Size) -> None:
    """On a picture of the sensor, at any scale."""
    scaled = wireframe.scaled(picture.shape[1] / size.width, picture.shape[0] / size.height)
    _draw(picture, scaled.lines, scaled.line_kinds, scaled.junctions, scaled.junction_kinds)


def is_useless(picture: np.ndarray, lux: float | None) -> bool:
    """Too dark or too bright to show a room."""
    grey = picture[::8, ::8].mean(2)
    return bool((lux is not None and lux < _DARKEST_LUX) or np.mean((grey < _DARK) | (grey > _BRIGHT)) > 0.85)


def draw_on_rgb(picture: np.ndarray, estimate: Estimate, estimator: LayoutEstimator) -> bool:
    """False where nothing says how the two cameras' pixels relate."""
    wireframe, size = estimate.tracked.wireframe, Size(*picture.shape[1::-1])
    calibration, pose = estimator.calibrations.get(Device.RGB_CAMERA), estimator.mountings.get(Device.RGB_CAMERA)
    if pose is None or not calibration or calibration.size != size or Device.EVENT_CAMERA not in estimator.calibrations:
        if size == estimate.size:  # A DAVIS's own frames, or pictures that were aligned beforehand.
            draw_wireframe(picture, wireframe, size)
        return size == estimate.size
    lens, placement = Lens(calibration), estimate.placement

    def in_rgb_frame(pixels: np.ndarray, metres: np.ndarray | None) -> np.ndarray:
        # Without a distance, a point counts as so far away that the cameras' baseline does not show.
        far = 1e3 * estimator.lens.rays(pixels)
        return ((far if metres is None else np.where(np.isnan(metres), far, metres)) - pose[:3, 3]) @ pose[:3, :3]

    lines = in_rgb_frame(wireframe.lines, placement.lines if placement else None)
    spans = spans_within(lines, lens.borders * (1, 1, 1.1))
    seen = spans[:, 0] < spans[:, 1]
    curves = lens.pixels(points_along(points_along(lines[seen], spans[seen]), _BENDS[None]))
    junctions = in_rgb_frame(wireframe.junctions, placement.junctions if placement else None)
    inside = (junctions @ lens.borders.T > 0).all(1)
    _draw(picture, curves, wireframe.line_kinds[seen], lens.pixels(junctions[inside]), wireframe.junction_kinds[inside])
    return True


def _annotated(picture: np.ndarray, estimate: Estimate, lens: Lens) -> np.ndarray:
    if estimate.plan:
        draw_inset(picture, estimate.plan, estimate.pose, lens.rays(np.array([(0, 0.5), (1, 0.5)]) * estimate.size))
    if estimate.degraded:
        caption(picture, "degraded", (60, 160, 255), row=1)
    return picture


def _draw(
    picture: np.ndarray, curves: np.ndarray, kinds: np.ndarray, junctions: np.ndarray, junction_kinds: np.ndarray
) -> None:
    thickness = max(2, picture.shape[1] // 400)
    for curve, kind in zip((curves - 0.5).round().astype(np.int32), kinds, strict=True):
        cv2.polylines(picture, [curve], False, COLOURS[LINE_KINDS[kind]][::-1], thickness, cv2.LINE_AA)
    for centre, kind in zip((junctions - 0.5).round().astype(int).tolist(), junction_kinds, strict=True):
        cv2.circle(picture, centre, 2 * thickness, COLOURS[JUNCTION_KINDS[kind]][::-1], -1, cv2.LINE_AA)
