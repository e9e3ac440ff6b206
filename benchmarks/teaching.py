"""Writes clips of a gesture that training never saw: waving with both arms. Each shows another person.

python benchmarks/teaching.py OUT, then evp teach both_arms_wave OUT/lessons, and evp eval OUT/test
"""

import sys
from pathlib import Path

from evstream.outputs import new_output
from evstream.recordings.arrays import write_npz
from evstream.simulation.rng import Rng
from evt_ros.simulation.clip import Act
from evt_ros.simulation.gestures import wave
from evt_ros.simulation.motion import Arms, Mover
from evt_ros.simulation.people import random_clip
from evt_ros.simulation.scenes import as_recorded

LABEL = "both_arms_wave"


def both_arms_wave(mover: Mover) -> Arms:
    arm, _ = wave(mover, left=True)
    return arm, arm


def main(out: Path, lessons: int = 5, tests: int = 50) -> None:
    with new_output(out) as scratch:
        for folder, count in ((scratch / "lessons", lessons), (scratch / "test" / LABEL, tests)):
            folder.mkdir(parents=True)
            for index in range(count):
                rng = Rng(folder.name, index)
                clip = as_recorded(
                    random_clip([Act(LABEL, -1, perform=both_arms_wave)], 3.0, rng, like_dvs128=True), rng
                )
                write_npz(folder / f"{index:02}.npz", [clip.events], clip.size)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
