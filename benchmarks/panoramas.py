"""Turns a camera inside photographed rooms, and draws what the layout model finds.

Neither our room renderer nor the event model of training takes part: the pixel-exact sensor watches
an equirectangular .hdr panorama. There are no labels, so the result is a picture to look at.

python benchmarks/panoramas.py OUT.jpg PANORAMA...
"""

import math
import sys
from pathlib import Path

import cv2
import numpy as np

from evlayout_ros.detection.detector import load_detector
from evlayout_ros.estimator import LayoutEstimator
from evlayout_ros.output.overlay import draw_wireframe
from evlayout_ros.simulation.scenery import panorama_view, read_panorama
from evstream.events import Size
from evstream.outputs import new_output
from evstream.simulation import interference
from evstream.simulation.rng import Rng
from evstream.simulation.sensor import Pixels, Sensor

SIZE, FRAME_US, FRAMES = Size(480, 270), 2000, 80


def look(panorama: np.ndarray, yaw: float) -> np.ndarray:
    rng, steps = Rng("panorama"), range(-FRAMES, 1)
    frames = np.stack([panorama_view(panorama, SIZE, 270.0, yaw + 0.002 * step, 0.0013 * step) for step in steps])
    events = Sensor(Pixels(threshold=0.12), frames[0], FRAME_US, rng).watch(frames[1:])
    estimator = LayoutEstimator(load_detector(), SIZE)
    estimates = (
        estimator.take(interference.mixed(events, interference.background_noise(SIZE, FRAMES * FRAME_US, 1, rng)))
        + estimator.flush()
    )
    picture = cv2.cvtColor(
        cv2.convertScaleAbs(np.exp((frames[-1] - np.median(frames[-1])) / 2.2), alpha=110), cv2.COLOR_GRAY2BGR
    )
    draw_wireframe(picture, estimates[-1].tracked.wireframe, SIZE)
    return picture


def main(out: Path, *paths: Path) -> None:
    yaws = (np.arange(4) + 0.5) * math.pi / 2
    rows = [np.hstack([look(panorama, yaw) for yaw in yaws]) for panorama in map(read_panorama, paths)]
    with new_output(out) as scratch:
        cv2.imwrite(str(scratch), np.vstack(rows))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
