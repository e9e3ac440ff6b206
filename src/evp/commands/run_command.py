"""evp run"""

import argparse
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

from evp import options as shared
from evp.offline.narration import Narrator
from evp.offline.result_writers import VideoWriter, narrate, write_bag, write_json_lines
from evp.offline.run import OfflineRun, settings_from
from evp.offline.video import Video
from evstream.errors import InputError
from evstream.outputs import new_output
from evstream.recordings import open_recording
from evstream.recordings.bag_writer import SensorBagWriter

Writer = Callable[[OfflineRun, Any], None]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recordings", nargs="+", type=Path, metavar="RECORDING")
    parser.add_argument("--jsonl", type=Path, metavar="FILE", help="write a line per result; - for standard output")
    parser.add_argument(
        "--bag", type=Path, metavar="DIR", help="write the sensors and results as a bag, or one per recording"
    )
    parser.add_argument("--video", type=Path, metavar="FILE", help="write the overlays as .mp4 or .avi")
    shared.add_perception(parser)


def main(options: argparse.Namespace) -> int:
    settings, failures = settings_from(options), 0
    runs = []
    for path in options.recordings:
        try:
            runs.append(open_recording(path, options.topic))
        except InputError as error:
            failures += _complain(error)
    if not runs:
        return 1
    with ExitStack() as outputs:
        writers: list[Writer] = []
        to_standard_output = str(options.jsonl) == "-"
        if options.jsonl:
            file = (
                sys.stdout
                if to_standard_output
                else outputs.enter_context(outputs.enter_context(new_output(options.jsonl)).open("w"))
            )
            writers.append(partial(write_json_lines, file))
        panels = [options.only] if options.only else ["layout", "gestures"]
        video = options.video and outputs.enter_context(
            closing(Video(outputs.enter_context(new_output(options.video)), panels))
        )
        bags = options.bag and outputs.enter_context(new_output(options.bag))
        for number, recording in enumerate(runs, 1):
            run = OfflineRun(recording, settings, options.only)
            bag = bags and (bags if len(options.recordings) == 1 else bags / f"{number}_{recording.path.stem}")
            try:
                _run(run, writers + ([VideoWriter(video)] if video else []), bag, narrated=not to_standard_output)
            except InputError as error:
                if len(runs) == 1:
                    raise
                failures += _complain(error)
    return int(failures > 0)


def _complain(error: InputError) -> int:
    print(f"error: {error}", file=sys.stderr)
    return 1


def _run(run: OfflineRun, writers: list[Writer], bag: Path | None, narrated: bool) -> None:
    recording, narrator = run.recording, Narrator()
    with ExitStack() as stack:
        if narrated:
            print(recording.path)
            writers = [*writers, partial(narrate, narrator)]
        if bag:
            writers = [
                *writers,
                partial(
                    write_bag,
                    stack.enter_context(closing(SensorBagWriter(bag, recording.size, recording.first_time()))),
                ),
            ]
        for item in run:
            for write in writers:
                write(run, item)
    if narrated:
        narrator.finish()
    for warning in recording.warnings:
        print(f"warning: {recording.path}: {warning}", file=sys.stderr)
