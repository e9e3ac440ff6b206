"""The deprecated `mono` encoding, which converters from older messages still write."""

import numpy as np

from evstream.events import Events

RECORD = np.dtype([("nanoseconds", "<u4"), ("x", "<u2"), ("y_and_polarity", "<u2")])


def decode_mono(records: np.ndarray, base_ns: int) -> Events:
    base, rest = divmod(base_ns, 1000)
    upper = records["y_and_polarity"]
    return Events.of(
        base + (records["nanoseconds"].astype(np.int64) + rest) // 1000, records["x"], upper & 0x7FFF, upper >> 15
    )
