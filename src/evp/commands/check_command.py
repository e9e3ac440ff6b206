"""evp check: checks a launch's source, models and parameters before any node starts.

The launch's arguments come as EVP_* variables. It prints a folder with each node's final parameters.
"""

import argparse
import gc
import hashlib
import json
import os
import re
import tempfile
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from evbridge_ros.parameters import BridgeParameters, RecorderParameters
from evbridge_ros.sources.table import SOURCES, open_source
from evp.launching.parameter_files import Settings, Values, resolved
from evp.tasks import OVERLAY_TOPICS, TASKS
from evstream.errors import InputError
from evstream.inference.model_file import ModelFile
from evstream.outputs import refuse_existing
from evstream.resources import cache_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def _argument(name: str) -> str:
    return os.environ.get(f"EVP_{name.upper()}", "")


def _flag(name: str) -> bool:
    if (text := _argument(name).strip().lower()) not in ("true", "1", "false", "0", ""):
        raise InputError(f"{name}:= must be true or false, not {text!r}")
    return text in ("true", "1")


def _settings(listeners: list[str]) -> Settings:
    namespace = _argument("namespace").strip("/")
    if not re.fullmatch(r"([A-Za-z_]\w*(/[A-Za-z_]\w*)*)?", namespace, re.ASCII):
        raise InputError(f"{namespace!r} is not a valid namespace")
    bridge: dict[str, Any] = {name: _argument(name) for name in ("source", "bag_topic") if _argument(name)}
    if _argument("loop"):
        bridge["loop"] = _flag("loop")
    if rate := _argument("rate"):
        try:
            bridge["rate"] = float(rate)
        except ValueError as error:
            raise InputError(f"rate:= must be a number, not {rate!r}") from error
    overrides: Values = {task.node: {"model": path} for task in TASKS if (path := _argument(f"{task.node}_model"))}
    defaults = {
        "wait_for": " ".join(listeners),
        "frame_prefix": namespace and f"{namespace}/",
        "overlay_topics": " ".join(OVERLAY_TOPICS),
    }
    settings = resolved(_argument("params_file"), namespace, {"bridge": defaults}, overrides | {"bridge": bridge})
    if _argument("use_sim_time"):
        settings.use_sim_time = _flag("use_sim_time")
    return settings


def _checked_source(bridge: BridgeParameters, use_sim_time: bool) -> BridgeParameters:
    if not bridge.source:
        raise InputError(f"give source:= a recording's path, or {', '.join(SOURCES)}, topics or demo")
    if bridge.source == "topics" and _argument("source") != "topics":
        raise InputError("give source:=topics as a launch argument, not in the parameter file")
    if bridge.source == "topics":
        return bridge
    if bridge.source == "demo":
        from evp.datasets.demo_scene import demo_bag

        bridge = replace(bridge, source=str(demo_bag()))
    source = open_source(bridge)
    source.check()
    return bridge if source.is_live else replace(bridge, publish_clock=bridge.publish_clock or use_sim_time)


def main(options: argparse.Namespace) -> None:
    record = _argument("record")
    tasks = [task for task in TASKS if _flag(task.node)]
    settings = _settings([task.node for task in tasks] + (["recorder"] if record else []))
    if record:
        refuse_existing(path := Path(record).expanduser().absolute())
        parent = next(folder for folder in path.parents if folder.exists())
        if not parent.is_dir() or not os.access(parent, os.W_OK):
            raise InputError(f"cannot record to {record}: {parent} is not a folder that may be written to")
    for task in tasks:
        # Running a model takes a second, and the shipped ones need only be whole.
        if (own := settings.of(task)).model or own.device != "cpu":
            task.load_model(own.model, own.device)
        else:
            ModelFile.load(task.shipped_model, graphs_only=True)

    results = [topic for task in TASKS for topic in (*task.topics.results, *task.topics.views)]
    nodes = {
        "bridge": asdict(_checked_source(settings.bridge, settings.use_sim_time)),
        **{task.node: asdict(settings.of(task)) for task in TASKS},
        "recorder": asdict(RecorderParameters.recording(record, results)),
        "rviz": {},
    }
    # JSON is YAML in which every text is quoted, so no path can turn into a number.
    files = {
        f"{node}.yaml": json.dumps(
            {"/**": {"ros__parameters": values | {"use_sim_time": settings.use_sim_time}}}, ensure_ascii=False
        )
        for node, values in nodes.items()
    }
    folder = cache_folder() / "launch" / hashlib.sha256(str(files).encode()).hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        with tempfile.NamedTemporaryFile("w", dir=folder, delete=False) as file:
            file.write(text)
        Path(file.name).replace(folder / name)
    print(folder, end="")
    gc.freeze()  # Or Python would search it all once more as it exits.
