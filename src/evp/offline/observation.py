"""What a recording shows, to explain a run that found nothing."""

import math

import numpy as np

from evstream.events import Events, Size
from evstream.geometry.motion import TurnRate
from evstream.samples import Imu
from evstream.scene_motion import scene_motion

_WINDOW_US = 200_000
_MOST_EVENTS = 60_000  # Of a window.
_TOGETHER_US, _FEWEST_NEIGHBOURS = 10_000, 3
_STILL_DEGREES = 6  # A second. A gyro's bias can be nearly as much.
_SHORTEST_GESTURE_SECONDS = 0.5


class Observation:
    def __init__(self, size: Size) -> None:
        self._size, self._turn_rate = size, TurnRate()
        self._first = self._last = self._count = self._window_end = 0
        self._window: list[Events] = []
        self._windows = self._with_edges = self._with_wide_edges = 0
        self._fastest_turn: float | None = None

    def take(self, sample: object) -> None:
        if isinstance(sample, Imu) and max(map(abs, sample.angular_velocity)) < 1000:
            self._fastest_turn = max(self._fastest_turn or 0, math.degrees(self._turn_rate.update(sample)))
        elif isinstance(sample, Events):
            self._first = self._first if self._count else int(sample.t[0])
            self._last, self._count = int(sample.t[-1]), self._count + len(sample)
            self._gather(sample)

    def _gather(self, events: Events) -> None:
        while len(events):
            if not self._window or events.t[0] >= self._window_end:
                self._judge_window()
                self._window_end = int(events.t[0]) + _WINDOW_US
            count = max(int(events.t.searchsorted(self._window_end)), 1)
            if (room := _MOST_EVENTS - sum(map(len, self._window))) > 0:
                self._window.append(events[: min(count, room)])
            events = events[count:]

    def _judge_window(self) -> None:
        if self._window:
            events, self._window = _clustered(Events.join(self._window)), []
            self._windows += 1
            self._with_edges += scene_motion(events, self._size, is_turning=True) > 0
            self._with_wide_edges += scene_motion(events, self._size) > 0

    def lines(self, problems: list[str]) -> list[str]:
        self._judge_window()
        seconds = (self._last - self._first) / 1e6
        windows = max(self._windows, math.ceil(seconds * 1e6 / _WINDOW_US))
        moving, wide = (math.ceil(100 * count / windows) for count in (self._with_edges, self._with_wide_edges))
        brief = ", which is too short for a gesture" if seconds < _SHORTEST_GESTURE_SECONDS else ""
        rate = self._count / max(seconds, 1e-6)
        if self._fastest_turn is not None:
            is_still = self._fastest_turn < _STILL_DEGREES
            camera = "did not turn" if is_still else f"turned at up to {self._fastest_turn:.0f} degrees a second"
            camera += ", by its IMU"
        else:
            camera = f"or something large moved {wide} % of the time" if wide else "seems still"
            camera += "; there is no IMU"
        return [
            f"it lasts {seconds:.4g} s{brief}, with {rate:,.0f} events a second on {self._size} pixels",
            f"something moved {moving} % of the time"
            if moving
            else "nothing moved: its events are scattered, like noise",
            f"the camera {camera}",
            "gestures need a moving person and a steady camera; the layout needs a moving camera",
            *problems,
        ]


def _clustered(events: Events) -> Events:
    """Those among several neighbours that fire together, as along a moving edge. Noise and hot pixels fire alone."""
    x, y = events.x.astype(np.int64), events.y.astype(np.int64)
    cells = (events.t - events.t[0]) // _TOGETHER_US << 18 | y >> 2 << 9 | x >> 2  # Of 4x4 pixels.
    firing = np.unique(cells << 4 | (y & 3) << 2 | x & 3) >> 4
    busy, counts = np.unique(firing, return_counts=True)
    return events[np.isin(cells, busy[counts >= _FEWEST_NEIGHBOURS])]
