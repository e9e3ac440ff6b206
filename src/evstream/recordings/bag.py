"""A bag's events, with the sensors that belong to them, on the events' clock."""

from collections import deque
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from evstream.codecs.evt3_encoder import Piece
from evstream.codecs.legacy import LEGACY_TYPES, decode_legacy
from evstream.errors import InputError
from evstream.events import Size
from evstream.geometry.extrinsics import Extrinsics
from evstream.geometry.lens import lens_problem
from evstream.messages import topics
from evstream.messages.common import Topic, nanoseconds
from evstream.messages.images import decompressed
from evstream.messages.sensors import Reading, calibration_from, frame_from, imu_from
from evstream.messages.serialisation import deserialise
from evstream.recordings.bag_storage import BagStorage
from evstream.recordings.recording import Recording, error_context
from evstream.samples import Annotation, Device, Frame, Illuminance, Sample
from evstream.transport.packetiser import Packetiser
from evstream.transport.stream_decoder import ForwardedStream, PacketStream

_PACKET_TYPES = (topics.EVENTS.type, "event_array_msgs/msg/EventArray")
_COMPRESSED_IMAGE = topics.COMPRESSED_RGB_IMAGE.type
_OLD_TF = "tf/msg/tfMessage"  # ROS 1's first, with the same fields.
_MOST_EARLY = 500  # Messages before the first events, which have no clock to go by yet.


class BagRecording(Recording):
    def __init__(self, path: Path, topic: str, annotations: Collection[Topic], overlays: Collection[str]) -> None:
        super().__init__(path)
        self._storage = BagStorage(path, self.warn)
        self.format = "ROS 1 bag" if self._storage.is_ros1 else "ROS 2 bag"
        self.types = self._storage.types
        self.topic = self._event_topic(topic)
        self._is_legacy = self.types[self.topic] in LEGACY_TYPES
        self._stored_size, self._frame, self._encoding = self._sensor()
        self.size = self._stored_size

        self._image = self._nearest((topics.RGB_IMAGE.type, _COMPRESSED_IMAGE), tuple(overlays))
        infos = [name for name, kind in self.types.items() if kind == topics.RGB_CAMERA_INFO.type]
        self._event_infos = [name for name in infos if topics.are_siblings(name, self.topic)]
        self._rgb_infos = [
            name
            for name in infos
            if (
                topics.are_siblings(name, self._image)
                if self._image
                else name.endswith("/" + topics.RGB_CAMERA_INFO.name)
            )
        ]
        self._annotations = {
            name: known
            for name, kind in self.types.items()
            for known in annotations
            if kind == known.type and f"/{name}".endswith(f"/{known.name}")
        }
        self.annotation_topics = set(self._annotations.values())
        sensors = [self._nearest((topics.IMU.type,)), self._nearest((topics.ILLUMINANCE.type,)), self._image]
        self._has_tf = self.types.get(topics.TF.name) in (topics.TF.type, _OLD_TF)
        self._wanted = {
            self.topic,
            topics.TF_STATIC.name,
            *sensors,
            *self._event_infos,
            *self._rgb_infos,
            *self._annotations,
        }

    def _event_topic(self, chosen: str) -> str:
        found = sorted(name for name, kind in self.types.items() if kind in _PACKET_TYPES + LEGACY_TYPES)
        if not found:
            raise InputError(f"it has no event topic, only: {', '.join(sorted(self.types)[:10]) or 'nothing'}")
        matching = [name for name in found if not chosen or name.strip("/") == chosen.strip("/")]
        if len(matching) != 1:
            raise InputError(f"choose its event topic with --topic or bag_topic:= from {', '.join(found)}")
        return matching[0]

    def _nearest(self, kinds: tuple[str, ...], leave_out: tuple[str, ...] = ()) -> str:
        """The topic of such a type whose name is most like the event topic's."""
        names = sorted(name for name, kind in self.types.items() if kind in kinds and not name.endswith(leave_out))
        return max(
            names,
            key=lambda name: ("image_raw" in name, len(set(name.split("/")) & set(self.topic.split("/")))),
            default="",
        )

    def _sensor(self) -> tuple[Size, str, str]:
        problem = InputError("its event topic is empty")
        for _, data in self._storage.messages([self.topic]):
            try:
                if self._is_legacy:
                    array = decode_legacy(data, self._storage.is_ros1)
                    return array.size, array.frame, "legacy"
                packet = deserialise(topics.EVENTS.type, data, self._storage.is_ros1)
                return PacketStream().decode(packet).size, packet.header.frame_id, packet.encoding
            except InputError as error:
                problem = error
        raise problem

    def stored_samples(self) -> Iterator[Sample]:
        return self._merged(PacketStream())

    def readings(self, most_bytes: int, period_us: int) -> Iterator[Reading]:
        if self._encoding != "evt3":
            yield from super().readings(most_bytes, period_us)
            return
        stream, others = ForwardedStream(most_bytes, period_us), Packetiser()
        with error_context(self.path):
            for item in self._merged(stream):
                yield from [item] if isinstance(item, Piece) else others.add(item)
        yield from stream.finish()

    def _merged(self, stream: PacketStream) -> Iterator[Any]:
        extrinsics = Extrinsics()
        early: deque[tuple[str, Any]] = deque(maxlen=_MOST_EARLY)

        def sensor_time(stamp: int, is_drivers_own: bool = False) -> int:
            return stamp // 1000 if self._is_legacy else stream.sensor_time(stamp, is_drivers_own)

        follows_tf = self._has_tf and self.fixed_frame
        for topic, data in self._storage.messages(self._wanted | ({topics.TF.name} if follows_tf else set())):
            ours = []
            try:
                if topic == self.topic:
                    ours = self._events(stream, data)
                elif topic == topics.TF_STATIC.name:
                    extrinsics.add_transforms(deserialise(topics.TF_STATIC.type, data, self._storage.is_ros1))
                elif topic == topics.TF.name:
                    if self._is_legacy or stream.clock.is_set:
                        moves = deserialise(topics.TF.type, data, self._storage.is_ros1)
                        ours = extrinsics.new_poses(moves, self._frame, self.fixed_frame, sensor_time)
                else:
                    early.append((topic, deserialise(self.types[topic], data, self._storage.is_ros1)))
            except InputError as error:
                self.warn(f"a message was skipped: {error}")
            while early and (self._is_legacy or stream.clock.is_set):
                name, message = early.popleft()
                t = sensor_time(nanoseconds(message.header.stamp), topics.are_siblings(name, self.topic))
                if device := self._mounted_device(name):
                    yield from extrinsics.new_mountings(device, message.header.frame_id, self._frame)
                try:
                    yield from self._beside(name, message, t)
                except InputError as error:
                    self.warn(f"a message was skipped: {error}")
            yield from ours
        if stream.lost:
            self.warn(f"{stream.lost} event packets were lost when it was recorded")

    def _events(self, stream: PacketStream, data: bytes) -> list[Any]:
        if self._is_legacy:
            return [decode_legacy(data, self._storage.is_ros1).events]
        packet = deserialise(topics.EVENTS.type, data, self._storage.is_ros1)
        if (size := Size(packet.width, packet.height)) != self._stored_size:
            raise InputError(f"the sensor changes from {self._stored_size} to {size}")
        if isinstance(stream, ForwardedStream):
            return stream.forward(packet)
        decoded = stream.decode(packet)
        return [*decoded.triggers, decoded.events]

    def _mounted_device(self, topic: str) -> Device | None:
        if topic == self._image or topic in self._rgb_infos:
            return Device.RGB_CAMERA
        return Device.IMU if self.types[topic] == topics.IMU.type else None

    def _beside(self, topic: str, message: Any, t: int) -> Iterator[Sample]:
        kind = self.types[topic]
        if kind == topics.IMU.type:
            yield imu_from(message, t)
        elif kind == topics.ILLUMINANCE.type:
            yield Illuminance(t, message.illuminance)
        elif kind == topics.RGB_IMAGE.type:
            yield frame_from(message, t)
        elif kind == _COMPRESSED_IMAGE:
            yield Frame.of(t, decompressed(message.data), "bgr8")
        elif topic in self._annotations:
            yield Annotation(t, self._annotations[topic], message)
        else:
            for device, names in ((Device.EVENT_CAMERA, self._event_infos), (Device.RGB_CAMERA, self._rgb_infos)):
                if topic in names:
                    if problem := lens_problem(calibration_from(message, 0, device)):
                        self.warn(f"the calibration on {topic} is not used: {problem}")
                    yield calibration_from(message, t, device)
