"""Runs our XML launch files where `ros2 launch` is missing.

It knows only the tags, attributes and substitutions that those files use, and refuses the rest.
"""

import os
import re
import shlex
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from ament_index_python import PackageNotFoundError, get_package_prefix, get_package_share_directory

_ATTRIBUTES = {
    "launch": set(),
    "arg": {"name", "default", "description"},
    "let": {"name", "value"},
    "set_env": {"name", "value"},
    "group": {"if"},
    "include": {"file", "if"},
    "node": {"pkg", "exec", "name", "namespace", "args", "output", "respawn", "respawn_delay", "if", "unless"},
    "param": {"from"},
    "set_remap": {"from", "to"},
}
_INNERMOST = re.compile(r"\$\(([\w-]+) ?([^()]*)\)")
_STOP_TIMEOUT_SECONDS = 5


class LaunchError(Exception):
    pass


@dataclass
class Process:
    name: str
    command: list[str]
    environment: dict[str, str]
    respawn_delay: float | None
    running: subprocess.Popen[bytes] | None = None
    start_at: float | None = 0.0


class Description:
    """Reads launch files from top to bottom, and gathers the processes that they ask for."""

    def __init__(self, arguments: dict[str, str]) -> None:
        self.processes: list[Process] = []
        self._variables, self._environment = arguments, dict(os.environ)
        self._remaps: list[str] = []

    def include(self, path: Path) -> None:
        try:
            root = ElementTree.parse(path).getroot()
        except (OSError, ElementTree.ParseError) as error:
            raise LaunchError(f"cannot read {path}: {error}") from error
        for element in root.iter():
            if element.tag not in _ATTRIBUTES or set(element.attrib) - _ATTRIBUTES[element.tag]:
                raise LaunchError(f"{path}: this <{element.tag}> needs the real `ros2 launch`")
        self._visit(root)

    def _visit(self, parent: ElementTree.Element) -> None:
        for element in parent:
            if not self._is_true(element.get("if", "true")) or self._is_true(element.get("unless", "false")):
                continue
            if element.tag == "arg" and "default" in element.attrib:
                if element.attrib["name"] not in self._variables:
                    self._variables[element.attrib["name"]] = self._text(element.attrib["default"])
            elif element.tag == "let":
                self._variables[self._text(element.attrib["name"])] = self._text(element.attrib["value"])
            elif element.tag == "set_env":
                self._environment[element.attrib["name"]] = self._text(element.attrib["value"])
            elif element.tag == "set_remap":
                self._remaps = [*self._remaps, "-r", f"{element.attrib['from']}:={self._text(element.attrib['to'])}"]
            elif element.tag == "group":
                outside = dict(self._variables), dict(self._environment), self._remaps
                self._visit(element)
                self._variables, self._environment, self._remaps = outside
            elif element.tag == "include":
                self.include(Path(self._text(element.attrib["file"])))
            elif element.tag == "node":
                self.processes.append(self._node(element))
            else:
                raise LaunchError(f"this <{element.tag}> needs the real `ros2 launch`")

    def _node(self, node: ElementTree.Element) -> Process:
        package, name = node.attrib["pkg"], self._text(node.attrib["name"])
        command = [str(Path(self._substitute("find-pkg-prefix", [package]), "lib", package, node.attrib["exec"]))]
        command += [self._text(word) for word in re.findall(r"(?:\$\([^)]*\)|\S)+", node.get("args", ""))]
        command += ["--ros-args", "-r", f"__node:={name}"]
        if namespace := self._text(node.get("namespace", "")):
            command += ["-r", "__ns:=/" + namespace.strip("/")]
        for child in node:
            command += ["--params-file", self._text(child.attrib["from"])]
        delay = float(node.get("respawn_delay", 0)) if self._is_true(node.get("respawn", "false")) else None
        return Process(name, command + self._remaps, dict(self._environment), delay)

    def _is_true(self, condition: str) -> bool:
        value = self._text(condition).strip().lower()
        if value not in ("true", "1", "false", "0"):
            raise LaunchError(f"'{value}' is neither true nor false")
        return value in ("true", "1")

    def _text(self, template: str) -> str:
        """Each result is set aside behind a marker, so that a user's text is never parsed."""
        results: list[str] = []

        def restored(text: str) -> str:
            return re.sub("\0(\\d+)\0", lambda marker: results[int(marker[1])], text)

        def replaced(match: re.Match[str]) -> str:
            if "" in (words := shlex.split(match[2])):
                raise LaunchError("`ros2 launch` does not read two quotes as empty text")
            results.append(self._substitute(match[1], [restored(word) for word in words]))
            return f"\0{len(results) - 1}\0"

        while _INNERMOST.search(template):
            template = _INNERMOST.sub(replaced, template)
        return restored(template)

    def _substitute(self, name: str, arguments: list[str]) -> str:
        try:
            match name, arguments:
                case "var", [variable] if variable in self._variables:
                    return self._variables[variable]
                case "find-pkg-share", [package]:
                    return get_package_share_directory(package)
                case "find-pkg-prefix", [package]:
                    return get_package_prefix(package)
                case "var", [variable, otherwise]:
                    return self._variables.get(variable, otherwise)
                case "command", [command, "warn"]:
                    done = subprocess.run(
                        shlex.split(command), stdout=subprocess.PIPE, text=True, env=self._environment
                    )
                    if done.returncode:
                        raise SystemExit(1)  # It has said why.
                    return done.stdout
        except PackageNotFoundError as error:
            raise LaunchError(f"the package {arguments[0]} is not installed") from error
        raise LaunchError(f"cannot substitute $({name} {' '.join(arguments)})")


def supervise(processes: list[Process]) -> None:
    """Run until all have ended or we are told to stop."""
    try:
        while any(process.running or process.start_at is not None for process in processes):
            for process in processes:
                _tend(process)
            time.sleep(0.1)
    finally:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        _stop([process.running for process in processes if process.running])


def _tend(process: Process) -> None:
    if process.running and (status := process.running.poll()) is not None:
        print(f"[{process.name}] process has ended with status {status}", file=sys.stderr)
        process.running = None
        process.start_at = None if process.respawn_delay is None else time.monotonic() + process.respawn_delay
    if process.start_at is not None and time.monotonic() >= process.start_at:
        # In its own process group, a node gets Ctrl-C once, from us.
        process.running = subprocess.Popen(process.command, env=process.environment, start_new_session=True)
        process.start_at = None
        print(f"[{process.name}] process started with pid [{process.running.pid}]", file=sys.stderr)


def _stop(running: list[subprocess.Popen[bytes]]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
        for process in running:
            process.send_signal(number)
        deadline = time.monotonic() + _STOP_TIMEOUT_SECONDS
        while any(process.poll() is None for process in running) and time.monotonic() < deadline:
            time.sleep(0.02)


def main(path: str, *words: str) -> int:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        if malformed := [word for word in words if not re.fullmatch(r"(?s).+?:=.+", word)]:
            raise LaunchError(f"malformed launch argument '{malformed[0]}', expected <name>:=<value>")
        description = Description(dict(word.split(":=", 1) for word in words))
        description.include(Path(path))
        supervise(description.processes)
    except (LaunchError, OSError) as error:
        print(f"launch: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        pass
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
