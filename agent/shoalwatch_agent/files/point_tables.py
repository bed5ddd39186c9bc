"""Points from DeepLabCut, SLEAP and plain x,y tables."""

import math
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from shoalwatch_agent.arrays import Floats
from shoalwatch_sync.errors import InputError
from shoalwatch_tables.reading import Row, column, read_rows

LANDMARKS = "single"
"""DeepLabCut's name for what belongs to no animal, such as a tank's corners."""
PLACE = slice(0, 2)
"""The columns of `PointTable.values` that hold x and y."""
CONFIDENCE = 2

_CONFIDENCE_NAMES = ("likelihood", "score", "confidence")
_MISSING = ("", "na", "nan", "n/a", "#n/a", "null", "none")
_UNNAMED_TWICE = (
    "there are two columns for {}; if this is a DeepLabCut table, its first column should say bodyparts and coords"
)
_COLUMN_NAME = re.compile(r"(?:(?P<part>.*)[._])?(?P<coordinate>[^.]*?)(?:_?\(.*\))?")  # x, snout.x or snout_x_(px)


class _Heading(NamedTuple):
    """What one column holds."""

    individual: str
    part: str
    coordinate: str


class Part(NamedTuple):
    """The columns of one body part."""

    individual: str
    name: str
    x: int
    y: int
    confidence: int | None


@dataclass(frozen=True)
class PointTable:
    parts: list[Part]
    names: list[str]
    rows: list[Row]

    @property
    def path(self) -> Path:
        return self.rows[0].path

    def values(self, part: Part) -> Floats:
        """x, y and confidence for each row, NaN where the point is missing. A point without a confidence has 1."""
        xs = self._numbers(part.x, "x")
        ys = self._numbers(part.y, "y")
        confidences = np.ones(len(self.rows))
        if part.confidence is not None:
            confidences = np.nan_to_num(self._numbers(part.confidence, "the confidence"), nan=1.0)
        return np.column_stack([xs, ys, confidences])

    def times_s(self, fps: float | None) -> Floats | None:
        """From frame numbers if `fps` is given, else from a `time` column, if there is one."""
        if fps:
            return self._frames_from_zero() / fps
        index = column(self.names, ("time", "time_s"))
        if index is None:
            return None
        return np.array([_time_s(row, index) for row in self.rows])

    def _frames_from_zero(self) -> Floats:
        index = column(self.names, ("frame", "frame_idx", "coords"))
        if index is None:
            raise InputError(f"{self.path}: --fps needs a column named frame")
        frames = np.array([row.whole_number(index, "frame") for row in self.rows])
        counts_from_one = frames.min() == 1
        return frames - 1 if counts_from_one else frames

    def _numbers(self, index: int, name: str) -> Floats:
        with suppress(ValueError, IndexError):  # Most columns are plain numbers and gaps, which go far faster so.
            if self.rows[0].thousands != ".":
                return np.array([row.cells[index] or "nan" for row in self.rows], float)
        return np.array([_number_or_nan(row, index, name) for row in self.rows])


def _time_s(row: Row, index: int) -> float:
    time_s = row.number(index, "time, in seconds,")
    if not math.isfinite(time_s):
        raise row.error(f"time, in seconds, should be a number, not {row.text(index)!r}")
    return time_s


def _number_or_nan(row: Row, index: int, name: str) -> float:
    return np.nan if row.text(index).lower() in _MISSING else row.number(index, name)


def read_points(path: Path) -> PointTable:
    rows = read_rows(path)
    headers: dict[str, Row] = {}
    for row in rows:
        names = row.names()
        headers[names[0]] = row
        headings = _deeplabcut_headings(headers) if names[0] == "coords" else [_heading(name) for name in names]
        parts = _parts(headings, row)
        if parts:
            data = row.below(rows)
            if not data:
                raise InputError(f"{path}: there are no rows below the header")
            return PointTable(parts, names, data)
    raise InputError(f"{path}: found no header with x and y, SLEAP's name.x and name.y, or DeepLabCut's coords")


def _parts(headings: list[_Heading], header: Row) -> list[Part]:
    columns: defaultdict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    for index, (individual, part, coordinate) in enumerate(headings):
        own = columns[individual, part]
        if coordinate in ("x", "y") and coordinate in own:
            problem = f"there are two columns for {part} {coordinate}" if part else _UNNAMED_TWICE.format(coordinate)
            raise header.error(problem)
        own["confidence" if coordinate in _CONFIDENCE_NAMES else coordinate] = index
    return [
        Part(individual, part, own["x"], own["y"], own.get("confidence"))
        for (individual, part), own in columns.items()
        if "x" in own and "y" in own
    ]


def _deeplabcut_headings(headers: dict[str, Row]) -> list[_Heading]:
    """`headers` has the rows so far, by their first cells."""
    coords = headers["coords"]
    if "bodyparts" not in headers:
        raise coords.error("a DeepLabCut table needs its bodyparts row above this one")
    individuals = headers.get("individuals")
    headings = []
    for index, coordinate in enumerate(coords.names()):
        individual = individuals.text(index).lower() if individuals else ""
        headings.append(_Heading(individual, headers["bodyparts"].text(index), coordinate))
    return headings


def _heading(name: str) -> _Heading:
    match = _COLUMN_NAME.fullmatch(name)
    if not match:
        return _Heading("", "", "")
    return _Heading("", match["part"] or "", match["coordinate"])
