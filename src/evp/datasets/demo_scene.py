"""The demo: a camera turns once round in a room and stops, and a person steps in and makes three gestures."""

import fcntl
import math
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from evlayout_ros.simulation.camera import PinholeCamera, orientation
from evlayout_ros.simulation.room import random_room
from evlayout_ros.simulation.sequence import SLICE_US, Rig, RoomSequence
from evlayout_ros.simulation.textures import Textures
from evp.datasets.labelled_bags import Labelled, true_gestures, write_labelled_bag
from evp.launching.parameter_files import demo_parameters, resolved
from evstream.events import Size
from evstream.resources import cache_folder
from evstream.simulation import interference
from evstream.simulation.rng import Rng
from evstream.simulation.sensor import Pixels
from evt_ros.labels import NONE
from evt_ros.simulation import everyday
from evt_ros.simulation.body import Body
from evt_ros.simulation.clip import FRAME_US, Act, Clip, excerpt, filmed, mover_for, painted
from evt_ros.simulation.motion import eased
from evt_ros.simulation.painter import BRIGHTNESS, Framing, paint, strokes
from evt_ros.simulation.people import acted
from evt_ros.simulation.trunk import upright_trunk

_NAME = "demo-turn-5"  # Change it with the scene, or cached bags would go stale.
_SIZE, _RIG = Size(640, 360), Rig(frame_zoom=1.0)
_ROOM_SEED, _PERSON_SEED = 5, 1
_PAN_US, _PERSON_SECONDS, _ENTRY_SECONDS = 4_000_000, 11.0, 1.3
_FIELD_OF_VIEW = 1.7  # Wide enough for the floor and the ceiling.
_PLAN = np.array([(0, 0), (6, 0), (6, 5.5), (0, 5.5)])  # Large enough for its floor and ceiling to show.
_DARKER = 0.8  # The person against the room, in log brightness, so that both arms show.
_SCRIPT = [
    Act(NONE, 0, perform=everyday.stand),
    Act("right_hand_wave", 2.0),
    Act(NONE, 4.4, perform=everyday.stand),
    Act("left_arm_clockwise", 5.0),
    Act(NONE, 7.6, perform=everyday.stand),
    Act("hand_clapping", 8.2),
    Act(NONE, 10.4, perform=everyday.stand),
]


def demo_bag() -> Path:
    """Rendered once, then taken from the cache."""
    path = cache_folder() / _NAME
    with (cache_folder() / "demo.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            print("Rendering the demo scene, once ...", file=sys.stderr, flush=True)
            write_labelled_bag(path, _SIZE, _scene())
    return path


def _scene() -> Iterator[Labelled]:
    rng = Rng("demo room", _ROOM_SEED)
    room = random_room(rng, Textures(), kind="living room", plan=_PLAN)
    spot = np.array([*_PLAN.max(0) / 2, resolved(demo_parameters()).layout.camera_height])
    heading = math.atan2(*room.plan.max(0)[::-1])

    def turning(seconds: float) -> PinholeCamera:
        """From facing a wall, so that the plan lies square, round to the last corner."""
        share = max(seconds * 1e6 / _PAN_US, 0)
        left = (0.95 - share if share < 0.9 else 5 * (1 - share) ** 2) / 0.95
        # A hand-held camera bobs, which is what makes level lines show.
        bob = 0.1 * math.sin(6 * seconds) * min(10 * (1 - share), 1)
        return PinholeCamera(spot, orientation(heading + (math.tau - heading) * left, bob), _SIZE, _FIELD_OF_VIEW)

    stopped = turning(_PAN_US / 1e6)

    def path(seconds: float) -> PinholeCamera:
        return turning(seconds) if seconds * 1e6 < _PAN_US else stopped

    sequence = RoomSequence(room, path, _RIG, rng)
    yield from sequence.setup()
    yield from sequence.samples(0, _PAN_US)

    clip, rows = _person(sequence.picture(stopped))
    truth = list(true_gestures(clip, _PAN_US))
    rows[..., :6] *= _RIG.frame_size.width / _SIZE.width
    for t in range(SLICE_US, clip.duration, SLICE_US):
        yield from (gesture for gesture in truth if t - SLICE_US < gesture.t - _PAN_US <= t)
        yield from sequence.others(_PAN_US + t, partial(_with_person, rows[t // FRAME_US]))
        events = excerpt(clip.events, t - SLICE_US, t)
        yield replace(events, t=events.t + _PAN_US)


def _with_person(rows: np.ndarray, picture: np.ndarray) -> np.ndarray:
    return paint(picture, rows[None])[0]


def _person(background: np.ndarray) -> tuple[Clip, np.ndarray]:
    rng = Rng("demo person", _PERSON_SEED)
    mover = mover_for(_PERSON_SECONDS, rng)
    entered = eased(mover.t / _ENTRY_SECONDS)
    arms = acted(_SCRIPT, mover)
    limbs, landmarks = Body(rng).limbs(arms, upright_trunk(arms, mover, 2 * math.pi * entered))
    neck = np.stack([_SIZE.width * (1.12 - 0.55 * entered), np.full(len(entered), 0.45 * _SIZE.height)], 1)
    framing = Framing(neck, np.full(len(entered), 0.5 * _SIZE.height), 2.0)
    rows, level = strokes(limbs, framing), float(np.median(background))
    rows[..., BRIGHTNESS] += level - _DARKER
    duration = round(_PERSON_SECONDS * 1e6)
    events = interference.mixed(
        filmed(painted(rows, background), Pixels(), rng), interference.background_noise(_SIZE, duration, 0.2, rng)
    )
    return Clip(events, _SIZE, duration, _SCRIPT, framing.project(landmarks)[0]), rows
