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

_SAMPLE_LINES = 400  # From which the delimiter and the decimal mark are told.
_MOST_DIGITS = 15  # Of a whole number that a float is sure to hold exactly.
_FIRST_INEXACT = 2**53  # From here on, a float cannot hold every whole number.
_LONGEST_QUOTE = 40  # Of a cell, in an error.

_DELIMITERS = "\t;,| "
_LABELS_OF_TOTALS = frozenset({"total", "totals", "grand total", "sum", "mean", "average"})
_COMMENT = re.compile(r"\s*#(\s|$)")
_DECIMAL = re.compile(r"[-\N{MINUS SIGN}+]?\d*(?P<mark>[.,])\d+")
_MAYBE_THOUSANDS = re.compile(r"[-\N{MINUS SIGN}+]?[1-9]\d{0,2}[.,]\d{3}")
_LINE = re.compile(r"(?P<text>[^\r\n]*)(?:\r\n|\r|\n|$)")
_INVISIBLE = str.maketrans("", "", "\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}")


class Row(NamedTuple):
    path: Path
    line: int
    cells: list[str]
    thousands: str
    """Of point and comma, the one that does not mark this table's decimals."""

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {problem}")

    def text(self, column: int | None) -> str:
        """A column that the table or this row lacks is empty."""
        if column is None or column >= len(self.cells):
            return ""
        return self.cells[column]

    def number(self, column: int, name: str) -> float:
        """With a decimal point or a decimal comma."""
        text = self.text(column)
        if self.thousands in text and _MAYBE_THOUSANDS.fullmatch(text):
            raise self.error(f"{name} {text!r} is ambiguous; save it without thousands separators")
        try:
            return float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            raise self.error(f"{name} should be a number, not {text[:_LONGEST_QUOTE]!r}") from None

    def whole_number(self, column: int, name: str) -> int:
        text = self.text(column)
        if text.isdecimal() and len(text) <= _MOST_DIGITS:
            return int(text)
        value = self.number(column, name)
        if _MAYBE_THOUSANDS.fullmatch(text):
            raise self.error(f"{name} {text!r} is ambiguous; save it without decimals or thousands separators")
        if not math.isfinite(value) or value != int(value) or abs(value) >= _FIRST_INEXACT:
            raise self.error(f"{name} should be a whole number, not {text!r}")
        return int(value)

    def names(self) -> list[str]:
        return [column_name(text) for text in self.cells]

    def below(self, rows: Iterable["Row"]) -> list["Row"]:
        return [row for row in rows if self.heads(row)]

    def heads(self, row: "Row") -> bool:
        """Whether a row is under this header, and is no repeat of it, as where files were joined."""
        if row.line <= self.line:
            return False
        # The last cell is compared first, which settles it quickly for nearly every row.
        return row.cells[-1].lower() != self.cells[-1].lower() or row.names() != self.names()


def read_rows(path: Path) -> list[Row]:
    """The rows that are not blank, `# ` comments or trailing totals, split at the delimiter that the table uses."""
    rows = []
    cells = 0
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
    labels_seen: set[str] = set()
    maybe_totals: list[Row] = []
    for row in _filled_rows(path):
        label = _label(row)
        if label in _LABELS_OF_TOTALS and label not in labels_seen:
            labels_seen.add(label)
            maybe_totals.append(row)
            continue
        yield from maybe_totals
        maybe_totals.clear()
        yield row
    for row in maybe_totals:
        log.warning("%s, line %d: passed over, as the table's %s", path, row.line, _label(row))


def _label(row: Row) -> str:
    first_filled = next(filter(None, row.cells))
    return first_filled.lower().rstrip(":")


def _filled_rows(path: Path) -> Iterator[Row]:
    text = read_text(path)
    sample = [line for line in islice(_lines(text), _SAMPLE_LINES) if line.strip() and not _COMMENT.match(line)]
    delimiter = _delimiter(sample)
    delimiters_per_row = sample[-1].count(delimiter) if sample else 0
    lines = _with_comments_blanked(path, text, delimiter, delimiters_per_row)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    tidied = str.strip if text.isascii() else _tidied
    numbered_rows = ((reader.line_num, list(map(tidied, cells))) for cells in reader)
    try:
        first_rows = list(islice(numbered_rows, _SAMPLE_LINES))
        thousands = _thousands_mark(chain.from_iterable(cells for _, cells in first_rows), delimiter)
        for line, cells in chain(first_rows, numbered_rows):
            if any(cells):
                yield Row(path, line, cells, thousands)
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}; check its quotation marks") from None


def _lines(text: str) -> Iterator[str]:
    return (line["text"].strip(" ") + "\n" for line in _LINE.finditer(text))


def _delimiter(sample: Sequence[str]) -> str:
    """The first that is in most lines. Commas also mark decimals and spaces also part words, so they come late."""
    for mark in _DELIMITERS:
        lines_with_it = [line for line in sample if mark in line.rstrip()]
        if len(lines_with_it) > len(sample) / 2:
            return mark
    return ","


def _with_comments_blanked(path: Path, text: str, delimiter: str, delimiters_per_row: int) -> Iterator[str]:
    """Every line keeps its number. A comment that has the shape of a row may be one, so it gets a warning."""
    for number, line in enumerate(_lines(text), 1):
        if not _COMMENT.match(line):
            yield line
            continue
        if delimiter != " " and delimiters_per_row and line.count(delimiter) == delimiters_per_row:
            log.warning("%s, line %d: passed over, as a comment", path, number)
        yield ""


def _tidied(cell: str) -> str:
    """Spaces of every kind become plain ones, and letters with accents have one spelling."""
    return " ".join(unicodedata.normalize("NFC", cell).translate(_INVISIBLE).split())


def _thousands_mark(cells: Iterable[str], delimiter: str) -> str:
    """Where no number shows which mark is the decimal one, semicolons suggest the comma."""
    decimal_marks: Counter[str] = Counter()
    for cell in cells:
        decimal = _DECIMAL.fullmatch(cell)
        if decimal and not _MAYBE_THOUSANDS.fullmatch(cell):
            decimal_marks[decimal["mark"]] += 1
    if decimal_marks[","] == decimal_marks["."]:
        has_decimal_commas = delimiter == ";"
    else:
        has_decimal_commas = decimal_marks[","] > decimal_marks["."]
    return "." if has_decimal_commas else ","


def column_name(text: str) -> str:
    """In lower case, with underscores between words."""
    return re.sub(r"[\s-]+", "_", text.lower())


def column(names: list[str], spellings: Collection[str]) -> int | None:
    """The index of the first name that is one of the spellings."""
    for index, name in enumerate(names):
        if name in spellings:
            return index
    return None


def headed(path: Path, *wanted: Sequence[str]) -> tuple[Row, list[int], list[Row]]:
    """The first row that names each column by one of its spellings, where they are in it, and the rows below."""
    rows = read_rows(path)
    for header in rows:
        names = header.names()
        places = [column(names, spellings) for spellings in wanted]
        found = [index for index in places if index is not None]
        if len(found) == len(wanted):
            return header, found, header.below(rows)
    raise InputError(f"{path}: no header with the columns {', '.join(spellings[0] for spellings in wanted)}")
