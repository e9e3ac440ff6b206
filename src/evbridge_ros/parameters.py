"""The bridge's and the recorder's parameters."""

import re
from dataclasses import dataclass
from pathlib import Path

from evnode.parameters import Parameters, mountings_in, parameter
from evstream.errors import InputError
from evstream.events import Size
from evstream.geometry.lens import pinhole, read_calibration
from evstream.geometry.overrides import Overrides
from evstream.messages.common import Topic
from evstream.messages.sensors import DEFAULT_PACKET_BYTES
from evstream.samples import Calibration


@dataclass(frozen=True)
class BridgeParameters(Parameters):
    source: str = parameter("", "A recording's path, 'camera', or 'legacy' for a live EventArray topic.")
    bag_topic: str = parameter("", "The event topic to take, from a bag or a legacy driver that has several.")
    overlay_topics: str = parameter("", "Image topics in a bag that are not a camera's. A launch names the nodes' own.")
    rate: float = parameter(1.0, "A recording's speed.", (0.01, 100))
    loop: bool = parameter(False, "Start a recording again when it ends.")
    wait_for: str = parameter(
        "", "A recording starts once these nodes, such as 'gesture layout', take events; empty for anyone."
    )
    publish_clock: bool = parameter(False, "Publish a recording's time on /clock.")
    max_packet_bytes: int = parameter(DEFAULT_PACKET_BYTES, "The most event data in one packet.", (1000, 16_000_000))
    publish_tf: bool = parameter(True, "Publish the static transforms below event_camera_link.")
    frame_prefix: str = parameter("", "Put before every frame's name.")
    calibration: str = parameter("", "The event camera's camera_info YAML.")
    focal_length_mm: float = parameter(
        0.0, "With pixel_pitch_um, a rough calibration where there is no file.", (0, 1000)
    )
    pixel_pitch_um: float = parameter(0.0, "The distance between the sensor's pixels.", (0, 1000))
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
        if self.light_meter == "modbus" and not self.light_device:
            raise InputError("light_meter is modbus, so light_device must name its serial port")
        if self.focal_length_mm and not self.pixel_pitch_um:
            raise InputError("focal_length_mm also needs pixel_pitch_um")

    def overrides(self, size: Size) -> Overrides:
        """For a sensor of this size."""
        return Overrides(self._calibration(size), mountings_in(self.imu_pose, self.rgb_pose))

    def bias_values(self) -> dict[str, int]:
        try:
            pairs = [item.split("=") for item in self.biases.split(",") if item.strip()]
            return {name.strip(): int(value) for name, value in pairs}
        except ValueError as error:
            raise InputError(f"biases must be like 'diff_on=20, diff_off=20', not {self.biases!r}") from error

    def _calibration(self, size: Size) -> Calibration | None:
        if not self.calibration:
            return pinhole(size, 1000 * self.focal_length_mm / self.pixel_pitch_um) if self.focal_length_mm else None
        calibration = read_calibration(Path(self.calibration).expanduser())
        if calibration.size != size:
            raise InputError(f"the calibration {self.calibration} is for {calibration.size}, and the sensor is {size}")
        return calibration


@dataclass(frozen=True)
class RecorderParameters(Parameters):
    bag: str = parameter("", "The folder to write, which must not exist.")
    result_topics: str = parameter("", "What to record beside the sensors, each as name:type or name:type:latched.")

    @classmethod
    def recording(cls, bag: str, results: list[Topic]) -> "RecorderParameters":
        return cls(bag, " ".join(f"{own.name}:{own.type}{':latched' if own.latched else ''}" for own in results))

    def results(self) -> list[Topic]:
        topics = []
        for entry in self.result_topics.split():
            if not (match := re.fullmatch(r"([\w/]+):(\w+/msg/\w+)(:latched)?", entry)):
                raise InputError(f"result_topics takes entries like chatter:std_msgs/msg/String, not {entry!r}")
            topics.append(Topic(match[1], match[2], bool(match[3])))
        return topics
