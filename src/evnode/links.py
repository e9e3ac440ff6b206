"""Publishers and subscriptions that carry serialised messages."""

import importlib
import time
from collections.abc import Callable
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from evstream.errors import InputError
from evstream.messages.common import Fields, Topic
from evstream.messages.serialisation import compile_message, serialise


def message_class(kind: str) -> Any:
    package, _, name = kind.split("/")
    try:
        return getattr(importlib.import_module(f"{package}.msg"), name)
    except ImportError as error:
        raise InputError(f"the ROS package {package} is not installed or not sourced") from error


def _qos(depth: int, latched: bool, reliable: bool = True) -> Any:
    return QoSProfile(
        depth=depth,
        reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
    )


class Publisher:
    def __init__(self, node: Any, topic: Topic, depth: int) -> None:
        self._node, self._type = node, topic.type
        compile_message(topic.type)
        qos = _qos(1 if topic.latched else depth, topic.latched)
        quiet = PublisherEventCallbacks(use_default_callbacks=False)
        self._publisher = node.create_publisher(message_class(topic.type), topic.name, qos, event_callbacks=quiet)

    @property
    def listeners(self) -> int:
        return self._publisher.get_subscription_count()

    def publish(self, fields: Fields | bytes) -> None:
        self._publisher.publish(serialise(self._type, fields))

    def publish_message(self, message: Any) -> None:
        """An instance of rclpy's own class."""
        self._publisher.publish(message)

    def close(self) -> None:
        self._node.destroy_publisher(self._publisher)


class _NeverByExecutor(ReentrantCallbackGroup):
    def can_execute(self, entity: Any) -> bool:
        return False


class Subscription:
    """Reliable when every publisher is, else best effort. `look` follows changes among them.

    Messages are fetched with `take`: an executor would spend ten times as long on each.
    The callback gets a message's bytes, and the nanoseconds for which it has waited in our queue.
    """

    def __init__(
        self, node: Node, topic: Topic, callback: Callable[[bytes, int], None], depth: int, wanted: Callable[[], bool]
    ) -> None:
        self._node, self.topic, self._callback, self._depth, self._wanted = (node, topic, callback, depth, wanted)
        self.name = node.resolve_topic_name(topic.name)
        self._subscription: Any = None
        self._choice: tuple[bool, bool] | None = None
        self._publishers: list[Any] = []
        self.look()

    def look(self) -> None:
        self._publishers = self._node.get_publishers_info_by_topic(self.name, no_mangle=False) if self._wanted() else []
        offers = [publisher.qos_profile for publisher in self._publishers if publisher.topic_type == self.topic.type]
        reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
        latched = self.topic.latched and all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
        choice = (latched, reliable) if self._wanted() else None
        # A best-effort publisher that has gone is likely to return, so its choice stands.
        if choice != self._choice and (offers or not choice or not self._choice):
            self.close()
            self._choice = choice
            if choice:
                self._subscription = self._node.create_subscription(
                    message_class(self.topic.type), self.name, lambda _: None, _qos(self._depth, *choice),
                    callback_group=_NeverByExecutor(),
                    event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False), raw=True,
                )  # fmt: skip

    def take(self, most: int) -> int:
        """Hands on up to `most` waiting messages. Returns how many that was."""
        for count in range(most):
            if not (taken := self._next()):
                return count
            data, info = taken
            self._callback(data, time.time_ns() - info["received_timestamp"] if info["received_timestamp"] else 0)
        return most

    def discard_waiting(self) -> int:
        return next((count for count in range(self._depth) if not self._next()), self._depth)

    def _next(self) -> Any:
        return self._subscription and self._subscription.handle.take_message(self._subscription.msg_type, True)

    def why_silent(self) -> str:
        """The likeliest reason that nothing arrives."""
        kinds = {publisher.topic_type for publisher in self._publishers}
        if self.topic.type in kinds:
            return f"{self.name} has a publisher, but nothing arrives"
        if kinds:
            return f"{self.name} carries {', '.join(sorted(kinds))}, not {self.topic.type}"
        others = [
            name for name, own in self._node.get_topic_names_and_types() if self.topic.type in own and name != self.name
        ]
        return f"nobody publishes {self.name}" + (f"; did you mean {' or '.join(others[:3])}?" if others else "")

    def close(self) -> None:
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        self._subscription = self._choice = None
