"""Training recipes: YAML files that name a task and give its settings."""

import importlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from evlayout_ros.detection.detector import TASK as LAYOUT
from evlayout_ros.training import fine_tuning
from evstream.errors import InputError, one_line
from evstream.inference.model_file import ModelFile
from evstream.resources import shipped
from evstream.settings import from_mapping
from evstream.yaml_files import check_limits
from evt_ros.model import TASK as GESTURES


class TrainingTask(NamedTuple):
    """Its module imports PyTorch, so it is only named here. The functions serve a run that starts from a model."""

    module: str
    class_name: str
    folders: tuple[str, ...]
    model_task: str
    are_workers_busy: bool = True
    default_start: Callable[[Any], Path | None] = lambda recipe: None
    inherited: Callable[[ModelFile], dict[str, Any]] = lambda start: {}
    compare: Callable[[Any, ModelFile, ModelFile], str] = lambda task, start, model: ""


TRAINING_TASKS = {
    "gesture_streams": TrainingTask("evt_ros.training.streaming", "StreamingTask", ("motions",), GESTURES),
    "gesture_clips": TrainingTask("evt_ros.training.clips", "ClipTask", ("data",), GESTURES),
    "layout": TrainingTask(
        "evlayout_ros.training.task",
        "LayoutTask",
        ("data", "scenery"),
        LAYOUT,
        are_workers_busy=False,
        default_start=fine_tuning.default_start,
        inherited=fine_tuning.inherited,
        compare=fine_tuning.compare,
    ),
}
_MOST_BASES = 5


def read_recipe(name: str, changes: list[str], inherited: dict[str, Any] | None = None) -> tuple[str, Any]:
    """The task's name, and its `Recipe`. Each change is like 'network.latents=32'.

    Changes go before what is `inherited`, and that before the recipe.
    """
    values = _merged(_values(name, Path(), 0), inherited or {})
    for change in changes:
        key, has_value, text = change.partition("=")
        if not has_value:
            raise InputError(f"--set takes NAME=VALUE, not {change!r}")
        value = _parsed(text, "--set")
        for part in reversed(key.split(".")):
            value = {part: value}
        values = _merged(values, value)
    if (kind := values.pop("task", None)) not in tuple(TRAINING_TASKS):
        raise InputError(f"{name} must name its task: {', '.join(TRAINING_TASKS)}")
    return kind, from_mapping(importlib.import_module(TRAINING_TASKS[kind].module).Recipe, values, "recipe")


def make_task(kind: str, recipe: Any, cache_scenes: bool = False, **folders: Path | None) -> Any:
    """`folders` are the command's --data, --scenery and --motions."""
    module, name, accepted = TRAINING_TASKS[kind][:3]
    given = {option: folder for option, folder in folders.items() if folder}
    for option, folder in given.items():
        if option not in accepted:
            raise InputError(f"this recipe takes no --{option}")
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder")
    if accepted == ("data",) and not given:
        raise InputError("this recipe needs --data")
    caching = {} if accepted == ("data",) else {"cache_scenes": cache_scenes}
    return getattr(importlib.import_module(module), name)(recipe, **given, **caching)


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
        check_limits(text.encode() if isinstance(text, str) else text)
        return yaml.safe_load(text)
    except (yaml.YAMLError, ValueError, LookupError) as error:
        raise InputError(f"{where} is not valid YAML: {one_line(error)}") from error


def _merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: _merged(base.get(key), value) for key, value in changes.items()}
