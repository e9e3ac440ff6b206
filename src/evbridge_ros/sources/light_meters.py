"""Illuminance from a Linux IIO sensor or a Modbus RTU probe."""

import struct
from pathlib import Path

from evbridge_ros.parameters import BridgeParameters
from evbridge_ros.sources.fdilink import reflected_crc
from evbridge_ros.sources.worker import Sink, Worker
from evstream.errors import InputError
from evstream.extras import require
from evstream.health import WARN
from evstream.samples import Illuminance

_PERIOD_SECONDS = 0.2
_IIO_DEVICES = Path("/sys/bus/iio/devices")
_READ_HOLDING = 3


class _LightMeter(Worker):
    name, severity = "light meter", WARN

    def __init__(self, sink: Sink, settings: BridgeParameters) -> None:
        super().__init__(sink)
        self._settings = settings

    def _deliver(self, lux: float) -> None:
        self.problem = ""
        self.sink.send(Illuminance(0, lux), self.sink.now())
        self.stopping.wait(_PERIOD_SECONDS)


class IioMeter(_LightMeter):
    def run(self) -> None:
        folder = self._folder()

        def value(ending: str) -> float | None:
            return next((float(file.read_text()) for file in sorted(folder.glob(f"in_illuminance*_{ending}"))), None)

        while not self.stopping.is_set():
            if (lux := value("input")) is None:
                if (raw := value("raw")) is None:
                    raise InputError(f"{folder} measures no illuminance")
                lux = (raw + (value("offset") or 0)) * (value("scale") or 1)
            self._deliver(lux)

    def _folder(self) -> Path:
        wanted = self._settings.light_device
        if wanted.startswith("/"):
            return Path(wanted)
        meters = {
            file.parent: (file.parent / "name").read_text().strip() for file in _IIO_DEVICES.glob("*/in_illuminance*")
        }
        matching = [folder for folder, name in meters.items() if wanted in ("", name)]
        if len(matching) != 1:
            raise InputError(
                f"set light_device to one of: {', '.join(meters.values())}"
                if meters
                else "no IIO light sensor is present"
            )
        return matching[0]


def with_modbus_crc(frame: bytes) -> bytes:
    return frame + reflected_crc(frame, 0xA001, 0xFFFF).to_bytes(2, "little")


class ModbusMeter(_LightMeter):
    def run(self) -> None:
        settings = self._settings
        request = struct.pack(
            ">BBHH", settings.modbus_address, _READ_HOLDING, settings.modbus_register, settings.modbus_registers
        )
        with require("serial", "devices").Serial(
            settings.light_device, settings.modbus_baud, timeout=0.5, exclusive=True
        ) as port:
            while not self.stopping.is_set():
                port.reset_input_buffer()
                port.write(with_modbus_crc(request))
                reply = port.read(5 + 2 * settings.modbus_registers)
                if len(reply) < 5 or reply != with_modbus_crc(reply[:-2]) or reply[0] != request[0]:
                    raise InputError(f"no valid reply from address {request[0]} at {settings.modbus_baud} baud")
                if reply[1] != _READ_HOLDING:
                    raise InputError(f"the probe refuses register {settings.modbus_register} with exception {reply[2]}")
                self._deliver(int.from_bytes(reply[3:-2], "big") * settings.modbus_scale)
