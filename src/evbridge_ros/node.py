"""The bridge node."""

import math
import time
from pathlib import Path
from typing import Any

from event_perception.srv import Seek
from std_srvs.srv import Trigger

from evbridge_ros.parameters import CAMERA, LEGACY, BridgeParameters
from evbridge_ros.publishing import QUEUE_DEPTHS, Publisher, TopicSink
from evbridge_ros.sources.camera import Camera
from evbridge_ros.sources.legacy_relay import LegacyRelay
from evbridge_ros.sources.light_meters import IioMeter, ModbusMeter
from evbridge_ros.sources.replay import Replay
from evbridge_ros.sources.serial_imu import SerialImu
from evbridge_ros.sources.worker import Worker
from evnode.managed_node import ManagedNode
from evstream.errors import InputError
from evstream.health import Health
from evstream.messages import topics
from evstream.messages.common import Topic, time_fields
from evstream.recordings import open_recording
from evstream.transport.packetiser import compile_packetiser


class BridgeNode(ManagedNode[BridgeParameters]):
    def __init__(self) -> None:
        super().__init__("bridge", BridgeParameters)

    def prepare(self) -> None:
        settings = self.settings
        if not settings.source:
            raise InputError("set the parameter source to a recording, 'camera' or 'legacy'")
        is_live = settings.source in (CAMERA, LEGACY)
        self._recording = None if is_live else open_recording(Path(settings.source).expanduser(), settings.bag_topic)
        compile_packetiser()
        optional = {topics.TF_STATIC: settings.publish_tf, topics.CLOCK: settings.publish_clock and not is_live}
        depths = QUEUE_DEPTHS | {topic: 10 for topic, wanted in optional.items() if wanted}
        self._outlets: dict[Topic, Publisher] = {topic: self.outlet(topic, depth) for topic, depth in depths.items()}

    def start(self) -> None:
        settings = self.settings
        self._sink = sink = TopicSink(self._outlets, settings, lambda: self.get_clock().now().nanoseconds)
        self._bytes_at = 0, time.monotonic()
        self._relay = LegacyRelay(self, sink, settings) if settings.source == LEGACY else None
        self._workers: list[Worker] = []
        if self._recording:
            replay = Replay(sink, self._recording, settings, self._awaited, self._tick, self.discovered_at)
            self._offer_services(replay)
            self._workers.append(replay)
        else:
            meter = {"iio": IioMeter, "modbus": ModbusMeter}.get(settings.light_meter)
            self._workers += [Camera(sink, settings)] if settings.source == CAMERA else []
            self._workers += [SerialImu(sink, settings.imu_port, settings.imu_baud)] if settings.imu_port else []
            self._workers += [meter(sink, settings)] if meter else []
        for worker in self._workers:
            worker.start()
            self.undo_start.callback(worker.stop)

    def _awaited(self) -> str:
        names = self.settings.wait_for.split()
        present = [
            info.node_name for info in self.get_subscriptions_info_by_topic(self.resolve_topic_name(topics.EVENTS.name))
        ]
        is_matched = self._outlets[topics.EVENTS].listeners >= max(len(names), 1)
        return " and ".join(name for name in names if name not in present) or ("" if is_matched else "a subscriber")

    def _tick(self, stamp: int) -> None:
        self._outlets[topics.CLOCK].publish({"clock": time_fields(stamp)})

    def _offer_services(self, replay: Replay) -> None:
        def pause(request: Any, response: Any) -> Any:
            replay.pause()
            return Trigger.Response(success=True)

        def resume(request: Any, response: Any) -> Any:
            replay.resume()
            return Trigger.Response(success=True)

        def seek(request: Any, response: Any) -> Any:
            if not (math.isfinite(request.seconds) and 0 <= request.seconds < 1e9):
                return Seek.Response(success=False, message="seconds must be a time from 0 on")
            replay.seek(request.seconds)
            return Seek.Response(success=True)

        for kind, callback in ((Trigger, pause), (Trigger, resume), (Seek, seek)):
            self.undo_start.callback(
                self.destroy_service, self.create_service(kind, f"~/{callback.__name__}", callback)
            )

    def describe(self, health: Health) -> None:
        (before, then), self._bytes_at = self._bytes_at, (self._sink.event_bytes, time.monotonic())
        health.values["event data (MB/s)"] = round((self._bytes_at[0] - before) / (self._bytes_at[1] - then) / 1e6, 2)
        for part in (*self._workers, self._relay):
            if part:
                part.describe(health)
