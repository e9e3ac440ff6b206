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

from evnode.guard import fault_text
from evnode.launch_folder import launcher_has_ended
from evnode.process import find_a_place_for_logs, settle, start_lean, use_our_dds_profile
from evnode.rclpy_internals import lifecycle_state, run_callback, wait_for_callback
from evstream.errors import InputError

_SERVICE_SECONDS = 0.02  # Between two callbacks, so that a fast /clock cannot take the core.
_LAUNCHER_SECONDS = 0.25


def _on_interrupt(react: Callable[[], None]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: react())


def _end_with_launcher() -> None:
    """A launcher that is killed tells nobody."""
    while not launcher_has_ended():
        time.sleep(_LAUNCHER_SECONDS)
    os.kill(os.getpid(), signal.SIGINT)


def main(module: str, name: str) -> int:
    """Make the node class `name`, start it unless `autostart` is off, and keep it working."""
    stops: list[bool] = []
    _on_interrupt(lambda: os._exit(0))  # There is nothing to undo yet, and compiling may take long.
    threading.Thread(target=_end_with_launcher, daemon=True).start()
    start_lean()
    try:
        find_a_place_for_logs()
        use_our_dds_profile()
        # Our own handlers keep the context alive, so that the node can still publish as it shuts down.
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        # DDS discovery begins with a process's first node, and goes on while the libraries load.
        placeholder = rclpy.create_node(f"_starting_{os.getpid()}", use_global_arguments=False, enable_rosout=False)
        joined = time.monotonic()
        node = getattr(importlib.import_module(module), name)()
    except Exception as error:  # Such as rclpy's, for a parameter file that it cannot parse.
        print(f"error: {fault_text(error)}", file=sys.stderr)
        return 1
    placeholder.destroy_node()
    # On the loopback range, Fast DDS may find a peer only at that peer's next announcement, 3 s on.
    node.discovered_at = joined + (3.3 if os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST" else 1.0)
    for transition in (node.trigger_configure, node.trigger_activate) if node.settings.autostart else ():
        if transition() != TransitionCallbackReturn.SUCCESS:
            return 1
        _on_interrupt(lambda: stops.append(True))
    _on_interrupt(lambda: stops.append(True))
    settle()
    _work(node, stops)
    if lifecycle_state(node) != "finalized":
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
                    ready.put(wait_for_callback(executor))
                    done.get()
                time.sleep(_SERVICE_SECONDS)

    def serve(task: Any) -> None:
        # Services answer for themselves. What is left is rclpy's own subscription, and requests that do not decode.
        if reason := node.guard.refusal(run_callback, task):
            raise InputError(reason)

    def work() -> None:
        with suppress(Empty):
            node.guard.call("a request or a time on /clock", serve, ready.get(timeout=node.work()))
            done.put(None)

    (waiter := threading.Thread(target=wait_for_services, daemon=True)).start()
    while not stops:
        node.guard.call("an error in the middleware", work)
    executor.shutdown(0)
    waiter.join(0.1)
