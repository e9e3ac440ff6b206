"""Checks `qos_overrides`, which rclpy reads only once a node makes that publisher or subscription."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from evstream.errors import InputError

_CHOICES = {
    "reliability": ("reliable", "best_effort", "system_default"),
    "durability": ("volatile", "transient_local", "system_default"),
    "history": ("keep_last", "keep_all", "system_default"),
    "liveliness": ("automatic", "manual_by_topic", "system_default"),
}
_COUNTS = ("depth", "deadline", "lifespan", "liveliness_lease_duration")


def check_qos_overrides(parameters: Mapping[str, Any]) -> None:
    for name, value in _flattened(parameters, ""):
        if name.startswith("qos_overrides."):
            policy = name.rpartition(".")[2]
            if policy in _CHOICES and str(value).lower() not in _CHOICES[policy]:
                raise InputError(f"{name} must be one of {', '.join(_CHOICES[policy])}, not {value!r}")
            if policy in _COUNTS and not re.fullmatch(r"\d{1,19}", str(value)):
                raise InputError(f"{name} must be a whole number, not {value!r}")


def _flattened(tree: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, below in tree.items():
        yield from _flattened(below, f"{prefix}{key}.") if isinstance(below, Mapping) else [(f"{prefix}{key}", below)]
