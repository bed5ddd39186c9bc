"""Judging the results for still pictures against a data set's labels."""

from collections import defaultdict
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from shoalwatch_agent.arrays import Boxes
from shoalwatch_agent.evaluation.coco import shared_parts
from shoalwatch_agent.evaluation.datasets import LabelledPicture, read_dataset
from shoalwatch_agent.evaluation.detection import Judged
from shoalwatch_agent.evaluation.matching import judge
from shoalwatch_agent.evaluation.results import result_file
from shoalwatch_agent.files.box_tables import read_boxes
from shoalwatch_agent.files.footage import PICTURES_SUFFIX, RESULT_SUFFIX
from shoalwatch_agent.geometry.box_table import BoxTable
from shoalwatch_agent.geometry.boxes import CORNER, SIZE
from shoalwatch_sync.errors import InputError
from shoalwatch_tables.cells import cell
from shoalwatch_tables.reading import Row, headed

_IN_A_CROWD = 0.5  # Of a box's own area, as COCO's scoring has it.


class _Place(NamedTuple):
    """Where the boxes that were found in one picture are."""

    table: Path
    frame: int


def judge_dataset(truth: Path, results: Path, partly_labelled: bool) -> tuple[list[Judged], int]:
    """One for each picture, named after its folder; and how many pictures were left out for having no results."""
    pictures = read_dataset(truth)
    listings = sorted(results.rglob(f"*{PICTURES_SUFFIX}"))
    places = _listed_places(pictures, listings) if listings else _counted_places(pictures, truth, results)
    if not places:
        raise InputError(f"{results} holds no results for the pictures of {truth}; `shoalwatch analyse` writes them")
    table_at = cache(read_boxes)
    judged = [
        _judged(picture, _folder_name(picture), table_at(place.table), place.frame, partly_labelled)
        for picture, place in places.items()
    ]
    return judged, len(pictures) - len(places)


def _listed_places(pictures: list[LabelledPicture], listings: list[Path]) -> dict[LabelledPicture, _Place]:
    """By the file names that `analyse` listed. Namesakes in several splits are told apart by their folders."""
    namesakes = defaultdict(list)
    for picture in pictures:
        namesakes[cell(PurePosixPath(picture.name).name)].append(picture)
    claims = defaultdict(list)
    for listing in listings:
        stem = listing.with_name(listing.name.removesuffix(PICTURES_SUFFIX))
        _, (frame, file), rows = headed(listing, ["frame"], ["file"])
        for row in rows:
            place = _Place(stem.with_name(stem.name + RESULT_SUFFIX), row.whole_number(frame, "frame"))
            candidates = namesakes[row.text(file)]
            if candidates:
                claims[_in_the_likest_folder(candidates, stem, row, file)].append(place)
    for picture, rivals in claims.items():
        if len(rivals) > 1:
            raise InputError(f"{picture.name} has results in both {rivals[0].table} and {rivals[1].table}; keep one")
    return {picture: claims[picture][0] for picture in pictures if picture in claims}


def _in_the_likest_folder(namesakes: list[LabelledPicture], stem: Path, row: Row, file_column: int) -> LabelledPicture:
    """The one whose folder's path ends most like the results' `stem`."""
    folders = [PurePosixPath(picture.name).parent for picture in namesakes]
    likenesses = [shared_parts(folder.parts[::-1], stem.parts[::-1]) for folder in folders]
    best = max(likenesses)
    if likenesses.count(best) > 1:
        raise row.error(f"{row.text(file_column)} is in several folders of the data set; give that one as TRUTH")
    return namesakes[likenesses.index(best)]


def _counted_places(pictures: list[LabelledPicture], truth: Path, results: Path) -> dict[LabelledPicture, _Place]:
    """For another detector's boxes: a table for each folder, whose frames count its pictures in name order."""
    folders = {_folder_name(picture) for picture in pictures}
    if results.is_file() and len(folders) > 1:
        raise InputError(f"{results} is one file, but {truth} holds {len(folders)} folders of pictures to compare with")
    tables = {}
    for folder in folders:
        table = result_file(results, folder)
        if not table and len(folders) == 1:
            table = result_file(results, PurePosixPath(folder).name) or result_file(results, truth.stem)
        tables[folder] = table
    places = {}
    for picture in pictures:
        table = tables[_folder_name(picture)]
        if table:
            places[picture] = _Place(table, picture.frame)
    return places


def _folder_name(picture: LabelledPicture) -> str:
    folder = PurePosixPath(picture.name).parent
    return str(folder) if folder.parts else picture.archive.path.resolve().name.removesuffix(".zip")


def _judged(picture: LabelledPicture, name: str, table: BoxTable, frame: int, partly_labelled: bool) -> Judged:
    rows = table.rows(frame)
    if partly_labelled and not len(picture.boxes):
        return Judged(name, certainties=np.empty(0), right=np.empty(0, bool), present=[], found=[])
    area = float(np.prod(picture.size)) if partly_labelled else None
    right, counted = judge(picture.boxes, table.boxes[rows], area)
    counted &= right | ~_in_crowds(table.boxes[rows], picture.ignored)
    certainties = table.certainties[rows][counted]
    return Judged(name, certainties, right[counted], present=[len(picture.boxes)], found=[len(certainties)])


def _in_crowds(boxes: Boxes, crowds: Boxes) -> Boxes:
    corners = boxes[:, None, CORNER]
    sides = boxes[:, None, SIZE]
    starts = np.maximum(corners, crowds[:, CORNER])
    ends = np.minimum(corners + sides, crowds[:, CORNER] + crowds[:, SIZE])
    shared = (ends - starts).clip(0).prod(-1)
    return np.asarray((shared >= _IN_A_CROWD * sides.prod(-1)).any(axis=1))
