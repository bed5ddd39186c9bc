"""Finding the result that belongs to each labelled video or file."""

from pathlib import Path
from typing import NamedTuple

from shoalwatch_agent.files.box_tables import labelled_videos, read_boxes, read_truth
from shoalwatch_agent.files.footage import RESULT_SUFFIX
from shoalwatch_agent.geometry.box_table import BoxTable
from shoalwatch_agent.video.finding import find_videos
from shoalwatch_sync.errors import InputError

_TABLE_SUFFIXES = (".txt", ".csv")


class Case(NamedTuple):
    name: str
    video: Path | None
    truth: BoxTable
    found: BoxTable


def read_cases(truth: Path, results: Path) -> list[Case]:
    """`truth` is labelled videos, or box files alone; `results` is what `analyse` or `track` wrote."""
    is_a_table = truth.suffix.lower() in _TABLE_SUFFIXES
    has_video = not is_a_table and find_videos([truth])[0].is_file()
    if has_video:
        labelled = labelled_videos([truth])
    else:
        files = [truth] if is_a_table else sorted(truth.glob("*"))
        labelled = [(path, read_truth(path)) for path in files if path.suffix.lower() in _TABLE_SUFFIXES]
    if not labelled:
        raise InputError(f"{truth}: no labelled videos or box files there")
    if results.is_file() and len(labelled) > 1:
        raise InputError(f"{results} is one file, but {truth} holds {len(labelled)} to compare with")
    cases = []
    for path, table in labelled:
        found = result_file(results, path.stem)
        if not found:
            raise InputError(f"{results / path.stem}.txt is missing; `shoalwatch analyse` or `track` writes it")
        cases.append(Case(path.stem, path if has_video else None, table, read_boxes(found)))
    return cases


def result_file(results: Path, stem: str) -> Path | None:
    places = (results / f"{stem}{RESULT_SUFFIX}", results / f"{stem}.txt", results)
    return next((place for place in places if place.is_file()), None)
