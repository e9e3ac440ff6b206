"""evp convert"""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from evp import options as shared
from evp.tasks import open_annotated
from evstream.errors import InputError
from evstream.events import Events
from evstream.outputs import new_output
from evstream.recordings import Recording, is_recording_name
from evstream.recordings.arrays import write_npz
from evstream.recordings.bag_writer import SensorBagWriter
from evstream.samples import OTHER_SAMPLES, Sample


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path, metavar="IN")
    parser.add_argument("target", type=Path, metavar="OUT", help="an .npz file, or a folder for an MCAP bag")
    shared.add_reading(parser)


def main(options: argparse.Namespace) -> None:
    recording = open_annotated(options.source, shared.reading_from(options))
    is_npz = options.target.suffix.lower() == ".npz"
    if not is_npz and is_recording_name(options.target):
        raise InputError(f"cannot write {options.target.suffix} files; OUT is an .npz file or a bag's folder")
    counts: Counter[type] = Counter()
    with new_output(options.target) as scratch:
        if is_npz:
            write_npz(
                scratch,
                (sample for sample in _counted(recording, counts) if isinstance(sample, Events)),
                recording.size,
            )
        else:
            with closing(SensorBagWriter(scratch, recording.size, recording.first_time())) as bag:
                for sample in _counted(recording, counts):
                    bag.add(sample)
    left_out = [f"{counts[kind]} {name}" for kind, name in OTHER_SAMPLES.items() if counts[kind] and is_npz]
    if left_out:
        recording.warnings.append(f"an .npz holds only events, so {', '.join(left_out)} were left out")
    for remark in recording.remarks():
        print(remark, file=sys.stderr)
    print(f"{options.target}: {counts[Events]} events at {recording.size}")


def _counted(recording: Recording, counts: Counter[type]) -> Iterator[Sample]:
    for sample in recording.read():
        counts[type(sample)] += len(sample) if isinstance(sample, Events) else 1
        yield sample
