"""Republishes an older driver's EventArray topic as EventPackets."""

from typing import Any

from evbridge_ros.parameters import BridgeParameters
from evbridge_ros.sources.source import Host, Source
from evbridge_ros.sources.worker import Sink
from evstream.codecs.legacy import LEGACY_TYPES, decode_legacy
from evstream.conditioning.timeline import Steadier
from evstream.errors import InputError
from evstream.events import SILENCE_US, Size
from evstream.health import ERROR, Health
from evstream.messages.common import Topic
from evstream.recordings.recording import MAX_GAP_US
from evstream.transport.packetiser import Packetiser

_QUEUE_MESSAGES = 500


class LegacyRelay:
    def __init__(self, node: Host, sink: Sink, settings: BridgeParameters) -> None:
        self._node, self._sink, self._settings = node, sink, settings
        self._topic, self._problem = "", ""
        self._size: Size | None = None
        self._latest = self._latest_before = 0
        node.every(0.2, self._find_topic)
        node.every(0.1, self._send_the_rest)

    def _find_topic(self) -> None:
        if self._topic:
            return
        wanted = self._settings.bag_topic.strip("/")
        found = {
            name: kinds[0]
            for name, kinds in self._node.get_topic_names_and_types()
            if kinds[0] in LEGACY_TYPES and wanted in ("", name.strip("/"))
        }
        if len(found) != 1:
            self._problem = (
                f"set bag_topic to one of {', '.join(found)}" if found else "nobody publishes an EventArray topic"
            )
            return
        try:
            self._node.listen(Topic(*found.popitem()), self._on_array, _QUEUE_MESSAGES)
            self._topic, self._problem = "found", ""
        except InputError as error:
            self._problem = str(error)

    def _on_array(self, data: bytes, waited: int) -> None:
        try:
            array = decode_legacy(data, is_ros1=False)
            if not len(events := array.events.inside(array.size)):
                return
            if array.size != self._size or not -SILENCE_US < events.t[-1] - self._latest < MAX_GAP_US:
                self._sink.begin(array.size)
                self._size, self._steadier, self._packetiser = (
                    array.size,
                    Steadier(),
                    Packetiser(self._settings.max_packet_bytes),
                )
            self._latest, events = int(events.t[-1]), self._steadier(events)
            if self._steadier.longest_gap > MAX_GAP_US:
                self._size = None
                raise InputError("an event's time is more than an hour off")
        except InputError as error:
            self._problem = f"skipping bad messages: {error}"
            return
        self._problem = ""
        self._send(self._packetiser.add(events))

    def _send_the_rest(self) -> None:
        if self._size and self._latest == self._latest_before:
            self._send(self._packetiser.finish())
        self._latest_before = self._latest

    def _send(self, pieces: list[Any]) -> None:
        for piece in pieces:
            self._sink.send(piece, (piece.t - self._steadier.shift) * 1000)

    def describe(self, health: Health) -> None:
        if self._problem:
            health.report(self._problem, ERROR)


class LegacySource(Source):
    def start(self, host: Host, sink: Sink) -> LegacyRelay:
        return LegacyRelay(host, sink, self.settings)
