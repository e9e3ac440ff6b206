"""Optional dependencies."""

import importlib
import sys
from types import ModuleType

from evstream.errors import InputError


def require(module: str, extra: str) -> ModuleType:
    """Import a module of one of our extras, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        command = f"{sys.executable} -m pip install '.[{extra}]'"
        raise InputError(f"this needs {error.name}; in the repository, run: {command}") from error


def require_training() -> ModuleType:
    """PyTorch, once all that training and exporting need is known to be there."""
    for module in ("tqdm", "onnx", "onnxscript"):
        require(module, "train")
    return require("torch", "train")
