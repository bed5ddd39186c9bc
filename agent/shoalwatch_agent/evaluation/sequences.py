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
from shoalwatch_agent.files.box_tables import SIDES, labelled_videos
from shoalwatch_agent.video.decoding import upright_bgr
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_agent.video.finding import find_videos
from shoalwatch_sync.errors import InputError
from shoalwatch_tables.reading import read_rows

_LEAST_FRAMES = 30
_PICTURE_S = 1 / 30
_UNLABELLED_OPENING = {"David": 299}  # Pictures, in OTB.
_NUMBER = re.compile(r"[-+\d.,]+|nan", re.IGNORECASE)
_PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp")


class Sequence(NamedTuple):
    name: str
    truth: Boxes
    frames: Callable[[], Iterator[tuple[float, Pixels]]]
    """Each one's time and BGR picture."""


def read_rectangles(path: Path) -> Boxes:
    """A row of left, top, width and height for each frame."""
    boxes: list[list[float]] = []
    for row in read_rows(path):
        is_a_title = not boxes and not any(map(_NUMBER.fullmatch, row.cells))
        if is_a_title:
            continue
        if any(row.cells[len(SIDES) :]):
            raise row.error("expected four numbers: left, top, width and height")
        boxes.append([row.number(index, side) for index, side in enumerate(SIDES)])
    return np.reshape(boxes, (-1, len(SIDES)))


def read_sequences(folder: Path) -> list[Sequence]:
    truths = sorted(folder.rglob("groundtruth*.txt"))
    sequences = map(_listed, truths) if truths else _tracks(folder)
    found = [sequence for sequence in sequences if len(sequence.truth)]
    if not found:
        raise InputError(f"{folder}: no groundtruth_rect.txt there, and no track of {_LEAST_FRAMES} unbroken frames")
    return found


def _listed(truth: Path) -> Sequence:
    """`Jogging/groundtruth_rect.2.txt` is the sequence `Jogging-2`."""
    folder = truth.resolve().parent
    _, *numbers = truth.stem.split(".")
    return Sequence("-".join([folder.name, *numbers]), read_rectangles(truth), partial(_of_folder, folder))


def _of_folder(folder: Path) -> Iterator[tuple[float, Pixels]]:
    pictures = [path for path in folder.glob("img/[!.]*") if path.suffix.lower() in _PICTURE_SUFFIXES]
    if pictures:
        pictures.sort(key=lambda path: (len(path.stem), path.stem))  # So that 9.jpg comes before 10.jpg.
        return _of_pictures(pictures[_UNLABELLED_OPENING.get(folder.name, 0) :])
    video = find_videos([folder])[0]
    if not video.is_file():
        raise InputError(f"{folder}: no video or img folder to track in; give --results to score stored boxes")
    return _of_video(video, skipped=0)


def _of_pictures(paths: list[Path]) -> Iterator[tuple[float, Pixels]]:
    for index, path in enumerate(paths):
        image = cv2.imread(str(path))
        if image is None:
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
                frames = partial(_of_video, video, skipped=int(table.frames[rows[0]]) - 1)
                yield Sequence(f"{video.stem}-{track}", table.boxes[rows], frames)
