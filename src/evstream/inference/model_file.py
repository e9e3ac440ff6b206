"""The model file: a zip of a JSON description, the weights and their ONNX graphs."""

from __future__ import annotations

import io
import json
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from evstream.errors import InputError, one_line
from evstream.json_files import parse_json

FORMAT_VERSION = 1
MAX_UNPACKED_BYTES = 1 << 30
_MOST_PACKING, _SPARE_BYTES = 10, 32 << 20  # Weights hardly compress, so more than this is no model.
_MOST_DESCRIPTION_BYTES, _MOST_LABELS = 1 << 20, 1000
_ARRAYS = ("weights", "lessons")
_DESCRIBED = ("task", "labels", "preprocessing", "network", "recipe", "metrics")


@dataclass(frozen=True)
class ModelFile:
    task: str
    labels: list[str]
    preprocessing: dict[str, Any]
    network: dict[str, Any]
    recipe: dict[str, Any]
    metrics: dict[str, Any]
    weights: dict[str, np.ndarray]
    graphs: dict[str, bytes]
    lessons: dict[str, np.ndarray] = field(default_factory=dict)  # Excerpts of what it was taught.

    def save(self, path: Path) -> None:
        description = {"format_version": FORMAT_VERSION}
        description |= {name: getattr(self, name) for name in _DESCRIBED}
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("model.json", json.dumps(description, indent=2))
            for name in _ARRAYS:
                arrays = io.BytesIO()
                np.savez(arrays, **getattr(self, name))
                archive.writestr(f"{name}.npz", arrays.getvalue())
            for name, graph in self.graphs.items():
                archive.writestr(f"{name}.onnx", graph)

    @classmethod
    def load(cls, path: Path, task: str | None = None, graphs_only: bool = False) -> ModelFile:
        """Read a model, which must be one for `task` if that is given. A CPU needs only its graphs to run it."""
        try:
            with zipfile.ZipFile(path) as archive:
                model = cls._unpacked(archive, path.stat().st_size, graphs_only)
        except OSError as error:
            raise InputError(f"cannot read the model {path}: {error.strerror}") from error
        except Exception as e:  # A damaged archive raises nearly anything.
            raise InputError(f"{path} is not a usable model file: {one_line(e)}") from e
        if task not in (None, model.task):
            raise InputError(f"{path} is a {model.task} model, where one for {task} is needed")
        return model

    @classmethod
    def _unpacked(cls, archive: zipfile.ZipFile, file_bytes: int, graphs_only: bool) -> ModelFile:
        most_bytes = min(_MOST_PACKING * file_bytes + _SPARE_BYTES, MAX_UNPACKED_BYTES)
        _refuse_larger(archive, most_bytes)
        if archive.getinfo("model.json").file_size > _MOST_DESCRIPTION_BYTES:
            raise ValueError(f"its description is larger than {_MOST_DESCRIPTION_BYTES >> 20} MiB")
        description = parse_json(archive.read("model.json"))
        if (version := description["format_version"]) != FORMAT_VERSION:
            raise ValueError(f"its format is {version}, and this release reads {FORMAT_VERSION}")
        if len(description["labels"]) > _MOST_LABELS:
            raise ValueError(f"it has more than {_MOST_LABELS} labels")
        arrays: dict[str, Any] = {name: {} for name in _ARRAYS}
        for name in () if graphs_only else _ARRAYS:
            with np.load(io.BytesIO(archive.read(f"{name}.npz"))) as inner:
                _refuse_larger(inner.zip, most_bytes)
                arrays[name] = dict(inner)
        return cls(
            **{name: description[name] for name in _DESCRIBED},
            **arrays,
            graphs={
                name.removesuffix(".onnx"): archive.read(name) for name in archive.namelist() if name.endswith(".onnx")
            },
        )


def _refuse_larger(archive: zipfile.ZipFile, most_bytes: int) -> None:
    if sum(member.file_size for member in archive.infolist()) > most_bytes:
        raise ValueError(f"it unpacks to more than {most_bytes >> 20} MiB, the limit for a file of its size")
