"""A node's process, from joining the network to Ctrl-C."""

import importlib
import os
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import TransitionCallbackReturn
from rclpy.signals import SignalHandlerOptions

from evstream.errors import InputError

SERVICE_SECONDS = 0.04


def _on_interrupt(react: Callable[[], None]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: react())


def main(module: str, name: str) -> int:
    """Configure and activate the node class `name`, and keep it working."""
    stops: list[bool] = []
    _on_interrupt(lambda: os._exit(0))  # There is nothing to undo yet, and compiling may take long.
    if not (os.environ.get("FASTDDS_DEFAULT_PROFILES_FILE") or Path("DEFAULT_FASTRTPS_PROFILES.xml").exists()):
        os.environ.setdefault("FASTRTPS_DEFAULT_PROFILES_FILE", str(Path(__file__).with_name("fast_repair.xml")))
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
    executor, served = SingleThreadedExecutor(), 0.0
    executor.add_node(node)
    while not stops:
        time.sleep(node.work())
        if time.monotonic() - served >= SERVICE_SECONDS:
            served = time.monotonic()
            executor.spin_once(timeout_sec=0)
    if node._state_machine.current_state[1] != "finalized":
        node.trigger_shutdown()
    node.destroy_node()
    rclpy.shutdown()
    return 0
