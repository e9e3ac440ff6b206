"""Scores the layout on photographed rooms, and on real windows of events.

    python benchmarks/room_sets.py --panoramas PANORAMAS --bags BAGS --windows WINDOWS

PANORAMAS holds NAME.txt for each room: a ceiling corner, then its floor corner, round the room, at 1024x512.
BAGS holds a bag NAME of an event camera with an IMU, 1.6 m above the floor, that moves as `orientation` says.
They give two scores: doors and windows, on the model-labelled rooms of room_openings.csv, and wall, floor and
ceiling lines from the events alone. WINDOWS holds short recordings and their lines.json. Each is scored plain,
mirrored, with polarity flipped, and both. A line is right by the paper's loosest rule: 15 at 64x64.
"""

import argparse
import csv
import itertools
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from evlayout_ros.detection.detector import Detector, load_detector
from evlayout_ros.estimator import Estimate, LayoutEstimator
from evlayout_ros.evaluation.average_precision import LINE_THRESHOLDS, SCORING_SIDE
from evlayout_ros.parameters import LayoutParameters
from evlayout_ros.wireframe import LINE_KINDS, Wireframe, end_distances
from evstream.events import Events, Size
from evstream.geometry.frames import turn
from evstream.geometry.lens import Lens
from evstream.recordings import open_recording
from evstream.samples import Calibration, Imu, Sample

STRUCTURE, OPENINGS = LINE_KINDS[:3], LINE_KINDS[3:]
CAMERA_HEIGHT, NOD_RATE = 1.6, 5.5
SCORED_SECONDS = np.arange(2, 28) / 4
SHORTEST = 0.06  # Of the picture, for a true line.
UNSURE_MARGIN = 0.05  # Radians.


class Line(NamedTuple):
    kinds: tuple[str, ...]  # It may be shown as any of these, and is counted under the first.
    ends: np.ndarray  # Pixels, or points in the room: x right, y down, z towards the panorama's middle.


def orientation(seconds: float, nod: float) -> np.ndarray:
    """From the camera to the room. It turns right at 1 rad/s, nods by `nod` radians, and rolls a little."""
    pitch, roll = nod * np.sin(NOD_RATE * seconds), 0.15 * nod * np.sin(3.1 * seconds)
    return turn(0, seconds, 0) @ turn(pitch, 0, 0) @ turn(0, 0, roll)


def directions(pixels: np.ndarray) -> np.ndarray:
    """Of a panorama's pixels, each reaching 1 m along the floor."""
    bearing, dip = (pixels[:, 0] - 511.5) * np.pi / 512, (pixels[:, 1] - 255.5) * np.pi / 512
    return np.stack([np.sin(bearing), np.tan(dip), np.cos(bearing)], 1)


def sides(corners: np.ndarray) -> np.ndarray:
    return np.stack([corners, np.roll(corners, -1, 0)], 1)


def stretches(points: np.ndarray, kept: np.ndarray) -> list[np.ndarray]:
    """The first and last of each unbroken run of kept points."""
    runs = np.split(np.arange(len(points)), np.flatnonzero(kept[1:] != kept[:-1]) + 1)
    return [points[run[[0, -1]]] for run in runs if kept[run[0]]]


def structure_lines(corners: Path) -> list[Line]:
    """Walls cut the lines that they hide."""
    rays = directions(np.loadtxt(corners, usecols=(0, 1))).reshape(-1, 2, 3)
    uprights = rays * (CAMERA_HEIGHT / rays[:, 1, 1])[:, None, None]
    walls = sides(uprights[:, 1, 0] + 1j * uprights[:, 1, 2])
    lines = []
    for kind, group in zip(STRUCTURE, (uprights, sides(uprights[:, 1]), sides(uprights[:, 0])), strict=True):
        for ends in group:
            points = np.linspace(*ends, 600)
            # Divided by a point, as complex numbers, the line of sight to it runs from 0 to 1.
            start, end = walls.T[:, None] / (points[:, :1] + 1j * points[:, 2:])
            share = start.imag / (start.imag - end.imag + 1e-12)
            crossing = (start + share * (end - start)).real
            hidden = ((abs(share - 0.5) < 0.498) & (crossing > 0) & (crossing < 0.97)).any(1)
            lines += [Line((kind,), part) for part in stretches(points, ~hidden)]
    return lines


def labelled_openings() -> dict[str, tuple[list[Line], list[np.ndarray]]]:
    """By room: its lines, and the corners of the areas where a line that is not right does not count."""
    rooms: dict[str, tuple[list[Line], list[np.ndarray]]] = defaultdict(lambda: ([], []))
    text = Path(__file__).with_name("room_openings.csv").read_text().splitlines()
    for room, kind, *numbers in list(csv.reader(row for row in text if row[0] != "#"))[1:]:
        corners, (lines, unsure) = directions(np.array(numbers, float).reshape(4, 2)), rooms[room]
        if kind == "unsure":
            unsure.append(corners)
        elif kind == "glazed door":
            lines += [Line(("door", "window"), ends) for ends in sides(corners)[:3]]
            unsure.append(corners[[0, 3]])  # As a window it has a sill.
        else:
            lines += [Line((kind,), ends) for ends in sides(corners)[: 4 if kind == "window" else 3]]
    return dict(rooms)


def in_view(lines: list[Line], rotation: np.ndarray, lens: Lens, size: Size) -> Iterator[Line]:
    for kinds, ends in lines:
        points = np.linspace(*ends, 600) @ rotation
        for part in stretches(points, (points @ lens.borders.T >= 0).all(1)):
            if np.linalg.norm(np.diff(pixels := lens.pixels(part), axis=0) / size) > SHORTEST:
                yield Line(kinds, pixels)


def lies_within(rays: np.ndarray, corners: np.ndarray) -> bool:
    """Whether both ends of a line do, seen by a level camera that faces the corners."""
    facing = turn(0, np.arctan2(*corners.sum(0)[::2]), 0)
    rays, corners = rays @ facing, corners @ facing
    outline = (corners[:, :2] / corners[:, 2:]).astype(np.float32)
    return all(z > 0 and cv2.pointPolygonTest(outline, (x / z, y / z), True) > -UNSURE_MARGIN for x, y, z in rays)


class Tally:
    def __init__(self, kinds: tuple[str, ...]) -> None:
        self.kinds, self.counts = kinds, Counter[tuple[str, str]]()

    def add(self, shown: Wireframe, true: Iterable[Line], size: Size, excused: Iterable[int] = ()) -> None:
        """`excused` are the shown lines that count only if they are right."""
        missing, scale = list(true), SCORING_SIDE / np.array(size)
        for index, (kind, ends) in enumerate(zip(np.take(LINE_KINDS, shown.line_kinds), shown.lines, strict=True)):
            gaps = [
                end_distances(ends[None] * scale, line.ends[None] * scale).item() if kind in line.kinds else np.inf
                for line in missing
            ]
            if min(gaps, default=np.inf) < LINE_THRESHOLDS[-1]:
                self.counts[missing.pop(int(np.argmin(gaps))).kinds[0], "right"] += 1
            elif index not in excused:
                self.counts[kind, "false"] += 1
        self.counts.update((line.kinds[0], "missed") for line in missing)

    def totals(self, *kinds: str) -> list[int]:
        return [sum(self.counts[kind, what] for kind in kinds or self.kinds) for what in ("right", "missed", "false")]

    def f1(self, *kinds: str) -> float:
        right, missed, false = self.totals(*kinds)
        return 200 * right / max(2 * right + missed + false, 1)

    def __str__(self) -> str:
        (right, missed, false), each = self.totals(), ", ".join(f"{kind} {self.f1(kind):.0f}" for kind in self.kinds)
        recall, precision = right / max(right + missed, 1), right / max(right + false, 1)
        return f"F1 {self.f1():.1f} ({each}), recall {recall:.0%} of {right + missed}, precision {precision:.0%}"


def estimates_from(samples: Iterable[Sample], size: Size, detector: Detector, height: float = 0) -> list[Estimate]:
    estimator = LayoutEstimator(detector, size, LayoutParameters(camera_height=height))
    return [estimate for sample in samples for estimate in estimator.take(sample)] + estimator.flush()


def score_turn(
    bag: Path, detector: Detector, tally: Tally, lines: list[Line], unsure: list[np.ndarray], events_alone: bool
) -> None:
    recording = open_recording(bag)
    size, samples = recording.size, list(recording.read())
    events = [sample for sample in samples if isinstance(sample, Events)]
    lens = Lens(next(sample for sample in samples if isinstance(sample, Calibration)))
    nod = round(next(sample for sample in samples if isinstance(sample, Imu)).angular_velocity[0] / NOD_RATE, 2)
    estimates = (
        estimates_from(events, size, detector)
        if events_alone
        else estimates_from(samples, size, detector, CAMERA_HEIGHT)
    )
    layouts = {(estimate.t - events[0].t[0]) / 1e6: estimate.tracked.wireframe for estimate in estimates}
    for wanted in SCORED_SECONDS:
        gap, seconds = min(((abs(own - wanted), own) for own in layouts), default=(0, wanted))
        seconds = seconds if gap < 0.1 else wanted
        shown, rotation = layouts.get(seconds, Wireframe()), orientation(seconds, nod)
        rays = lens.rays(shown.lines) @ rotation.T
        excused = [index for index, ends in enumerate(rays) if any(lies_within(ends, area) for area in unsure)]
        tally.add(shown, in_view(lines, rotation, lens, size), size, excused)


def score_windows(folder: Path, detector: Detector) -> str:
    tally, labels = Tally(STRUCTURE), json.loads((folder / "lines.json").read_text())
    for name, lines in labels.items():
        recording = open_recording(folder / name)
        events, size = Events.join(list(recording.events())), recording.size
        true = [Line((line["kind"],), np.array([line["from"], line["to"]])) for line in lines]
        for mirror, flip in itertools.product((False, True), repeat=2):
            x, p = size.width - 1 - events.x if mirror else events.x, 1 - events.p if flip else events.p
            shown = estimates_from([replace(events, x=x, p=p)], size, detector)[-1].tracked.wireframe
            tally.add(shown.mirrored(size.width) if mirror else shown, true, size)
    (right, missed, false), count = tally.totals(), 4 * len(labels)
    return f"{count} real windows: {right} of {right + missed} lines, and {false / count:.2f} false ones a window"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("panoramas", "bags", "windows"):
        parser.add_argument(f"--{name}", type=Path)
    parser.add_argument("--rooms", default="*", help="a pattern for the rooms' names")
    parser.add_argument("--only", choices=("openings", "events-alone"), help="one of the bags' two scores")
    parser.add_argument("--model", default="", help="instead of the shipped one")
    options = parser.parse_args()
    if bool(options.panoramas) != bool(options.bags) or not (options.bags or options.windows):
        parser.error("give --panoramas with --bags, or --windows, or all three")
    cv2.setNumThreads(1)
    detector = load_detector(options.model)
    if options.windows:
        print(score_windows(options.windows, detector), flush=True)
    if not options.bags:
        return
    bags = sorted(path.parent for path in options.bags.glob(f"{options.rooms}/metadata.yaml"))
    if options.only != "events-alone":
        tally, openings = Tally(OPENINGS), labelled_openings()
        for bag in (labelled := [bag for bag in bags if bag.name in openings]):
            score_turn(bag, detector, tally, *openings[bag.name], events_alone=False)
        print(f"{len(labelled)} rooms, doors and windows: {tally}", flush=True)
    if options.only != "openings":
        tally = Tally(STRUCTURE)
        for bag in bags:
            lines = structure_lines(options.panoramas / f"{bag.name}.txt")
            score_turn(bag, detector, tally, lines, [], events_alone=True)
        print(f"{len(bags)} rooms, without IMU or calibration: {tally}")


if __name__ == "__main__":
    main()
