"""Feeds an algorithm from the event, IMU and illuminance topics."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, Generic, TypeVar

import cv2
import numpy as np
from cv_bridge import CvBridge

from evnode.links import Outlet, Subscription
from evnode.managed_node import POLL_SECONDS, ManagedNode
from evnode.parameters import PerceptionParameters
from evstream.algorithm import Algorithm
from evstream.codecs.legacy import LEGACY_TYPES
from evstream.conditioning.conditioner import compile_filters
from evstream.errors import InputError
from evstream.events import SILENCE_US, Events, Size
from evstream.geometry.frames import OPTICAL
from evstream.health import ERROR, Health
from evstream.messages import topics
from evstream.messages.common import Topic, nanoseconds
from evstream.messages.sensors import imu_from
from evstream.messages.serialisation import compile_message, deserialise
from evstream.samples import Illuminance, Sample
from evstream.transport.stream_decoder import PacketStream, compile_decoders

P = TypeVar("P", bound=PerceptionParameters)
A = TypeVar("A", bound=Algorithm[Any])

_TICK_SECONDS = 0.05
_SPARSE_PACKET_BYTES = 8000
_LEAST_SLEEP, _DENSE_SLEEP, _QUIET_SLEEP = 0.001, 0.006, 0.02
_SILENT_TICKS = round(SILENCE_US / 1e6 / _TICK_SECONDS)
_ABSENT_TICKS = round(3.5 / _TICK_SECONDS)
_QUEUE_PACKETS = 250
_BEHIND_NS = 40_000_000  # From here on, newer input is waiting, and an algorithm may skip work.
_SHED_NS = 400_000_000  # From here on, the waiting packets are dropped unread.


class PerceptionNode(ManagedNode[P], Generic[P, A]):
    """Subclasses fill in `make_algorithm` and `publish`. The algorithm exists once a packet has come."""

    algorithm: A | None = None
    _due_at = _longest_sleep = 0.0

    def make_algorithm(self, size: Size) -> A:
        raise NotImplementedError

    def publish(self, results: list[Any]) -> None:
        raise NotImplementedError

    def on_events(self, events: Events) -> None:
        self.feed(events)

    def prepare(self) -> None:
        cv2.setNumThreads(1)
        self.cv_bridge = CvBridge()
        compile_decoders()
        compile_filters()

    def start(self) -> None:
        self.stream, self.algorithm, self.frame = PacketStream(), None, self.settings.frame_id or OPTICAL
        self.is_behind = False
        self._without_events = self._without_packets = _SILENT_TICKS
        self._events = self._bad = self._shed = self._lost_before = self._shed_before = self._bad_before = (
            self._worst_wait
        ) = 0
        self._since, self._last_fault = time.monotonic(), ""
        self.listen_to(topics.IMU, self.on_imu, 200)
        self.listen_to(topics.ILLUMINANCE, self._on_illuminance, 5)
        # Last, since a bridge starts to play once its events have listeners.
        self._packets = self.listen(topics.EVENTS, self._on_packet, _QUEUE_PACKETS)
        self.every(_TICK_SECONDS, self._on_tick)
        self.undo_start.callback(self.flush)

    @property
    def has_input(self) -> bool:
        return self._without_packets < _SILENT_TICKS

    def listen_to(
        self, topic: Topic, callback: Callable[[Any], None], depth: int, wanted: Callable[[], bool] = lambda: True
    ) -> Subscription:
        compile_message(topic.type)
        return self.listen(topic, partial(self._on_message, topic.type, callback), depth, wanted)

    def _on_message(self, kind: str, callback: Callable[[Any], None], data: bytes, waited: int) -> None:
        if waited < _SHED_NS or kind == topics.TF_STATIC.type or kind == topics.EVENT_CAMERA_INFO.type:
            callback(deserialise(kind, data))

    def sensor_time(self, message: Any) -> int:
        return self.stream.clock.to_sensor(nanoseconds(message.header.stamp)) if self.stream.clock.is_set else 0

    def feed(self, sample: Sample) -> None:
        if self.algorithm and self.stream.clock.is_set:
            self.publish(self.algorithm.take(sample))

    def flush(self) -> None:
        if self.algorithm:
            self.publish(self.algorithm.flush())

    def on_imu(self, message: Any) -> None:
        self.feed(imu_from(message, self.sensor_time(message)))

    def _on_illuminance(self, message: Any) -> None:
        self.feed(Illuminance(self.sensor_time(message), message.illuminance))

    def _on_packet(self, data: bytes, waited: int) -> None:
        self._worst_wait, self.is_behind = max(self._worst_wait, waited), waited > _BEHIND_NS
        if waited > _SHED_NS:
            # All of them, so that what follows is an unbroken stretch and not one packet in ten.
            self._shed += 1 + self._packets.discard_waiting()
            self._without_events = self._without_packets = 0
            return
        began = time.monotonic()
        try:
            packet = deserialise(topics.EVENTS.type, data)
            if self.stream.restarts_at(packet):
                self.flush()
                self.algorithm = None
            events = self.stream.decode(packet, self.algorithm.wanted_from if self.algorithm else None).events
        except InputError as error:
            self._bad, self._last_fault = self._bad + 1, str(error)
            return
        self.frame = self.settings.frame_id or packet.header.frame_id or OPTICAL
        self.algorithm = self.algorithm or self.make_algorithm(Size(packet.width, packet.height))
        self._without_packets = 0
        if len(events):
            self._without_events, self._events = 0, self._events + len(events)
            self.on_events(events)
            ahead_us = (self.algorithm.due or 0) - int(events.t[-1]) - waited // 1000
            is_sparse = len(data) < _SPARSE_PACKET_BYTES
            self._due_at = began + max(ahead_us, 0) / 1e6 + POLL_SECONDS * is_sparse
            self._longest_sleep = _TICK_SECONDS if is_sparse else _DENSE_SLEEP

    def patience(self) -> float:
        """Waking costs more than a small packet does, so sleep until the window's last one is near."""
        ahead = self._due_at - time.monotonic()
        return max(min(ahead, self._longest_sleep) if ahead > 0 else min(-ahead / 4, _QUIET_SLEEP), _LEAST_SLEEP)

    def _on_tick(self) -> None:
        # Counting ticks, not time, a node that was starved of CPU reads its queue before it flushes.
        self._without_events += 1
        self._without_packets += 1
        if self._without_events == _SILENT_TICKS:
            self.flush()

    def show(self, outlet: Outlet, picture: np.ndarray, stamp: int, frame: str) -> None:
        image = self.cv_bridge.cv2_to_imgmsg(picture, "bgr8")
        image.header.stamp.sec, image.header.stamp.nanosec = divmod(max(stamp, 0), 1_000_000_000)
        image.header.frame_id = frame
        outlet.publisher.publish(image)

    def describe(self, health: Health) -> None:
        now, lost = time.monotonic(), max(self.stream.lost - self._shed, 0)
        health.values |= {
            "events per second": round((self._events + self.stream.skipped) / (now - self._since)),
            "lag (ms)": round(self._worst_wait / 1e6),
            "packets lost": lost,
            "packets shed": self._shed,
            "bad packets": self._bad,
            "restarts": self.stream.restarts,
        }
        if self._without_packets > _ABSENT_TICKS and self._bad == self._bad_before:
            reason = self._packets.why_silent()
            hint = "; start the bridge with source:=legacy" if any(kind in reason for kind in LEGACY_TYPES) else ""
            health.report(f"no events: {reason}{hint}", ERROR)
        if self._bad > self._bad_before:
            health.report(f"skipping bad packets: {self._last_fault}")
        if self._shed > self._shed_before:
            health.report("falling behind: shedding packets")
        elif lost > self._lost_before:
            health.report("packets are being lost before they reach this node")
        if self.algorithm:
            self.algorithm.describe(health)
        self._since, self._events, self._worst_wait = now, -self.stream.skipped, 0
        self._lost_before, self._shed_before, self._bad_before = lost, self._shed, self._bad
