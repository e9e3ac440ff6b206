"""Whether the times in a label file count from the first event, or are the sensor's own."""

from collections.abc import Sequence

from evstream.errors import InputError
from evstream.recordings import Recording

_SLACK_US = 300_000  # A recording ends with its last event, which may be before its last label.


def label_origin(spans: Sequence[tuple[int, int]], recording: Recording, usually_sensor_time: bool = False) -> int:
    """What to add to each start and end, in microseconds, so that they lie inside the recording."""
    first, last = recording.first_time() - _SLACK_US, recording.last_time + _SLACK_US
    origins = {"since the first event": first + _SLACK_US, "in sensor time": 0}
    usual, other = reversed(origins) if usually_sensor_time else origins

    def outside(clock: str, least_share: float) -> list[tuple[int, int]]:
        origin = origins[clock]
        return [
            (start, end)
            for start, end in spans
            if min(end + origin, last) - max(start + origin, first) < least_share * min(end - start, last - first)
        ]

    if outside(usual, 0.5) and not outside(other, 0.5):
        recording.assumptions["labels' clock"] = f"{other}, as only so do they lie inside the recording"
        return origins[other]
    if strays := outside(usual, 0):
        raise InputError(
            f"{recording.path}: {len(strays)} of {len(spans)} labels lie outside its "
            f"{(last - first - 2 * _SLACK_US) / 1e6:.4g} s, the first at {strays[0][0] / 1e6:.6g} s; "
            "without a unit in the heading, times are seconds"
        )
    if spans and not outside(other, 0.5) and abs(origins[usual] - origins[other]) > _SLACK_US:
        recording.assumptions["labels' clock"] = f"{usual}, though they would fit {other} too"
    return origins[usual]
