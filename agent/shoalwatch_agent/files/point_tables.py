"""Points from DeepLabCut, SLEAP and plain x,y tables."""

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
_CONFIDENCE = ("likelihood", "score", "confidence")
_MISSING = ("", "na", "nan", "n/a", "#n/a", "null", "none")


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

    def values(self, part: Part) -> Floats:
        """x, y and confidence for each row, NaN where the point is missing. A point without a confidence has 1."""
        columns = [self.numbers(index, name) for index, name in ((part.x, "x"), (part.y, "y"))]
        confidence = (
            np.ones(len(self.rows)) if part.confidence is None else self.numbers(part.confidence, "the confidence")
        )
        return np.column_stack([*columns, np.nan_to_num(confidence, nan=1.0)])

    def numbers(self, index: int, name: str) -> Floats:
        with suppress(ValueError, IndexError):  # Most columns are plain numbers and gaps, which go far faster so.
            if self.rows[0].thousands != ".":
                return np.array([row.cells[index] or "nan" for row in self.rows], float)
        return np.array(
            [np.nan if row.text(index).lower() in _MISSING else row.number(index, name) for row in self.rows]
        )

    def times_s(self, fps: float | None) -> Floats | None:
        """From frame numbers if `fps` is given, else from a `time` column, if there is one."""
        if fps:
            index = column(self.names, ("frame", "frame_idx", "coords"))
            if index is None:
                raise InputError(f"{self.rows[0].path}: --fps needs a column named frame")
            frames = np.array([row.whole_number(index, "frame") for row in self.rows])
            return np.asarray((frames - (frames.min() == 1)) / fps)
        index = column(self.names, ("time", "time_s"))
        return None if index is None else np.array([row.number(index, "time, in seconds,") for row in self.rows])


def read_points(path: Path) -> PointTable:
    rows = read_rows(path)
    headers: dict[str, Row] = {}
    for row in rows:
        names = row.names()
        headers[names[0]] = row
        parts = _deeplabcut_parts(headers) if names[0] == "coords" else _named_parts(row)
        if parts:
            if not (data := row.below(rows)):
                raise InputError(f"{path}: there are no rows below the header")
            return PointTable(parts, names, data)
    raise InputError(f"{path}: found no header with x and y, SLEAP's name.x and name.y, or DeepLabCut's coords")


def _parts(labels: list[tuple[str, str, str]], header: Row) -> list[Part]:
    """From each column's individual, body part and coordinate."""
    found: defaultdict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    for index, (individual, name, coordinate) in enumerate(labels):
        if coordinate in ("x", "y") and coordinate in found[individual, name]:
            raise header.error(f"there are two columns for {name} {coordinate}".replace("  ", " "))
        found[individual, name]["confidence" if coordinate in _CONFIDENCE else coordinate] = index
    return [Part(*key, at["x"], at["y"], at.get("confidence")) for key, at in found.items() if {"x", "y"} <= at.keys()]


def _deeplabcut_parts(headers: dict[str, Row]) -> list[Part]:
    coords, individuals = headers["coords"], headers.get("individuals")
    if "bodyparts" not in headers:
        raise coords.error("a DeepLabCut table needs its bodyparts row above this one")
    owners = [individuals.text(index).lower() if individuals else "" for index in range(len(coords.cells))]
    return _parts(
        [(owners[index], headers["bodyparts"].text(index), name) for index, name in enumerate(coords.names())], coords
    )


def _named_parts(row: Row) -> list[Part]:
    split = [re.fullmatch(r"(?:(.*)[._])?([^.]*?)(?:_?\(.*\))?", name) for name in row.names()]
    return _parts([("", match[1] or "", match[2]) if match else ("", "", "") for match in split], row)
