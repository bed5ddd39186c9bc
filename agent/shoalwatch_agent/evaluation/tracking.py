"""The trajectory measures of Boom et al. 2014, section 7.3, with HOTA and IDF1."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import motrics
import numpy as np

from shoalwatch_agent.evaluation.detection import ratio
from shoalwatch_agent.evaluation.matching import pair
from shoalwatch_agent.evaluation.results import Case
from shoalwatch_agent.geometry.box_table import BoxTable
from shoalwatch_sync.errors import InputError


def trajectory_measures(truth: BoxTable, found: BoxTable) -> dict[str, float | None]:
    """CCR: fish of which one track holds more than half. ATM: the mean share of a fish that its best track holds.
    CDR: the tracker's links between consecutive boxes that join one fish, of those that touch any labelled fish."""
    fish_of_row: dict[int, int] = {}
    for frame, rows in found.by_frame.items():
        labelled = truth.rows(frame)
        matched, own = pair(truth.boxes[labelled], found.boxes[rows])
        fish_of_row.update(zip(rows[own].tolist(), truth.tracks[labelled[matched]].tolist(), strict=True))
    paths = defaultdict(list)
    for rows in found.by_frame.values():
        for row in rows.tolist():
            paths[found.tracks[row]].append(fish_of_row.get(row))
    best: Counter[int | None] = Counter()
    for path in paths.values():
        best |= Counter(path)
    shares = [best[fish] / length for fish, length in Counter(truth.tracks.tolist()).items()]
    links = [a == b for path in paths.values() for a, b in pairwise(path) if (a, b) != (None, None)]
    return {
        "ccr": ratio(sum(share > 0.5 for share in shares), len(shares)),
        "atm": ratio(sum(shares), len(shares)),
        "cdr": ratio(sum(links), len(links)),
    }


def _measures(case: Case) -> dict[str, float | None]:
    frames = sorted({*case.truth.by_frame, *case.found.by_frame})
    columns: list[Any] = []
    for side, table in (("labels", case.truth), ("results", case.found)):
        ids = [table.tracks[table.rows(frame)].tolist() for frame in frames]
        if (table.tracks < 0).any() or any(len(set(row)) < len(row) for row in ids):
            raise InputError(f"{case.name}: the {side} need a track id for every box, used once in a frame")
        columns += [ids, [table.boxes[table.rows(frame)] for frame in frames]]
    truth_ids, truth_boxes, found_ids, found_boxes = columns
    return {
        **trajectory_measures(case.truth, case.found),
        "hota": round(motrics.compute_hota(truth_ids, truth_boxes, found_ids, found_boxes, box_format="xywh").hota, 4),
        "idf1": round(
            motrics.compute_identity(truth_ids, truth_boxes, found_ids, found_boxes, box_format="xywh").idf1, 4
        ),
    }


def tracking_report(cases: Sequence[Case]) -> dict[str, Any]:
    """Each measure is the mean over the videos that have fish."""
    videos = {case.name: _measures(case) for case in cases if len(case.truth.frames)}
    if not videos:
        raise InputError("the labels hold no tracks")
    columns = {
        name: [value for row in videos.values() if (value := row[name]) is not None]
        for name in next(iter(videos.values()))
    }
    return {**{name: ratio(np.sum(values), len(values)) for name, values in columns.items()}, "videos": videos}
