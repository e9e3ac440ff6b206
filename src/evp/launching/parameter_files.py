"""Checks what a ROS parameter file says to our nodes. The file may serve a whole robot."""

import difflib
import re
import sys
from collections.abc import Collection, Iterator, Mapping
from dataclasses import fields
from fnmatch import fnmatchcase
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from evbridge_ros.parameters import BridgeParameters
from evnode.parameters import Parameters, PerceptionParameters
from evnode.task import PerceptionTask
from evp.launching.qos_overrides import check_qos_overrides
from evp.tasks import TASKS
from evstream.errors import InputError
from evstream.resources import shipped, user_path
from evstream.settings import converted
from evstream.yaml_files import read_yaml

NODES: dict[str, type[Parameters]] = {"bridge": BridgeParameters, **{task.node: task.parameters for task in TASKS}}
Values = dict[str, dict[str, Any]]
_LEFT_TO_ROS = ("qos_overrides", "start_type_description_service")


class Settings(SimpleNamespace):
    """Each node's parameters, as the attribute of its name."""

    bridge: BridgeParameters
    use_sim_time: bool

    def of(self, task: PerceptionTask) -> PerceptionParameters:
        return getattr(self, task.node)


def resolved(params_file: str, namespace: str = "", overrides: Values | None = None) -> Settings:
    return settings_of(layered(values_in(params_file, namespace), overrides or {}))


def layered(*layers: Values) -> Values:
    """Later ones win."""
    return {node: {key: value for layer in layers for key, value in layer.get(node, {}).items()} for node in NODES}


def settings_of(values: Values) -> Settings:
    nodes: dict[str, Any] = {}
    for name, kind in NODES.items():
        try:
            converted(bool, values[name].get("use_sim_time", False), "use_sim_time")
            nodes[name] = kind.of({key: value for key, value in values[name].items() if key != "use_sim_time"})
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
    return Settings(**nodes, use_sim_time=any(own.get("use_sim_time") is True for own in values.values()))


def path_of(params_file: str) -> Path:
    """A file, or a preset's name."""
    presets = {path.stem: path for path in shipped("config/cameras").glob("*.yaml")}
    if (path := user_path(params_file)).is_file():
        return path
    if params_file not in presets:
        raise InputError(f"cannot read {params_file}: no such file; the presets are {', '.join(sorted(presets))}")
    return presets[params_file]


def demo_parameters() -> str:
    return str(shipped("config/demo.yaml"))


def values_in(params_file: str, namespace: str = "") -> Values:
    values: Values = {node: {} for node in NODES}
    if not params_file:
        return values
    if not (sections := list(_sections(read_yaml(path_of(params_file)), ""))):
        raise InputError(f"{params_file} has no 'ros__parameters' below {', '.join(NODES)} or '/**'")
    _refuse_misspelt_sections(params_file, sections)
    if not any(_nodes_meant(pattern, namespace) for pattern, _ in sections):
        print(f"warning: {params_file} has no section for {', '.join(NODES)} or '/**'", file=sys.stderr)
    for pattern, given in sorted(sections, key=lambda section: not section[0].endswith("*")):
        if nodes := _nodes_meant(pattern, namespace):
            check_qos_overrides(given)
            for key, value in given.items():
                for node in _takers(str(key), nodes, pattern):
                    values[node][key] = _typed(value, _defaults(node)[key])
    return values


def _defaults(node: str) -> dict[str, Any]:
    return {own.name: own.default for own in fields(NODES[node])} | {"use_sim_time": False}


def _takers(key: str, nodes: list[str], pattern: str) -> list[str]:
    """Below a wildcard, a name that none of them knows may be another node's."""
    takers = [node for node in nodes if key in _defaults(node)]
    if takers or key.partition(".")[0] in _LEFT_TO_ROS:
        return takers
    known = list(dict.fromkeys(name for node in nodes for name in _defaults(node)))
    near = _near_miss(key, known)
    if not pattern.endswith("*"):
        hint = f"did you mean '{near}'?" if near else f"there are: {', '.join(known)}"
        raise InputError(f"{nodes[0]}: there is no parameter '{key}'; {hint}")
    if near:
        print(f"warning: none of our nodes has the parameter '{key}'; did you mean '{near}'?", file=sys.stderr)
    return []


def _typed(value: Any, default: Any) -> Any:
    """Numbers come as they were typed, and stay so where text is wanted. ROS reads whole ones as C does."""
    if isinstance(default, str) or not isinstance(value, str):
        return value
    if re.fullmatch(r"[-+]?(0[0-7]{1,20}|0[xX][\da-fA-F]{1,16}|0|[1-9]\d{0,18})", value):
        return int(value, 8 if re.match(r"[-+]?0\d", value) else 0)
    try:
        return float(value)
    except ValueError:
        return value


def _near_miss(word: str, known: Collection[str]) -> str:
    return "".join(difflib.get_close_matches(word.lower(), known, 1, 0.8))


def _refuse_misspelt_sections(params_file: str, sections: list[tuple[str, Mapping[str, Any]]]) -> None:
    """One with nearly a node's name and only its parameters, where the node has no section of its own."""
    names = [pattern.rpartition("/")[2] for pattern, _ in sections]
    for name, (_, given) in zip(names, sections, strict=True):
        node = _near_miss(name.lower().removesuffix("_node"), NODES)
        if node and node not in names and set(given) - {"use_sim_time"} and set(given) <= set(_defaults(node)):
            raise InputError(f"{params_file}: no node of ours is called '{name}'; did you mean '{node}'?")


def _sections(tree: Any, pattern: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
    for key, below in tree.items() if isinstance(tree, Mapping) else ():
        if key == "ros__parameters":
            yield pattern, below if isinstance(below, Mapping) else {}
        elif _near_miss(str(key), ["ros__parameters"]):
            raise InputError(f"'{key}' below {pattern or '/'} must be spelt 'ros__parameters'")
        else:
            yield from _sections(below, f"{pattern}/{str(key).strip('/')}")


def _nodes_meant(pattern: str, namespace: str) -> list[str]:
    """As ROS matches them, except that a bare node name applies in any namespace."""
    above = [part for part in namespace.split("/") if part]
    return [node for node in NODES if pattern == f"/{node}" or _matches(pattern.split("/")[1:], [*above, node])]


def _matches(pattern: list[str], name: list[str]) -> bool:
    reached = {0}  # How many of the name's parts the pattern so far can stand for.
    for part in pattern:
        if part == "**" and reached:
            reached = set(range(min(reached), len(name) + 1))
        else:
            reached = {count + 1 for count in reached if count < len(name) and fnmatchcase(name[count], part)}
    return len(name) in reached
