"""The .bin files of N-MNIST and N-Caltech101: five bytes an event, and no header."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from evstream.events import Events
from evstream.recordings.recording import NotEvents, Recording

_OVERFLOW_ROW, _OVERFLOW_US = 240, 1 << 13  # A record in this row is no event, but moves the clock on.


class NMnistRecording(Recording):
    format = "N-MNIST .bin"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        # Any file may be called .bin, and only the order of the times tells this kind.
        t = next(self.stored_samples(), Events.allocate()).t
        if len(t) < 2 or t[-1] <= t[0] or np.mean(t[1:] >= t[:-1]) < 0.95:
            raise NotEvents("it is not in N-MNIST's format of five bytes an event, the only .bin that we read")

    def stored_samples(self) -> Iterator[Events]:
        overflows = 0
        for records in self.records(0, ("u1", 5)):
            x, y, high, middle, low = records.T.astype(np.int64)
            is_overflow = y == _OVERFLOW_ROW
            t = ((high & 127) << 16 | middle << 8 | low) + (overflows + is_overflow.cumsum()) * _OVERFLOW_US
            overflows += int(is_overflow.sum())
            yield Events.of(t, x, y, high >> 7)[~is_overflow]
