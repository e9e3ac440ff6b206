"""The recordings that a gesture is taught from."""

from typing import NamedTuple

import numpy as np

from evstream.errors import InputError
from evstream.events import Events, Size
from evstream.inference.model_file import ModelFile
from evstream.recordings import Recording
from evstream.simulation.rng import Rng
from evt_ros.parameters import GestureParameters
from evt_ros.simulation.clip import Act, Clip, excerpt
from evt_ros.tokens.region_cropper import cell_size
from evt_ros.tokens.upright_view import UprightView

LONGEST_US = 30_000_000
_MOST_EVENTS_PER_SECOND = 120_000
_KEPT_US = 3_000_000
_PICTURE = Size(192, 144)


class Lesson(NamedTuple):
    """Its events are upright, on the grid of cells, and start at time zero."""

    label: str
    events: Events

    @classmethod
    def of(cls, label: str, recording: Recording, settings: GestureParameters) -> "Lesson":
        """Without the stillness at the recording's ends."""
        view, parts = UprightView(recording.size, settings), list[Events]()
        cell, first = cell_size(view.size), recording.first_time()
        for events in map(view.events, recording.events()):
            if len(events) and events.t[-1] - first > LONGEST_US:
                raise InputError(f"{recording.path} is longer than {LONGEST_US // 10**6} s; record only the gesture")
            parts.append(Events.of(events.t - first, events.x // cell, events.y // cell, events.p))
        events = Events.join(parts).in_time_order()
        if not len(events) or events.t[-1] < 1_000_000:
            raise InputError(f"{recording.path} holds less than a second of events")
        counts = np.bincount(np.maximum(events.t, 0) // 200_000)
        busy = np.flatnonzero(counts > 0.4 * np.quantile(counts, 0.7))
        events = excerpt(events, busy[0] * 200_000, (busy[-1] + 1) * 200_000)
        rate = len(events) / (events.t[-1] - events.t[0] + 1) * 1e6
        events = events[:: max(1, round(rate / _MOST_EVENTS_PER_SECOND))]
        return cls(label, Events.of(events.t - events.t[0], events.x, events.y, events.p))

    def varied(self, rng: Rng) -> Clip:
        """An excerpt at another distance, place, slant, build and tempo."""
        start = rng.count(0, max(int(self.events.t[-1]) - _KEPT_US * 2 // 3, 0))
        events, tempo = excerpt(self.events, start, start + _KEPT_US), rng.log_between(0.65, 1.55)
        x, y = (
            values + rng.arrays.random(len(events), np.float32) - np.median(whole[::16])
            for values, whole in ((events.x, self.events.x), (events.y, self.events.y))
        )
        scale, slant = rng.log_between(0.5, 1.2), rng.around(0, 0.08)
        x, y = (
            (x + slant * y) * scale * rng.log_between(0.75, 1.3) + _PICTURE.width * rng.between(0.4, 0.6),
            (y - slant * x) * scale + _PICTURE.height * rng.between(0.4, 0.6),
        )
        varied = Events.of((events.t - start) * tempo, x, y, events.p).where((x >= 0) & (y >= 0)).inside(_PICTURE)
        duration = int(min(self.events.t[-1] - start, _KEPT_US) * tempo) + 1
        return Clip(varied, _PICTURE, duration, [Act(self.label, -1)], np.full((1, 3, 2), np.nan))


def lessons_in(model: ModelFile) -> list[Lesson]:
    return [Lesson(name.split("/")[0], Events.of(*columns)) for name, columns in model.lessons.items()]


def as_stored(lessons: list[Lesson]) -> dict[str, np.ndarray]:
    return {
        f"{label}/{index}": np.stack(excerpt(events, 0, _KEPT_US).columns).astype(np.int32)
        for index, (label, events) in enumerate(lessons)
    }
