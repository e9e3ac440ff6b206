"""Pictures of events, for people to look at."""

import cv2
import numpy as np

from evstream.events import Events, Size

_LEAST_HEIGHT, _MOST_WIDTH = 360, 960
_OFF, _ON = np.array([200, 130, 70], np.float32), np.array([225, 235, 240], np.float32)
_BACKGROUND = 22

Colour = tuple[int, int, int]  # Blue, green, red.


def display_size(size: Size) -> Size:
    """Small sensors are enlarged, so that labels can be read, and large ones halved."""
    scale = (
        0.5 if size.width > _MOST_WIDTH else max(1, min(-(-_LEAST_HEIGHT // size.height), _MOST_WIDTH // size.width))
    )
    return Size(max(round(size.width * scale / 2), 1) * 2, max(round(size.height * scale / 2), 1) * 2)


def event_picture(events: Events, size: Size) -> np.ndarray:
    """BGR at `display_size`: brighter in white, darker in blue."""
    shown = display_size(size)
    width, height = min(size, shown)
    columns, rows = (events.x.astype(np.int32) * width // size.width, events.y.astype(np.int32) * height // size.height)
    counts = np.bincount((rows * width + columns) * 2 + (events.p > 0), minlength=width * height * 2)
    gain = 0.5 * np.count_nonzero(counts) / max(len(events), 1)
    strength = (counts.reshape(height, width, 2).astype(np.float32) * np.float32(gain)).clip(0, 1)
    picture = cv2.convertScaleAbs(cv2.transform(strength, np.stack([_OFF, _ON], 1)), beta=_BACKGROUND)
    return cv2.resize(picture, shown, interpolation=cv2.INTER_NEAREST)


def caption(picture: np.ndarray, text: str, colour: Colour = (255, 255, 255), row: int = 0) -> None:
    for shade, thickness in (((0, 0, 0), 4), (colour, 1)):
        cv2.putText(picture, text, (8, 24 + 26 * row), cv2.FONT_HERSHEY_DUPLEX, 0.65, shade, thickness, cv2.LINE_AA)
