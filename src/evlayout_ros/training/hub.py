"""Published weights, by their name at Hugging Face or from a folder. Only safetensors are read, never a pickle."""

import os
import re
import sys
import tempfile
import urllib.request
from http.client import HTTPException
from pathlib import Path

import numpy as np

from evstream.errors import InputError, one_line
from evstream.json_files import parse_json
from evstream.resources import cache_folder, user_path

FILE = "model.safetensors"
_MOST_BYTES = 1 << 30
_FLOATS = {"F16": "<f2", "F32": "<f4"}


def weights_file(source: str) -> Path:
    """A download is kept in our cache. HF_ENDPOINT names a mirror, as it does for Hugging Face's own clients."""
    if user_path(source).is_dir():
        return user_path(source) / FILE
    if not re.fullmatch(r"\w[\w.-]{0,95}/\w[\w.-]{0,95}", source, re.ASCII):
        raise InputError(f"{source!r} is neither a folder nor a model's name, such as timm/NAME")
    if not (path := cache_folder() / "weights" / source / FILE).exists():
        url = f"{os.environ.get('HF_ENDPOINT', 'https://huggingface.co').rstrip('/')}/{source}/resolve/main/{FILE}"
        try:
            with (
                urllib.request.urlopen(url, timeout=30) as response,
                tempfile.TemporaryDirectory(dir=cache_folder()) as scratch,
            ):
                print(f"Downloading {url}", file=sys.stderr)
                (partial := Path(scratch, FILE)).write_bytes(response.read(_MOST_BYTES))
                read_safetensors(partial)  # So that a broken download is not kept.
                path.parent.mkdir(parents=True, exist_ok=True)
                partial.replace(path)
        except (OSError, ValueError, HTTPException, InputError) as error:
            raise InputError(f"cannot download {url}: {one_line(error)}") from error
    return path


def read_safetensors(path: Path) -> dict[str, np.ndarray]:
    """Its floating-point tensors. The file is a header's length, that header in JSON, and the tensors' bytes."""
    if not path.is_file() or path.stat().st_size > _MOST_BYTES:
        raise InputError(f"{path} is missing, or larger than {_MOST_BYTES >> 20} MiB")
    try:
        data = memoryview(path.read_bytes())
        start = 8 + int.from_bytes(data[:8], "little")
        return {
            name: np.frombuffer(data[start:][slice(*entry["data_offsets"])], kind).reshape(entry["shape"])
            for name, entry in parse_json(bytes(data[8:start])).items()
            if (kind := _FLOATS.get(entry.get("dtype")))
        }
    except (OSError, ValueError, TypeError, LookupError, AttributeError, InputError) as error:
        raise InputError(f"{path} is not a usable safetensors file: {one_line(error)}") from error
