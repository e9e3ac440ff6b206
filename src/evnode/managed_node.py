"""A lifecycle node that starts itself, with checked parameters and diagnostics."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import fields, replace
from typing import Any, Generic, TypeVar

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn

from evnode.links import Publisher, Subscription
from evnode.parameters import Parameters, constraint
from evnode.scheduling import POLL_SECONDS, Timer
from evstream.errors import InputError
from evstream.health import Health
from evstream.messages import topics
from evstream.messages.common import Topic, header

P = TypeVar("P", bound=Parameters)
_LOOK_SECONDS = 0.2
_BUSY_SECONDS, _IDLE_SECONDS = 0.02, 0.1


class ManagedNode(LifecycleNode, Generic[P]):
    """Subclasses fill in `prepare`, `start` and `describe`.

    What `prepare` makes lasts until cleanup, and what `start` makes until deactivation.
    """

    def __init__(self, name: str, kind: type[P]) -> None:
        super().__init__(name)
        self._kind = kind
        self._is_configured = False
        self.discovered_at = 0.0  # The monotonic time by which DDS has found all who were there first.
        self._wall_timers: list[Timer] = []
        self.undo_prepare, self.undo_start = ExitStack(), ExitStack()
        self._links: list[Subscription] = []
        self._problems: list[str] = []
        for own in fields(kind):
            descriptor = ParameterDescriptor(
                description=own.metadata["description"], additional_constraints=constraint(own), dynamic_typing=True
            )
            self.declare_parameter(own.name, own.default, descriptor)
        self.settings: P = kind(**{own.name: self.get_parameter(own.name).value for own in fields(kind)})
        self.add_on_set_parameters_callback(self._on_set)

    def prepare(self) -> None:
        """Load what is slow, and make the publishers."""

    def start(self) -> None:
        """Subscribe, and start timers."""

    def describe(self, health: Health) -> None:
        """Called once a second while active."""

    def retune(self, settings: P) -> None:
        """Take changed live parameters, or raise `InputError` to refuse them."""

    def advertise(self, topic: Topic, depth: int = 10) -> Publisher:
        publisher = Publisher(self, topic, depth)
        self.undo_prepare.callback(publisher.close)
        return publisher

    def listen(
        self,
        topic: Topic,
        callback: Callable[[bytes, int], None],
        depth: int,
        wanted: Callable[[], bool] = lambda: True,
    ) -> Subscription:
        link = Subscription(self, topic, callback, depth, wanted)
        self._links.append(link)
        self.undo_start.callback(link.close)
        self.undo_start.callback(self._links.remove, link)
        return link

    def every(self, seconds: float, callback: Callable[[], None]) -> None:
        """In real time, so that it goes on while simulated time stands still."""
        self._wall_timers.append(timer := Timer(seconds, callback, time.monotonic() + seconds))
        self.undo_start.callback(self._wall_timers.remove, timer)

    def work(self) -> float:
        """Take what has arrived and do what is due. Returns how long it is then fine to sleep."""
        deadline, is_busy = time.monotonic() + _BUSY_SECONDS, True
        while is_busy and time.monotonic() < deadline:
            # Each round, the topics with many small messages catch up with one event packet.
            is_busy = sum(link.take(1 if link.topic == topics.EVENTS else 4) for link in self._links) > 0
        now = time.monotonic()
        for timer in list(self._wall_timers):
            timer.run_if_due(now)
        return 0 if is_busy else self.sleep_time()

    def sleep_time(self) -> float:
        """The seconds for which messages may wait."""
        return POLL_SECONDS if self._links else _IDLE_SECONDS

    def on_configure(self, state: Any) -> Any:
        self._diagnostics = self.advertise(topics.DIAGNOSTICS)
        self._is_configured = self._attempt(self.prepare, self.undo_prepare)
        return super().on_configure(state) if self._is_configured else TransitionCallbackReturn.FAILURE

    def on_activate(self, state: Any) -> Any:
        super().on_activate(state)
        self.every(1.0, self.diagnose)
        self.every(_LOOK_SECONDS, self._look)
        return (
            TransitionCallbackReturn.SUCCESS
            if self._attempt(self.start, self.undo_start)
            else TransitionCallbackReturn.FAILURE
        )

    def on_deactivate(self, state: Any) -> Any:
        self.undo_start.close()
        return super().on_deactivate(state)

    def on_cleanup(self, state: Any) -> Any:
        self.undo_prepare.close()
        self._is_configured = False
        return super().on_cleanup(state)

    def on_shutdown(self, state: Any) -> Any:
        self.undo_start.close()
        return self.on_cleanup(state)

    def _attempt(self, step: Callable[[], None], undo: ExitStack) -> bool:
        try:
            step()
        except Exception as error:  # rclpy would swallow it without a word.
            self.get_logger().error(str(error) if isinstance(error, InputError) else repr(error))
            undo.close()
            return False
        return True

    def _look(self) -> None:
        for link in self._links:
            link.look()

    def _on_set(self, parameters: list[Any]) -> Any:
        ours = {own.name: own for own in fields(self._kind)}
        changes = {parameter.name: parameter.value for parameter in parameters if parameter.name in ours}
        try:
            settings = replace(self.settings, **changes)
            if self._is_configured and changes:
                if fixed := [name for name in changes if not ours[name].metadata["live"]]:
                    raise InputError(f"{fixed[0]} can change only while the node is unconfigured")
                self.retune(settings)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self.settings = settings
        return SetParametersResult(successful=True)

    def diagnose(self) -> None:
        health = Health()
        self.describe(health)
        for problem in set(health.problems) - set(self._problems):
            self.get_logger().warning(problem, throttle_duration_sec=2.0)
        self._problems = health.problems
        name = self.get_fully_qualified_name()
        status = {
            "level": health.level,
            "name": name,
            "message": "; ".join(health.problems) or "OK",
            "hardware_id": name,
            "values": [{"key": key, "value": str(value)} for key, value in health.values.items()],
        }
        self._diagnostics.publish({"header": header(self.get_clock().now().nanoseconds, ""), "status": [status]})
