"""Where training windows come from: the simulator, labelled recordings, or Ev-Layout's arrays."""

import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from evlayout_ros import simulation
from evlayout_ros.detection import released_preprocessing
from evlayout_ros.detection.representations import PATCH, RELEASED, Representation
from evlayout_ros.detection.windowing import Windows
from evlayout_ros.evaluation.label_files import Index, LabelledLayout, labels_beside, read_index, since_first_event
from evlayout_ros.simulation.textures import Textures
from evlayout_ros.simulation.view import View
from evlayout_ros.simulation.windows import LabelledWindow, random_views, random_window, timed_window
from evlayout_ros.wireframe import Wireframe
from evstream.conditioning.thinning import Run
from evstream.errors import InputError
from evstream.events import Events, Size
from evstream.recordings import find_recordings, open_recording
from evstream.recordings.recording import error_context
from evstream.simulation.rng import Rng
from evstream.training.pool import SceneCache, ScenePool, fresh_scenes

_VALIDATE_EVERY, _VIEWS_PER_ROOM = 10, 3


class Example(NamedTuple):
    picture: np.ndarray
    timing: np.ndarray
    truth: Wireframe  # In cells.


def _example(window: LabelledWindow, representation: Representation) -> Example:
    side = representation.side // PATCH
    return Example(
        *representation(window.events, window.size),
        window.truth.scaled(side / window.size.width, side / window.size.height),
    )


class SimulatedRooms:
    name = "simulated_validation"

    def __init__(
        self, representation: Representation, scenery: Path | None, pooled: int, uses: int, cache_scenes: bool
    ) -> None:
        self._representation, self._scenery, self._pooled, self._uses = representation, scenery, pooled, uses
        self._cache = None
        if cache_scenes:
            self._cache = SceneCache(simulation, sorted(scenery.resolve().rglob("*")) if scenery else None)

    def training(self, rng: Rng) -> Iterator[Example]:
        textures = Textures(self._scenery)
        rooms = fresh_scenes(lambda own: list(islice(random_views(own, textures), _VIEWS_PER_ROOM)), rng, self._cache)
        pool = ScenePool(chain.from_iterable(rooms), self._pooled, self._uses, rng)
        while True:
            yield self._example_of(pool.draw(), rng)

    def validation(self, count: int) -> Iterator[Example]:
        rng = Rng("validation")
        for view in islice(random_views(rng, Textures(self._scenery, held_out=True)), count):
            yield self._example_of(view, rng)

    def _example_of(self, view: View, rng: Rng) -> Example:
        duration = self._representation.window_us
        window = timed_window(view, duration, rng) if duration else random_window(view, rng)
        return _example(window, self._representation)


class LabelledData:
    """Every tenth recording validates, or every tenth label where there are fewer recordings."""

    name = "validation"

    def __init__(self, representation: Representation, folder: Path) -> None:
        self._representation, self._scratch = representation, tempfile.TemporaryDirectory()
        has_arrays = (folder / "train.json").exists() and (folder / "images").is_dir()
        if has_arrays != (representation.kind == RELEASED):
            raise InputError(
                f"the representation {RELEASED} is for Ev-Layout's train.json and its arrays, and those need it"
            )
        groups = [[load] for load in self._released(folder)] if has_arrays else list(self._recordings(folder))
        groups = groups if len(groups) >= _VALIDATE_EVERY else [[load] for group in groups for load in group]
        if not groups:
            raise InputError(f"{folder} holds no labelled recordings; docs/training.md shows the layouts")
        self._validation = [load for group in groups[_VALIDATE_EVERY - 1 :: _VALIDATE_EVERY] for load in group]
        self._training = [load for index, group in enumerate(groups, 1) if index % _VALIDATE_EVERY for load in group]

    def training(self, rng: Rng) -> Iterator[Example]:
        while True:
            yield rng.one_of(self._training)(rng)

    def validation(self, count: int) -> Iterator[Example]:
        return (load(None) for load in self._validation[:count])

    def _released(self, folder: Path) -> Iterator[Callable[[Rng | None], Example]]:
        print(
            "These arrays were pre-processed the authors' way, which is not the paper's. They are used as they are.",
            file=sys.stderr,
        )

        def load(stem: str, label: LabelledLayout, rng: Rng | None) -> Example:
            with error_context(folder / "images" / f"{stem}.npy"):
                picture, *maps = (
                    np.load(folder / "images" / part / f"{stem}.npy").astype(np.float32)
                    for part in ("", "orig_map", "shift_map")
                )
                side = released_preprocessing.SIDE // PATCH
                return Example(
                    picture.transpose(2, 0, 1)[released_preprocessing.CHANNELS].copy(),
                    np.stack(maps),
                    label.on(Size(side, side)),
                )

        return (partial(load, stem, label) for stem, label in read_index(folder / "train.json").items())

    def _recordings(self, folder: Path) -> Iterator[list[Callable[[Rng | None], Example]]]:
        indexes: dict[Path, Index] = {}
        for number, path in enumerate(find_recordings(folder)):
            if labels := labels_beside(path, indexes):
                if unknown := sorted({name for label in labels for name in label.unknown}):
                    print(f"warning: {path}: these labels name no kind of line: {', '.join(unknown)}", file=sys.stderr)
                recording, group = open_recording(path), list[Callable[[Rng | None], Example]]()
                if labels[0].size:
                    recording.take_labelled_size(labels[0].size)
                labels = since_first_event(labels, recording)
                windows = Windows(recording.size, 1 << 60, self._representation.window_us)
                for index, (label, events) in enumerate(_windows_at(recording.events(), windows, labels)):
                    np.save(
                        file := Path(self._scratch.name, f"{number}-{index}.npy"),
                        np.stack([events.t - events.t[0], *events.columns[1:]]).astype(np.int32),
                    )
                    group.append(partial(self._stored, file, recording.size, label.on(recording.size)))
                yield group

    def _stored(self, file: Path, size: Size, truth: Wireframe, rng: Rng | None) -> Example:
        window = LabelledWindow(Events.of(*np.load(file)), size, truth)
        window = window.varied(rng, may_shorten=not self._representation.window_us) if rng else window
        return _example(window, self._representation)


def _windows_at(
    chunks: Iterator[Events], windows: Windows, labels: list[LabelledLayout]
) -> Iterator[tuple[LabelledLayout, Events]]:
    """The window that a node would use at each label's time."""
    waiting, first, latest = list(labels), None, 0

    def take(events: Events) -> None:
        list(windows.ticks(Run(events, latest, first or 0)))

    for events in chunks:
        first, latest = int(events.t[0]) if first is None else first, int(events.t[-1])
        while waiting and waiting[0].elapsed is not None and (t := first + waiting[0].elapsed) <= latest:
            count = int(events.t.searchsorted(t))
            take(events[:count])
            events, label = events[count:], waiting.pop(0)
            if len(window := windows.ending_at(t)):
                yield label, window
        take(events)
    for label in waiting:
        if not len(window := windows.ending_at(latest if label.elapsed is None else (first or 0) + label.elapsed)):
            raise InputError(f"a label at {(label.elapsed or 0) / 1e6} s lies after its recording's end")
        yield label, window
