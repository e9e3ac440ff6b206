"""Writes MCAP bags that `ros2 bag play` and our own reader take."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from rosbags.interfaces import Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import StoragePlugin, Writer

from evstream.events import Size
from evstream.messages.common import Fields, Topic, nanoseconds, time_fields
from evstream.messages.sensors import Reading, SensorMessages
from evstream.messages.serialisation import serialise, times_in, typestore
from evstream.outputs import refuse_existing
from evstream.samples import Annotation, Sample
from evstream.transport.packetiser import Packetiser, due_time

_NEVER = QosTime(9223372036, 854775807)


class BagWriter:
    def __init__(self, path: Path) -> None:
        refuse_existing(path)
        # Humble cannot read the QoS of version 9. Later releases read both.
        self._writer = Writer(path, version=8, storage_plugin=StoragePlugin.MCAP)
        self._writer.open()
        self._connections: dict[str, Any] = {}
        self._latest = 0

    def write(self, topic: Topic, message: Fields | bytes, time: int) -> None:
        """Messages play in the order written, whatever their times."""
        if topic.name not in self._connections:
            durability = QosDurability.TRANSIENT_LOCAL if topic.latched else QosDurability.VOLATILE
            qos = Qos(
                QosHistory.KEEP_LAST,
                100,
                QosReliability.RELIABLE,
                durability,
                _NEVER,
                _NEVER,
                QosLiveliness.AUTOMATIC,
                _NEVER,
                False,
            )
            self._connections[topic.name] = self._writer.add_connection(
                "/" + topic.name.lstrip("/"), topic.type, typestore=typestore(), offered_qos_profiles=[qos]
            )
        self._latest = max(self._latest + 1, time)
        self._writer.write(self._connections[topic.name], self._latest, serialise(topic.type, message))

    def flush(self) -> None:
        """After this, all that was written survives the process being killed."""
        storage: Any = self._writer.storage
        if storage.chunk.bio.tell():
            storage.close_chunk()
        storage.bio.flush()

    def close(self) -> None:
        self._writer.close()


class SensorBagWriter(BagWriter):
    """Stores samples as the bridge would publish them. Stamps are sensor time."""

    def __init__(self, path: Path, size: Size, start: int) -> None:
        super().__init__(path)
        self._messages, self._packetiser = SensorMessages(size), Packetiser()
        self._shift = max(-start, 0)
        self.write(*self._messages.transforms(self.stamp(start)), self.stamp(start))

    def stamp(self, t: int) -> int:
        return (t + self._shift) * 1000

    def add(self, sample: Sample) -> None:
        if isinstance(sample, Annotation) and sample.is_truth:
            self._store_truth(sample)
        for reading in self._packetiser.add(sample):
            self._store(reading)

    def close(self) -> None:
        for reading in self._packetiser.finish():
            self._store(reading)
        super().close()

    def _store_truth(self, truth: Annotation) -> None:
        message, stamp = truth.message, self.stamp(truth.t)
        moved = stamp - nanoseconds(message.header.stamp)
        for time in times_in(truth.topic.type, message):
            time.sec, time.nanosec = time_fields(nanoseconds(time) + moved).values()
        self.write(truth.topic, bytes(typestore().serialize_cdr(message, truth.topic.type)), stamp)

    def _store(self, reading: Reading) -> None:
        self.write(*self._messages.of(reading, self.stamp(reading.t)), self.stamp(due_time(reading)))
