import os
import signal
import subprocess
from contextlib import ExitStack

import pytest

from evp.launching.ros_graph import launched, private_listener


@pytest.fixture
def ros():
    """A node of the test's own, on a private domain that everything it starts inherits."""
    pytest.importorskip("rclpy", reason="needs ROS 2: use ros2_ws/run pytest")
    with private_listener() as listener:
        yield listener


@pytest.fixture
def launch(ros, tmp_path):
    """Stops each launch at the end, and checks that Ctrl-C left no traceback."""
    with (tmp_path / "launch.log").open("w") as log, ExitStack() as stack:
        yield lambda file="bringup.launch.xml", **arguments: stack.enter_context(launched(arguments, log, file))
    print(text := (tmp_path / "launch.log").read_text())
    assert "Traceback" not in text


@pytest.fixture
def start_node(ros):
    processes = []

    def start(*command):
        processes.append(
            subprocess.Popen([str(word) for word in command], stderr=subprocess.PIPE, text=True, env=os.environ)
        )
        return processes[-1]

    yield start
    for process in processes:
        process.send_signal(signal.SIGINT)
        errors = process.communicate(timeout=20)[1]
        assert process.returncode == 0 and "Traceback" not in errors, errors
