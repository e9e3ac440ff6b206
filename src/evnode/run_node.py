"""A node's process, from joining the network to Ctrl-C."""

import importlib
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

import rclpy
from rclpy.exceptions import InvalidHandle
from rclpy.executors import ShutdownException, SingleThreadedExecutor
from rclpy.lifecycle import TransitionCallbackReturn
from rclpy.signals import SignalHandlerOptions

from evnode.process import settle, start_lean, use_our_dds_profile
from evstream.errors import InputError

_SERVICE_SECONDS = 0.02  # Between two callbacks, so that a fast /clock cannot take the core.


def _on_interrupt(react: Callable[[], None]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: react())


def main(module: str, name: str) -> int:
    """Configure and activate the node class `name`, and keep it working."""
    stops: list[bool] = []
    _on_interrupt(lambda: os._exit(0))  # There is nothing to undo yet, and compiling may take long.
    start_lean()
    use_our_dds_profile()
    # Our own handlers keep the context alive, so that the node can still publish as it shuts down.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    # DDS discovery begins with a process's first node, and goes on while the libraries load.
    placeholder, joined = (
        rclpy.create_node(f"_starting_{os.getpid()}", use_global_arguments=False, enable_rosout=False),
        time.monotonic(),
    )
    try:
        node = getattr(importlib.import_module(module), name)()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    placeholder.destroy_node()
    # On the loopback range, Fast DDS may find a peer only at that peer's next announcement, 3 s on.
    node.discovered_at = joined + (3.3 if os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST" else 1.0)
    for transition in (node.trigger_configure, node.trigger_activate):
        if transition() != TransitionCallbackReturn.SUCCESS:
            return 1
        _on_interrupt(lambda: stops.append(True))
    settle()
    _work(node, stops)
    if node._state_machine.current_state[1] != "finalized":
        node.trigger_shutdown()
    node.destroy_node()
    rclpy.shutdown()
    return 0


def _work(node: Any, stops: list[bool]) -> None:
    """All callbacks run on this thread. Another one only waits for services, which costs nothing."""
    executor, ready, done = SingleThreadedExecutor(), SimpleQueue[Any](), SimpleQueue[None]()
    executor.add_node(node)

    def wait_for_services() -> None:
        with suppress(ShutdownException):
            while not stops:
                with suppress(InvalidHandle):  # A service or subscription was destroyed meanwhile.
                    ready.put(executor.wait_for_ready_callbacks()[0])
                    done.get()
                time.sleep(_SERVICE_SECONDS)

    (waiter := threading.Thread(target=wait_for_services, daemon=True)).start()
    while not stops:
        with suppress(Empty):
            callback = ready.get(timeout=node.work())
            callback()
            callback.result()  # It raises what the callback did.
            done.put(None)
    executor.shutdown(0)
    waiter.join(0.1)
