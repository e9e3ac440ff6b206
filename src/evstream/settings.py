"""Checks settings against their dataclasses: recipes, model files and node parameters."""

import dataclasses
import re
import typing
from collections.abc import Collection, Iterable, Mapping
from typing import Any, TypeVar

from evstream.errors import InputError

T = TypeVar("T")
_KIND_WORDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def from_mapping(kind: type[T], values: Any, where: str) -> T:
    """Build the dataclass `kind`, refusing names that it lacks and values of the wrong type."""
    if not isinstance(values, Mapping):
        raise InputError(f"{where} must hold names and values")
    types = typing.get_type_hints(kind)
    refuse_unknown(values, types, f"{where} has no setting")
    return kind(**{name: converted(types[name], value, f"{where}.{name}") for name, value in values.items()})


def refuse_unknown(names: Iterable[str], known: Collection[str], complaint: str) -> None:
    for name in names:
        if name not in known:
            raise InputError(f"{complaint} '{name}'; there are: {', '.join(known)}")


def converted(kind: Any, value: Any, where: str) -> Any:
    """`value`, as YAML or JSON gave it, as the type `kind`. `where` names it in the error."""
    if dataclasses.is_dataclass(kind):
        return from_mapping(typing.cast(type, kind), value, where)
    if typing.get_origin(kind) is tuple and isinstance(value, list | tuple):
        return tuple(converted(typing.get_args(kind)[0], item, where) for item in value)
    # PyYAML takes 1e-3 for text.
    if kind is float and isinstance(value, str) and re.fullmatch(r"\d+(\.\d*)?[eE][-+]?\d+", value):
        return float(value)
    # YAML reads "2" as an integer, where a rate or a serial number is meant.
    if type(value) is kind or (type(value) is int and kind in (float, str)):
        return kind(value)
    hint = f" ({_KIND_WORDS[kind]})" if kind in _KIND_WORDS else ""
    raise InputError(f"{where} must be of type {kind.__name__}{hint}, not {value!r}")
