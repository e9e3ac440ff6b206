"""Training recipes: YAML files that name a task and give its settings."""

import importlib
from pathlib import Path
from typing import Any

import yaml

from evstream.errors import InputError, one_line
from evstream.resources import shipped
from evstream.settings import from_mapping

_MODULES = {
    "gesture_streams": "evt_ros.training.streaming",
    "gesture_clips": "evt_ros.training.clips",
    "layout": "evlayout_ros.training.task",
}
_MOST_BASES = 5


def read_recipe(name: str, changes: list[str], inherited: dict[str, Any] | None = None) -> tuple[str, Any]:
    """The task's name, and its `Recipe`. Each change is like 'network.latents=32'.

    What neither the recipe nor a change names is `inherited`, or else the default.
    """
    values = _merged(inherited or {}, _values(name, Path(), 0))
    for change in changes:
        key, has_value, text = change.partition("=")
        if not has_value:
            raise InputError(f"--set takes NAME=VALUE, not {change!r}")
        value = _parsed(text, "--set")
        for part in reversed(key.split(".")):
            value = {part: value}
        values = _merged(values, value)
    if (kind := values.pop("task", None)) not in tuple(_MODULES):
        raise InputError(f"{name} must name its task: {', '.join(_MODULES)}")
    return kind, from_mapping(importlib.import_module(_MODULES[kind]).Recipe, values, "recipe")


def make_task(kind: str, recipe: Any, data: Path | None, scenery: Path | None) -> Any:
    module = importlib.import_module(_MODULES[kind])
    if data and not data.is_dir():
        raise InputError(f"{data} is not a folder")
    if kind == "layout":
        return module.LayoutTask(recipe, data, scenery)
    if bool(data) != (kind == "gesture_clips"):
        raise InputError(
            "this recipe trains on the simulator, and takes no --data" if data else "this recipe needs --data"
        )
    return module.ClipTask(recipe, data) if data else module.StreamingTask(recipe)


def _values(name: str, folder: Path, depth: int) -> dict[str, Any]:
    known = {path.stem: path for path in shipped("config/recipes").glob("*.yaml")}
    path = folder / name if (folder / name).is_file() else known.get(name)
    if not path or depth > _MOST_BASES:
        raise InputError(f"no recipe {name}; there are: {', '.join(sorted(known))}")
    if not isinstance(values := _parsed(path.read_bytes(), str(path)), dict):
        raise InputError(f"{path} must hold names and values")
    base = values.pop("based_on", None)
    return _merged(_values(str(base), path.parent, depth + 1), values) if base else values


def _parsed(text: str | bytes, where: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise InputError(f"{where} is not valid YAML: {one_line(error)}") from error


def _merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: _merged(base.get(key), value) for key, value in changes.items()}
