"""A session folder of the Ev-Layout data set.

Its file formats are unpublished, so each part is read by its header. What is not understood is
named in a warning and left out.
"""

import heapq
import math
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from evstream.errors import InputError
from evstream.events import Events
from evstream.recordings.columns import EVENT_COLUMNS
from evstream.recordings.recording import Recording
from evstream.recordings.time_units import UnclearUnit, usual_unit
from evstream.samples import Frame, Illuminance, Imu, Sample
from evstream.tables import MICROSECONDS_PER, Table, heading, number

_TIME = {"t": EVENT_COLUMNS["t"]}
_IMU_COLUMNS = {f"gyro {axis}": f"(g|w|gyro?|gyroscope|angularvelocity){axis}(rad|deg)?" for axis in "xyz"}
_IMU_COLUMNS |= {
    f"acceleration {axis}": f"(a|acc|accel|accelerometer|(linear)?acceleration){axis}(ms2|g)?" for axis in "xyz"
}
_SLICE_EVENTS = 20_000
_SAME_CLOCK_US = 60_000_000


def is_session(path: Path) -> bool:
    return (path / "raw_events").is_dir()


def _files(path: Path) -> list[Path]:
    """In the order of the numbers in their names."""
    if not path.is_dir():
        return [path] if path.exists() else []
    files = [file for file in path.iterdir() if file.is_file() and file.name[0] != "."]
    return sorted(files, key=lambda file: [part.zfill(20) for part in re.split(r"(\d+)", file.name)])


class SessionRecording(Recording):
    format = "Ev-Layout session"

    def __init__(self, path: Path, open_file: Callable[[Path], Recording]) -> None:
        super().__init__(path)
        self._parts = []
        for file in _files(path / "raw_events"):
            try:
                self._parts.append(open_file(file))
            except UnclearUnit:
                raise
            except InputError as error:
                self.warn(f"not understood: {error}")
        if not self._parts:
            raise InputError(f"raw_events holds nothing that we can read. {' '.join(self.warnings[:1])}")
        largest = max(self._parts, key=lambda part: part.size)
        self.size, self.extent, self.assumptions = largest.size, largest.extent, largest.assumptions
        self._start = self._parts[0].first_time()

    def stored_samples(self) -> Iterator[Sample]:
        for part in self._parts:
            part.size = self.size
        chunks = (events for part in self._parts for events in part.events())
        slices = (
            events[first : first + _SLICE_EVENTS] for events in chunks for first in range(0, len(events), _SLICE_EVENTS)
        )
        streams: list[Iterator[Sample]] = [slices, self._imu(), self._illuminance(), self._frames()]
        return heapq.merge(*streams, key=lambda sample: sample.t[-1] if isinstance(sample, Events) else sample.t)

    def _timed_rows(self, file: Path, columns: dict[str, str]) -> Iterator[tuple[int, list[float], Table]]:
        try:
            table = Table(file, _TIME | columns)
            rows = np.array([[number(cell, where) for cell in row.values()] for where, row in table.rows()]).reshape(
                -1, len(columns) + 1
            )
        except InputError as error:
            self.warn(f"not understood: {error}")
            return
        times = rows[:, 0] * MICROSECONDS_PER[heading(table.headings["t"])[1] or usual_unit(rows[:, 0])]
        if len(times) and abs(times[0] - self._start) > _SAME_CLOCK_US:
            self.warn(f"not understood: the times in {file} are not on the events' clock")
            return
        yield from ((round(t), values, table) for t, values in zip(times.tolist(), rows[:, 1:].tolist(), strict=True))

    def _imu(self) -> Iterator[Imu]:
        for file in _files(self.path / "imu"):
            for t, values, table in self._timed_rows(file, _IMU_COLUMNS):
                rate = math.pi / 180 if "deg" in table.headings["gyro x"].lower() else 1
                force = 9.80665 if heading(table.headings["acceleration x"])[0].endswith("xg") else 1
                yield Imu(t, tuple(value * rate for value in values[:3]), tuple(value * force for value in values[3:]))

    def _illuminance(self) -> Iterator[Illuminance]:
        for file in _files(self.path / "illumination.txt") + _files(self.path / "illumination"):
            if lone := re.fullmatch(rb"\s*(\d+(?:\.\d+)?)\s*(lu?x)?\s*", file.read_bytes()[:100], re.IGNORECASE):
                yield Illuminance(self._start, float(lone[1]))
            else:
                yield from (
                    Illuminance(t, lux)
                    for t, (lux,), _ in self._timed_rows(file, {"lux": r"(illumina(nce|tion))?(lu?x)?(?<=.)"})
                )

    def _frames(self) -> Iterator[Frame]:
        files = _files(self.path / "images")
        stamps = np.array([float([0, *re.findall(r"\d+(?:\.\d+)?", file.stem)][-1]) for file in files])
        times = stamps * MICROSECONDS_PER[usual_unit(stamps)]
        # Counted frames are microseconds apart if their numbers are taken for times.
        if len(files) and (
            abs(times[0] - self._start) > _SAME_CLOCK_US or len(files) < 2 or np.diff(times).min() < 1000
        ):
            self.warn("not understood: the names in images/ are not times on the events' clock, so frames are left out")
            return
        for file, t in zip(files, times.tolist(), strict=True):
            if (pixels := cv2.imread(str(file))) is None:
                self.warn(f"not understood: {file} is not a picture")
            else:
                yield Frame.of(round(t), pixels, "bgr8")
