"""ros2_ws/run and the build."""

import os
import runpy
import shutil
import subprocess
import sys

import pytest

from support import ROOT

WORKSPACE = runpy.run_path(str(ROOT / "ros2_ws/workspace.py"))


def test_a_missing_compiler_is_named(tmp_path):
    shutil.copytree(ROOT / "ros2_ws", tmp_path / "ros2_ws", ignore=shutil.ignore_patterns(".state*"))
    environment = {"PATH": str(tmp_path), "AMENT_PREFIX_PATH": str(tmp_path), "_ROS_WHEELS_BOOTSTRAP_COMPLETE": "1"}
    (tmp_path / "share/rclpy").mkdir(parents=True)
    done = subprocess.run(
        [sys.executable, tmp_path / "ros2_ws/run", "evp", "demo"], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 1 and done.stderr.count("\n") == 1
    assert "g++, make, cmake" in done.stderr and "apt install" in done.stderr


def test_only_commands_that_use_pytorch_install_it():
    commands = (
        "evp teach a",
        "pytest",
        "pytest tests/ros tests/layout",
        "evp teach --help",
        "pytest tests/ros",
        "evp run a",
    )
    assert [WORKSPACE["needs_torch"](command.split()) for command in commands] == [True] * 3 + [False] * 3


def test_requirements_are_read_as_toml_gives_them():
    project = pytest.importorskip("tomllib").loads((ROOT / "pyproject.toml").read_text())["project"]
    for name, expected in {"dependencies": project["dependencies"], **project["optional-dependencies"]}.items():
        assert WORKSPACE["requirements"](name) == expected


def test_rosdep_knows_every_library():
    manifest = (ROOT / "package.xml").read_text()
    keys = {"opencv-python-headless": "opencv", "pyyaml": "yaml"}
    for name in (requirement.partition(">")[0] for requirement in WORKSPACE["requirements"]("dependencies")):
        assert f"<exec_depend>python3-{keys.get(name, name)}" in manifest


def test_programs_can_run_after_a_symlink_install(tmp_path):
    pytest.importorskip("ament_package", reason="needs ROS 2: use ros2_ws/run pytest")
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(programs NONE)\nfind_package(ament_cmake_core REQUIRED)\n"
        f'include({ROOT}/cmake/install_program.cmake)\ninstall_program(evp bin evp.cli "")\n'
    )
    options = ["-DAMENT_CMAKE_SYMLINK_INSTALL=1", f"-DCMAKE_INSTALL_PREFIX={tmp_path}/install"]
    options.append(f"-DCMAKE_PREFIX_PATH={os.environ['AMENT_PREFIX_PATH'].replace(':', ';')}")
    for command in (["-S", ".", "-B", "build", *options], ["--install", "build"]):
        subprocess.run(["cmake", *command], cwd=tmp_path, check=True)
    program = tmp_path / "install/bin/evp"
    assert program.is_symlink() and b"usage: evp" in subprocess.check_output([program, "--help"])
