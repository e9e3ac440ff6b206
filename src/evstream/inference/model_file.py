"""The model file: a zip of a JSON description, the weights and their ONNX graphs."""

from __future__ import annotations

import io
import json
import zipfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from evstream.errors import InputError, one_line

FORMAT_VERSION = 1
MAX_UNPACKED_BYTES = 1 << 30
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
                model = cls._unpacked(archive, graphs_only)
        except OSError as error:
            raise InputError(f"cannot read the model {path}: {error.strerror}") from error
        except (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError) as e:
            raise InputError(f"{path} is not a usable model file: {one_line(e)}") from e
        if task not in (None, model.task):
            raise InputError(f"{path} is a {model.task} model, where one for {task} is needed")
        return model

    @classmethod
    def _unpacked(cls, archive: zipfile.ZipFile, graphs_only: bool) -> ModelFile:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise ValueError("it unpacks to more than 1 GiB")
        description = json.loads(archive.read("model.json"))
        if (version := description["format_version"]) != FORMAT_VERSION:
            raise ValueError(f"its format is {version}, and this release reads {FORMAT_VERSION}")
        arrays: dict[str, Any] = {
            name: {} if graphs_only else dict(np.load(io.BytesIO(archive.read(f"{name}.npz")))) for name in _ARRAYS
        }
        return cls(
            **{name: description[name] for name in _DESCRIBED},
            **arrays,
            graphs={
                name.removesuffix(".onnx"): archive.read(name) for name in archive.namelist() if name.endswith(".onnx")
            },
        )
