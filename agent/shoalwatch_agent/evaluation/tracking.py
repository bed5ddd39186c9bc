"""The trajectory measures of Boom et al. 2014, section 7.3, with HOTA and IDF1."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import motrics
import numpy as np

from shoalwatch_agent.arrays import Boxes
from shoalwatch_agent.evaluation.detection import ratio
from shoalwatch_agent.evaluation.matching import matched_rows
from shoalwatch_agent.evaluation.results import Case
from shoalwatch_agent.geometry.box_table import BoxTable
from shoalwatch_sync.errors import InputError


def trajectory_measures(truth: BoxTable, found: BoxTable) -> dict[str, float | None]:
    """The correct counting rate, the average trajectory matching and the correct decision rate.

    CCR  The share of fish of which one track holds more than half.
    ATM  The mean share of a fish that its best track holds.
    CDR  The tracker's links between consecutive boxes that join one fish, of those that touch any labelled fish.
    """
    paths = _fish_along_each_track(truth, found)
    most_in_one_track: Counter[int | None] = Counter()
    for path in paths:
        most_in_one_track |= Counter(path)
    shares = [most_in_one_track[fish] / boxes for fish, boxes in Counter(truth.tracks.tolist()).items()]
    counted = [share for share in shares if share > 0.5]
    links = [link for path in paths for link in pairwise(path) if link != (None, None)]
    right_links = [(before, after) for before, after in links if before == after]
    return {
        "ccr": ratio(len(counted), len(shares)),
        "atm": ratio(sum(shares), len(shares)),
        "cdr": ratio(len(right_links), len(links)),
    }


def _fish_along_each_track(truth: BoxTable, found: BoxTable) -> list[list[int | None]]:
    """For each box of each found track, in order of frame, the labelled fish that it matches, if any."""
    fish_of_row = {found_row: int(truth.tracks[true_row]) for true_row, found_row in matched_rows(truth, found)}
    paths = defaultdict(list)
    for rows in found.by_frame.values():
        for row in rows.tolist():
            paths[found.tracks[row]].append(fish_of_row.get(row))
    return list(paths.values())


def _measures(case: Case) -> dict[str, float | None]:
    frames = sorted({*case.truth.by_frame, *case.found.by_frame})
    truth = _ids_and_boxes(case.truth, frames, f"{case.name}: the labels")
    found = _ids_and_boxes(case.found, frames, f"{case.name}: the results")
    return {
        **trajectory_measures(case.truth, case.found),
        "hota": round(motrics.compute_hota(*truth, *found, box_format="xywh").hota, 4),
        "idf1": round(motrics.compute_identity(*truth, *found, box_format="xywh").idf1, 4),
    }


def _ids_and_boxes(table: BoxTable, frames: Sequence[int], name: str) -> tuple[list[list[int]], list[Boxes]]:
    """Of each frame. `name` is for the error."""
    ids = [table.tracks[table.rows(frame)].tolist() for frame in frames]
    if (table.tracks < 0).any() or any(len(set(in_frame)) < len(in_frame) for in_frame in ids):
        raise InputError(f"{name} need a track id for every box, used once in a frame")
    return ids, [table.boxes[table.rows(frame)] for frame in frames]


def tracking_report(cases: Sequence[Case]) -> dict[str, Any]:
    """Each measure is the mean over the videos that have fish."""
    videos = {case.name: _measures(case) for case in cases if len(case.truth.frames)}
    if not videos:
        raise InputError("the labels hold no tracks")
    values = defaultdict(list)
    for measures in videos.values():
        for name, value in measures.items():
            values[name].append(value)
    return {name: _mean_of_known(own) for name, own in values.items()} | {"videos": videos}


def _mean_of_known(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return ratio(np.sum(known), len(known))
