"""The messages of ros2_ws/run on a machine that cannot build."""

import shutil
import subprocess
import sys

from support import ROOT


def test_a_missing_compiler_is_named(tmp_path):
    shutil.copytree(ROOT / "ros2_ws", tmp_path / "ros2_ws", ignore=shutil.ignore_patterns(".state*"))
    environment = {"PATH": str(tmp_path), "AMENT_PREFIX_PATH": str(tmp_path), "_ROS_WHEELS_BOOTSTRAP_COMPLETE": "1"}
    (tmp_path / "share/rclpy").mkdir(parents=True)
    done = subprocess.run(
        [sys.executable, tmp_path / "ros2_ws/run", "evp", "demo"], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 1 and done.stderr.count("\n") == 1
    assert "g++, make, cmake" in done.stderr and "apt install" in done.stderr
