"""Fills nested dataclasses from recipes and model files."""

import dataclasses
import re
import typing
from collections.abc import Mapping
from typing import Any, TypeVar

from evstream.errors import InputError

T = TypeVar("T")


def from_mapping(kind: type[T], values: Any, where: str) -> T:
    """Build the dataclass `kind`, refusing names that it lacks and values of the wrong type."""
    if not isinstance(values, Mapping):
        raise InputError(f"{where} must hold names and values")
    types = typing.get_type_hints(kind)
    fields = {}
    for name, value in values.items():
        if name not in types:
            raise InputError(f"{where} has no setting '{name}'; there are: {', '.join(types)}")
        fields[name] = _converted(types[name], value, f"{where}.{name}")
    return kind(**fields)


def _converted(kind: Any, value: Any, where: str) -> Any:
    if dataclasses.is_dataclass(kind):
        return from_mapping(typing.cast(type, kind), value, where)
    if typing.get_origin(kind) is tuple and isinstance(value, list | tuple):
        return tuple(_converted(typing.get_args(kind)[0], item, where) for item in value)
    # PyYAML takes 1e-3 for text.
    if kind is float and isinstance(value, str) and re.fullmatch(r"\d+(\.\d*)?[eE][-+]?\d+", value):
        return float(value)
    if type(value) is kind or (kind is float and type(value) is int):
        return kind(value)
    raise InputError(f"{where} must be of type {kind.__name__}, not {value!r}")
