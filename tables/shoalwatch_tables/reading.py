"""Reading the tables that people save, whichever program saved them."""

import csv
import logging
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from shoalwatch_sync.errors import InputError
from shoalwatch_sync.support.saved_text import read_text

log = logging.getLogger(__name__)

MOST_CELLS = 12_000_000

_DELIMITERS = "\t;,| "
_COMMENT = re.compile(r"\s*#(\s|$)")
_DECIMAL = re.compile(r"[-\N{MINUS SIGN}+]?\d*([.,])\d+")
_MAYBE_THOUSANDS = re.compile(r"[-\N{MINUS SIGN}+]?[1-9]\d{0,2}[.,]\d{3}")
_SAMPLE = 400
_SUMS = frozenset({"total", "totals", "grand total", "sum", "mean", "average"})
_LINE = re.compile(r"([^\r\n]*)(?:\r\n|\r|\n|$)")
_INVISIBLE = dict.fromkeys(map(ord, "\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}"))


class Row(NamedTuple):
    path: Path
    line: int
    cells: list[str]
    thousands: str
    """Of point and comma, the one that does not mark this table's decimals."""

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {problem}")

    def text(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""

    def number(self, column: int, name: str) -> float:
        """With a decimal point or a decimal comma."""
        text = self.text(column)
        if self.thousands in text and _MAYBE_THOUSANDS.fullmatch(text):
            raise self.error(f"{name} {text!r} is ambiguous; save it without thousands separators")
        try:
            return float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            raise self.error(f"{name} should be a number, not {text[:40]!r}") from None

    def whole_number(self, column: int, name: str) -> int:
        if (text := self.text(column)).isdecimal() and len(text) < 16:
            return int(text)
        value = self.number(column, name)
        if _MAYBE_THOUSANDS.fullmatch(text):
            raise self.error(f"{name} {text!r} is ambiguous; save it without decimals or thousands separators")
        if not math.isfinite(value) or value != int(value) or abs(value) >= 2**53:
            raise self.error(f"{name} should be a whole number, not {text!r}")
        return int(value)

    def names(self) -> list[str]:
        return list(map(column_name, self.cells))

    def below(self, rows: Iterable["Row"]) -> list["Row"]:
        return list(filter(self.heads, rows))

    def heads(self, row: "Row") -> bool:
        """Whether a row is under this header, and is no repeat of it, as where files were joined."""
        return row.line > self.line and (row.cells[-1].lower() != self.cells[-1].lower() or row.names() != self.names())


def read_rows(path: Path) -> list[Row]:
    """The rows that are not blank, `# ` comments or trailing totals, split at the delimiter that the table uses."""
    rows, cells = [], 0
    for row in each_row(path):
        rows.append(row)
        cells += len(row.cells)
        if cells > MOST_CELLS:
            raise InputError(f"{path}: past the limit of {MOST_CELLS:,} cells for this kind of table")
    return rows


def each_row(path: Path) -> Iterator[Row]:
    """The same rows, one at a time.

    A row is a total only if nothing but totals follows it and no row above has its label, as a group `mean` would.
    """
    labels_above: set[str] = set()
    held: list[Row] = []
    for row in _filled_rows(path):
        if _label(row) in _SUMS and _label(row) not in labels_above | set(map(_label, held)):
            held.append(row)
            continue
        labels_above.update(_SUMS.intersection(map(_label, [*held, row])))
        yield from held
        held = []
        yield row
    for row in held:
        log.warning("%s, line %d: passed over, as the table's %s", path, row.line, _label(row))


def _label(row: Row) -> str:
    return next(filter(None, row.cells)).lower().rstrip(":")


def _filled_rows(path: Path) -> Iterator[Row]:
    text = read_text(path)
    sample = [line for line in islice(_lines(text), _SAMPLE) if line.strip() and not _COMMENT.match(line)]
    # Commas also mark decimals and spaces also part words, so each is the delimiter only if nothing before it is.
    delimiter = next(
        (mark for mark in _DELIMITERS if sum(mark in line.rstrip() for line in sample) * 2 > len(sample)), ","
    )
    width = sample[-1].count(delimiter) if sample else 0

    def without_comments() -> Iterator[str]:
        for number, line in enumerate(_lines(text), 1):
            is_comment = _COMMENT.match(line)
            if is_comment and width and line.count(delimiter) == width and delimiter != " ":
                log.warning("%s, line %d: passed over, as a comment", path, number)
            yield "" if is_comment else line

    reader = csv.reader(without_comments(), delimiter=delimiter, skipinitialspace=True, strict=True)
    tidied = str.strip if text.isascii() else _tidied
    try:
        rows = ((reader.line_num, list(map(tidied, cells))) for cells in reader)
        first = list(islice(rows, _SAMPLE))
        thousands = _thousands_mark((cell for _, cells in first for cell in cells), delimiter)
        yield from (Row(path, line, cells, thousands) for line, cells in chain(first, rows) if any(cells))
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}; check its quotation marks") from None


def _lines(text: str) -> Iterator[str]:
    return (line[1].strip(" ") + "\n" for line in _LINE.finditer(text))


def _tidied(cell: str) -> str:
    """Spaces of every kind become plain ones, and letters with accents have one spelling."""
    return " ".join(unicodedata.normalize("NFC", cell).translate(_INVISIBLE).split())


def _thousands_mark(cells: Iterable[str], delimiter: str) -> str:
    """Where no number shows which mark is the decimal one, semicolons suggest the comma."""
    marks = Counter(
        found[1] for cell in cells if (found := _DECIMAL.fullmatch(cell)) and not _MAYBE_THOUSANDS.fullmatch(cell)
    )
    return "." if (marks[","], delimiter == ";") > (marks["."], False) else ","


def column_name(text: str) -> str:
    """In lower case, with underscores between words."""
    return re.sub(r"[\s-]+", "_", text.lower())


def column(names: list[str], spellings: Collection[str]) -> int | None:
    return next((index for index, name in enumerate(names) if name in spellings), None)


def headed(path: Path, *wanted: Sequence[str]) -> tuple[Row, list[int], list[Row]]:
    """The first row that names each column by one of its spellings, where they are in it, and the rows below."""
    rows = read_rows(path)
    for header in rows:
        found = [index for spellings in wanted if (index := column(header.names(), spellings)) is not None]
        if len(found) == len(wanted):
            return header, found, header.below(rows)
    raise InputError(f"{path}: no header with the columns {', '.join(spellings[0] for spellings in wanted)}")
