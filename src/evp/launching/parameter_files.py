"""Reads a ROS parameter file into each node's checked parameters."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import fields
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import yaml

from evbridge_ros.parameters import BridgeParameters
from evnode.parameters import Parameters, PerceptionParameters
from evnode.task import PerceptionTask
from evp.tasks import TASKS
from evstream.errors import InputError, one_line
from evstream.resources import shipped

NODES: dict[str, type[Parameters]] = {"bridge": BridgeParameters, **{task.node: task.parameters for task in TASKS}}
Values = dict[str, dict[str, Any]]


class Settings(SimpleNamespace):
    """Each node's parameters, as the attribute of its name."""

    bridge: BridgeParameters
    use_sim_time: bool

    def of(self, task: PerceptionTask) -> PerceptionParameters:
        return getattr(self, task.node)


def resolved(
    params_file: str, namespace: str = "", defaults: Values | None = None, overrides: Values | None = None
) -> Settings:
    """Later ones win: the parameters' own defaults, `defaults`, the file, `overrides`."""
    layers = defaults or {}, _read(params_file, namespace) if params_file else {}, overrides or {}
    nodes: dict[str, Any] = {}
    use_sim_time = False
    for name, kind in NODES.items():
        values = {key: value for layer in layers for key, value in layer.get(name, {}).items()}
        use_sim_time |= values.pop("use_sim_time", False) is True
        try:
            nodes[name] = kind.of(values)
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
    return Settings(**nodes, use_sim_time=use_sim_time)


def _read(name: str, namespace: str) -> Values:
    presets = {path.stem: path for path in shipped("config/cameras").glob("*.yaml")}
    path = Path(name).expanduser()
    path = path if path.is_file() else presets.get(name, path)
    try:
        sections = list(_sections(yaml.safe_load(path.read_bytes()), ""))
    except OSError as error:
        raise InputError(
            f"cannot read {name}: {error.strerror}; the presets are {', '.join(sorted(presets))}"
        ) from error
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{name} is not valid YAML: {one_line(error)}") from error
    if not any(_nodes_meant(pattern, namespace) for pattern, _ in sections):
        raise InputError(f"{name} has no 'ros__parameters' below {', '.join(NODES)} or '/**'")
    values: Values = {node: {} for node in NODES}
    for pattern, given in sorted(sections, key=lambda section: not section[0].endswith("*")):
        nodes = _nodes_meant(pattern, namespace)
        known = {node: {own.name for own in fields(NODES[node])} | {"use_sim_time"} for node in nodes}
        for key, value in given.items():
            # A wildcard's parameter goes to the nodes that have it. One that none has is reported.
            for node in [node for node in nodes if key in known[node]] or nodes:
                values[node][key] = value
    return values


def _sections(tree: Any, pattern: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
    for key, below in tree.items() if isinstance(tree, Mapping) else ():
        if key == "ros__parameters":
            yield pattern, below if isinstance(below, Mapping) else {}
        else:
            yield from _sections(below, f"{pattern}/{str(key).strip('/')}")


def _nodes_meant(pattern: str, namespace: str) -> list[str]:
    """As ROS matches them, except that a bare node name applies in any namespace."""
    expression = re.escape(pattern).replace(r"/\*\*", "(/[^/]+)*").replace(r"\*", "[^/]+")
    return [
        node
        for node in NODES
        if pattern == f"/{node}" or re.fullmatch(expression, f"/{namespace.strip('/')}/{node}".replace("//", "/"))
    ]
