"""Draws the active patches, the attention that they got, and the label."""

import cv2
import numpy as np

from evstream.picture import caption
from evt_ros.labels import NONE
from evt_ros.recogniser import Recogniser, WindowResult

_FAINT, _STRONG = np.array([110, 90, 40]), np.array([40, 220, 255])


def draw_gesture(picture: np.ndarray, result: WindowResult, recogniser: Recogniser) -> None:
    scale = picture.shape[1] / recogniser.size.width
    left, top, width, height = result.window.box
    across, down = recogniser.model.settings.patches
    shares = result.attention / max(result.attention.max(initial=0), 1e-9)
    for index in np.argsort(shares):
        row, column = divmod(int(result.window.positions[index]), across)
        patch = left + column * width / across, top + row * height / down, width / across, height / down
        x, y, w, h = (round(value * scale) for value in recogniser.view.on_sensor(patch))
        colour = _FAINT + (_STRONG - _FAINT) * shares[index]
        cv2.rectangle(picture, (x, y), (x + w - 1, y + h - 1), colour.tolist(), 1)
    if result.label != NONE:
        caption(picture, result.label, (40, 220, 255))
