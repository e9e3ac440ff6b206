"""evp bench"""

import argparse
import importlib
import sys
from pathlib import Path

import cv2

from evp import options as shared
from evp.benchmark.timing import HEADINGS
from evp.launching.ros_graph import require_ros
from evstream.errors import InputError
from evstream.extras import require_training
from evstream.recordings import Recording, find_recordings, open_recording

_GROUPS = dict.fromkeys(
    ("decoding", "filters", "gestures", "layout", "readers", "simulators", "commands"), "parts"
) | dict.fromkeys(("networks", "training"), "networks")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--only", nargs="+", choices=[*_GROUPS, "live"], help="default: all but live, which needs ROS")
    parser.add_argument(
        "--data", nargs="+", type=Path, default=[], metavar="PATH", help="also time the readers on these recordings"
    )
    parser.add_argument(
        "--seconds", type=shared.between(1.0, 86_400.0), default=20.0, help="for how long to watch the live graph"
    )


def _print_row(cells: list[str] | tuple[str, ...]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main(options: argparse.Namespace) -> None:
    cv2.setNumThreads(1)
    groups = [group for group in options.only or _GROUPS if group != "live"]
    if "networks" in map(_GROUPS.get, groups):
        require_training()
    if is_live := "live" in (options.only or ()):
        require_ros()
    recordings: list[Recording] = []
    for path in (path for given in options.data for path in find_recordings(given)):
        try:
            (recording := open_recording(path)).first_time()
            recordings.append(recording)
        except InputError as error:
            print(f"left out: {error}", file=sys.stderr)
    if groups:
        _print_row(HEADINGS)
        _print_row(["---"] * len(HEADINGS))
    for group in groups:
        for row in getattr(importlib.import_module(f"evp.benchmark.{_GROUPS[group]}"), group)(recordings):
            _print_row(row.cells())
    if is_live:
        from evp.benchmark.live import live_graph

        if groups:
            print()
        print("| case | measure | value |\n| --- | --- | --- |")
        for cells in live_graph(options.seconds):
            _print_row(cells)
