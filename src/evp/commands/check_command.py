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

from evbridge_ros.parameters import BridgeParameters
from evbridge_ros.sources.table import SOURCES, open_source
from evlayout_ros.detection.detector import SHIPPED_MODEL as LAYOUT_MODEL
from evlayout_ros.detection.detector import load_detector
from evp.launching.parameter_files import Settings, Values, resolved
from evstream.errors import InputError
from evstream.inference.model_file import ModelFile
from evstream.outputs import refuse_existing
from evstream.resources import cache_folder
from evt_ros.model import SHIPPED_MODEL as GESTURE_MODEL
from evt_ros.model import load_model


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
    overrides: Values = {
        node: {"model": path} for node in ("gesture", "layout") if (path := _argument(f"{node}_model"))
    }
    defaults: Values = {"bridge": {"wait_for": " ".join(listeners), "frame_prefix": namespace and f"{namespace}/"}}
    settings = resolved(_argument("params_file"), namespace, defaults, overrides | {"bridge": bridge})
    return replace(settings, use_sim_time=_flag("use_sim_time")) if _argument("use_sim_time") else settings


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
    listeners = [node for node in ("gesture", "layout") if _flag(node)] + ["recorder"] * bool(record)
    settings = _settings(listeners)
    if record:
        refuse_existing(path := Path(record).expanduser().absolute())
        parent = next(folder for folder in path.parents if folder.exists())
        if not parent.is_dir() or not os.access(parent, os.W_OK):
            raise InputError(f"cannot record to {record}: {parent} is not a folder that may be written to")
    for node, own, load, shipped in (
        ("gesture", settings.gesture, load_model, GESTURE_MODEL),
        ("layout", settings.layout, load_detector, LAYOUT_MODEL),
    ):
        # Running a model takes a second, and the shipped ones need only be whole.
        if node in listeners and (own.model or own.device != "cpu"):
            load(own.model, own.device)
        elif node in listeners:
            ModelFile.load(shipped, graphs_only=True)
    bridge = _checked_source(settings.bridge, settings.use_sim_time)

    nodes = {
        "bridge": asdict(bridge),
        "gesture": asdict(settings.gesture),
        "layout": asdict(settings.layout),
        "recorder": {"bag": record},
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
