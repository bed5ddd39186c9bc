"""Tables of boxes: MOTChallenge files, and CSV files with a header."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from shoalwatch_agent.geometry.box_table import BoxTable
from shoalwatch_agent.video.finding import find_videos
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.records import taxon_name
from shoalwatch_tables.reading import Row, column, each_row

log = logging.getLogger(__name__)

MOT_ENDING = "-1,-1,-1"
"""The last three columns of a MOTChallenge row, which are for places in three dimensions."""
SIDES = ("left", "top", "width", "height")

_MOST_BOXES_A_FRAME = 2000
_ROWS_AT_ONCE = 5000
_NO_TRACK = -1
_NUMBER = re.compile(r"[-+]?[\d.,]+")
_FEWEST_MOT_CELLS = 6
_FEWEST_HEADER_NAMES = 2  # A title may happen to be one column's name.
_REQUIRED = ("frame", *SIDES)
_SPELLINGS = {
    "frame": ("frame", "frame_number", "frame_id"),
    "track": ("track", "id", "track_id"),
    "left": ("left", "bb_left"),
    "top": ("top", "bb_top"),
    "width": ("width", "bb_width"),
    "height": ("height", "bb_height"),
    "certainty": ("certainty", "conf", "confidence", "score"),
    "species": ("species", "label"),
    "sure": ("sure",),
    "label": ("label", "behaviour", "behavior"),
}
_MOT_COLUMNS = {name: index for index, name in enumerate(("frame", "track", *SIDES, "certainty"))}


class _Entry(NamedTuple):
    frame: int
    track: int
    box: list[float]
    certainty: float
    species: str
    sure: bool
    label: str


def box_cells(track: float, box: Sequence[float]) -> str:
    """A track's number and one of its boxes, as every table of results has them."""
    left, top, width, height, certainty = box
    return f"{track:.0f},{left:.2f},{top:.2f},{width:.2f},{height:.2f},{certainty:.3f}"


def mot_row(frame: float, track: float, box: Sequence[float]) -> str:
    return f"{frame:.0f},{box_cells(track, box)},{MOT_ENDING}\n"


def read_boxes(path: Path) -> BoxTable:
    return _read(path, is_truth=False)


def read_truth(path: Path) -> BoxTable:
    """In MOTChallenge's ground truth, a 0 in the seventh column marks a box that is to be ignored."""
    return _read(path, is_truth=True)


def _read(path: Path, *, is_truth: bool) -> BoxTable:
    columns, rows = _find_columns(each_row(path))
    table = _joined(list(_parts(rows, columns)))
    _, boxes_a_frame = np.unique(table.frames, return_counts=True)
    if boxes_a_frame.max(initial=0) > _MOST_BOXES_A_FRAME:
        raise InputError(f"{path}: past the limit of {_MOST_BOXES_A_FRAME:,} boxes in one frame")
    ignored = table.certainties == 0
    if is_truth and columns is _MOT_COLUMNS and ignored.any():
        log.warning("%s: %d boxes have 0 in column 7, and are ignored", path, ignored.sum())
        return BoxTable(*(getattr(table, field.name)[~ignored] for field in fields(BoxTable)))
    return table


def _parts(rows: Iterator[Row], columns: dict[str, int]) -> Iterator[BoxTable]:
    """A few thousand rows at a time, since a row takes far less memory once it is in arrays. The last is empty."""
    while True:
        entries = [_parse(row, columns) for row in islice(rows, _ROWS_AT_ONCE)]
        yield BoxTable(
            frames=np.array([entry.frame for entry in entries], np.int64),
            tracks=np.array([entry.track for entry in entries], np.int64),
            boxes=np.array([entry.box for entry in entries], float).reshape(-1, len(SIDES)),
            certainties=np.array([entry.certainty for entry in entries], float),
            species=np.array([entry.species for entry in entries], np.str_),
            sure=np.array([entry.sure for entry in entries], np.bool_),
            labels=np.array([entry.label for entry in entries], np.str_),
        )
        if not entries:
            return


def _joined(parts: Sequence[BoxTable]) -> BoxTable:
    return BoxTable(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(BoxTable)))


def _find_columns(rows: Iterator[Row]) -> tuple[dict[str, int], Iterator[Row]]:
    """Pass over any title, up to a header or the first row of numbers."""
    first = None
    for row in rows:
        first = first or row
        found = _named_columns(row)
        if len(set(found.values())) >= _FEWEST_HEADER_NAMES:
            missing = [name for name in _REQUIRED if name not in found]
            if missing:
                raise row.error(f"the header has no column named {', '.join(missing)}")
            return found, filter(row.heads, rows)
        if _is_meant_as_a_box(row):
            return _MOT_COLUMNS, chain([row], rows)
    if first:
        raise first.error("expected rows of frame,id,left,top,width,height or a header that names those columns")
    return _MOT_COLUMNS, rows


def _named_columns(row: Row) -> dict[str, int]:
    names = row.names()
    indices = {name: column(names, spellings) for name, spellings in _SPELLINGS.items()}
    return {name: index for name, index in indices.items() if index is not None}


def _is_meant_as_a_box(row: Row) -> bool:
    """One with a mistake in it counts too, so that it is reported, and not passed over as a title."""
    numbers = [cell for cell in row.cells if _NUMBER.fullmatch(cell)]
    if len(numbers) >= len(SIDES):
        return True
    filled = [cell for cell in row.cells if cell]
    return bool(_NUMBER.fullmatch(row.cells[0])) and len(filled) >= _FEWEST_MOT_CELLS


def _parse(row: Row, columns: dict[str, int]) -> _Entry:
    frame = row.whole_number(columns["frame"], "frame")
    if frame < 1:
        raise row.error(f"frame {frame}: frames count from 1")
    has_track = row.text(columns.get("track"))
    has_certainty = row.text(columns.get("certainty"))
    species = row.text(columns.get("species"))
    return _Entry(
        frame=frame,
        track=row.whole_number(columns["track"], "track") if has_track else _NO_TRACK,
        box=[row.number(columns[side], side) for side in SIDES],
        certainty=row.number(columns["certainty"], "certainty") if has_certainty else 1.0,
        species=taxon_name(species) if species else "",
        sure=row.text(columns.get("sure")).lower() in ("true", "1", "yes"),
        label=row.text(columns.get("label")),
    )


def labelled_videos(paths: Iterable[Path]) -> list[tuple[Path, BoxTable]]:
    """Each video, with the boxes in the `.csv` or `.txt` file of the same name."""
    found = []
    for video in find_videos(paths):
        if not video.is_file():
            raise InputError(f"{video}: no videos found there")
        table = table_beside(video)
        if not table:
            raise InputError(f"{video}: no {video.stem}.csv or .txt beside it; an empty file means no fish")
        found.append((video, read_truth(table)))
    return found


def table_beside(video: Path) -> Path | None:
    places = (video.with_suffix(suffix) for suffix in (".csv", ".txt", ".CSV", ".TXT"))
    return next((place for place in places if place.is_file()), None)
