"""A table of observations: factors that say where each belongs, and numbers that were measured."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from shoalwatch_sync.errors import InputError
from shoalwatch_sync.support.config import nearest
from shoalwatch_tables.reading import Row, column_name, read_rows

_MISSING = {"", "na", "n/a", "nan", "null", "none", "-", "#n/a"}
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?[\d.,]*\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)


@dataclass(frozen=True)
class Observations:
    factors: dict[str, list[str]]
    names: list[str]
    values: NDArray[np.float64]
    """A row for each observation, and a column for each of `names`."""
    left_out: list[str] = field(default_factory=list)
    """Columns that hold no numbers."""


def read_observations(path: Path, factors: Sequence[str] = (), ignore: Sequence[str] = ()) -> Observations:
    """Every other column of numbers is a measurement. One without a name, as R and pandas write, numbers the rows."""
    rows = read_rows(path)
    widths = Counter(sum(map(bool, row.cells)) for row in rows)
    full = max(widths.most_common(1)[0][0] - 1, 2) if rows else 0
    header = next((row for row in rows if sum(map(bool, row.cells)) >= full), None)
    if not header or not (body := header.below(rows)):
        raise InputError(f"{path}: expected a header, and under it a row for each observation")
    if all(_NUMBER.fullmatch(cell) for cell in header.cells if cell):
        raise header.error("expected a header that names the columns")
    columns = {name: index for index, name in enumerate(header.names()) if name}
    if twice := [name for name, count in Counter(header.names()).items() if name and count > 1]:
        raise header.error(f"two columns are called {twice[0]}")
    for row in body:
        if any(row.cells[len(header.cells) :]):
            raise row.error("it has more cells than the header; look for a decimal comma, or a missing name")

    def index_of(name: str) -> int:
        if (key := column_name(name.strip())) not in columns:
            raise header.error(f"no column is called {name!r}; the nearest is {nearest(name, header.cells)!r}")
        return columns[key]

    chosen, skipped = [index_of(name) for name in factors], [index_of(name) for name in ignore]
    if len(set(chosen)) < len(chosen):
        raise InputError("a factor is named twice")
    others = [index for index in columns.values() if index not in (*chosen, *skipped)]
    measured = [index for index in others if any(_NUMBER.fullmatch(row.text(index)) for row in body)]
    if not measured:
        raise InputError(f"{path}: no column of measurements is left")
    return Observations(
        {header.cells[index]: _levels([_given(row, index, header) for row in body]) for index in chosen},
        [header.cells[index] for index in measured],
        np.array([[_number(row, index, header) for index in measured] for row in body]),
        [header.cells[index] for index in others if index not in measured],
    )


def _given(row: Row, index: int, header: Row) -> str:
    if row.text(index).casefold() in _MISSING - {"none", "-"}:  # Those two are also names for a control group.
        raise row.error(f"{header.cells[index]} is missing; fill it in, or remove the row or the column")
    return row.text(index)


def _number(row: Row, index: int, header: Row) -> float:
    _given(row, index, header)
    if not math.isfinite(value := row.number(index, header.cells[index])) or abs(value) > 1e100:
        raise row.error(f"{header.cells[index]} is {row.text(index)}, which is too large")
    return value


def _levels(cells: list[str]) -> list[str]:
    """Spellings that differ only in case or spacing, or in a trailing .0, are one level."""
    first: dict[str, str] = {}
    return [first.setdefault(re.sub(r"(?<=\d)[.,]0+$", "", " ".join(cell.casefold().split())), cell) for cell in cells]


def refuse_constants(observations: Observations) -> None:
    for name, column in zip(observations.names, observations.values.T, strict=True):
        if not np.ptp(column):
            raise InputError(
                f"{name} is {column[0]:g} in every row, so it explains nothing; leave it out with --ignore"
            )
