"""evp check: checks a launch's source, models and parameters before any node starts.

The launch's arguments come as EVP_* variables. It prints the launch's folder, where each node finds the user's
parameter file and then one of its own, with the checked values and the arguments.
"""

import argparse
import gc
import json
import os
import re
import shutil
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from evbridge_ros.parameters import BridgeParameters, RecorderParameters
from evbridge_ros.sources.table import SOURCES, open_source
from evnode.launch_folder import new_launch_folder
from evnode.parameters import LensParameters
from evnode.task import PerceptionTask
from evp.launching.parameter_files import Settings, Values, demo_parameters, layered, path_of, settings_of, values_in
from evp.launching.ros_graph import check_as_ros_reads_it
from evp.tasks import OVERLAY_TOPICS, TASKS
from evstream.errors import InputError
from evstream.inference.model_file import ModelFile
from evstream.outputs import refuse_existing
from evstream.resources import user_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def _argument(name: str) -> str:
    return os.environ.get(f"EVP_{name.upper()}", "")


def _flag(name: str) -> bool:
    if (text := _argument(name).strip().lower()) not in ("true", "1", "false", "0", ""):
        raise InputError(f"{name}:= must be true or false, not {text!r}")
    return text in ("true", "1")


def _values(listeners: list[str]) -> Values:
    """What the launch sets, the parameter file gives and the arguments say. Later ones win."""
    namespace = _argument("namespace").strip("/")
    if not re.fullmatch(r"([A-Za-z_]\w*(/[A-Za-z_]\w*)*)?", namespace, re.ASCII):
        raise InputError(f"{namespace!r} is not a valid namespace")
    texts = ("source", "bag_topic", "time_unit", "size")
    bridge: dict[str, Any] = {name: _argument(name) for name in texts if _argument(name)}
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
    values = layered(
        {"bridge": defaults}, values_in(_argument("params_file"), namespace), overrides | {"bridge": bridge}
    )
    if values["bridge"].get("source") == "demo":
        return layered(values_in(demo_parameters()), values)
    return layered(_from_the_absent_bridge(values), values) if bridge.get("source") == "topics" else values


def _from_the_absent_bridge(values: Values) -> Values:
    """The calibration and poses that it would have published."""
    shared = {own.name for own in fields(LensParameters)} - {"autostart"} | {"imu_pose", "rgb_pose"}
    return {
        task.node: {
            own.name: values["bridge"][own.name]
            for own in fields(task.parameters)
            if own.name in shared and own.name in values["bridge"]
        }
        for task in TASKS
    }


def _check_rviz() -> None:
    prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(":"))
    if not any(Path(prefix, "lib/rviz2/rviz2").is_file() for prefix in prefixes):
        raise InputError("rviz:=true needs the package rviz2, which is not installed")


def _check_record(record: str) -> None:
    refuse_existing(path := user_path(record).absolute())
    parent = next(folder for folder in path.parents if folder.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise InputError(f"cannot record to {record}: {parent} is not a folder that may be written to")


def _check_task(task: PerceptionTask, settings: Settings) -> None:
    (own := settings.of(task)).calibration_file()
    # Running a model takes a second, and the shipped ones need only be whole.
    if own.model or own.device != "cpu":
        task.load_model(own.model, own.device)
    else:
        ModelFile.load(task.shipped_model, graphs_only=True)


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
    bridge.calibration_file()
    source = open_source(bridge)
    source.check()
    return bridge if source.is_live else replace(bridge, publish_clock=bridge.publish_clock or use_sim_time)


def _write(path: Path, section: str, values: dict[str, Any]) -> None:
    if not values:  # ROS refuses an empty section.
        section, values = "/_nobody", {"unused": 0}
    # JSON is YAML in which every text is quoted, so no path can turn into a number.
    path.write_text(json.dumps({section: {"ros__parameters": values}}, ensure_ascii=False), "utf-8")


def main(options: argparse.Namespace) -> None:
    record, params_file = _argument("record"), _argument("params_file")
    tasks = [task for task in TASKS if _flag(task.node)]
    values = _values([task.node for task in tasks] + (["recorder"] if record else []))
    settings = settings_of(values)
    clock = {"use_sim_time": True} if settings.use_sim_time else {}
    if _argument("use_sim_time"):
        clock["use_sim_time"] = _flag("use_sim_time")
    if params_file:
        check_as_ros_reads_it(path_of(params_file))
    if _flag("rviz"):
        _check_rviz()
    if record:
        _check_record(record)
    for task in tasks:
        _check_task(task, settings)
    bridge = _checked_source(settings.bridge, clock.get("use_sim_time", False))
    settings.bridge, given = bridge, {node: set(own) - {"use_sim_time"} for node, own in values.items()}
    given["bridge"] |= {"publish_clock"} if bridge.publish_clock else set()

    nodes = {node: {name: getattr(getattr(settings, node), name) for name in names} for node, names in given.items()}
    results = [topic for task in TASKS for topic in (*task.topics.results, *task.topics.views)]
    recorder = RecorderParameters.recording(record, results)
    nodes |= {"recorder": {"bag": recorder.bag, "result_topics": recorder.result_topics}, "rviz": {}}
    folder = new_launch_folder(os.getppid())
    for node, own in nodes.items():
        _write(folder / f"{node}.yaml", f"/**/{node}", own | clock)
    if params_file:
        shutil.copyfile(path_of(params_file), folder / "user.yaml")  # A respawn reads what was checked.
    else:
        _write(folder / "user.yaml", "", {})
    print(folder, end="")
    gc.freeze()  # Or Python would search it all once more as it exits.
