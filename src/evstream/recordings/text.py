"""Events as text, plain or compressed: a row each, with or without a header."""

import gzip
import io
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, Any

import numpy as np

from evstream.errors import InputError
from evstream.recordings.columns import named_columns
from evstream.recordings.contents import Columns, Contents, zip_member
from evstream.recordings.recording import CHUNK_EVENTS, NotEvents, Warn
from evstream.tables import ENCODING, SEPARATORS, cells_of, heading, is_comment

TEXT_SUFFIXES = (".txt", ".csv", ".tsv")
_NUMBER = re.compile(r"[-+]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,]\d{3})+")
_GROUPED = re.compile(r"\d{1,3}((\.\d{3}){2,}|([,'\s]\d{3})+)")
_WORDS = {"true": "1", "false": "0", "on": "1", "off": "0"}
_LONGEST_LINE, _LONGEST_PREAMBLE, _MOST_MEMBERS = 1000, 200, 100


def text_contents(path: Path, warn: Warn) -> Contents:
    is_packed = path.suffix.lower() == ".gz"
    text = _Text("", partial(gzip.open if is_packed else open, path, "rb"), warn)
    return Contents("gzipped text" if is_packed else "text", text.tables())


def zip_contents(path: Path, warn: Warn) -> Contents:
    with zipfile.ZipFile(path) as archive:
        members = [PurePosixPath(name) for name in archive.namelist()]
    names = [str(own) for own in members if own.suffix.lower() in TEXT_SUFFIXES and not own.name.startswith(".")]
    if len(names) > _MOST_MEMBERS:
        raise NotEvents(f"it has more than {_MOST_MEMBERS} text files, which is the limit; unpack it")
    tables = []
    for name in names:
        with suppress(NotEvents):
            tables += _Text(name, partial(zip_member, path, name), warn).tables()
    return Contents("zipped text", tables, names=list(map(str, members)))


class _Text:
    def __init__(self, name: str, opened: Callable[[], Any], warn: Warn) -> None:
        self._name, self._opened, self._warn = name, opened, warn
        self._preamble: list[str] = []
        self._dtype: type = np.float64

    @contextmanager
    def _file(self) -> Iterator[IO[str]]:
        try:
            with self._opened() as file:
                yield io.TextIOWrapper(file, ENCODING)
        except UnicodeDecodeError as error:
            raise NotEvents("it is not UTF-8 text; save it as 'CSV UTF-8'") from error

    def tables(self) -> list[Columns]:
        """One, if there is a row of numbers near the top."""
        with self._file() as file:
            for line in islice(iter(partial(file.readline, _LONGEST_LINE), ""), _LONGEST_PREAMBLE):
                if cells := self._row_of_numbers(line):
                    self._has_words = any(cell.lower() in _WORDS for cell in cells)
                    if re.search(r"(?<![\d.])\d{17}|[eE]\+?1[6-9]", line):  # Nanoseconds since 1970.
                        self._dtype = np.longdouble
                    self._headings = self._headings_for(cells)
                    self._places = [i for i, cell in enumerate(cells) if cell or self._headings[i]]
                    return [Columns(self._name, [self._headings[i] for i in self._places], self._read, self._preamble)]
                self._preamble.append(line)
        return []

    def _row_of_numbers(self, line: str) -> list[str]:
        for self._separator in () if line[0] == "%" or is_comment(line) else SEPARATORS:
            cells = cells_of(line, self._separator)
            numbers = sum(bool(_NUMBER.fullmatch(cell)) or cell.lower() in _WORDS for cell in cells)
            # A first row with a bad cell is still a row, and must not pass for a title.
            if len(cells) >= 4 and numbers >= 3 and (numbers >= sum(map(bool, cells)) - 1 or self._is_below_header()):
                return cells
        return []

    def _is_below_header(self) -> bool:
        above = next((line for line in reversed(self._preamble) if re.search(r"\w", line)), "")
        return bool(named_columns(cells_of(above.lstrip("#% "), self._separator)))

    def _headings_for(self, cells: list[str]) -> list[str]:
        """From a header row, or from a comment that lists the columns."""
        found = []
        for line in reversed(self._preamble):
            own = cells_of(line.lstrip("#% "), self._separator)
            if len(own) == len(cells) or (self._separator != " " and len(own) > 3 and line[0] not in "#%"):
                found.append(own)
            words = re.findall(r"[^\W\d][\w./]*", re.sub(r"\(.*?\)|\[.*?\]|\band\b", " ", line).rpartition(":")[2])
            found += [words] if len(words) == len(cells) else []
            found += [words[first:] for first in range(len(words) - 3) if named_columns(words[first : first + 4])]
        # A header in another language still tells x from y.
        foreign = [own for own in found if {"x", "y"} <= set(map(str.lower, own))]
        best = next(filter(named_columns, found), foreign[0] if foreign else [])
        return (best + [""] * len(cells))[: len(cells)]

    def _read(self, places: Sequence[int]) -> Iterator[list[np.ndarray]]:
        columns, number = [self._places[place] for place in places], len(self._preamble) + 1
        with self._file() as file:
            for _ in self._preamble:
                file.readline(_LONGEST_LINE)
            while block := file.read(16 * CHUNK_EVENTS) + file.readline(_LONGEST_LINE):
                if number == len(self._preamble) + 1:
                    self._refuse_thousands(block, columns, number)
                try:
                    rows = self._parsed(block, columns)
                except ValueError:
                    rows = self._mended(block, columns, number)
                number += block.count("\n")
                yield list(rows.T)

    def _refuse_thousands(self, block: str, columns: list[int], first_number: int) -> None:
        """81.848 is a decimal, unless it follows 999, comes before 1.000.000, or counts microseconds."""
        lines = block.split("\n", 200)[:200]
        rows = [cells_of(line[:_LONGEST_LINE], self._separator) for line in lines]
        for column in columns:
            largest, is_fine = 0, heading(self._headings[column])[1] in ("us", "ns")
            cells = [row[column] if column < len(row) else "" for row in rows]
            for number, cell in enumerate(cells, first_number):
                if _THOUSANDS.fullmatch(cell) and (len(cell) > 7 or is_fine or int(cell[:-4]) < largest):
                    if all(_THOUSANDS.fullmatch(own) or len(own) < 4 for own in cells[:-1]):
                        raise InputError(f"line {number}: '{cell}' has a thousands separator; save the numbers without")
                    break
                largest = max(largest, int(cell)) if cell.isdecimal() else largest

    def _mended(self, block: str, columns: list[int], first_number: int) -> np.ndarray:
        """Passes over a spreadsheet's empty rows and repeated headers, and names any other line that is no event."""
        rows = [self._parsed("", columns)]
        for number, line in enumerate(io.StringIO(block), first_number):
            try:
                rows.append(self._parsed(line, columns))
            except ValueError as error:
                cells = cells_of(line[:_LONGEST_LINE], self._separator)
                if not any(cells) or named_columns(cells) or cells[0].lower() in ("total", "sum"):
                    continue
                if line.endswith("\n") or not re.fullmatch(r"[-+.,;|\d\s]{1,100}", line):
                    is_grouped = any(map(_GROUPED.fullmatch, cells))
                    hint = "; save it without thousands separators" if is_grouped else ""
                    raise InputError(f"line {number} is not an event: {line.strip()[:60]!r}{hint}") from error
                self._warn("it is cut short in the middle of its last row")
        return np.concatenate(rows)

    def _parsed(self, block: str, columns: list[int]) -> np.ndarray:
        if "#" in block or "%" in block:
            block = "\n".join(line for line in block.split("\n") if line[:1] != "%" and not is_comment(line))
        if self._separator != ",":
            block = block.replace(",", ".")
        if self._has_words:
            block = block.lower()
            for word, digit in _WORDS.items():
                block = block.replace(word, digit)
        if not block or block.isspace():
            return np.empty((0, len(columns)), self._dtype)
        delimiter = None if self._separator == " " else self._separator
        return np.loadtxt(block.split("\n"), self._dtype, None, delimiter, usecols=columns, ndmin=2, quotechar='"')
