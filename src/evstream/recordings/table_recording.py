"""Events from any container of tables. It finds their columns, time unit and sensor, and says what it assumed."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from evstream.errors import InputError
from evstream.events import MAX_SIDE, Events, Size
from evstream.recordings.columns import Places, likely_headings, named_columns
from evstream.recordings.contents import Columns, Contents
from evstream.recordings.recording import CHUNK_EVENTS, NotEvents, Recording, Warn, chosen_camera
from evstream.recordings.sensor_sizes import GENX320, holds, mentioned_sizes, stated_size
from evstream.recordings.time_units import (
    AMPLE_EVENTS,
    FEWEST_EVENTS,
    in_microseconds,
    inferred_unit,
    stated_unit,
    usual_unit,
)
from evstream.samples import Sample, Trigger
from evstream.tables import MICROSECONDS_PER

Container = Callable[[Path, Warn], Contents]

# Layouts whose whole times are microseconds, by the names of their arrays and notes.
_IN_MICROSECONDS = (
    {"t", "width", "height"},  # Ours.
    {"CD/events"},  # Metavision.
    {"events/t", "t_offset"},  # DSEC.
    {"events/t", "ms_to_idx"},
    {"prophesee/left/t"},  # M3ED.
)
# Layouts that others may use too, so their writer's unit only settles a doubt. The format counts as a name.
_MOSTLY_MICROSECONDS = (
    {"event_data"},  # N-ImageNet.
    {"MATLAB", "ts", "pol"},  # ASL-DVS.
    {"HDF5", "events"},  # v2e.
    {"Feather", "t"},  # Ev-Layout.
)
_METAVISION_TRIGGERS = "EXT_TRIGGER/events"
_FALLING, _RISING = 2, 3  # OpenMV's types of event, after OFF and ON.


def event_tables(contents: Contents) -> dict[str, tuple[Columns, Places, str]]:
    """By name: each table of events, its columns, and their order if that was a guess."""
    named = {own.name: (own, places, "") for own in contents.tables if (places := named_columns(own.headings))}
    guessed = {}
    for table in () if named else contents.tables:
        if len(table.headings) in (4, 6) and (table.comments or not any(table.headings) or not contents.names):
            rows = next((rows for rows in table.read(range(len(table.headings))) if len(rows[0])), None)
            headings = None if rows is None else likely_headings(rows, table.headings)
            if headings and (places := named_columns(headings)):
                guessed[table.name] = table, places, " ".join(headings)
    if not (found := named or guessed):
        names = [name for table in contents.tables for name in table.headings if name] or contents.names
        raise NotEvents(
            "it has no columns named t, x, y and p, nor four in the order 't x y p', 'x y p t' or 'x y t p' with "
            f"rising times{'; it has ' + ', '.join(name[:60] for name in names[:12]) if names else ''}"
        )
    return found


class TableRecording(Recording):
    def __init__(self, path: Path, container: Container, topic: str = "", time_unit: str = "") -> None:
        super().__init__(path)
        self._contents = contents = container(path, self.warn)
        self.format, tables = contents.format, event_tables(contents)
        lefts = [name for name in tables if "left" in name.lower()]
        name = chosen_camera(self, list(tables), topic, lefts[0] if len(lefts) == 1 else None)
        self._table, self._places, order = tables[name]
        if order:
            self.assumptions["columns"] = f"{order}, from their values"
        notes = [" ".join(note.split()) for note in self._table.comments + self._notes()]
        self._is_openmv = len(self._places.times) == 3
        self._is_jaers = any("jAER DAVIS/DVS" in note for note in notes)
        self._is_inverted = self._is_jaers and any("(flipped)" in note for note in notes)
        if self._is_jaers:
            self.assumptions["origin"] = "bottom left, as jAER writes it"

        self._units = self._time_units(time_unit, stated_unit(notes))
        self._offset = int(np.ravel(contents.notes.get("t_offset", 0))[0])
        self.size = stated_size("\n".join(notes)) or self.size
        if not all(self.size) and (sizes := [GENX320] if self._is_openmv else mentioned_sizes(notes)):
            x, y, *_ = self._first_rows(AMPLE_EVENTS)
            extent = Size(int(x.max()) + 1, int(y.max()) + 1)
            if size := next((own for own in sizes if holds(own, extent) and max(own) <= MAX_SIDE), None):
                self.size, self.assumptions["sensor"] = size, f"{size}, which it suggests; --size overrides it"

    def _notes(self) -> list[str]:
        """Those of the table, its columns, its calibration and the folders above it, the nearest first."""
        name, lines = self._table.name, []
        for path, value in sorted(self._contents.notes.items(), key=lambda note: -note[0].count("/")):
            folder, _, key = path.rpartition("/")
            above, _, last = folder.rpartition("/")
            is_own = above == name and (last == "calib" or last in self._table.headings)
            if is_own or not folder or f"{name}/".startswith(f"{folder}/"):
                values = [
                    own.decode(errors="replace") if isinstance(own, bytes) else own for own in np.ravel(value)[:3]
                ]
                lines.append(f"{key}: {' '.join(map(str, values))[:1000]}")
        return lines

    def _chunks(self, places: Sequence[int]) -> Iterator[Sequence[np.ndarray]]:
        for columns in self._table.read(places):
            if len(columns[0]):
                if not all(column.dtype.kind in "biufmM" for column in columns):
                    raise InputError("its t, x, y and p must be numbers, with none missing")
                if not all(0 <= pixels.min() <= pixels.max() < MAX_SIDE for pixels in columns[:2]):
                    raise InputError(f"x and y must be pixels from 0 to {MAX_SIDE - 1}")
                yield columns

    def _first_rows(self, least: int) -> list[np.ndarray]:
        """x, y, p and the times."""
        chunks = []
        for columns in self._chunks(self._places.all):
            chunks.append([column[:CHUNK_EVENTS] for column in columns])
            if sum(len(own[0]) for own in chunks) >= least:
                break
        if not chunks:
            raise InputError("it holds no events")
        return [np.concatenate(parts) for parts in zip(*chunks, strict=True)]

    def _time_units(self, given: str, stated: str) -> dict[int, str]:
        """The columns that add up to the time, and their units."""
        units, times = self._places.times, self._first_rows(1)[3:]
        if len(units) > 1:
            parts = sorted(zip(units, times, strict=True), key=lambda part: MICROSECONDS_PER[units[part[0]]])
            are_parts = all(
                np.isfinite(coarse).all()
                and (coarse % 1 == 0).all()
                and fine.max() * MICROSECONDS_PER[units[a]] < MICROSECONDS_PER[units[b]]
                for (a, fine), (b, coarse) in pairwise(parts)
            )
            return units if are_parts else {parts[0][0]: units[parts[0][0]]}
        (place,), (t,) = units, times
        names = {self.format, *self._contents.names, *self._contents.notes}
        is_known = t.dtype.kind in "iu" and t.max() < 1e17 and any(own <= names for own in _IN_MICROSECONDS)
        known = "us" if is_known or t.dtype.kind in "mM" else ""
        return {place: given or units[place] or stated or known or self._guessed_unit(names)}

    def _guessed_unit(self, names: set[str]) -> str:
        x, y, p, t = self._first_rows(AMPLE_EVENTS)
        if not np.isfinite(t).all():
            raise InputError("a time is missing, or not a finite number")
        writers_unit = ""
        if self._table.headings == list("xytp") and x.dtype == t.dtype == np.int64 and p.min() < 0:
            writers_unit = "ns"  # vid2e saves PyTorch's tensors.
        elif (self._is_jaers or any(own <= names for own in _MOSTLY_MICROSECONDS)) and usual_unit(t) == "us":
            writers_unit = "us"
        if len(t) < FEWEST_EVENTS:
            unit, reason = writers_unit or usual_unit(t), "as is usual, since so few events have no rate"
        else:
            unit, reason = inferred_unit(t, x, y, writers_unit), "from the event rate"
        self.assumptions["time unit"] = f"{unit}, {reason}; --time-unit overrides it"
        return unit

    def extent_of_events(self) -> Size:
        sides = [(int(x.max()) + 1, int(y.max()) + 1) for x, y in self._chunks(self._places.all[:2])]
        return Size(*map(max, zip(*sides, strict=True)))

    def stored_samples(self) -> Iterator[Sample]:
        headings, triggers = self._table.headings, self._triggers()
        special = [place for place, name in enumerate(headings) if self._is_jaers and re.fullmatch("s|special", name)]
        trigger = next(triggers, None)
        for x, y, p, *others in self._chunks([*self._places.all[:3], *self._units, *special]):
            t = self._times(others)
            while trigger and trigger.t <= t[-1]:
                yield trigger
                trigger = next(triggers, None)
            if not (p.min() >= -1 and p.max() <= (5 if self._is_openmv else 1)):
                raise InputError("the polarity must be 0 and 1, -1 and 1, or false and true")
            events = Events.of(t, x, y, p <= 0 if self._is_inverted else p > 0)
            if self._is_jaers:
                events = Events.of(t, x, self.size.height - 1 - events.y, events.p)
            if self._is_openmv:
                yield from (
                    Trigger(int(t[i]), 0, bool(p[i] == _RISING))
                    for i in np.flatnonzero((p == _FALLING) | (p == _RISING))
                )
                events = events.where(p < _FALLING)
            yield events.where(others[-1] == 0) if special else events

    def _times(self, columns: list[np.ndarray]) -> np.ndarray:
        first, *others = (
            column.astype(f"{column.dtype.kind}8[us]").view(np.int64)
            if column.dtype.kind in "mM"
            else in_microseconds(column, unit)
            for column, unit in zip(columns, self._units.values(), strict=False)
        )
        return sum(others, first + self._offset if self._offset else first)

    def _triggers(self) -> Iterator[Trigger]:
        for table in self._contents.tables:
            if table.name == _METAVISION_TRIGGERS:
                for t, channel, p in table.read([table.headings.index(name) for name in ("t", "id", "p")]):
                    yield from map(Trigger, t.tolist(), channel.tolist(), (p > 0).tolist())
