"""A lifecycle node with polled subscriptions, timers and diagnostics."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any, TypeVar

from rclpy.lifecycle import TransitionCallbackReturn

from evnode.configured_node import ConfiguredNode
from evnode.links import Publisher, Subscription
from evnode.parameters import Parameters
from evnode.problem_log import ProblemLog
from evnode.scheduling import POLL_SECONDS, Timer
from evstream.health import Health
from evstream.messages import topics
from evstream.messages.common import Topic, header

P = TypeVar("P", bound=Parameters)
_LOOK_SECONDS = 0.2
_BUSY_SECONDS, _IDLE_SECONDS = 0.02, 0.1


class ManagedNode(ConfiguredNode[P]):
    """Subclasses fill in `prepare`, `start` and `describe`.

    What `prepare` makes lasts until cleanup, and what `start` makes until deactivation.
    """

    def __init__(self, name: str, kind: type[P]) -> None:
        super().__init__(name, kind)
        self.discovered_at = 0.0  # The monotonic time by which DDS has found all who were there first.
        self._wall_timers: list[Timer] = []
        self.undo_prepare, self.undo_start = ExitStack(), ExitStack()
        self._links: list[Subscription] = []
        self._log = ProblemLog(lambda problem: self.get_logger().warning(problem))

    def prepare(self) -> None:
        """Load what is slow, and make the publishers."""

    def start(self) -> None:
        """Subscribe, and start timers."""

    def describe(self, health: Health) -> None:
        """Called once a second while active."""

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
        guarded = partial(self.guard.call, f"a message on {self.resolve_topic_name(topic.name)}", callback)
        link = Subscription(self, topic, guarded, depth, wanted)
        self._links.append(link)
        self.undo_start.callback(link.close)
        self.undo_start.callback(self._links.remove, link)
        return link

    def every(self, seconds: float, callback: Callable[[], None]) -> None:
        """In real time, so that it goes on while simulated time stands still."""
        guarded = partial(self.guard.call, "a timer", callback)
        self._wall_timers.append(timer := Timer(seconds, guarded, time.monotonic() + seconds))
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
        self.is_configured = self._attempt(self.prepare, self.undo_prepare)
        return super().on_configure(state) if self.is_configured else TransitionCallbackReturn.FAILURE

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
        self.is_configured = False
        return super().on_cleanup(state)

    def on_shutdown(self, state: Any) -> Any:
        self.undo_start.close()
        return self.on_cleanup(state)

    def _attempt(self, step: Callable[[], None], undo: ExitStack) -> bool:
        if reason := self.guard.refusal(step):  # rclpy would swallow an error without a word.
            self.get_logger().error(reason)
            self.forget_live_settings()
            undo.close()
        return not reason

    def _look(self) -> None:
        for link in self._links:
            link.look()

    def diagnose(self) -> None:
        health = Health()
        self.guard.call("diagnostics", self.describe, health)
        for problem in (self.respawn_state.problem, *(link.wrong_type for link in self._links)):
            if problem and not any(problem in said for said in health.problems):
                health.report(problem)
        self.guard.describe(health)
        self._log.note(health.problems, time.monotonic())
        name = self.get_fully_qualified_name()
        status = {
            "level": health.level,
            "name": name,
            "message": "; ".join(health.problems) or "OK",
            "hardware_id": name,
            "values": [{"key": key, "value": str(value)} for key, value in health.values.items()],
        }
        self._diagnostics.publish({"header": header(self.get_clock().now().nanoseconds, ""), "status": [status]})
