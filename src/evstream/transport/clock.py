"""Maps a sensor's clock to ROS time."""

import math

_MEMORY_SECONDS = 30.0
_JUMP_SECONDS = 0.25  # A stamp this far off the line follows a pause, a seek or a step of the clock.
_SLOPE_DEVIATION = 0.003
_SLOW_REPLAY = 2, 200  # Slopes.


class Clock:
    """A straight line through recent pairs of sensor time and stamp.

    The slope takes up drift, and a replay at another speed. Sensor times are microseconds and
    stamps nanoseconds.
    """

    def __init__(self) -> None:
        self._origin: tuple[int, int] | None = None
        self._last_output = 0
        self._ending_slope = 0.0
        self.restart()

    def restart(self) -> None:
        """The next pair starts a new line."""
        self._weight = self._latest = self._mean_x = self._mean_y = self._xx = self._xy = self._yy = 0.0
        self._slope = 1.0

    @property
    def is_set(self) -> bool:
        return self._origin is not None

    def observe(self, t: int, stamp: int) -> None:
        if self._origin is None or not self._weight or abs(stamp - self.to_stamp(t)) > _JUMP_SECONDS * 1e9:
            self._start_line(t, stamp)
        assert self._origin
        x, y = (t - self._origin[0]) / 1e6, (stamp - self._origin[1]) / 1e9
        kept = math.exp(-abs(x - self._latest) / _MEMORY_SECONDS)
        self._latest, self._weight = x, self._weight * kept + 1
        dx, dy = x - self._mean_x, y - self._mean_y
        self._mean_x += dx / self._weight
        self._mean_y += dy / self._weight
        self._xx = self._xx * kept + dx * (x - self._mean_x)
        self._xy = self._xy * kept + dx * (y - self._mean_y)
        self._yy = self._yy * kept + dy * (y - self._mean_y)
        if self._weight > 7 and self._xx > 0:
            # The more the stamps jitter, the longer the slope is held near 1.
            variance = max(self._yy - self._xy**2 / self._xx, 0) / (self._weight - 2)
            doubt = variance / _SLOPE_DEVIATION**2
            self._slope = max((self._xy + doubt) / (self._xx + doubt), 1e-3)

    def _start_line(self, t: int, stamp: int) -> None:
        """A very slow replay leaves each line before its slope is known, but always at the same slope."""
        before, self._ending_slope = self._ending_slope, 0.0
        if self._origin and self._weight and t > self._origin[0]:
            self._ending_slope = (stamp - self._origin[1]) / (t - self._origin[0]) / 1000
        self._origin = t, stamp
        self.restart()
        if _SLOW_REPLAY[0] < before < _SLOW_REPLAY[1] and abs(self._ending_slope / before - 1) < 0.05:
            self._slope = self._ending_slope

    def to_stamp(self, t: int) -> int:
        assert self._origin
        x = (t - self._origin[0]) / 1e6
        return self._origin[1] + round((self._mean_y + self._slope * (x - self._mean_x)) * 1e9)

    def to_sensor(self, stamp: int) -> int:
        assert self._origin
        y = (stamp - self._origin[1]) / 1e9
        return self._origin[0] + round((self._mean_x + (y - self._mean_y) / self._slope) * 1e6)

    def output_stamp(self, t: int) -> int:
        """As `to_stamp`, but never before the last one given out, unless the clock has jumped."""
        stamp = self.to_stamp(t)
        if not 0 < self._last_output - stamp < _JUMP_SECONDS * 1e9:
            self._last_output = stamp
        return self._last_output
