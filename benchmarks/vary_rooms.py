"""Writes a folder of windows and its lines.json again: plain, mirrored, with polarity flipped, and both.

python benchmarks/vary_rooms.py WINDOWS OUT, then evp eval OUT
"""

import itertools
import json
import sys
from dataclasses import replace
from pathlib import Path

from evstream.events import Events
from evstream.outputs import new_output
from evstream.recordings import open_recording
from evstream.recordings.arrays import write_npz


def main(source: Path, out: Path) -> None:
    labels = {}
    with new_output(out) as scratch:
        scratch.mkdir()
        for name, lines in json.loads((source / "lines.json").read_text()).items():
            recording = open_recording(source / name)
            events, width = Events.join(list(recording.events())), recording.size.width
            for mirror, flip in itertools.product((False, True), repeat=2):
                own = "mirrored_" * mirror + "flipped_" * flip + name
                varied = replace(
                    events, x=width - 1 - events.x if mirror else events.x, p=1 - events.p if flip else events.p
                )
                write_npz(scratch / own, [varied], recording.size)
                labels[own] = [
                    line | {end: [width - line[end][0], line[end][1]] for end in ("from", "to") if mirror}
                    for line in lines
                ]
        (scratch / "lines.json").write_text(json.dumps(labels))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
