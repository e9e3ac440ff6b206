"""Writes a folder per class of 128x128 clips again: with their mirror images, noisy, far and in HD.

python benchmarks/vary_gestures.py CLIPS OUT, then evp eval OUT/plain, OUT/noisy, OUT/far or OUT/hd
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from evstream.events import Events, Size
from evstream.outputs import new_output
from evstream.recordings import find_recordings, open_recording
from evstream.recordings.arrays import write_npz
from evstream.simulation import interference
from evstream.simulation.rng import Rng
from evt_ros.labels import mirrored

SMALL, HD = Size(128, 128), Size(1280, 720)


def plain(events: Events, rng: Rng) -> tuple[Events, Size]:
    return events, SMALL


def noisy(events: Events, rng: Rng) -> tuple[Events, Size]:
    duration = int(events.t[-1])
    noise = (
        interference.background_noise(SMALL, duration, 2, rng),
        interference.hot_pixels(SMALL, duration, 20, 1000, rng),
    )
    return interference.mixed(events, *noise), SMALL


def far(events: Events, rng: Rng) -> tuple[Events, Size]:
    """Shrunk to 0.6, and 10 to 25 pixels off centre on both axes."""
    x, y = (values * 0.6 + 25.6 + rng.sign() * rng.between(10, 25) for values in (events.x, events.y))
    return Events.of(events.t, x, y, events.p), SMALL


def hd(events: Events, rng: Rng) -> tuple[Events, Size]:
    events = events[np.arange(len(events)).repeat(rng.arrays.integers(10, 26, len(events)))]
    x, y = ((values + rng.arrays.random(len(events))) * HD.height / SMALL.height for values in (events.x, events.y))
    return Events.of(events.t, x + (HD.width - HD.height) / 2, y, events.p), HD


def main(source: Path, out: Path) -> None:
    with new_output(out) as scratch:
        for path in find_recordings(source):
            events = Events.join(list(open_recording(path).events()))
            events, label = replace(events, t=events.t - events.t[0]), path.parent.name
            for side, own, own_label in (
                ("", events, label),
                ("mirrored_", replace(events, x=127 - events.x), mirrored(label)),
            ):
                for vary in (plain, noisy, far, hd):
                    varied, size = vary(own, Rng(vary.__name__, label, path.name, side))
                    (folder := scratch / vary.__name__ / own_label).mkdir(parents=True, exist_ok=True)
                    write_npz(folder / f"{side}{path.name}", [varied], size)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
