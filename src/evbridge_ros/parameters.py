"""The bridge's and the recorder's parameters."""

import re
from dataclasses import dataclass

from evnode.parameters import LensParameters, Parameters, mountings_in, parameter
from evstream.errors import InputError
from evstream.events import Size
from evstream.geometry.frames import ODOM
from evstream.geometry.overrides import Overrides
from evstream.messages.common import Topic
from evstream.messages.sensors import DEFAULT_PACKET_BYTES


@dataclass(frozen=True)
class BridgeParameters(LensParameters):
    source: str = parameter("", "A recording's path, 'camera', or 'legacy' for a live EventArray topic.")
    bag_topic: str = parameter("", "The event topic to take, from a bag or a legacy driver that has several.")
    overlay_topics: str = parameter("", "Image topics in a bag that are not a camera's. A launch names the nodes' own.")
    time_unit: str = parameter(
        "", "Of a recording's times, where it does not say or is wrong.", choices=("", "s", "ms", "us", "ns")
    )
    size: str = parameter("", "A recording's sensor, such as '346x260', where it does not say or is wrong.")
    rate: float = parameter(1.0, "A recording's speed.", (0.01, 100))
    loop: bool = parameter(False, "Start a recording again when it ends.")
    wait_for: str = parameter(
        "", "A recording starts once these nodes, such as 'gesture layout', take events; empty for anyone."
    )
    publish_clock: bool = parameter(False, "Publish a recording's time on /clock.")
    max_packet_bytes: int = parameter(DEFAULT_PACKET_BYTES, "The most event data in one packet.", (1000, 16_000_000))
    publish_tf: bool = parameter(True, "Publish the static transforms below event_camera_link.")
    fixed_frame: str = parameter(
        ODOM, "With publish_tf, replay a bag's poses of the camera in this frame; empty for none."
    )
    frame_prefix: str = parameter("", "Put before every frame's name.")
    imu_pose: str = parameter("", "'x y z roll pitch yaw' of imu_link in event_camera_link.")
    rgb_pose: str = parameter("", "The same for camera_optical_frame.")
    serial_number: str = parameter("", "Which camera to open, where several are plugged in.")
    biases: str = parameter("", "Such as 'diff_on=20, diff_off=20', by the names of neuromorphic-drivers.")
    rate_limit: float = parameter(0.0, "A Prophesee camera's most events per second; 0 for no limit.", (0, 1e9))
    imu_port: str = parameter("", "The serial port of a WHEELTEC N100, which then replaces a built-in IMU.")
    imu_baud: int = parameter(921_600, "Its baud rate.", (1200, 4_000_000))
    light_meter: str = parameter(
        "camera", "Where illuminance comes from; only an EVK4 has its own.", choices=("camera", "iio", "modbus", "none")
    )
    light_device: str = parameter(
        "", "The IIO device's name or folder (empty for the only one), or the Modbus serial port."
    )
    modbus_baud: int = parameter(9600, "The probe's baud rate.", (1200, 1_000_000))
    modbus_address: int = parameter(1, "Its address.", (1, 247))
    modbus_register: int = parameter(0, "Its first holding register.", (0, 65535))
    modbus_registers: int = parameter(2, "How many registers hold the value, high word first.", (1, 2))
    modbus_scale: float = parameter(1.0, "Lux per count.", (1e-6, 1e6))

    def __post_init__(self) -> None:
        super().__post_init__()
        mountings_in(self.imu_pose, self.rgb_pose)
        self.bias_values()
        self.sensor_size()
        if self.light_meter == "modbus" and not self.light_device:
            raise InputError("light_meter is modbus, so light_device must name its serial port")

    def overrides(self, size: Size) -> Overrides:
        """For a sensor of this size."""
        return Overrides(self.calibration_for(size), mountings_in(self.imu_pose, self.rgb_pose))

    def bias_values(self) -> dict[str, int]:
        try:
            pairs = [item.split("=") for item in self.biases.split(",") if item.strip()]
            return {name.strip(): int(value) for name, value in pairs}
        except ValueError as error:
            raise InputError(f"biases must be like 'diff_on=20, diff_off=20', not {self.biases!r}") from error

    def sensor_size(self) -> Size | None:
        if not self.size:
            return None
        if not (match := re.fullmatch(r"(\d{1,9})x(\d{1,9})", self.size.lower())):
            raise InputError(f"size must be like '346x260', not {self.size!r}")
        return Size(int(match[1]), int(match[2])).checked()


@dataclass(frozen=True)
class RecorderParameters(Parameters):
    bag: str = parameter("", "The folder to write, which must not exist.")
    result_topics: str = parameter("", "What to record beside the sensors, each as name:type or name:type:latched.")

    @classmethod
    def recording(cls, bag: str, results: list[Topic]) -> "RecorderParameters":
        entries = (f"{own.name}:{own.type}{':latched' if own.latched else ''}" for own in results)
        return cls(bag=bag, result_topics=" ".join(entries))

    def results(self) -> list[Topic]:
        topics = []
        for entry in self.result_topics.split():
            if not (match := re.fullmatch(r"([\w/]+):(\w+/msg/\w+)(:latched)?", entry)):
                raise InputError(f"result_topics takes entries like chatter:std_msgs/msg/String, not {entry!r}")
            topics.append(Topic(match[1], match[2], bool(match[3])))
        return topics
