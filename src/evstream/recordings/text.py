"""Events as text: a row each, with or without a header."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from evstream.errors import InputError
from evstream.events import Events, Size
from evstream.recordings.columns import EVENT_COLUMNS, column_order, events_from, time_unit
from evstream.recordings.recording import CHUNK_EVENTS, Recording
from evstream.tables import MICROSECONDS_PER, SEPARATORS, cells_of, columns_in, heading, open_text

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_LONGEST_LINE = 1000


def holds_events(path: Path) -> bool:
    """Whether a text file's first rows are events, and not notes, labels or IMU samples."""
    try:
        TextRecording(path, Size(1, 1))
    except (InputError, csv.Error):
        return False
    return True


class TextRecording(Recording):
    format = "text"

    def __init__(self, path: Path, size: Size | None = None) -> None:
        super().__init__(path)
        self._order, self._unit = tuple[int, ...](), 0.0
        self._dtype: np.dtype = np.dtype(np.float64)
        try:
            stated = self._read_preamble()
            self.size = stated or size or self.size_from_events()
        except UnicodeDecodeError as error:
            raise InputError("it is not UTF-8 text") from error

    def _read_preamble(self) -> Size | None:
        stated = None
        with open_text(self.path) as file:
            for self._skipped, line in enumerate(islice(iter(lambda: file.readline(_LONGEST_LINE), ""), 200)):
                if sides := re.fullmatch(r"\s*(?:% ?geometry:?)?\s*(\d+)[ ,x](\d+)\s*", line):
                    stated = Size(int(sides[1]), int(sides[2]))
                for self._separator in SEPARATORS:
                    cells = cells_of(line.lstrip("#%"), self._separator)
                    if columns := columns_in(cells, EVENT_COLUMNS):
                        self._order = tuple(columns.values())
                        self._unit = MICROSECONDS_PER.get(heading(cells[columns["t"]])[1], 0.0)
                    elif line[0] not in "#%" and (places := self._numeric_places(cells)):
                        self._places = places
                        return stated
        raise InputError(f"{self.path} has no rows of t, x, y and p")

    def _numeric_places(self, cells: list[str]) -> tuple[int, ...]:
        """The columns to load, if this is a row of events."""
        places = self._order or tuple(index for index, cell in enumerate(cells) if cell)
        numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
        # A first row with one bad cell is still a row, and must not pass for a title.
        if len(places) != 4 or len(numbers) < 3:
            return ()
        if max(abs(float(cell.replace(",", "."))) for cell in numbers) > 2**52:
            self._dtype = np.dtype(np.longdouble)
        return places

    def stored_samples(self) -> Iterator[Events]:
        order, unit = tuple(range(len(self._order))), self.unit or self._unit
        with open_text(self.path) as file:
            number = self._skipped + 1
            for _ in range(self._skipped):
                file.readline(_LONGEST_LINE)
            while lines := file.readlines(16 * CHUNK_EVENTS):
                if len(rows := self._rows(lines, number)):
                    order = order or column_order(rows)
                    t, x, y, p = rows.T[list(order)]
                    unit = unit or time_unit(t)
                    yield events_from(t, x, y, p, unit)
                number += len(lines)

    def _rows(self, lines: list[str], first_number: int) -> np.ndarray:
        try:
            return self._parsed(lines)
        except ValueError:
            # Slower, but it says which line, and passes over the empty rows of a spreadsheet.
            rows = [
                self._row(line, number) for number, line in enumerate(lines, first_number) if re.search(r"\w", line)
            ]
            return np.concatenate(rows)

    def _row(self, line: str, number: int) -> np.ndarray:
        try:
            return self._parsed([line])
        except ValueError as error:
            if columns_in(cells_of(line, self._separator), EVENT_COLUMNS):
                return np.empty((0, 4), self._dtype)
            if not line.endswith("\n") and re.fullmatch(r"[-+.,;|\d\s]*", line):
                self.warn("it is cut short in the middle of its last row")
                return np.empty((0, 4), self._dtype)
            raise InputError(f"line {number} is not an event: {line.strip()[:60]!r}") from error

    def _parsed(self, lines: list[str]) -> np.ndarray:
        kept = [line for line in lines if line[0] not in "#%\n"]
        if self._separator != ",":
            kept = "".join(kept).replace(",", ".").splitlines()
        if not kept:
            return np.empty((0, 4), self._dtype)
        delimiter = None if self._separator == " " else self._separator
        return np.loadtxt(kept, self._dtype, None, delimiter, usecols=self._places, ndmin=2, quotechar='"')
