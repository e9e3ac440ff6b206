"""The benchmark's streams: a quiet person and a dense room, at each resolution."""

import itertools
from dataclasses import dataclass
from functools import cache

from evlayout_ros.simulation.room import random_room
from evlayout_ros.simulation.sequence import Rig, RoomSequence, random_path
from evlayout_ros.simulation.textures import Textures
from evlayout_ros.simulation.view import random_camera
from evstream.events import Events, Size
from evstream.simulation.rng import Rng
from evt_ros.simulation.benchmark import gesture_clips

HD = Size(1280, 720)
SIZES = (Size(128, 128), Size(346, 260), Size(640, 480), HD)


@dataclass(frozen=True)
class Stream:
    name: str
    size: Size
    events: Events

    @property
    def seconds(self) -> float:
        return float(self.events.t[-1] - self.events.t[0]) / 1e6

    def packets(self) -> list[Events]:
        """Of 4 ms, as a driver sends them."""
        cuts = self.events.t.searchsorted(range(int(self.events.t[0]), int(self.events.t[-1]) + 4001, 4000))
        return [self.events[first:last] for first, last in itertools.pairwise(cuts)]


def shaken_room(size: Size, turn_rate: float = 6.0) -> RoomSequence:
    rng = Rng("benchmark room")
    room = random_room(rng, Textures())
    return RoomSequence(
        room, random_path(room, random_camera(room, rng, size, 1.2), "hand", turn_rate, rng), Rig(), rng
    )


@cache
def dense(size: Size) -> Stream:
    events = Events.join([sample for sample in shaken_room(size).samples(0, 300_000) if isinstance(sample, Events)])
    return Stream(f"room {size}", size, events)


@cache
def quiet(size: Size) -> Stream:
    return Stream(f"person {size}", size, next(gesture_clips("benchmark", 1, size, like_dvs128=True)).events)
