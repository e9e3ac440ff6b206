"""The bridge node."""

import time
from typing import Any

from event_perception.srv import Seek
from std_srvs.srv import Trigger

from evbridge_ros.parameters import BridgeParameters
from evbridge_ros.publishing import QUEUE_DEPTHS, Publisher, TopicSink
from evbridge_ros.sources.source import Player
from evbridge_ros.sources.table import open_source, side_sensors
from evbridge_ros.sources.worker import Worker
from evnode.managed_node import ManagedNode
from evstream.health import Health
from evstream.messages import topics
from evstream.messages.common import Topic, time_fields
from evstream.transport.packetiser import compile_packetiser


class BridgeNode(ManagedNode[BridgeParameters]):
    def __init__(self) -> None:
        super().__init__("bridge", BridgeParameters)

    def prepare(self) -> None:
        settings = self.settings
        self._source = open_source(settings)
        compile_packetiser()
        has_clock = settings.publish_clock and not self._source.is_live
        has_poses = settings.publish_tf and not self._source.is_live
        optional = {topics.TF_STATIC: settings.publish_tf, topics.TF: has_poses, topics.CLOCK: has_clock}
        depths = QUEUE_DEPTHS | {topic: 10 for topic, wanted in optional.items() if wanted}
        self._outputs: dict[Topic, Publisher] = {topic: self.advertise(topic, depth) for topic, depth in depths.items()}

    def start(self) -> None:
        self._sink = TopicSink(self._outputs, self.settings, lambda: self.get_clock().now().nanoseconds)
        self._bytes_at = 0, time.monotonic()
        self._parts = [self._source.start(self, self._sink)]
        if self._source.is_live:
            self._parts += side_sensors(self._sink, self.settings)
        for part in self._parts:
            if isinstance(part, Worker):
                part.start()
                self.undo_start.callback(part.stop)

    def awaited(self) -> str:
        """Who should still subscribe to the events; empty once all have."""
        names = self.settings.wait_for.split()
        present = [
            info.node_name for info in self.get_subscriptions_info_by_topic(self.resolve_topic_name(topics.EVENTS.name))
        ]
        is_matched = self._outputs[topics.EVENTS].listeners >= max(len(names), 1)
        return " and ".join(name for name in names if name not in present) or ("" if is_matched else "a subscriber")

    def publish_clock(self, stamp: int) -> None:
        self._outputs[topics.CLOCK].publish({"clock": time_fields(stamp)})

    def offer_services(self, player: Player) -> None:
        def pause(request: Any, response: Any) -> Any:
            player.pause()
            return Trigger.Response(success=True)

        def resume(request: Any, response: Any) -> Any:
            player.resume()
            return Trigger.Response(success=True)

        def seek(request: Any, response: Any) -> Any:
            player.seek(request.seconds)
            return Seek.Response(success=True)

        for kind, callback in ((Trigger, pause), (Trigger, resume), (Seek, seek)):
            service = self.guard_service(self.create_service(kind, f"~/{callback.__name__}", callback))
            self.undo_start.callback(self.destroy_service, service)

    def describe(self, health: Health) -> None:
        (before, then), self._bytes_at = self._bytes_at, (self._sink.event_bytes, time.monotonic())
        health.values["event data (MB/s)"] = round((self._bytes_at[0] - before) / (self._bytes_at[1] - then) / 1e6, 2)
        for part in self._parts:
            part.describe(health)
