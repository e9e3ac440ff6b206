"""A source of readings with a thread of its own, so that no device can block another."""

import threading
from abc import ABC, abstractmethod
from typing import Protocol

from evstream.errors import one_line
from evstream.events import Size
from evstream.health import ERROR, Health
from evstream.messages.sensors import Reading

_RETRY_SECONDS = 1.0


class Sink(Protocol):
    """Where readings go. Any thread may call it."""

    def begin(self, size: Size) -> None:
        """An event stream starts, or starts anew."""

    def skip(self) -> None:
        """Events were lost."""

    def send(self, reading: Reading, stamp: int) -> None: ...

    def now(self) -> int: ...


class Worker(ABC):
    name: str
    severity = ERROR

    def __init__(self, sink: Sink) -> None:
        self.sink = sink
        self.stopping = threading.Event()
        self.problem = ""
        self._thread = threading.Thread(target=self._keep_running, daemon=True)

    @abstractmethod
    def run(self) -> None:
        """Deliver readings until `stopping` is set. After an exception, it is called again."""

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self.stopping.set()
        self._thread.join(3)

    def _keep_running(self) -> None:
        while not self.stopping.is_set():
            try:
                self.run()
            except BaseException as error:  # Whatever a device's library raises, a Rust panic too, the bridge stays up.
                self.problem = f"{one_line(error)}; trying again"
            self.stopping.wait(_RETRY_SECONDS)

    def describe(self, health: Health) -> None:
        if self.problem:
            health.report(f"{self.name}: {self.problem}", self.severity)
