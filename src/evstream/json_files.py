"""Other people's JSON, within limits."""

import json
from pathlib import Path
from typing import Any

from evstream.errors import InputError, one_line

_MOST_BYTES = 256 << 20
_MOST_LEVELS = 32
_TOO_DEEP = f"its JSON has more than {_MOST_LEVELS} levels, which is the limit"


def parse_json(text: bytes) -> Any:
    try:
        level = [value := json.loads(text)]
    except RecursionError as error:
        raise InputError(_TOO_DEEP) from error
    except ValueError as error:
        raise InputError(f"it is not valid JSON: {one_line(error)}") from error
    # What the parser just manages would still overflow the stack of whatever prints it.
    for _ in range(_MOST_LEVELS):
        children = (
            child
            for own in level
            if isinstance(own, dict | list)
            for child in (own.values() if isinstance(own, dict) else own)
        )
        level = [child for child in children if isinstance(child, dict | list)]
    if level:
        raise InputError(_TOO_DEEP)
    return value


def read_json(path: Path) -> Any:
    if path.stat().st_size > _MOST_BYTES:
        raise InputError(f"it is larger than {_MOST_BYTES >> 20} MiB, which is the limit")
    return parse_json(path.read_bytes())
