"""evp run"""

import argparse
import os
import sys
from contextlib import ExitStack, closing, redirect_stdout
from itertools import chain
from pathlib import Path
from typing import TextIO

from evp import options as shared
from evp.offline.narration import Narration
from evp.offline.observation import Observation
from evp.offline.result_writers import Writer, bag_writer, json_lines_writer, terminal_writer, video_writer
from evp.offline.run import OfflineRun, settings_from
from evp.offline.video import Video
from evp.tasks import chosen_tasks, open_annotated
from evstream.errors import InputError
from evstream.outputs import new_output
from evstream.recordings.bag_writer import SensorBagWriter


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
            runs.append(open_annotated(path, shared.reading_from(options)))
        except InputError as error:
            failures += _complain(error)
    if not runs:
        return 1
    with ExitStack() as outputs:
        file: TextIO | None = None
        if str(options.jsonl) == "-":
            file = sys.stdout
        elif options.jsonl:
            file = outputs.enter_context(outputs.enter_context(new_output(options.jsonl)).open("w"))
        tasks = chosen_tasks(options.only)
        panels = [task.name for task in reversed(tasks)]
        video = options.video and outputs.enter_context(
            closing(Video(outputs.enter_context(new_output(options.video)), panels))
        )
        bags = options.bag and outputs.enter_context(new_output(options.bag))
        for number, recording in enumerate(runs, 1):
            run = OfflineRun(recording, settings, tasks)
            bag = bags and (bags if len(options.recordings) == 1 else bags / f"{number}_{recording.path.stem}")
            try:
                _run(run, file, video, bag)
            except InputError as error:
                if len(runs) == 1:
                    raise
                failures += _complain(error)
    return int(failures > 0)


def _complain(error: InputError) -> int:
    print(f"error: {error}", file=sys.stderr)
    return 1


def _run(run: OfflineRun, jsonl: TextIO | None, video: Video | None, bag: Path | None) -> None:
    recording, narration, observation = run.recording, Narration(), Observation(run.recording.size)
    is_narrated = jsonl is not sys.stdout
    with ExitStack() as stack:
        if not is_narrated:
            stack.enter_context(redirect_stdout(stack.enter_context(Path(os.devnull).open("w"))))
        print(recording.path)
        writers: list[Writer] = [terminal_writer(run, narration), observation.take]
        if jsonl:
            writers.append(json_lines_writer(run, jsonl))
        if video:
            writers.append(video_writer(run, video))
        if bag:
            opened = SensorBagWriter(bag, recording.size, recording.first_time())
            writers.append(bag_writer(run, stack.enter_context(closing(opened))))
        for item in chain(run, [None]):
            for write in writers:
                write(item)
        narration.finish()
    for line in () if narration.has_found else observation.lines(run.problems()):
        if is_narrated:
            print(f"         {line}")
        else:
            print(f"note: {recording.path}: nothing found: {line}", file=sys.stderr)
    for remark in recording.remarks():
        print(remark, file=sys.stderr)
