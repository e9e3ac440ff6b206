"""Text tables as people save them: any separator, a title on top, empty rows, any letter case."""

import csv
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from evstream.errors import InputError

SEPARATORS = ("\t", ";", "|", ",", " ")
MICROSECONDS_PER = {"ns": 1e-3, "us": 1.0, "ms": 1e3, "s": 1e6}
_UNITS = {
    "ns": r"ns|nsecs?|nanos(ec|ecs|econds?)?",
    "us": r"us|usecs?|micros(ec|ecs|econds?)?",
    "ms": r"ms|msecs?|millis(ec|ecs|econds?)?",
    "s": r"s|secs?|seconds?",
}
ENCODING = "utf-8-sig"
_ERROR_CELL = re.compile(r"#([\u00a1\u00bf]?[A-Z][A-Z/0]*[!?]|N/?[AVD])[,;|\s]+[-#\d\"]|###+[,;|\t]")
_MOST_BYTES = 64 << 20


def is_comment(line: str) -> bool:
    """A row that starts with a spreadsheet's error, such as #DIV/0!, #N/A or ####, is none."""
    return line.lstrip().startswith("#") and not _ERROR_CELL.match(line.lstrip())


def unit_named(word: str) -> str:
    """The unit of time that a word spells, or nothing."""
    plain = word.lower().replace("\u00b5", "u").replace("\u03bc", "u")
    return next((unit for unit, names in _UNITS.items() if re.fullmatch(names, plain)), "")


def cells_of(line: str, separator: str) -> list[str]:
    cells = next(
        csv.reader([line.strip() if separator == " " else line], delimiter=separator, skipinitialspace=True), []
    )
    return [cell.strip() for cell in cells]


def heading(cell: str) -> tuple[str, str]:
    """A column's name in lower case without punctuation, and its unit of time if it gives one."""
    words = re.findall(
        r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell).lower().replace("\u00b5", "u").replace("\u03bc", "u")
    )
    unit = unit_named(words[-1]) if len(words) > 1 else ""
    return "".join(words[:-1] if unit else words), unit


def columns_in(cells: list[str], wanted: Mapping[str, str]) -> dict[str, int] | None:
    """Where each wanted column is, given a pattern for its name, if this row has them all."""
    names = [heading(cell)[0] for cell in cells]
    found = {key: [i for i, name in enumerate(names) if re.fullmatch(pattern, name)] for key, pattern in wanted.items()}
    if not all(found.values()):
        return None
    if twice := next((places for places in found.values() if len(places) > 1), None):
        raise InputError(f"the columns '{cells[twice[0]]}' and '{cells[twice[1]]}' mean the same; keep one")
    return {key: places[0] for key, places in found.items()}


class Table:
    """A small table, whose header is the first row that names all the `wanted` columns.

    Where the header is optional, a file without one has just those columns, in that order.
    """

    def __init__(self, path: Path, wanted: Mapping[str, str], header_is_optional: bool = False) -> None:
        self.path = path
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"{path} is larger than the {_MOST_BYTES >> 20} MiB that a table may have")
        try:
            with path.open(encoding=ENCODING) as file:
                self._lines = file.readlines()
            self._find_header(wanted, header_is_optional)
        except (UnicodeDecodeError, csv.Error) as error:
            raise InputError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'") from error

    def _find_header(self, wanted: Mapping[str, str], header_is_optional: bool) -> None:
        for number, line in enumerate(self._lines[:100], 1):
            for separator in SEPARATORS:
                cells = cells_of(line, separator)
                if columns := columns_in(cells, wanted):
                    self._header, self._separator, self._columns, self._width = (number, separator, columns, len(cells))
                    self.headings = {key: cells[index] for key, index in columns.items()}
                    return
        first = next((line for line in self._lines if line.strip()), "")
        for separator in SEPARATORS if header_is_optional else ():
            cells = cells_of(first, separator)
            if len(cells) == len(wanted) and all(cell[:1].isdigit() for cell in cells[1:]):
                self._header, self._separator, self._width = 0, separator, len(cells)
                self._columns, self.headings = (
                    {key: index for index, key in enumerate(wanted)},
                    {key: key for key in wanted},
                )
                return
        raise InputError(f"{self.path} has no header row with the columns {', '.join(wanted)}")

    def rows(self) -> Iterator[tuple[str, dict[str, str]]]:
        """Each row's place, for messages, and its wanted cells."""
        has_commas = self._separator != "," and any(re.search(r"\d,\d", line) for line in self._lines[self._header :])
        for number, line in enumerate(self._lines[self._header :], self._header + 1):
            if is_comment(line):
                continue
            cells = cells_of(line, self._separator)
            where = f"{self.path}, line {number}"
            if _ERROR_CELL.match(line):
                raise InputError(f"{where} starts with the spreadsheet error {cells[0][:40]}")
            if any(cells[self._width :]):
                raise InputError(
                    f"{where} has more cells than the header; put a cell with '{self._separator}' in quotes"
                )
            row = {key: cells[index] if index < len(cells) else "" for key, index in self._columns.items()}
            if has_commas and (dotted := [cell for cell in row.values() if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", cell)]):
                raise InputError(
                    f"{where}: beside decimal commas, '{dotted[0]}' could be thousands or not; write it without a point"
                )
            is_total = cells[:1] and cells[0].lower() in ("total", "sum")
            if any(row.values()) and row != self.headings and not is_total:
                yield where, row


def number(cell: str, where: str) -> float:
    """Takes a decimal point or comma, and refuses what could be read in two ways."""
    text = re.sub(r"(?<=\d)[ \u00a0\u202f'_](?=\d{3})", "", cell).replace("\u2212", "-")
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", text):
        raise InputError(
            f"{where}: '{cell}' could have a decimal comma or a thousands separator; use a point, or neither"
        )
    if re.fullmatch(r"[-+]?\d{1,3}((,\d{3}){2,}|(,\d{3})+\.\d+)", text):
        text = text.replace(",", "")
    elif re.fullmatch(r"[-+]?\d{1,3}((\.\d{3}){2,}|(\.\d{3})+,\d+)", text):
        text = text.replace(".", "")
    if not re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,2})?", text):
        raise InputError(f"{where}: '{cell[:40]}' is not a number")
    return float(text.replace(",", "."))


def microseconds(cell: str, unit: str, where: str) -> int:
    """A time such as 1.5, '1500 ms' or 0:01.5. Without a unit here or in the heading, it is seconds."""
    if clock := re.fullmatch(r"(?:(\d+):)?(\d+):([0-5]?\d(?:[.,]\d+)?)", cell):
        return round((int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", "."))) * 1e6)
    if (own := re.fullmatch(r"(.*\d)\s*([^\W\d]+)", cell)) and (own_unit := heading(f"time {own[2]}")[1]):
        cell, unit = own[1], own_unit
    return round(number(cell, where) * MICROSECONDS_PER[unit or "s"])
