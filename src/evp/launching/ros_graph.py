"""Starts a launch file, and listens to it from this process."""

import ctypes
import importlib.util
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from evnode.process import DDS_PROFILE_VARIABLES, find_a_place_for_logs, use_our_dds_profile
from evstream.errors import InputError, one_line
from evstream.messages import topics
from evstream.messages.common import Topic
from evstream.messages.serialisation import deserialise
from evstream.resources import shipped

_DDS_FIRST_PORT, _DDS_PORTS_PER_DOMAIN = 7400, 250
_START_SECONDS = 240  # On first use, the nodes compile their kernels.
_DRAIN_SECONDS = 0.8
_PR_SET_PDEATHSIG = 1


def require_ros() -> None:
    if not importlib.util.find_spec("rclpy"):
        raise InputError("this needs ROS 2: source your workspace, or put ros2_ws/run before the command")


def launch_command(file: str, arguments: list[str]) -> list[str]:
    require_ros()
    path = Path(file) if Path(file).is_file() else shipped("launch") / file
    if not path.is_file():
        known = sorted(own.name for own in shipped("launch").glob("*.xml"))
        raise InputError(f"no launch file {file}; there are: {', '.join(known)}")
    if shutil.which("ros2") and importlib.util.find_spec("ros2launch"):
        return ["ros2", "launch", "--noninteractive", str(path), *arguments]
    return [sys.executable, str(shipped("ros2_ws/launch_runner.py")), str(path), *arguments]


def use_private_domain() -> None:
    """Moves this process and its children to a DDS domain that nothing else on this host is in."""
    sockets = [line.split()[1] for line in Path("/proc/net/udp").read_text().splitlines()[1:]]
    taken = {(int(address.rpartition(":")[2], 16) - _DDS_FIRST_PORT) // _DDS_PORTS_PER_DOMAIN for address in sockets}
    free = [
        domain for domain in range(20, 101) if domain not in taken and str(domain) != os.environ.get("ROS_DOMAIN_ID")
    ]
    for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "CYCLONEDDS_URI", *DDS_PROFILE_VARIABLES):
        os.environ.pop(name, None)
    os.environ.update(ROS_DOMAIN_ID=str(random.choice(free)), ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST")
    if os.environ.get("ROS_DISTRO") == "humble":  # It knows no discovery range.
        os.environ["ROS_LOCALHOST_ONLY"] = "1"


def check_as_ros_reads_it(params_file: Path) -> None:
    """ROS takes less of YAML than other readers do: no aliases, for one. This joins no network."""
    require_ros()
    find_a_place_for_logs()
    import rclpy

    context = rclpy.Context()
    try:
        context.init(["--ros-args", "--params-file", str(params_file)], initialize_logging=False)
    except RuntimeError as error:
        reason = str(error).rpartition("Error: ")[2].partition(", at ")[0]
        raise InputError(f"ROS cannot read {params_file}: {one_line(RuntimeError(reason))}") from error
    context.shutdown()


class Listener:
    """A node in this process that follows a launch of ours."""

    def __init__(self, node: Any, executor: Any) -> None:
        self.node, self._executor = node, executor
        self.statuses: dict[str, Any] = {}
        self.subscribe(
            topics.DIAGNOSTICS, lambda message: self.statuses.update({status.name: status for status in message.status})
        )

    def subscribe(self, topic: Topic, callback: Callable[[Any], None], depth: int = 1000) -> None:
        self.subscribe_raw(topic, lambda data: callback(deserialise(topic.type, data)), depth)

    def subscribe_raw(self, topic: Topic, callback: Callable[[bytes], None], depth: int = 1000) -> None:
        from evnode.links import message_class

        self.node.create_subscription(
            message_class(topic.type), topic.name, lambda data: callback(data), depth, raw=True
        )

    def values(self, node: str) -> dict[str, str]:
        """From a node's latest diagnostics."""
        return {pair.key: pair.value for pair in self.statuses[node].values} if node in self.statuses else {}

    def spin(self, seconds: float, until: Callable[[], Any] = lambda: False) -> bool:
        deadline = time.monotonic() + seconds
        while not until() and time.monotonic() < deadline:
            self._executor.spin_once(timeout_sec=0.05)
        return bool(until())

    def follow_replay(self, launch: subprocess.Popen[bytes]) -> None:
        """Returns once the bridge has played its recording and the nodes have answered."""

        def state() -> str:
            if launch.poll() is not None:
                raise InputError("the launch ended before the recording did")
            return self.values("/bridge").get("state", "waiting")

        if not self.spin(_START_SECONDS, lambda: state() != "waiting"):
            raise InputError(f"the nodes did not start within {_START_SECONDS} s")
        self.spin(float("inf"), lambda: state() == "finished")
        self.spin(_DRAIN_SECONDS)


@contextmanager
def private_listener() -> Iterator[Listener]:
    require_ros()
    use_private_domain()
    use_our_dds_profile()
    find_a_place_for_logs()
    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    context = rclpy.Context()
    rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    node, executor = rclpy.create_node("evp", context=context), SingleThreadedExecutor(context=context)
    executor.add_node(node)
    try:
        yield Listener(node, executor)
    finally:
        node.destroy_node()
        rclpy.shutdown(context=context, uninstall_handlers=False)


@contextmanager
def launched(
    arguments: Mapping[str, object], log: IO[Any] | None = None, file: str = "bringup.launch.xml"
) -> Iterator[subprocess.Popen[bytes]]:
    command = launch_command(file, [f"{name}:={value}" for name, value in arguments.items() if value != ""])
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Even if we are killed, the launch gets its Ctrl-C.
    end_with_us = partial(ctypes.CDLL(None).prctl, _PR_SET_PDEATHSIG, int(signal.SIGINT))
    process = subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True, preexec_fn=end_with_us
    )
    try:
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        process.wait(30)
        signal.signal(signal.SIGTERM, before)
