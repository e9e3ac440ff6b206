"""HDF5 files as DSEC and Metavision write them."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from evstream.errors import InputError
from evstream.extras import require
from evstream.recordings.columns import events_from, time_unit
from evstream.recordings.prophesee import stated_size
from evstream.recordings.recording import CHUNK_EVENTS, Recording
from evstream.samples import Sample, Trigger

_ECF_FILTER = 0x8ECF


class Hdf5Recording(Recording):
    format = "HDF5"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        require("hdf5plugin", "formats")
        self._h5py = require("h5py", "formats")
        with self._h5py.File(path) as file:
            if "CD/events" in file:
                self._check_codec(file["CD/events"])
            elif not all(f"events/{name}" in file for name in "txyp"):
                raise InputError("it has neither /CD/events (Metavision) nor /events/t, x, y and p (DSEC)")
            header = "\n".join(
                f"{name} {value.decode() if isinstance(value, bytes) else value}" for name, value in file.attrs.items()
            )
        self.size = stated_size(header.lower()) or self.size_from_events()

    def _check_codec(self, dataset: Any) -> None:
        if dataset.id.get_create_plist().get_filter_by_id(_ECF_FILTER) and not self._h5py.h5z.filter_avail(_ECF_FILTER):
            raise InputError(
                "it is compressed with Prophesee's ECF codec, which no Python package provides. Set HDF5_PLUGIN_PATH "
                "to Metavision's plugin, or export it with metavision_file_to_dat and use the .dat file"
            )

    def stored_samples(self) -> Iterator[Sample]:
        with self._h5py.File(self.path) as file:
            table, unit = file.get("CD/events"), self.unit
            offset = int(file["t_offset"][()]) if "t_offset" in file else 0
            triggers, sent = file.get("EXT_TRIGGER/events", ()), 0
            for first in range(0, len(file["events/t"] if table is None else table), 4 * CHUNK_EVENTS):
                span = slice(first, first + 4 * CHUNK_EVENTS)
                rows = {name: file["events"][name][span] for name in "txyp"} if table is None else table[span]
                unit = unit or time_unit(rows["t"])
                events = events_from(rows["t"], rows["x"], rows["y"], rows["p"], unit)
                while sent < len(triggers) and (pulse := triggers[sent])["t"] <= events.t[-1]:
                    yield Trigger(int(pulse["t"]), int(pulse["id"]), bool(pulse["p"]))
                    sent += 1
                yield replace(events, t=events.t + offset)
