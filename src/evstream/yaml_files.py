"""Reads a user's YAML within limits, since a few lines of aliases can stand for gigabytes."""

from pathlib import Path
from typing import Any

import yaml

from evstream.errors import InputError, one_line

MOST_BYTES, MOST_DEPTH, MOST_VALUES = 1 << 20, 32, 50_000


class _TypedNumbers(yaml.SafeLoader):
    """YAML takes 00050423 for an octal number."""


for _tag in ("int", "float", "timestamp"):
    _TypedNumbers.add_constructor(f"tag:yaml.org,2002:{_tag}", _TypedNumbers.construct_yaml_str)


def read_yaml(path: Path) -> Any:
    """Numbers stay text, as they were typed. Raises `OSError` for a file that cannot be opened."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a file")
    with path.open("rb") as file:
        data = file.read(MOST_BYTES + 1)
    try:
        if len(data) > MOST_BYTES:
            raise ValueError("it is larger than 1 MiB")
        check_limits(data)
        return yaml.load(data, _TypedNumbers)
    except (yaml.YAMLError, ValueError, LookupError) as error:  # A tag such as !!bool raises the last two.
        raise InputError(f"{path} is not usable YAML: {one_line(error)}") from error


def check_limits(data: bytes) -> None:
    """Counts values and levels as they would be with every alias written out."""
    total = 0
    anchors: dict[str | None, tuple[int, int]] = {}  # The values and the levels that each stands for.
    opened: list[list[Any]] = []  # Of each collection: its anchor, the total before it, and its levels so far.
    for event in yaml.parse(data, yaml.SafeLoader):
        levels = 0
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append([event.anchor, total, 1])
            total += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before, levels = opened.pop()
            anchors[anchor] = total - before, levels
        elif isinstance(event, yaml.ScalarEvent):
            anchors[event.anchor], total = (1, 0), total + 1
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise ValueError(f"the alias {event.anchor} is unknown, or holds itself")
            values, levels = anchors[event.anchor]
            total += values
        if opened:
            opened[-1][2] = max(opened[-1][2], levels + 1)
        if len(opened) + levels > MOST_DEPTH:
            raise ValueError(f"it is nested more than {MOST_DEPTH} deep")
        if total > MOST_VALUES:
            raise ValueError(f"it holds more than {MOST_VALUES} values, aliases included")
