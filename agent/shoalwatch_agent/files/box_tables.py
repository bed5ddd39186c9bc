"""Tables of boxes: MOTChallenge files, and CSV files with a header."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoalwatch_agent.geometry.box_table import BoxTable
from shoalwatch_agent.video.finding import find_videos
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.records import taxon_name
from shoalwatch_tables.reading import Row, column, each_row

log = logging.getLogger(__name__)

MOST_BOXES_A_FRAME = 2000
_ROWS_AT_ONCE = 5000

_SIDES = ("left", "top", "width", "height")
_OPTIONAL = ("track", "certainty", "species", "sure", "label")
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
_MOT_COLUMNS = {name: index for index, name in enumerate(("frame", "track", *_SIDES, "certainty"))}


def mot_row(frame: float, track: float, box: Sequence[float]) -> str:
    left, top, width, height, certainty = box
    return f"{frame:.0f},{track:.0f},{left:.2f},{top:.2f},{width:.2f},{height:.2f},{certainty:.3f},-1,-1,-1\n"


def read_boxes(path: Path) -> BoxTable:
    return _read(path, is_truth=False)


def read_truth(path: Path) -> BoxTable:
    """In MOTChallenge's ground truth, a 0 in the seventh column marks a box that is to be ignored."""
    return _read(path, is_truth=True)


def _read(path: Path, is_truth: bool) -> BoxTable:
    """A few thousand rows at a time, since a row takes far less memory once it is in arrays."""
    columns, rows = _find_columns(each_row(path))
    parts = [_as_arrays([])]
    while parsed := [_parse(row, columns) for row in islice(rows, _ROWS_AT_ONCE)]:
        parts.append(_as_arrays(parsed))
    arrays = [np.concatenate(own) for own in zip(*parts, strict=True)]
    table = BoxTable(*arrays)
    if len(table.frames) and np.unique(table.frames, return_counts=True)[1].max() > MOST_BOXES_A_FRAME:
        raise InputError(f"{path}: past the limit of {MOST_BOXES_A_FRAME:,} boxes in one frame")
    ignored = table.certainties == 0
    if is_truth and columns is _MOT_COLUMNS and ignored.any():
        log.warning("%s: %d boxes have 0 in column 7, and are ignored", path, ignored.sum())
        return BoxTable(*(array[~ignored] for array in arrays))
    return table


def _as_arrays(parsed: Sequence[tuple[Any, ...]]) -> list[NDArray[Any]]:
    frames, tracks, boxes, certainties, species, sure, labels = zip(*parsed, strict=True) if parsed else [()] * 7
    return [
        np.array(frames, np.int64),
        np.array(tracks, np.int64),
        np.array(boxes, float).reshape(-1, 4),
        np.array(certainties, float),
        np.array(species, np.str_),
        np.array(sure, np.bool_),
        np.array(labels, np.str_),
    ]


def _find_columns(rows: Iterator[Row]) -> tuple[dict[str, int], Iterator[Row]]:
    """Pass over any title, up to a header or the first row of numbers."""
    first = None
    for row in rows:
        first = first or row
        names = row.names()
        found = {
            name: index for name, spellings in _SPELLINGS.items() if (index := column(names, spellings)) is not None
        }
        if len(set(found.values())) >= 2:
            if missing := [name for name in ("frame", *_SIDES) if name not in found]:
                raise row.error(f"the header has no column named {', '.join(missing)}")
            return found, filter(row.heads, rows)
        is_number = [bool(re.fullmatch(r"[-+]?[\d.,]+", cell)) for cell in row.cells]
        if sum(is_number) >= 4 or (is_number[0] and sum(map(bool, row.cells)) >= len(_SIDES) + 2):
            return _MOT_COLUMNS, chain([row], rows)
    if first:
        raise first.error("expected rows of frame,id,left,top,width,height or a header that names those columns")
    return _MOT_COLUMNS, rows


def _parse(row: Row, columns: dict[str, int]) -> tuple[Any, ...]:
    track, certainty, species, sure, label = (row.text(columns.get(name)) for name in _OPTIONAL)
    frame = row.whole_number(columns["frame"], "frame")
    if frame < 1:
        raise row.error(f"frame {frame}: frames count from 1")
    return (
        frame,
        row.whole_number(columns["track"], "track") if track else -1,
        [row.number(columns[side], side) for side in _SIDES],
        row.number(columns["certainty"], "certainty") if certainty else 1.0,
        species and taxon_name(species),
        sure.lower() in ("true", "1", "yes"),
        label,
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
