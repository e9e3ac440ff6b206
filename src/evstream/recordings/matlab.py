"""MATLAB's .mat files."""

from contextlib import nullcontext
from functools import partial
from pathlib import Path

from evstream.isolated import isolated, matlab_arrays
from evstream.recordings.contents import NOTE_VALUES, Contents, array_of, tables_in
from evstream.recordings.hdf5 import hdf5_contents
from evstream.recordings.recording import Warn


def matlab_contents(path: Path, warn: Warn) -> Contents:
    with path.open("rb") as file:
        if file.read(128)[124:] == b"\0\2IM":  # The version, after a text that not every release got right.
            return hdf5_contents(path, warn)._replace(format="MATLAB 7.3")
    values = dict(isolated(matlab_arrays, path))
    arrays = {name: array_of(own, partial(nullcontext, own)) for name, own in values.items()}
    notes = {name: own for name, own in values.items() if own.size <= NOTE_VALUES}
    return Contents("MATLAB", tables_in(arrays), notes, list(arrays))
