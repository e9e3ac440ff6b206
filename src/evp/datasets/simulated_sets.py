"""What `evp simulate` writes. No seed gives a scene that training has seen."""

import argparse
import itertools
import json
import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from evlayout_ros.evaluation.label_files import ev_layout_record
from evlayout_ros.simulation.room import random_room
from evlayout_ros.simulation.sequence import Rig, RoomSequence, random_path
from evlayout_ros.simulation.textures import Textures
from evlayout_ros.simulation.view import random_camera
from evlayout_ros.simulation.windows import measured_window, random_views, random_window
from evp.datasets.labelled_bags import Labelled, true_gestures, write_labelled_bag
from evp.progress import Progress
from evstream.errors import InputError
from evstream.recordings.arrays import write_npz
from evstream.samples import Illuminance, Imu
from evstream.simulation.rng import Rng
from evt_ros.debounce import Gesture
from evt_ros.labels import GESTURES, NONE
from evt_ros.simulation.benchmark import gesture_clips as held_out_clips
from evt_ros.simulation.clip import Act, Clip, excerpt
from evt_ros.simulation.moving_camera import CameraMotion, moving_camera_clip
from evt_ros.simulation.people import random_clip, walking_clip
from evt_ros.simulation.scenes import as_recorded
from evt_ros.simulation.things import thing_clip

_SCENE_SECONDS = 5.0
_SLICE_US, _LEAST_SIDE = 10_000, 32


def _prepare(options: argparse.Namespace) -> None:
    cv2.setNumThreads(1)
    if min(options.size) < _LEAST_SIDE or max(options.size) > 4 * min(options.size):
        raise InputError(
            f"a simulated sensor has sides of {_LEAST_SIDE} or more, and is at most four times as wide as high"
        )


def people(path: Path, options: argparse.Namespace) -> None:
    _prepare(options)

    def items() -> Iterator[Labelled]:
        total = round(options.seconds * 1e6)
        for index in Progress("scenes", range(math.ceil(options.seconds / _SCENE_SECONDS))):
            offset, rng = round(index * _SCENE_SECONDS * 1e6), Rng("people", options.seed, index)
            clip = _scene(options, rng)
            truth = [gesture for gesture in true_gestures(clip, offset, index + 1) if gesture.onset < total]
            if options.no_gestures and not index:
                yield Gesture(0, NONE, 1.0, True, 0, 0, (0, 0, 0, 0))  # Says that the bag is labelled.
            for t in range(0, min(clip.duration, total - offset), _SLICE_US):
                events = excerpt(clip.events, t, t + _SLICE_US)
                yield replace(events, t=events.t + offset)
                yield Imu(offset + t, tuple(rng.arrays.normal(0, 0.004, 3).tolist()), (0, 0, 9.81))
                if t % 200_000 == 0:
                    yield Illuminance(offset + t, 300.0)
                yield from (gesture for gesture in truth if t < min(gesture.t, total) - offset <= t + _SLICE_US)

    write_labelled_bag(path, options.size, items())


def _scene(options: argparse.Namespace, rng: Rng) -> Clip:
    """Each scene has another person or thing. The IMU stays at rest, so it never helps where the camera moves."""
    if options.no_gestures and rng.happens(0.35):
        if rng.happens(0.3):
            return as_recorded(
                moving_camera_clip(None, _SCENE_SECONDS, CameraMotion.random(rng), rng, options.size), rng
            )
        return as_recorded(rng.one_of([walking_clip, thing_clip])(_SCENE_SECONDS, rng, options.size), rng)
    gesture = [Act(rng.one_of(GESTURES), rng.between(0.9, 1.4)), Act(NONE, rng.between(4.1, 4.5))]
    return as_recorded(
        random_clip([Act(NONE, 0), *([] if options.no_gestures else gesture)], _SCENE_SECONDS, rng, options.size), rng
    )


def room(path: Path, options: argparse.Namespace) -> None:
    _prepare(options)
    rng = Rng("room", options.seed)
    scene = random_room(rng, Textures(options.scenery, held_out=True))
    camera = random_camera(
        scene, rng, options.size, rng.between(1.0, 1.3) * min(options.size.width / options.size.height, 1)
    )
    camera = replace(camera, position=np.append(camera.position[:2], options.height))
    sequence = RoomSequence(
        scene, random_path(scene, camera, options.motion, options.turn_rate, rng), Rig(options.lux), rng
    )
    total, step = round(options.seconds * 1e6), 100_000
    samples = (
        replace(sample, t=sample.t + round(options.imu_offset * 1000)) if isinstance(sample, Imu) else sample
        for t in Progress("tenths of a second", range(0, total, step))
        for sample in sequence.samples(t, min(t + step, total))
    )
    write_labelled_bag(path, options.size, itertools.chain(sequence.setup(), samples))


def gesture_clips(folder: Path, options: argparse.Namespace) -> None:
    _prepare(options)
    clips = held_out_clips(f"test {options.seed}", options.count, options.size, options.like_dvs128)
    for index, clip in zip(Progress("clips", range(options.count)), clips, strict=True):
        (folder / clip.script[0].label).mkdir(parents=True, exist_ok=True)
        write_npz(folder / clip.script[0].label / f"{index:05}.npz", [clip.events], clip.size)


def room_windows(folder: Path, options: argparse.Namespace) -> None:
    _prepare(options)
    if options.milliseconds and options.turn_rate is None:
        raise InputError("--milliseconds needs --turn-rate")
    folder.mkdir()
    views, records = (
        random_views(Rng("test rooms", options.seed), Textures(options.scenery, held_out=True), per_room=1),
        [],
    )
    for index in Progress("windows", range(options.count)):
        rng, conditions = Rng("test window", options.seed, index), {}
        if options.turn_rate is None:
            window = random_window(next(views), rng)
        else:
            window = measured_window(
                next(views),
                options.size,
                options.turn_rate,
                options.lux,
                round(1000 * (options.milliseconds or 10)),
                rng,
            )
            conditions = {"angular_velocity": options.turn_rate, "lux": options.lux}
        write_npz(folder / f"{index:05}.npz", [window.events], window.size)
        records.append(ev_layout_record(f"{index:05}.npz", window.truth, window.size, conditions))
    (folder / "labels.json").write_text(json.dumps(records))
