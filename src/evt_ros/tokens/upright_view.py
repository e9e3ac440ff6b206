"""Cuts out the region of interest, and turns it upright."""

from dataclasses import replace

import numpy as np

from evstream.events import Events, Size
from evt_ros.parameters import GestureParameters

Box = tuple[float, float, float, float]  # Left, top, width, height.


class UprightView:
    def __init__(self, sensor: Size, settings: GestureParameters) -> None:
        left, top, width, height = settings.region or (0, 0, *sensor)
        self.is_on_sensor = left < sensor.width and top < sensor.height
        self._corner = left, top
        self._region = Size(max(min(width, sensor.width - left), 1), max(min(height, sensor.height - top), 1))
        self._is_cropped = self._region != sensor
        self._swap = settings.rotation in (90, 270)
        self._flip_x, self._flip_y = (
            (settings.rotation in (90, 180)) != settings.mirrored,
            settings.rotation in (180, 270),
        )
        self.size = Size(*self._region[:: -1 if self._swap else 1])

    def events(self, events: Events) -> Events:
        if self._is_cropped:
            # What lies left of the region or above it wraps round, and so falls outside as well.
            events = replace(
                events, x=events.x - np.uint16(self._corner[0]), y=events.y - np.uint16(self._corner[1])
            ).inside(self._region)
        x, y = (events.y, events.x) if self._swap else (events.x, events.y)
        return replace(
            events, x=self.size.width - 1 - x if self._flip_x else x, y=self.size.height - 1 - y if self._flip_y else y
        )

    @property
    def matrix(self) -> np.ndarray:
        """Takes the sensor's pixels, as (x, y, 1), to the view's."""
        matrix = np.array([[1.0, 0, -self._corner[0]], [0, 1, -self._corner[1]], [0, 0, 1]])
        matrix = matrix[[1, 0, 2]] if self._swap else matrix
        for axis, is_flipped in enumerate((self._flip_x, self._flip_y)):
            if is_flipped:
                matrix[axis] = self.size[axis] * matrix[2] - matrix[axis]
        return matrix

    def on_sensor(self, box: Box) -> Box:
        left, top, width, height = box
        left = self.size.width - left - width if self._flip_x else left
        top = self.size.height - top - height if self._flip_y else top
        if self._swap:
            left, top, width, height = top, left, height, width
        return left + self._corner[0], top + self._corner[1], width, height
