"""FDILink, the serial protocol of the WHEELTEC N100."""

import binascii
import math
import struct

from evstream.samples import Imu

_START, _END = 0xFC, 0xFD
_IMU, _AHRS = 0x40, 0x41
_PAYLOADS = {_IMU: struct.Struct("<12fq"), _AHRS: struct.Struct("<10fq")}
_HEADER = 7


def reflected_crc(data: bytes | bytearray, polynomial: int, start: int) -> int:
    crc = start
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (polynomial if crc & 1 else 0)
    return crc


class FdiLinkParser:
    """Takes bytes cut anywhere. Samples are on ROS's axes and on the device's own clock."""

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._orientation: tuple[float, ...] | None = None
        self.frames = self.skipped_bytes = 0

    def feed(self, data: bytes) -> list[Imu]:
        buffer, samples = self._buffer, []
        buffer += data
        while len(buffer) >= _HEADER:
            length = _HEADER + buffer[2] + 1
            has_header = buffer[0] == _START and reflected_crc(buffer[:4], 0x8C, 0) == buffer[4]
            if has_header and len(buffer) < length:
                break
            payload = bytes(buffer[_HEADER : length - 1]) if has_header else b""
            if (
                has_header
                and buffer[length - 1] == _END
                and binascii.crc_hqx(payload, 0) == int.from_bytes(buffer[5:7], "big")
            ):
                self.frames += 1
                samples += self._samples(buffer[1], payload)
                del buffer[:length]
            else:
                # There is no escaping, so the next frame may begin anywhere.
                self.skipped_bytes += 1
                del buffer[0]
        return samples

    def _samples(self, kind: int, payload: bytes) -> list[Imu]:
        if kind not in _PAYLOADS or len(payload) != _PAYLOADS[kind].size:
            return []
        *values, t = _PAYLOADS[kind].unpack(payload)
        if kind == _AHRS:
            # From forward-right-down in north-east-down to forward-left-up in east-north-up.
            w, x, y, z = (value * math.sqrt(0.5) for value in values[6:10])
            self._orientation = x + y, x - y, w - z, w + z
            return []
        return [Imu(t, (values[0], -values[1], -values[2]), (values[3], -values[4], -values[5]), self._orientation)]
