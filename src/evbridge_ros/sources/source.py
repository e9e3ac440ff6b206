"""What the bridge asks of a source of events, and what it offers one."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Protocol

from evbridge_ros.parameters import BridgeParameters
from evbridge_ros.sources.worker import Sink
from evstream.health import Health
from evstream.messages.common import Topic


class Part(Protocol):
    """Something that runs while the bridge is active. A `Worker` is started and stopped with it."""

    def describe(self, health: Health) -> None: ...


class Player(Protocol):
    def pause(self) -> None: ...

    def resume(self) -> None: ...

    def seek(self, seconds: float) -> None:
        """Raises `InputError` for a time outside the recording."""


class Host(Protocol):
    """The bridge node, as far as sources use it. They do not import rclpy, so a launch's check can load them."""

    discovered_at: float

    def every(self, seconds: float, callback: Callable[[], None]) -> None: ...

    def listen(self, topic: Topic, callback: Callable[[bytes, int], None], depth: int) -> Any: ...

    def get_topic_names_and_types(self) -> list[tuple[str, list[str]]]: ...

    def awaited(self) -> str: ...

    def publish_clock(self, stamp: int) -> None: ...

    def offer_services(self, player: Player) -> None: ...


class Source(ABC):
    """Made as the bridge is configured. It raises `InputError` for settings that can never work."""

    is_live = True  # An IMU and a light meter may run beside it, and it has no time of its own for /clock.

    def __init__(self, settings: BridgeParameters) -> None:
        self.settings = settings

    def check(self) -> None:  # noqa: B027
        """Raise `InputError` for what should stop a launch, though a running bridge would keep trying."""

    @abstractmethod
    def start(self, host: Host, sink: Sink) -> Part: ...
