"""Feeds an algorithm from the event camera's topics and TF."""

import time
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import cv2
import numpy as np
from cv_bridge import CvBridge

from evnode.input_statistics import InputStatistics
from evnode.links import Publisher, Subscription
from evnode.managed_node import ManagedNode
from evnode.parameters import PerceptionParameters, fixed_frame_of
from evnode.scheduling import TICK_SECONDS, SilenceWatch, SleepSchedule
from evstream.algorithm import Algorithm
from evstream.codecs.legacy import LEGACY_TYPES
from evstream.conditioning.conditioner import compile_filters
from evstream.errors import InputError
from evstream.events import Events, Size
from evstream.geometry.extrinsics import Extrinsics
from evstream.geometry.frames import OPTICAL
from evstream.geometry.motion import is_plausible
from evstream.health import ERROR, Health
from evstream.messages import topics
from evstream.messages.common import Topic, nanoseconds
from evstream.messages.sensors import calibration_from, imu_from
from evstream.messages.serialisation import compile_message, deserialise
from evstream.samples import Calibration, Device, Illuminance, Sample, is_setup
from evstream.transport.stream_decoder import PacketStream, compile_decoders

P = TypeVar("P", bound=PerceptionParameters)
A = TypeVar("A", bound=Algorithm[Any])

_QUEUE_PACKETS = 250
_BEHIND_NS = 40_000_000  # From here on, newer input is waiting, and an algorithm may skip work.
_SHED_NS = 400_000_000  # From here on, the waiting packets are dropped unread.
_NEVER_SHED = (topics.TF_STATIC.type, topics.EVENT_CAMERA_INFO.type)


class PerceptionNode(ManagedNode[P], Generic[P, A]):
    """Subclasses fill in `make_algorithm` and `publish`. The algorithm exists once a packet has come.

    It is fed events, IMU and illuminance samples, the event camera's calibration, and the IMU's mounting.
    With a `fixed_frame` among its parameters, it is also fed the camera's poses.
    """

    algorithm: A | None = None

    def __init__(self, name: str, kind: type[P]) -> None:
        super().__init__(name, kind)
        self.cv_bridge, self._sleep = CvBridge(), SleepSchedule()

    def make_algorithm(self, size: Size) -> A:
        raise NotImplementedError

    def publish(self, results: list[Any]) -> None:
        raise NotImplementedError

    def prepare(self) -> None:
        cv2.setNumThreads(1)
        self._given_calibration = self.settings.calibration_file()
        compile_decoders()
        compile_filters()

    def start(self) -> None:
        self.stream, self.algorithm, self.frame = PacketStream(), None, self.settings.frame_id or OPTICAL
        self.silence, self._statistics = SilenceWatch(), InputStatistics(self.stream, time.monotonic())
        self.is_behind, self._extrinsics = False, Extrinsics()
        self._calibration: Calibration | None = None
        self.listen_to(topics.TF_STATIC, self._extrinsics.add_transforms, 100)
        if fixed_frame_of(self.settings):
            self.listen_to(topics.TF, self._on_tf, 100)
        self.listen_to(topics.EVENT_CAMERA_INFO, self._on_camera_info, 1)
        self._imu = self.listen_to(topics.IMU, self._on_imu, 200)
        self._lux = self.listen_to(topics.ILLUMINANCE, self._on_illuminance, 5)
        # Last, since a bridge starts to play once its events have listeners.
        self._packets = self.listen(topics.EVENTS, self._on_packet, _QUEUE_PACKETS)
        self.every(TICK_SECONDS, self._on_tick)
        self.undo_start.callback(self.flush)

    def listen_to(
        self, topic: Topic, callback: Callable[[Any], None], depth: int, wanted: Callable[[], bool] = lambda: True
    ) -> Subscription:
        def on_message(data: bytes, waited: int) -> None:
            if waited < _SHED_NS or topic.type in _NEVER_SHED:
                callback(deserialise(link.topic.type, data))

        compile_message(topic.type)
        link = self.listen(topic, on_message, depth, wanted)
        return link

    def sensor_time(self, message: Any, link: Subscription) -> int:
        if not self.stream.clock.is_set:
            return 0
        is_drivers_own = topics.are_siblings(link.name, self._packets.name)
        return self.stream.sensor_time(nanoseconds(message.header.stamp), is_drivers_own)

    def feed(self, *samples: Sample) -> None:
        for sample in samples:
            if self.algorithm and (self.stream.clock.is_set or is_setup(sample)):
                self.publish(self.algorithm.take(sample))

    def feed_mounting(self, device: Device, message: Any) -> None:
        """Where TF puts the frame of this message from `device`."""
        self.feed(*self._extrinsics.new_mountings(device, message.header.frame_id, self.frame))

    def on_events(self, events: Events) -> None:
        assert self.algorithm
        self.publish(self.algorithm.take_live(events, self.is_behind))

    def flush(self) -> None:
        if self.algorithm:
            self.publish(self.algorithm.flush())

    def recover(self) -> None:
        self.algorithm = None

    def show(self, publisher: Publisher, picture: np.ndarray, stamp: int, frame: str) -> None:
        image = self.cv_bridge.cv2_to_imgmsg(picture, "bgr8")
        image.header.stamp.sec, image.header.stamp.nanosec = divmod(max(stamp, 0), 1_000_000_000)
        image.header.frame_id = frame
        publisher.publish_message(image)

    def sleep_time(self) -> float:
        return self._sleep.sleep_time(time.monotonic())

    def describe(self, health: Health) -> None:
        if self.silence.is_absent and not self._statistics.has_new_bad_packets:
            reason = self._packets.why_silent()
            hint = "; start the bridge with source:=legacy" if any(kind in reason for kind in LEGACY_TYPES) else ""
            health.report(f"no events: {reason}{hint}", ERROR)
        if len(publishers := self._packets.publishers) > 1:
            health.report(f"{self._packets.name} must have one publisher, but has {' and '.join(publishers[:5])}")
        self._statistics.describe(health, time.monotonic(), len(publishers) < 2)
        if self.algorithm:
            self.algorithm.describe(health)

    def _on_camera_info(self, message: Any) -> None:
        self._calibration = calibration_from(message, 0, Device.EVENT_CAMERA)
        self.feed(self._calibration)

    def _on_tf(self, message: Any) -> None:
        if (clock := self.stream.clock).is_set:
            self.feed(*self._extrinsics.new_poses(message, self.frame, fixed_frame_of(self.settings), clock.to_sensor))

    def _on_imu(self, message: Any) -> None:
        if not is_plausible(imu := imu_from(message, self.sensor_time(message, self._imu))):
            raise InputError("no IMU gives such values")
        self.feed_mounting(Device.IMU, message)
        self.feed(imu)

    def _on_illuminance(self, message: Any) -> None:
        if not (lux := Illuminance(self.sensor_time(message, self._lux), message.illuminance)).is_plausible:
            raise InputError("no light meter gives such a value")
        self.feed(lux)

    def _on_tick(self) -> None:
        if self.silence.tick():
            self.flush()

    def _on_packet(self, data: bytes, waited: int) -> None:
        began, self.is_behind = time.monotonic(), waited > _BEHIND_NS
        self._statistics.note_wait(waited)
        if waited > _SHED_NS:
            # All of them, so that what follows is an unbroken stretch and not one packet in ten.
            self._statistics.note_shed(1 + self._packets.discard_waiting())
            self.silence.note_packet(has_events=True)
            return
        try:
            packet = deserialise(topics.EVENTS.type, data)
            if self.stream.restarts_at(packet):
                self.flush()
                self.algorithm = None
            events = self.stream.decode(packet, self.algorithm.wanted_from if self.algorithm else None).events
        except InputError as error:
            self._statistics.note_bad(str(error))
            return
        self.frame = self.settings.frame_id or packet.header.frame_id or OPTICAL
        algorithm = self.algorithm or self._start_algorithm(Size(packet.width, packet.height))
        self.silence.note_packet(has_events=len(events) > 0 or self.stream.is_kept_alive)
        if len(events):
            self._statistics.note_events(len(events))
            self.on_events(events)
            self._sleep.note_packet(began, len(data), (algorithm.due or 0) - int(events.t[-1]) - waited // 1000)

    def _start_algorithm(self, size: Size) -> A:
        self.algorithm = self.make_algorithm(size)
        self._extrinsics.repeat()
        calibration = self._given_calibration or self.settings.rough_calibration(size)
        self.algorithm.set_up(calibration, self.settings.mountings())
        self.feed(*filter(None, [self._calibration]))
        return self.algorithm
