"""Publishers and subscriptions that carry serialised messages."""

import importlib
import time
from collections.abc import Callable
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSPolicyKind, QoSProfile, ReliabilityPolicy
from rclpy.qos_overriding_options import QoSOverridingOptions

from evnode.rclpy_internals import (
    PublisherEventCallbacks,
    SubscriptionEventCallbacks,
    given_parameters,
    take_serialised,
)
from evnode.scheduling import QueueDelay
from evstream.errors import InputError
from evstream.messages.common import Fields, Topic
from evstream.messages.serialisation import compile_message, serialise
from evstream.messages.topics import COMPRESSED_RGB_IMAGE, RGB_IMAGE

_QUIET_LOOKS = 10


def message_class(kind: str) -> Any:
    package, _, name = kind.split("/")
    try:
        return getattr(importlib.import_module(f"{package}.msg"), name)
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"{kind} is missing: the ROS package {package} is not installed, not sourced or too old"
        ) from error


def _qos(depth: int, latched: bool, reliable: bool = True) -> Any:
    return QoSProfile(
        depth=depth,
        reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
    )


def _overrides(node: Node, name: str, side: str) -> Any:
    """Only the policies that the user gives: a declared one is fixed, and could not follow the publishers."""
    given = given_parameters(node, f"qos_overrides.{name}.{side}.")
    kinds = [kind for kind in QoSPolicyKind if kind.name.lower() in given]
    return QoSOverridingOptions(kinds) if kinds else None


class Publisher:
    def __init__(self, node: Any, topic: Topic, depth: int) -> None:
        self._node, self._type = node, topic.type
        compile_message(topic.type)
        qos = _qos(1 if topic.latched else depth, topic.latched)
        self._publisher = node.create_publisher(
            message_class(topic.type), topic.name, qos,
            event_callbacks=PublisherEventCallbacks(use_default_callbacks=False),
            qos_overriding_options=_overrides(node, node.resolve_topic_name(topic.name), "publisher"),
        )  # fmt: skip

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
    `topic` and `name` are those that it reads now, since pictures may also come compressed.
    """

    def __init__(
        self, node: Node, topic: Topic, callback: Callable[[bytes, int], None], depth: int, wanted: Callable[[], bool]
    ) -> None:
        self._node, self._callback, self._depth, self._wanted = node, callback, depth, wanted
        self.topic, self.name = topic, node.resolve_topic_name(topic.name)
        self._forms = [(topic, self.name)]
        if topic == RGB_IMAGE:
            self._forms += [(COMPRESSED_RGB_IMAGE, name) for name in (self.name, f"{self.name}/compressed")]
        self._subscription: Any = None
        self._choice: tuple[bool, bool] | None = None
        self._publishers: list[Any] = []
        self._quiet_looks = 0
        self.look()

    def look(self) -> None:
        offers = [publisher.qos_profile for publisher in self._find_publishers()]
        reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
        latched = self.topic.latched and all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
        choice = (latched, reliable) if self._wanted() else None
        # A best-effort publisher that has gone is likely to return, so its choice stands.
        if choice != self._choice and (offers or not choice or not self._choice):
            self.close()
            if choice:
                self._subscription = self._node.create_subscription(
                    message_class(self.topic.type), self.name, lambda _: None, _qos(self._depth, *choice),
                    callback_group=_NeverByExecutor(), raw=True,
                    event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
                    qos_overriding_options=_overrides(self._node, self.name, "subscription"),
                )  # fmt: skip
            self._choice, self._delay = choice, QueueDelay(time.time_ns())

    def _find_publishers(self) -> list[Any]:
        """Those of the right type. It moves on to another form where this one has none, or only silent ones."""
        found = {name: self._node.get_publishers_info_by_topic(name) for name in {name for _, name in self._forms}}
        offered = [form for form in self._forms if any(own.topic_type == form[0].type for own in found[form[1]])]
        current, self._quiet_looks = (self.topic, self.name), self._quiet_looks + bool(self._subscription)
        if offered and (current not in offered or (len(offered) > 1 and self._quiet_looks > _QUIET_LOOKS)):
            self.close()
            self.topic, self.name = offered[(offered.index(current) + 1) % len(offered) if current in offered else 0]
        self._publishers = found[self.name]
        return [own for own in self._publishers if own.topic_type == self.topic.type]

    def take(self, most: int) -> int:
        """Hands on up to `most` waiting messages. Returns how many that was."""
        for count in range(most):
            if not (taken := self._next()):
                return count
            self._callback(*taken)
        return most

    def discard_waiting(self) -> int:
        return next((count for count in range(self._depth) if not self._next()), self._depth)

    def _next(self) -> tuple[bytes, int] | None:
        if not self._subscription:
            return None
        now = time.time_ns()
        if not (taken := take_serialised(self._subscription)):
            self._delay.note_empty(now)
            return None
        self._quiet_looks = 0
        return taken[0], self._delay.of(*taken[1:], now)

    @property
    def publishers(self) -> list[str]:
        """The nodes that publish it."""
        ours = [own for own in self._publishers if own.topic_type == self.topic.type]
        return sorted(f"{own.node_namespace.rstrip('/')}/{own.node_name}" for own in ours)

    @property
    def wrong_type(self) -> str:
        """The problem, if all its publishers send something else."""
        kinds = sorted({publisher.topic_type for publisher in self._publishers})
        is_wrong = kinds and self.topic.type not in kinds
        return f"{self.name} carries {', '.join(kinds)}, not {self.topic.type}" if is_wrong else ""

    def why_silent(self) -> str:
        """The likeliest reason that nothing arrives."""
        if self._publishers:
            return self.wrong_type or f"{self.name} has a publisher, but nothing arrives"
        others = [
            name for name, own in self._node.get_topic_names_and_types() if self.topic.type in own and name != self.name
        ]
        return f"nobody publishes {self.name}" + (f"; did you mean {' or '.join(others[:3])}?" if others else "")

    def close(self) -> None:
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        self._subscription = self._choice = None
        self._quiet_looks = 0
