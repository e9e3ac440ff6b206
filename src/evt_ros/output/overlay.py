"""Draws each person with their id and gesture, and the patches that got the most attention."""

import cv2
import numpy as np

from evstream.picture import caption
from evt_ros.labels import NONE
from evt_ros.output.messages import whole_pixels
from evt_ros.recogniser import Recogniser, WindowResult
from evt_ros.tokens.upright_view import Box

_GESTURING, _MOVING, _ATTENDED = (40, 220, 255), (120, 220, 120), (130, 100, 50)
_PATCHES_SHOWN = 4


def draw_gesture(picture: np.ndarray, result: WindowResult, recogniser: Recogniser) -> None:
    scale = picture.shape[1] / recogniser.size.width

    def outline(box: Box, colour: tuple[int, int, int], thickness: int) -> tuple[int, int]:
        left, top, width, height = (round(value * scale) for value in whole_pixels(box, recogniser.size))
        cv2.rectangle(picture, (left, top), (left + width - 1, top + height - 1), colour, thickness)
        return left, top

    for person in result.people:
        for columns, rows, places, weights in (region.attention() for region in person.regions):
            for column, row in places[np.argsort(weights)[-_PATCHES_SHOWN:]]:
                patch = columns[column], rows[row], columns[column + 1] - columns[column], rows[row + 1] - rows[row]
                outline(recogniser.view.on_sensor(patch), _ATTENDED, 1)
        colour = _MOVING if person.label == NONE else _GESTURING
        left, top = outline(person.box, colour, 2)
        cv2.putText(
            picture, str(person.id), (left + 5, top + 18), cv2.FONT_HERSHEY_DUPLEX, 0.55, colour, 1, cv2.LINE_AA
        )
    for row, person in enumerate(person for person in result.people if person.label != NONE):
        caption(picture, f"{person.id}: {person.label}", _GESTURING, row)
