"""Pictures in the encodings of sensor_msgs, as BGR."""

import re

import cv2
import numpy as np

from evstream.errors import InputError
from evstream.samples import Frame

_CHANNELS = {"mono": 1, "bgr": 3, "rgb": 3, "bgra": 4, "rgba": 4}
_TO_BGR = {"mono": cv2.COLOR_GRAY2BGR, "rgb": cv2.COLOR_RGB2BGR, "bgra": cv2.COLOR_BGRA2BGR, "rgba": cv2.COLOR_RGBA2BGR}
# OpenCV names a Bayer pattern by its second row.
_TO_BGR |= {
    "bayer_rggb": cv2.COLOR_BayerBG2BGR,
    "bayer_bggr": cv2.COLOR_BayerRG2BGR,
    "bayer_gbrg": cv2.COLOR_BayerGR2BGR,
    "bayer_grbg": cv2.COLOR_BayerGB2BGR,
}
_PACKED_YUV = dict.fromkeys(("yuv422", "uyvy"), cv2.COLOR_YUV2BGR_UYVY)
_PACKED_YUV |= dict.fromkeys(("yuv422_yuy2", "yuyv"), cv2.COLOR_YUV2BGR_YUY2)
_PLANAR_YUV = {"nv12": cv2.COLOR_YUV2BGR_NV12, "nv21": cv2.COLOR_YUV2BGR_NV21}
_NUMBER_KINDS = {"U": "u", "S": "i", "F": "f"}


def bgr_of(frame: Frame) -> np.ndarray:
    """A new (height, width, 3) array of uint8. Deeper numbers are stretched to the picture's own range."""
    try:
        return _converted(frame)
    except cv2.error as error:
        raise InputError(f"a {frame.encoding} picture cannot be {frame.size}") from error


def decompressed(data: np.ndarray) -> np.ndarray:
    """BGR, from the data of a CompressedImage."""
    try:
        pixels = cv2.imdecode(data, cv2.IMREAD_COLOR)
    except cv2.error:
        pixels = None
    if pixels is None:
        raise InputError("a compressed picture cannot be decoded")
    return pixels


def _converted(frame: Frame) -> np.ndarray:
    encoding, height = frame.encoding, frame.size.height
    if encoding in _PACKED_YUV:
        return cv2.cvtColor(_pixels(frame, height, "u1", 2), _PACKED_YUV[encoding])
    if encoding in _PLANAR_YUV:
        # Some drivers count the rows of colour in the height.
        rows = height * 3 // 2 if len(frame.data) > height * frame.step else height
        return cv2.cvtColor(_pixels(frame, rows, "u1", 1), _PLANAR_YUV[encoding])
    if match := re.fullmatch(r"(mono|rgba?|bgra?|bayer_(?:rggb|bggr|gbrg|grbg))(8|16)", encoding):
        layout, number = match[1], f"u{int(match[2]) // 8}"
    elif match := re.fullmatch(r"(8(?=[US])|16(?=[US])|32(?=[SF])|64(?=F))([USF])C([134])", encoding):
        layout = {"1": "mono", "3": "bgr", "4": "bgra"}[match[3]]
        number = f"{_NUMBER_KINDS[match[2]]}{int(match[1]) // 8}"
    else:
        raise InputError(f"pictures in the encoding {encoding[:40]!r} cannot be drawn")
    pixels = _pixels(frame, height, "<>"[bool(frame.is_bigendian)] + number, _CHANNELS.get(layout, 1))
    pixels = pixels if pixels.dtype == np.uint8 else _stretched(pixels)
    return cv2.cvtColor(pixels, _TO_BGR[layout]) if layout in _TO_BGR else pixels


def _pixels(frame: Frame, rows: int, number: str, channels: int) -> np.ndarray:
    used = frame.size.width * channels * np.dtype(number).itemsize
    if not (rows and 0 < used <= frame.step and rows * frame.step <= len(frame.data)):
        raise InputError(f"{len(frame.data)} bytes in rows of {frame.step} are not a {frame.size} {frame.encoding}")
    data = frame.data[: rows * frame.step].reshape(rows, frame.step)[:, :used].copy()
    return data.view(number).reshape(rows, frame.size.width, channels)


def _stretched(pixels: np.ndarray) -> np.ndarray:
    """Sixteen bits often hold ten or twelve, and floats have no fixed range."""
    with np.errstate(all="ignore"):
        values = np.nan_to_num(pixels.astype(np.float32), posinf=0, neginf=0).clip(0)
        return (values / (values.max() or 1) * 255).round().astype(np.uint8)
