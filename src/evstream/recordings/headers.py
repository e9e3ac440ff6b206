"""The text lines at the top of a binary file."""

import re
from pathlib import Path

from evstream.errors import InputError

_MOST_BYTES = 8 << 20  # jAER writes all its preferences there.


def header_lines(path: Path, mark: bytes, last: str) -> tuple[list[str], int]:
    """The lines that start with `mark`, up to one that matches `last`, and where the data begins."""
    lines, offset = [], 0
    with path.open("rb") as file:
        # Older files have no last line, and their data may start with the mark too.
        while re.fullmatch(re.escape(mark) + rb"[^\x00-\x08\x0e-\x1f]*\n", line := file.readline(1 << 16)):
            offset += len(line)
            lines.append(line[len(mark) :].decode(errors="replace").strip())
            if re.fullmatch(last, lines[-1]):
                break
            if offset > _MOST_BYTES:
                raise InputError(f"its header is longer than {_MOST_BYTES >> 20} MiB")
    return lines, offset
