"""Publishes readings from any thread."""

import threading
from collections.abc import Callable
from typing import Protocol

from evbridge_ros.parameters import BridgeParameters
from evstream.codecs.evt3_encoder import Piece
from evstream.events import Size
from evstream.geometry.overrides import Overrides
from evstream.messages import topics
from evstream.messages.common import Fields, Topic
from evstream.messages.sensors import Reading, SensorMessages
from evstream.samples import Calibration, Device

QUEUE_DEPTHS = {
    topics.EVENTS: 250,
    topics.IMU: 200,
    topics.ILLUMINANCE: 10,
    topics.EVENT_CAMERA_INFO: 1,
    topics.RGB_IMAGE: 5,
    topics.RGB_CAMERA_INFO: 30,
}


class Publisher(Protocol):
    @property
    def listeners(self) -> int: ...

    def publish(self, fields: Fields) -> None: ...


class TopicSink:
    """A calibration or a pose in the parameters overrides the source's own."""

    def __init__(self, publishers: dict[Topic, Publisher], settings: BridgeParameters, now: Callable[[], int]) -> None:
        self._publishers, self._settings, self.now = publishers, settings, now
        self._messages = SensorMessages(Size(1, 1), settings.frame_prefix)
        self._lock = threading.Lock()
        self._overrides = Overrides()
        self._last_packet_stamp = 0
        self.event_bytes = 0

    def begin(self, size: Size) -> None:
        overrides, stamp = self._settings.overrides(size), self.now()
        with self._lock:
            self._messages.restart()
            self._last_packet_stamp = 0
            if size == self._messages.size:
                return
            self._messages.size, self._overrides = size, overrides
            for mounting in overrides.mountings:
                self._messages.of(mounting, stamp)
            self._publish(*self._messages.transforms(stamp))
            self._publish(*self._messages.of(overrides.calibration or Calibration(0, Device.EVENT_CAMERA, size), stamp))

    def skip(self) -> None:
        with self._lock:
            self._messages.skip()

    def send(self, reading: Reading, stamp: int) -> None:
        if self._overrides.replace(reading):
            return
        with self._lock:
            if isinstance(reading, Piece):
                self.event_bytes += reading.words.nbytes
                stamp = self._last_packet_stamp = (
                    max(stamp, self._last_packet_stamp) if self._last_packet_stamp - stamp < 1e8 else stamp
                )
            message = self._messages.of(reading, stamp)
        self._publish(*message)

    def _publish(self, topic: Topic, fields: Fields) -> None:
        if (publisher := self._publishers.get(topic)) and (topic.latched or publisher.listeners):
            publisher.publish(fields)
