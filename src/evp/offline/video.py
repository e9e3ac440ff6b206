"""Writes the tasks' overlays side by side, at a steady frame rate."""

from pathlib import Path

import cv2
import numpy as np

from evstream.errors import InputError
from evstream.events import Size

FRAMES_PER_SECOND = 25
_PANEL = Size(640, 360)
_LONGEST_STILL = 2 * FRAMES_PER_SECOND
_CODECS = {".mp4": "mp4v", ".avi": "MJPG"}


class Video:
    def __init__(self, path: Path, panels: list[str]) -> None:
        if path.suffix.lower() not in _CODECS:
            raise InputError(f"a video's name must end in {' or '.join(_CODECS)}")
        self._canvas = np.zeros((_PANEL.height, _PANEL.width * len(panels), 3), np.uint8)
        self._panels = dict(zip(panels, np.split(self._canvas, len(panels), 1), strict=True))
        self._writer = cv2.VideoWriter(
            str(path),
            cv2.VideoWriter.fourcc(*_CODECS[path.suffix.lower()]),
            FRAMES_PER_SECOND,
            self._canvas.shape[1::-1],
        )
        if not self._writer.isOpened():
            raise InputError(f"OpenCV cannot write the video {path.name}")
        self._path, self._written = path, 0
        self._frame: int | None = None

    def show(self, panel: str, picture: np.ndarray, seconds: float) -> None:
        frame = int(seconds * FRAMES_PER_SECOND)
        for _ in range(0 if self._frame is None else min(frame - self._frame, _LONGEST_STILL)):
            self._write()
        self._frame = max(frame, self._frame or frame)
        scale = min(_PANEL.width / picture.shape[1], _PANEL.height / picture.shape[0])
        width, height = (max(int(side * scale), 1) for side in picture.shape[1::-1])
        left, top = (_PANEL.width - width) // 2, (_PANEL.height - height) // 2
        self._panels[panel][:] = 0
        self._panels[panel][top : top + height, left : left + width] = cv2.resize(
            picture, (width, height), interpolation=cv2.INTER_AREA
        )

    def next_recording(self) -> None:
        """Time starts again."""
        if self._frame is not None:
            self._write()
        self._frame = None

    def close(self) -> None:
        if self._frame is not None or not self._written:
            self._write()
        self._writer.release()
        # OpenCV reports no failed write, so the last frame is read back.
        video = cv2.VideoCapture(str(self._path))
        is_whole = video.get(cv2.CAP_PROP_FRAME_COUNT) == self._written
        is_whole = is_whole and video.set(cv2.CAP_PROP_POS_FRAMES, self._written - 1) and video.grab()
        video.release()
        if not is_whole:
            raise InputError(f"the video {self._path.name} could not be written whole; is the disk full?")

    def _write(self) -> None:
        self._writer.write(self._canvas)
        self._written += 1
