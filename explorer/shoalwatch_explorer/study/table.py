"""A table of observations: factors that say where each belongs, and numbers that were measured."""

import logging
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mode

import numpy as np
from numpy.typing import NDArray

from shoalwatch_sync.errors import InputError
from shoalwatch_sync.support.config import nearest
from shoalwatch_tables.reading import Row, column_name, read_rows

log = logging.getLogger(__name__)

Matrix = NDArray[np.float64]

_MISSING = {"", "na", "n/a", "nan", "null", "#n/a"}  # Not "none" or "-", which are also names for a control group.
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?[\d.,]*\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)
_ZERO_DECIMALS = re.compile(r"(?<=\d)[.,]0+$")
_LARGEST_VALUE = 1e100  # So that sums of squares stay finite.
_FEWEST_COLUMNS = 2


@dataclass(frozen=True)
class Observations:
    factors: dict[str, list[str]]
    """For each factor, the level of each observation."""
    names: list[str]
    values: Matrix
    """A row for each observation, and a column for each of `names`."""
    left_out: list[str] = field(default_factory=list)
    """Columns that hold no numbers."""


def read_observations(path: Path, factors: Sequence[str] = (), ignore: Sequence[str] = ()) -> Observations:
    """Every other column of numbers is a measurement. One without a name, as R and pandas write, numbers the rows."""
    header, body = _header_and_body(path)
    _check_shape(header, body)
    factor_columns = [_column_called(name, header) for name in factors]
    ignored_columns = [_column_called(name, header) for name in ignore]
    if len(set(factor_columns)) < len(factor_columns):
        raise InputError("a factor is named twice")

    measured = []
    left_out = []
    for index, name in enumerate(header.cells):
        if not name or index in factor_columns or index in ignored_columns:
            continue
        if any(_NUMBER.fullmatch(row.text(index)) for row in body):
            measured.append(index)
        else:
            left_out.append(name)
    if not measured:
        raise InputError(f"{path}: no column of measurements is left")
    return Observations(
        factors={header.cells[index]: _levels(body, index, header) for index in factor_columns},
        names=[header.cells[index] for index in measured],
        values=np.array([[_number(row, index, header) for index in measured] for row in body]),
        left_out=left_out,
    )


def _header_and_body(path: Path) -> tuple[Row, list[Row]]:
    rows = read_rows(path)
    header = _first_full_row(rows)
    body = header.below(rows) if header else []
    if not header or not body:
        raise InputError(f"{path}: expected a header, and under it a row for each observation")
    return header, body


def _first_full_row(rows: Sequence[Row]) -> Row | None:
    """A title has fewer cells than most rows. The header may lack one, for the column that numbers the rows."""
    if not rows:
        return None
    filled_cells = [len(row.cells) - row.cells.count("") for row in rows]
    enough = max(mode(filled_cells) - 1, _FEWEST_COLUMNS)
    for row, filled in zip(rows, filled_cells, strict=True):
        if filled >= enough:
            return row
    return None


def _check_shape(header: Row, body: Sequence[Row]) -> None:
    if all(_NUMBER.fullmatch(cell) for cell in header.cells if cell):
        raise header.error("expected a header that names the columns")
    for name, count in Counter(header.names()).items():
        if name and count > 1:
            raise header.error(f"two columns are called {name}")
    for row in body:
        if any(row.cells[len(header.cells) :]):
            raise row.error("it has more cells than the header; look for a decimal comma, or a missing name")


def _column_called(name: str, header: Row) -> int:
    wanted = column_name(name.strip())
    if not wanted or wanted not in header.names():
        raise header.error(f"no column is called {name!r}; the nearest is {nearest(name, header.cells)!r}")
    return header.names().index(wanted)


def _refuse_missing(row: Row, index: int, header: Row) -> None:
    if row.text(index).casefold() in _MISSING:
        raise row.error(f"{header.cells[index]} is missing; fill it in, or remove the row or the column")


def _number(row: Row, index: int, header: Row) -> float:
    _refuse_missing(row, index, header)
    value = row.number(index, header.cells[index])
    if not math.isfinite(value) or abs(value) > _LARGEST_VALUE:
        raise row.error(f"{header.cells[index]} is {row.text(index)}, which is too large")
    return value


def _levels(body: Sequence[Row], index: int, header: Row) -> list[str]:
    """Of each row. Spellings that are the same once made plain are one level, which has the first of them."""
    first_spellings: dict[str, str] = {}
    levels = []
    for row in body:
        _refuse_missing(row, index, header)
        spelling = row.text(index)
        levels.append(first_spellings.setdefault(_made_plain(spelling), spelling))
    _warn_of_lone_levels(body, levels, header.cells[index])
    return levels


def _made_plain(spelling: str) -> str:
    """Without differences of case, spacing or the width of letters, and without a final stop or .0."""
    words = unicodedata.normalize("NFKC", spelling).casefold().split()
    return _ZERO_DECIMALS.sub("", " ".join(words)).removesuffix(".")


def _warn_of_lone_levels(body: Sequence[Row], levels: Sequence[str], factor: str) -> None:
    """Where most rows share their level with others, one that does not is likely to be a slip of the pen."""
    counts = Counter(levels)
    lone = [(row, level) for row, level in zip(body, levels, strict=True) if counts[level] == 1]
    if len(lone) < len(body) / 2:
        for row, level in lone:
            log.warning(
                "%s, line %d: no other row has the %s %r; check its spelling", row.path, row.line, factor, level
            )


def refuse_constants(observations: Observations) -> None:
    for name, column in zip(observations.names, observations.values.T, strict=True):
        if not np.ptp(column):
            raise InputError(
                f"{name} is {column[0]:g} in every row, so it explains nothing; leave it out with --ignore"
            )
