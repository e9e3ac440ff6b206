"""Sets up the workspace in steps. A step that finished leaves a stamp of its inputs."""

import fcntl
import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from collections.abc import Callable, Iterable
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
STATE = HERE / ".state"
BUILD, INSTALL, STAMPS = (STATE / name for name in ("build", "install", "stamps"))
# CMake takes NumPy's headers from inside the source tree only if they are in the install prefix.
VENV = INSTALL / "venv"
LOG = STATE / "setup.log"

_BUILD_INPUTS = (
    "CMakeLists.txt",
    "package.xml",
    "config",
    "launch",
    "msg",
    "srv",
    "ros2_ws/src",
    "ros2_ws/launch_runner.py",
)
_TORCH_COMMANDS = {"train", "teach", "import", "bench"}
_INSTALL_TOOLS = "on Debian or Ubuntu: sudo apt install build-essential cmake python3-dev python3-venv"


class SetupError(Exception):
    pass


def prepared_environment(command: list[str]) -> dict[str, str]:
    """Bring the workspace up to date for `command`, and return the environment to run it in."""
    ros = _sourced_ros()
    STATE.mkdir(exist_ok=True)
    with (STATE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        environment = _base_environment(ros)
        # A moved checkout, another Python or another ROS makes everything stale.
        _step("base", f"{ROOT} {sysconfig.get_config_var('SOABI')} {sys.base_prefix} {ros}", lambda: _start_afresh(ros))
        libraries = [ROOT / "pyproject.toml"] if ros else [HERE / "python.lock", HERE / "ros.lock"]
        _step("libraries", _digest(libraries), lambda: _install_libraries(ros, environment))
        if _needs_torch(command):
            training = HERE / "train.lock"
            _step(
                "torch",
                _digest([training]),
                lambda: _pip("Installing PyTorch", environment, *_held_numpy(), "-r", training),
            )
        _step("build", _digest(ROOT / name for name in _BUILD_INPUTS), lambda: _build(environment))
        _step("hooks", _digest([STAMPS / "build"]), _record_hooks)
    for line in (STATE / "hooks").read_text().splitlines():
        _prepend(environment, *line.split("=", 1))
    # The sources come first, so that editing Python needs no rebuild.
    _prepend(environment, "PYTHONPATH", ROOT / "src")
    # Without bytecode every node takes seconds longer to start, so it is kept, but apart from the sources.
    if environment.pop("PYTHONDONTWRITEBYTECODE", ""):
        environment.setdefault("PYTHONPYCACHEPREFIX", str(STATE / "bytecode"))
    environment.setdefault("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    return environment


def _sourced_ros() -> str:
    """The prefix that holds rclpy, unless it is our own."""
    prefixes = [prefix for prefix in os.environ.get("AMENT_PREFIX_PATH", "").split(":") if prefix]
    return next((prefix for prefix in prefixes if Path(prefix) != VENV and Path(prefix, "share/rclpy").is_dir()), "")


def _needs_torch(command: list[str]) -> bool:
    program = Path(command[0]).name
    words = set(command[1:3])
    return (
        program in ("pytest", "torchrun", "mypy")
        or "pytest" in words
        or (program == "evp" and bool(_TORCH_COMMANDS & set(command[1:2])))
    )


def _base_environment(ros: str) -> dict[str, str]:
    environment = dict(os.environ, VIRTUAL_ENV=str(VENV))
    _prepend(environment, "PATH", VENV / "bin")
    if not ros:
        for name in ("AMENT_PREFIX_PATH", "CMAKE_PREFIX_PATH"):
            _prepend(environment, name, VENV)
        environment.update(ROS_DISTRO="jazzy", ROS_VERSION="2")
    return environment


def _prepend(environment: dict[str, str], name: str, value: str | Path) -> None:
    environment[name] = ":".join(filter(None, [str(value), environment.get(name)]))


def _digest(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            if file.is_file():
                digest.update(str(file).encode() + file.read_bytes())
    return digest.hexdigest()


def _step(name: str, inputs: str, action: Callable[[], None]) -> None:
    stamp = STAMPS / name
    if not stamp.exists() or stamp.read_text() != inputs:
        stamp.unlink(missing_ok=True)
        action()
        stamp.write_text(inputs)


def _call(doing: str, environment: dict[str, str] | None, *command: str | Path) -> None:
    print(f"ros2_ws/run: {doing} ...", file=sys.stderr)
    with LOG.open("w") as log:
        status = subprocess.call(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment, cwd=STATE)
    if status:
        tail = "\n".join(LOG.read_text(errors="replace").splitlines()[-15:])
        raise SetupError(f"{doing} failed. The next run tries again. The end of {LOG}:\n{tail}")


def _pip(doing: str, environment: dict[str, str], *arguments: str | Path) -> None:
    _call(doing, environment, VENV / "bin/python", "-m", "pip", "install", "--no-compile", *arguments)


def _held_numpy() -> list[str]:
    """cv_bridge breaks if pip replaces the NumPy beside it."""
    ask = [str(VENV / "bin/python"), "-c", "import numpy; print(numpy.__version__)"]
    return [f"numpy=={subprocess.check_output(ask, text=True).strip()}"]


def _check_machine(ros: str) -> None:
    supported = (sys.platform, platform.machine()) == ("linux", "x86_64") and sys.version_info < (3, 14)
    if not ros and not supported:
        raise SetupError(
            "the ROS wheels need Linux on x86_64 and Python 3.11 to 3.13. Source ROS 2 Jazzy or newer "
            "and run this again, or use `pip install .` for everything but the nodes"
        )
    missing = [tool for tool in ("g++", "make", "cmake") if not shutil.which(tool)]
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        missing.append("Python's headers")
    if missing:
        raise SetupError(f"building ROS messages needs {', '.join(missing)}; {_INSTALL_TOOLS}")
    if re.search(r"\s", str(ROOT)):
        raise SetupError(f"ROS cannot build in a path with spaces; move {ROOT} to one without")


def _start_afresh(ros: str) -> None:
    _check_machine(ros)
    for folder in (BUILD, INSTALL, STAMPS):
        shutil.rmtree(folder, ignore_errors=True)
    STAMPS.mkdir()
    (STATE / "COLCON_IGNORE").touch()
    _call(
        "Creating a virtual environment",
        None,
        sys.executable,
        "-m",
        "venv",
        *(["--system-site-packages"] if ros else []),
        VENV,
    )


def _install_libraries(ros: str, environment: dict[str, str]) -> None:
    if ros:
        project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
        extras = project["optional-dependencies"]
        wanted = project["dependencies"] + extras["formats"] + extras["devices"] + extras["test"]
        _pip("Installing libraries beside your ROS", environment, *_held_numpy(), *wanted)
        return
    # pip takes a half-installed package for a whole one, so an interrupted step installs all again.
    exactly = ("--no-deps", "--ignore-installed" if (STAMPS / "installing").exists() else "--upgrade")
    (STAMPS / "installing").touch()
    _pip("Installing libraries", environment, *exactly, "-r", HERE / "python.lock")
    _pip("Installing ROS 2 Jazzy", environment, *exactly, "--require-hashes", "-r", HERE / "ros.lock")
    (STAMPS / "installing").unlink()
    # The wheels name include folders of the machine that built them, which CMake refuses.
    for export in VENV.glob("share/*/cmake/export_*__rosidl_generator_pyExport.cmake"):
        export.write_text(re.sub(r'/opt/python/[^";]*;?', "", export.read_text()))


def _build(environment: dict[str, str]) -> None:
    prefixes = [Path(prefix) for prefix in environment["AMENT_PREFIX_PATH"].split(":") if Path(prefix) != INSTALL]
    stand_ins = [
        manifest.parent
        for manifest in sorted(HERE.glob("src/*/package.xml"))
        if not any((prefix / "share" / manifest.parent.name).is_dir() for prefix in prefixes)
    ]
    _call(
        "Building the messages", environment,
        VENV / "bin/python", "-m", "colcon", "build", "--merge-install", "--paths", ROOT, *stand_ins,
        "--cmake-args", "-DBUILD_TESTING=OFF", f"-DPython3_EXECUTABLE={VENV}/bin/python",
    )  # fmt: skip


def _record_hooks() -> None:
    """What sourcing the workspace adds to each path. Doing that on every run would take 0.3 s."""
    sourcing = ["sh", "-c", ". ./local_setup.sh && env"]
    clean = {"PATH": os.defpath, "COLCON_CURRENT_PREFIX": str(INSTALL)}
    lines = subprocess.check_output(sourcing, cwd=INSTALL, env=clean, text=True).splitlines()
    hooks = [
        f"{name}={entry}"
        for name, _, value in (line.partition("=") for line in lines)
        for entry in value.split(":")
        if name.endswith("PATH") and entry.startswith(str(INSTALL))
    ]
    (STATE / "hooks").write_text("\n".join(hooks))
