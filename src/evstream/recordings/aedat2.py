"""AEDAT 2.0, in the bit layouts of jAER's extractors. Its origin is the bottom left."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from evstream.errors import InputError
from evstream.events import Events, Size
from evstream.geometry.inivation import BUILT_IN_IMU
from evstream.recordings.headers import header_lines
from evstream.recordings.recording import Recording
from evstream.recordings.sensor_sizes import DAVIS240, DAVIS346, DVS128, VGA, holds, named_chip
from evstream.recordings.unwrapping import Unwrapper
from evstream.samples import Imu, Sample, Trigger

_NOT_DVS, _EXTERNAL, _IMU = 1 << 31, 1 << 10, 1 << 31 | 3 << 10
_GRAVITY = 9.80665
_IMU_AT_ONCE = 10
_IMU_WORDS = 7  # Acceleration, temperature, angular velocity.


class Aedat2Recording(Recording):
    format = "AEDAT 2.0"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        lines, self._offset = header_lines(path, b"#", "(?i)End Of ASCII Header")
        self._header = "\n".join(lines)
        chip = " ".join(line for line in lines if line.startswith("AEChip")).lower()
        self._chip = named_chip(chip)
        if chip and not self._chip:
            raise InputError(f"its {chip[:100]!r} is not a DVS128, DVS240, DVS640 or DAVIS, whose bit layouts we know")
        self._is_dvs640 = "dvs640" in chip
        if not chip:  # Early files and v2e's name none. A DVS128's addresses have 16 bits, and a DVS640's 20.
            largest = next(self.records(self._offset, (">u4", 2)), np.zeros((1, 2)))[:, 0].max(initial=0)
            if largest < 1 << 20:
                self._chip, self._is_dvs640 = (DVS128, False) if largest < 1 << 16 else (VGA, True)
            self.assumptions["chip"] = (
                f"{'a DVS of ' + str(self._chip) if self._chip else 'a DAVIS'}, from the addresses"
            )
        # The aedat4to2 converter, which misspells the chip whatever it was, leaves x as it is.
        self._is_converted = "davi346" in chip
        if self._is_converted:
            self._chip = None
        self.size = self._chip or self.size

    def extent_of_events(self) -> Size:
        """Addresses count from the far corner, so only a whole sensor will do."""
        width = height = 1
        for records in self.records(self._offset, (">u4", 2)):
            address = records[records[:, 0] & (_NOT_DVS | _EXTERNAL) == 0, 0]
            width = max(width, int((address >> 12 & 1023).max(initial=0)) + 1)
            height = max(height, int((address >> 22).max(initial=0)) + 1)
        extent, chips = Size(width, height), (DAVIS346, VGA) if self._is_converted else (DAVIS240, DAVIS346, VGA)
        return next((size for size in chips if holds(size, extent)), extent)

    def stored_samples(self) -> Iterator[Sample]:
        unwrap, imu_words, chip = Unwrapper(), np.empty((0, 2), np.int64), self._chip or self.size
        right, bottom = chip.width - 1, chip.height - 1
        for records in self.records(self._offset, (">u4", 2)):
            address, t = records[:, 0].astype(np.uint32), unwrap(records[:, 1])
            if self._is_dvs640:
                yield Events.of(t, right - (address >> 1 & 1023), bottom - (address >> 11 & 1023), address & 1)
                continue
            if self._chip == DVS128:
                events = Events.of(t, right - (address >> 1 & 127), bottom - (address >> 8 & 127), ~address & 1)
                is_trigger = is_other = address >= 1 << 15
            else:
                x = address >> 12 & 1023 if self._is_converted else right - (address >> 12 & 1023)
                events = Events.of(t, x, bottom - (address >> 22 & 511), address >> 11 & 1)
                # v2e may use the bit of an external input to label an event as noise.
                kind = address & (_NOT_DVS if "noise events are labeled" in self._header else _NOT_DVS | _EXTERNAL)
                is_other, is_trigger = kind != 0, kind == _EXTERNAL
            if not is_other.any():
                yield events
                continue
            is_imu = address & _IMU == _IMU
            if (is_other & ~is_trigger & ~is_imu).any():
                self.warn("its frames are not read; DV converts the file to AEDAT 4 with them")
            imu_words = np.concatenate([imu_words[1 - _IMU_WORDS :], np.stack([t[is_imu], address[is_imu]], 1)])
            yield from (Trigger(time, 0, True) for time in t[is_trigger].tolist())
            yield from _interleaved(events.where(~is_other), self._imu(imu_words))

    def _imu(self, words: np.ndarray) -> list[Imu]:
        """From rows of time and address. A sample is seven words, numbered in bits 30 to 28."""
        if len(words) < _IMU_WORDS:
            return []
        runs = np.lib.stride_tricks.sliding_window_view(words[:, 1], _IMU_WORDS)
        starts = np.flatnonzero((runs >> 28 & 7 == np.arange(_IMU_WORDS)).all(1))
        shares = (runs[starts] >> 12).astype(np.int16) / 32768
        forces = shares[:, :3] * _GRAVITY * self._full_scale("ImuAccelScaleG", 8, "g")
        rates = np.radians(shares[:, 4:] * self._full_scale("GyroFullScaleDegPerSec", 1000, "degrees a second"))
        return list(map(Imu, words[starts, 0].tolist(), map(tuple, rates.tolist()), map(tuple, forces.tolist())))

    def _full_scale(self, preference: str, default: int, unit: str) -> int:
        if stated := re.search(rf'value="{preference}(\d+)"', self._header):
            return int(stated[1])
        self.assumptions[f"IMU range in {unit}"] = f"{default}, jAER's default"
        return default


def _interleaved(events: Events, samples: list[Imu]) -> Iterator[Sample]:
    """A chunk may span seconds, and an algorithm takes only the IMU samples that are near its events."""
    first = 0
    for start in range(0, len(samples), _IMU_AT_ONCE):
        batch = samples[start : start + _IMU_AT_ONCE]
        last = max(first, int(events.t.searchsorted(batch[0].t)))
        yield events[first:last]
        yield BUILT_IN_IMU
        yield from batch
        first = last
    yield events[first:]
