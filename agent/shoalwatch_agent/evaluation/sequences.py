"""Sequences for one-pass evaluation: OTB and UOT32 folders, and the unbroken tracks of labelled videos."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from shoalwatch_agent.arrays import Boxes, Pixels
from shoalwatch_agent.files.box_tables import labelled_videos
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_agent.video.finding import find_videos
from shoalwatch_agent.video.frames import upright_bgr
from shoalwatch_sync.errors import InputError
from shoalwatch_tables.reading import read_rows

_LEAST_FRAMES = 30
_PICTURE_S = 1 / 30
_UNLABELLED_OPENING = {"David": 299}  # Pictures, in OTB.


class Sequence(NamedTuple):
    name: str
    truth: Boxes
    frames: Callable[[], Iterator[tuple[float, Pixels]]]
    """Each one's time and BGR picture."""


def read_rectangles(path: Path) -> Boxes:
    """A row of left, top, width and height for each frame."""
    rows = read_rows(path)
    while rows and not any(re.fullmatch(r"[-+\d.,]+|nan", cell.lower()) for cell in rows[0].cells):
        del rows[0]
    for row in rows:
        if any(row.cells[4:]):
            raise row.error("expected four numbers: left, top, width and height")
    return np.reshape(
        [[row.number(*side) for side in enumerate(("left", "top", "width", "height"))] for row in rows], (-1, 4)
    )


def read_sequences(folder: Path) -> list[Sequence]:
    truths = sorted(folder.rglob("groundtruth*.txt"))
    found = [sequence for path in truths if len((sequence := _listed(path)).truth)] if truths else [*_tracks(folder)]
    if not found:
        raise InputError(f"{folder}: no groundtruth_rect.txt there, and no track of {_LEAST_FRAMES} unbroken frames")
    return found


def _listed(truth: Path) -> Sequence:
    """`Jogging/groundtruth_rect.2.txt` is the sequence `Jogging-2`."""
    folder = truth.resolve().parent
    return Sequence("-".join([folder.name, *truth.stem.split(".")[1:]]), read_rectangles(truth), partial(_of, folder))


def _of(folder: Path) -> Iterator[tuple[float, Pixels]]:
    pictures = [path for path in folder.glob("img/[!.]*") if path.suffix.lower() in (".jpg", ".jpeg", ".png", ".bmp")]
    if not pictures:
        if not (video := find_videos([folder])[0]).is_file():
            raise InputError(f"{folder}: no video or img folder to track in; give --results to score stored boxes")
        yield from _of_video(video, 0)
    pictures.sort(key=lambda path: (len(path.stem), path.stem))
    for index, path in enumerate(pictures[_UNLABELLED_OPENING.get(folder.name, 0) :]):
        if (image := cv2.imread(str(path))) is None:
            raise InputError(f"{path} cannot be read as a picture")
        yield index * _PICTURE_S, image


def _of_video(path: Path, skipped: int) -> Iterator[tuple[float, Pixels]]:
    for time_s, frame, _ in islice(VideoFile(path).decoded(), skipped, None):
        yield time_s, upright_bgr(frame)


def _tracks(folder: Path) -> Iterator[Sequence]:
    for video, table in labelled_videos([folder]):
        for track in np.unique(table.tracks[table.tracks >= 0]):
            rows = np.flatnonzero(table.tracks == track)
            rows = rows[table.frames[rows].argsort()]
            if len(rows) >= _LEAST_FRAMES and (np.diff(table.frames[rows]) == 1).all():
                frames = partial(_of_video, video, int(table.frames[rows[0]]) - 1)
                yield Sequence(f"{video.stem}-{track}", table.boxes[rows], frames)
