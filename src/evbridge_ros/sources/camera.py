"""Live cameras, through neuromorphic-drivers."""

import time
from contextlib import closing
from dataclasses import fields
from typing import Any

import numpy as np

from evbridge_ros.parameters import BridgeParameters
from evbridge_ros.sources.source import Host, Source
from evbridge_ros.sources.worker import Sink, Worker
from evstream.codecs.evt3_encoder import Evt3Cutter
from evstream.errors import InputError
from evstream.events import Events, Size
from evstream.extras import require
from evstream.geometry.inivation import BUILT_IN_IMU, imu_samples
from evstream.health import Health
from evstream.messages.sensors import Reading
from evstream.samples import Frame, Illuminance, Sample, Trigger
from evstream.transport.clock import Clock
from evstream.transport.packetiser import Packetiser

_LIMITER_PERIOD_US = 200
_LUX_TIMES_COUNT = 854_670  # The EVK4's meter counts the time that its pixel takes to fill.
_LUX_SECONDS = 0.5
_MOST_BACKLOG = 256


def find_camera(settings: BridgeParameters) -> tuple[Any, Any]:
    """The one camera that is meant, as the library lists it, and its configuration."""
    drivers = require("neuromorphic_drivers", "devices")
    try:
        listed = drivers.list_devices()
    except RuntimeError as error:
        raise InputError(f"cannot look for cameras on USB: {_with_hint(error)}") from error
    meant = [device for device in listed if not settings.serial_number or device.serial == settings.serial_number]
    found = ", ".join(f"{device.name.value} {device.serial or device.error}" for device in listed)
    if len(meant) != 1:
        raise InputError(f"set serial_number to one of: {found}" if listed else "no event camera is plugged in")
    if meant[0].error:
        raise InputError(f"cannot open the {meant[0].name.value}: {_with_hint(meant[0].error)}")
    return meant[0], _configuration(getattr(drivers, meant[0].name.name.lower()), settings)


def _with_hint(error: object) -> str:
    is_denied = "access denied" in str(error).lower() or "permission" in str(error).lower()
    return f"{error}; run neuromorphic-drivers-install-udev-rules, and plug it in again" if is_denied else str(error)


def check_biases(listed: Any, settings: BridgeParameters) -> None:
    """Only an open camera tells its bounds, so it is opened with its own biases for a moment."""
    if not (values := settings.bias_values()):
        return
    drivers = require("neuromorphic_drivers", "devices")
    usual = getattr(drivers, listed.name.name.lower()).Configuration()
    try:
        with closing(drivers.open(configuration=usual, serial=listed.serial)) as device:
            all_bounds = device.biases_bounds()
    except RuntimeError as error:
        raise InputError(f"cannot open the {listed.name.value}: {_with_hint(error)}") from error
    for name, value in values.items():
        bounds = getattr(all_bounds, name, None)  # A switch has none.
        least, most = (bounds.minimum, bounds.maximum) if bounds else (0, 1)
        if not least <= value <= most:
            default = getattr(usual.biases, name)
            raise InputError(f"the bias {name} takes {least} to {most}, not {value}; its default is {default:d}")


def _configuration(module: Any, settings: BridgeParameters) -> Any:
    configuration = module.Configuration()
    if hasattr(configuration, "readout_frames_per_second"):
        # The library's Python default of 100 would put a DVXplorer's times on a grid of 10 ms.
        configuration.readout_frames_per_second = module.ReadoutFramesPerSecond.VARIABLE5000
    names = [bias.name for bias in fields(configuration.biases)]
    for name, value in settings.bias_values().items():
        if name not in names:
            raise InputError(f"this camera has no bias '{name}'; it has: {', '.join(names)}")
        setattr(configuration.biases, name, type(getattr(configuration.biases, name))(value))
    if settings.rate_limit:
        if not hasattr(configuration, "rate_limiter"):
            raise InputError("this camera has no rate limiter; set rate_limit to 0")
        configuration.rate_limiter = module.RateLimiter(
            _LIMITER_PERIOD_US, max(1, round(settings.rate_limit * _LIMITER_PERIOD_US / 1e6))
        )
    return configuration


class Camera(Worker):
    name = "camera"

    def __init__(self, sink: Sink, settings: BridgeParameters) -> None:
        super().__init__(sink)
        self._settings = settings
        self._identity, self._overflows, self._reported = "none", 0, 0
        self._checked_serial = ""

    def run(self) -> None:
        listed, configuration = find_camera(self._settings)
        if listed.serial != self._checked_serial:
            check_biases(listed, self._settings)
            self._checked_serial = listed.serial
        speaks_evt3 = not listed.name.name.startswith("INIVATION")
        drivers = require("neuromorphic_drivers", "devices")
        with closing(
            drivers.open(configuration=configuration, iterator_timeout=0.1, raw=speaks_evt3, serial=listed.serial)
        ) as device:
            self.sink.begin(Size(device.properties().width, device.properties().height))
            self._identity, self.problem = f"{listed.name.value} {listed.serial}", ""
            self._clock, self._lux_at = Clock(), 0.0
            self._cutter, self._packetiser = (
                Evt3Cutter(self._settings.max_packet_bytes),
                Packetiser(self._settings.max_packet_bytes),
            )
            has_meter = listed.name.name == "PROPHESEE_EVK4" and self._settings.light_meter == "camera"
            for status, packet in device:
                if self.stopping.is_set():
                    return
                if status.ring is not None and packet is not None:
                    # The library stamps a buffer with the wall clock, which ROS time may differ from.
                    arrival = self.sink.now() - round(status.delay() * 1e9)
                    (self._forward if speaks_evt3 else self._convert)(status.ring, packet, arrival)
                    if status.ring.backlog > _MOST_BACKLOG:
                        device.clear_backlog(0)
                        self._lose()
                if has_meter:
                    self._measure_light(device)

    def _forward(self, ring: Any, packet: bytes, arrival: int) -> None:
        if ring.overflow_indices:
            self._lose()
        pieces = self._cutter.cut(np.frombuffer(packet, "<u2", len(packet) // 2))
        if pieces:
            self._send(list(pieces), pieces[-1].end, arrival)

    def _convert(self, ring: Any, packet: Any, arrival: int) -> None:
        if packet.polarity_events_overflow_indices is not None:
            self._lose()
        samples: list[Sample] = []
        if packet.imu_events is not None and not self._settings.imu_port:
            samples += [BUILT_IN_IMU, *imu_samples(packet.imu_events)]
        if packet.trigger_events is not None:
            samples += [Trigger(t, channel, bool(edge)) for t, channel, edge in packet.trigger_events.tolist()]
        for frame in getattr(packet, "frames", ()):
            t = ((frame.exposure_start_t or frame.start_t) + (frame.exposure_end_t or frame.t)) // 2
            samples.append(Frame.of(t, (frame.pixels >> 8).astype(np.uint8), "mono8"))
        if packet.polarity_events is not None:
            samples.append(Events.of(*(packet.polarity_events[name] for name in ("t", "x", "y", "on"))))
        readings = [reading for sample in samples for reading in self._packetiser.add(sample)]
        self._send(readings + self._packetiser.finish(), ring.current_t, arrival)

    def _send(self, readings: list[Reading], latest: int, arrival: int) -> None:
        self._clock.observe(latest, arrival)
        for reading in readings:
            self.sink.send(reading, self._clock.to_stamp(reading.t))

    def _lose(self) -> None:
        self._overflows += 1
        self.sink.skip()

    def _measure_light(self, device: Any) -> None:
        """One register read. The library's own thread goes on filling its ring of events."""
        if time.monotonic() - self._lux_at > _LUX_SECONDS:
            self._lux_at = time.monotonic()
            try:
                count = device.illuminance()
            except RuntimeError:  # The reading is not valid yet. An unplugged camera shows in its events.
                return
            if count:
                self.sink.send(Illuminance(0, _LUX_TIMES_COUNT / count), self.sink.now())

    def describe(self, health: Health) -> None:
        super().describe(health)
        health.values |= {"camera": self._identity, "overflows": self._overflows}
        if self._overflows > self._reported:
            health.report("camera: events are being dropped; lower rate_limit or raise the thresholds")
        self._reported = self._overflows


class CameraSource(Source):
    def check(self) -> None:
        check_biases(find_camera(self.settings)[0], self.settings)

    def start(self, host: Host, sink: Sink) -> Camera:
        return Camera(sink, self.settings)
