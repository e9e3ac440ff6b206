from dataclasses import replace

import cv2
import numpy as np
import pytest

from evstream.errors import InputError
from evstream.events import Size
from evstream.messages.images import bgr_of, decompressed
from evstream.samples import Frame

BGR, GREY = (40, 120, 255), (255, 255, 255)
Y, U, V = 146, 73, 192  # The same colour.


def filled(*values, kind=np.uint8, rows=4, columns=6):
    return np.tile(np.array(values, kind), (rows, columns, 1))


def bayer(pattern):
    return np.tile(np.reshape([BGR["bgr".index(letter)] for letter in pattern], (2, 2)), (2, 3)).astype(np.uint8)


def planar(first, second, height):
    rows = np.vstack([np.full((4, 6), Y), np.tile([first, second], (2, 3))]).astype(np.uint8)
    return Frame(0, Size(6, height), "", 6, rows.ravel())


PICTURES = [
    ("bgr8", filled(*BGR), BGR),
    ("8UC3", filled(*BGR), BGR),
    ("rgb8", filled(*BGR[::-1]), BGR),
    ("rgba8", filled(*BGR[::-1], 9), BGR),
    ("bgra8", filled(*BGR, 9), BGR),
    ("rgb16", filled(*BGR[::-1], kind=np.uint16) * 16, BGR),
    ("mono8", filled(255), GREY),
    ("mono16", filled(1023, kind=np.uint16), GREY),
    ("16UC1", filled(1023, kind=np.uint16), GREY),
    ("32FC1", filled(2.5, kind=np.float32), GREY),
    ("32FC1", filled(np.nan, kind=np.float32), (0, 0, 0)),
    ("yuv422_yuy2", filled(Y, U, Y, V, columns=3).reshape(4, 6, 2), BGR),
    ("yuv422", filled(U, Y, V, Y, columns=3).reshape(4, 6, 2), BGR),
    ("nv21", planar(V, U, 4), BGR),
    ("nv21", planar(V, U, 6), BGR),
    ("nv12", planar(U, V, 4), BGR),
    *((f"bayer_{pattern}8", bayer(pattern), BGR) for pattern in ("rggb", "bggr", "gbrg", "grbg")),
]


@pytest.mark.parametrize(("encoding", "pixels", "colour"), PICTURES, ids=[own[0] for own in PICTURES])
def test_usual_encodings_keep_their_colour(encoding, pixels, colour):
    frame = replace(pixels, encoding=encoding) if isinstance(pixels, Frame) else Frame.of(0, pixels, encoding)
    np.testing.assert_allclose(bgr_of(frame).astype(int), filled(*colour), atol=4)
    for damaged in (replace(frame, data=frame.data[:5]), replace(frame, step=1), replace(frame, size=Size(0, 4))):
        with pytest.raises(InputError):
            bgr_of(damaged)


def test_padded_rows_and_big_endian_numbers():
    rows = np.array([[1, 256, 9], [2, 512, 9]], ">u2")
    frame = Frame(0, Size(2, 2), "mono16", 6, rows.view(np.uint8).ravel(), 1)
    assert bgr_of(frame)[..., 0].tolist() == [[0, 128], [1, 255]]


def test_what_cannot_be_drawn_is_named():
    with pytest.raises(InputError, match="'h264'"):
        bgr_of(Frame.of(0, filled(1), "h264"))
    png = cv2.imencode(".png", filled(*BGR))[1].ravel()
    np.testing.assert_array_equal(decompressed(png), filled(*BGR))
    for data in (png[:0], png[::-1].copy()):
        with pytest.raises(InputError, match="cannot be decoded"):
            decompressed(data)
