"""Scores a gesture model on the sets of its model card, and prints a row for each.

python benchmarks/gesture_sets.py [SET...] [--clips DIR] [--motions DIR] [--model FILE]

--clips is a folder per class of real 128x128 clips, and --motions one of BVH takes. Sets that lack theirs are left out.
A case is right when its gestures start and no other does.
"""

import argparse
import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from evstream.events import Events, Size
from evstream.geometry.lens import pinhole
from evstream.recordings import find_recordings, open_recording
from evstream.samples import Device, Imu, Mounting, Sample
from evstream.simulation import interference
from evstream.simulation.rng import Rng
from evt_ros.labels import GESTURES, NONE, mirrored
from evt_ros.model import load_model
from evt_ros.recogniser import started_gestures
from evt_ros.simulation.benchmark import gesture_clips
from evt_ros.simulation.captures import Motions, scaled_capture
from evt_ros.simulation.clip import Act, Clip, excerpt
from evt_ros.simulation.moving_camera import CameraMotion, moving_camera_clip
from evt_ros.simulation.people import HAND_SHOT, captured_clip, random_clip, walking_clip
from evt_ros.simulation.scenes import as_recorded
from evt_ros.simulation.scripts import brief_script
from evt_ros.simulation.things import HELD_OUT_THINGS, TRAINED_THINGS, thing_clip

SMALL, PAIR, DAVIS, HD = Size(128, 128), Size(256, 128), Size(346, 260), Size(1280, 720)


class Case(NamedTuple):
    labels: set[str]
    samples: list[Sample]
    size: Size


def shifted(events: Events, x: int, y: int = 0) -> Events:
    return Events.of(events.t, events.x + x, events.y + y, events.p)


def recorded(clip: Clip, rng: Rng) -> Case:
    """With a random camera's faults and, if it turns, a calibration and a gyro with some bias."""
    labels, events = {label for label, _, _ in clip.gestures()}, as_recorded(clip, rng).events
    if not clip.turning:
        return Case(labels, [events], clip.size)
    samples: list[Sample] = [pinhole(clip.size, clip.turning.focal), Mounting(0, Device.IMU, np.eye(4))]
    rate = clip.turning.rate + rng.arrays.normal(0, 0.01, 3)
    for t in range(0, clip.duration, 10_000):
        samples += [excerpt(events, t, t + 10_000), Imu(t + 10_000, tuple(rate.tolist()), (0, -9.81, 0))]
    return Case(labels, samples, clip.size)


class RealSets:
    def __init__(self, folder: Path) -> None:
        self._clips = []
        for path in find_recordings(folder):
            events = Events.join(list(open_recording(path).events()))
            events, label = replace(events, t=events.t - events.t[0]), path.parent.name
            self._clips += [(label, events), (mirrored(label), replace(events, x=127 - events.x))]

    def real(self) -> Iterator[Case]:
        return (Case({label}, [events], SMALL) for label, events in self._clips)

    def five_places(self) -> Iterator[Case]:
        places = (0, 0), (218, 0), (109, 66), (0, 132), (218, 132)
        return (Case({label}, [shifted(events, *place)], DAVIS) for label, events in self._clips for place in places)

    def noisy(self) -> Iterator[Case]:
        for index, (label, events) in enumerate(self._clips):
            rng, duration = Rng("noisy", index), int(events.t[-1])
            noise = interference.background_noise(SMALL, duration, 2, rng)
            yield Case(
                {label},
                [interference.mixed(events, noise, interference.hot_pixels(SMALL, duration, 20, 1000, rng))],
                SMALL,
            )

    def enlarged(self) -> Iterator[Case]:
        for index, (label, events) in enumerate(self._clips):
            arrays = Rng("enlarged", index).arrays
            events = events[np.arange(len(events)).repeat(arrays.integers(10, 26, len(events)))]
            x, y = ((values + arrays.random(len(events))) * HD.height / SMALL.height for values in (events.x, events.y))
            yield Case({label}, [Events.of(events.t, x + (HD.width - HD.height) / 2, y, events.p)], HD)

    def pairs(self) -> Iterator[Case]:
        """Edge to edge."""
        different = [pair for pair in itertools.permutations(self._clips, 2) if pair[0][0] != pair[1][0]]
        for index in Rng("pairs").arrays.choice(len(different), 100, replace=False):
            (left_label, left), (right_label, right) = different[index]
            yield Case({left_label, right_label}, [interference.mixed(left, shifted(right, 128))], PAIR)

    def beside_others(self) -> Iterator[Case]:
        """In turn beside a machine, beside a screen, and with someone walking across the whole picture."""
        for index, ((label, events), other) in enumerate(
            itertools.product(self._clips, ("machine", "scroll", "walker"))
        ):
            rng, seconds = Rng("beside", index), events.t[-1] / 1e6
            left = rng.one_of([0, 128])
            if other == "walker":
                beside = walking_clip(seconds, rng, PAIR).events
            else:
                kind = rng.one_of(["swing", "spin", "slide", "crank"]) if other == "machine" else other
                beside = shifted(thing_clip(seconds, rng, SMALL, kind).events, 128 - left)
            yield Case({label}, [interference.mixed(shifted(events, left), beside)], PAIR)


class SimulatedSets:
    def __init__(self, seed: str = "test 1") -> None:
        self._seed = seed

    def _seeds(self, name: str, count: int) -> Iterator[tuple[int, Rng]]:
        return ((index, Rng(self._seed, name, index)) for index in range(count))

    def simulated(self) -> Iterator[Case]:
        return (Case({clip.script[0].label}, [clip.events], clip.size) for clip in gesture_clips(self._seed, 500))

    def brief(self) -> Iterator[Case]:
        for index, rng in self._seeds("brief", 300):
            yield recorded(random_clip(brief_script(GESTURES[index % 10], 3.5, rng), 3.5, rng), rng)

    def close_hands(self) -> Iterator[Case]:
        for index, rng in self._seeds("hands", 100):
            yield recorded(random_clip([Act(GESTURES[1 + index % 2], -1)], 3, rng, shot=HAND_SHOT), rng)

    def everyday(self) -> Iterator[Case]:
        return (recorded(random_clip([Act(NONE, -1)], 4, rng), rng) for _, rng in self._seeds("everyday", 300))

    def trained_things(self) -> Iterator[Case]:
        return self._things(list(TRAINED_THINGS))

    def held_out_things(self) -> Iterator[Case]:
        return self._things(list(HELD_OUT_THINGS))

    def _things(self, kinds: list[str]) -> Iterator[Case]:
        for index, rng in self._seeds("things", 200):
            yield recorded(thing_clip(5, rng, kind=kinds[index % len(kinds)]), rng)

    def driving(self) -> Iterator[Case]:
        return self._from_a_base(100, lambda rng: CameraMotion(speed=0.3), GESTURES)

    def turning(self) -> Iterator[Case]:
        return self._from_a_base(100, lambda rng: CameraMotion(turn_rate=0.3 * rng.sign()), GESTURES)

    def moving_without_gestures(self) -> Iterator[Case]:
        """Half of the clips show someone who does other things."""
        ways = (
            CameraMotion(speed=0.3),
            CameraMotion(turn_rate=0.3),
            CameraMotion(turn_rate=-0.3),
            CameraMotion(speed=0.3),
        )
        return self._from_a_base(600, lambda rng: rng.one_of(ways), (NONE, ""))

    def _from_a_base(self, count, motion, labels) -> Iterator[Case]:
        for index, rng in self._seeds("base", count):
            script = [Act(label, -1)] if (label := labels[index % len(labels)]) else None
            yield recorded(moving_camera_clip(script, 3, motion(rng), rng), rng)


class CapturedSets:
    def __init__(self, folder: Path) -> None:
        self._motions = Motions(folder, held_out=True)

    def captured(self) -> Iterator[Case]:
        """An hour of the held-out subjects' whole takes, from new sides if they must be shown again."""
        seconds, takes = 0.0, self._motions.takes
        for index in itertools.count():
            capture, rng = scaled_capture(takes[index % len(takes)]), Rng("captured", index)
            seconds += (length := (len(capture.head) - 1) * capture.frame_seconds)
            yield recorded(captured_clip(capture, 0, length, rng), rng)
            if seconds >= 3600:
                return


def seconds_of(case: Case) -> float:
    return max((sample.t[-1] for sample in case.samples if isinstance(sample, Events) and len(sample)), default=0) / 1e6


def summary(outcomes: list[tuple[set[str], float, list]]) -> str:
    """Of each case's labels, its seconds and the gestures that started."""
    if not any(labels for labels, _, _ in outcomes):
        minutes, cases = sum(seconds for _, seconds, _ in outcomes) / 60, sum(bool(found) for *_, found in outcomes)
        false = sum(len(found) for *_, found in outcomes)
        return f"{false} false gestures in {minutes:.0f} minutes, in {cases} of {len(outcomes)} cases"
    right = sum({gesture.label for gesture in found} == labels for labels, _, found in outcomes)
    wrong = sum(bool({gesture.label for gesture in found} - labels) for labels, _, found in outcomes)
    start = np.median([found[0].t for *_, found in outcomes if found] or [np.nan]) / 1000
    return f"{right} of {len(outcomes)} right ({right / len(outcomes):.1%}), {wrong} wrong; median start {start:.0f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="*")
    parser.add_argument("--clips", type=Path)
    parser.add_argument("--motions", type=Path)
    parser.add_argument("--model", default="")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    model = load_model(options.model)
    groups = (
        options.clips and RealSets(options.clips),
        SimulatedSets(),
        options.motions and CapturedSets(options.motions),
    )
    for group in filter(None, groups):
        for name in vars(type(group)):
            if not name.startswith("_") and name in (options.sets or [name]):
                outcomes = [
                    (case.labels, seconds_of(case), started_gestures(model, case.samples, case.size))
                    for case in getattr(group, name)()
                ]
                print(f"{name:24} {summary(outcomes)}", flush=True)


if __name__ == "__main__":
    main()
