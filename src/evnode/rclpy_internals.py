"""Every use of what rclpy keeps private, or has moved between releases. Look here first on a new release."""

from typing import Any

try:
    from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
except ImportError:  # Humble.
    from rclpy.qos_event import PublisherEventCallbacks, SubscriptionEventCallbacks

__all__ = ["PublisherEventCallbacks", "SubscriptionEventCallbacks"]


def take_serialised(subscription: Any) -> tuple[bytes, int, int] | None:
    """The next waiting message, with the times at which it was sent and received. A middleware may give 0."""
    if not (taken := subscription.handle.take_message(subscription.msg_type, True)):
        return None
    return taken[0], taken[1]["source_timestamp"], taken[1]["received_timestamp"]


def lifecycle_state(node: Any) -> str:
    return node._state_machine.current_state[1]


def given_parameters(node: Any, prefix: str) -> list[str]:
    """The names below `prefix` that files or the command line give, whether they are declared or not."""
    return [name.removeprefix(prefix) for name in node._parameter_overrides if name.startswith(prefix)]


def wait_for_callback(executor: Any) -> Any:
    """Blocks until a callback is ready. `run_callback` may then run it on another thread."""
    return executor.wait_for_ready_callbacks()[0]


def run_callback(task: Any) -> None:
    task()
    task.result()  # It raises what the callback did.
