"""A WHEELTEC N100 on a serial port."""

import time

from evbridge_ros.sources.fdilink import FdiLinkParser
from evbridge_ros.sources.worker import Sink, Worker
from evstream.extras import require
from evstream.health import WARN
from evstream.transport.clock import Clock

_TIMEOUT_SECONDS = 1.0


class SerialImu(Worker):
    name, severity = "IMU", WARN

    def __init__(self, sink: Sink, port: str, baud: int) -> None:
        super().__init__(sink)
        self._port, self._baud = port, baud

    def run(self) -> None:
        parser, clock = FdiLinkParser(), Clock()
        heard_at, frames, skipped = time.monotonic(), 0, 0
        with require("serial", "devices").Serial(self._port, self._baud, timeout=0.1, exclusive=True) as port:
            while not self.stopping.is_set():
                if samples := parser.feed(port.read(max(port.in_waiting, 64))):
                    clock.observe(samples[-1].t, self.sink.now())
                    for sample in samples:
                        self.sink.send(sample, clock.output_stamp(sample.t))
                    heard_at, frames, skipped, self.problem = (
                        time.monotonic(),
                        parser.frames,
                        parser.skipped_bytes,
                        "",
                    )
                elif time.monotonic() - heard_at > _TIMEOUT_SECONDS:
                    self.problem = self._likely_cause(parser.frames > frames, parser.skipped_bytes > skipped)

    def _likely_cause(self, has_frames: bool, has_bytes: bool) -> str:
        if has_frames:
            return f"{self._port} sends FDILink frames, but none of the IMU kind (0x40); enable it on the device"
        if has_bytes:
            return f"{self._port} sends bytes that are not FDILink; is it the N100, and its baud rate {self._baud}?"
        return f"{self._port} is silent; is the N100 powered?"
