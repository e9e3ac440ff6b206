"""Every source that the bridge has."""

from evbridge_ros.parameters import BridgeParameters
from evbridge_ros.sources.camera import CameraSource
from evbridge_ros.sources.legacy_relay import LegacySource
from evbridge_ros.sources.light_meters import IioMeter, ModbusMeter
from evbridge_ros.sources.replay import RecordingSource
from evbridge_ros.sources.serial_imu import SerialImu
from evbridge_ros.sources.source import Source
from evbridge_ros.sources.worker import Sink, Worker
from evstream.errors import InputError

# By the value of `source`. Any other value is a recording's path.
SOURCES: dict[str, type[Source]] = {"camera": CameraSource, "legacy": LegacySource}
_LIGHT_METERS = {"iio": IioMeter, "modbus": ModbusMeter}


def open_source(settings: BridgeParameters) -> Source:
    if not settings.source:
        raise InputError(f"set the parameter source to a recording's path, or one of: {', '.join(SOURCES)}")
    return SOURCES.get(settings.source, RecordingSource)(settings)


def side_sensors(sink: Sink, settings: BridgeParameters) -> list[Worker]:
    """The devices that run beside a live source."""
    workers: list[Worker] = []
    if settings.imu_port:
        workers.append(SerialImu(sink, settings.imu_port, settings.imu_baud))
    if meter := _LIGHT_METERS.get(settings.light_meter):
        workers.append(meter(sink, settings))
    return workers
