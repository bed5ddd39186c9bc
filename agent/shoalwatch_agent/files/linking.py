"""`shoalwatch track`: linking boxes that something else has found."""

from collections.abc import Iterator

import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats
from shoalwatch_agent.geometry.box_table import BoxTable
from shoalwatch_agent.geometry.boxes import SIZE, centres, diagonals
from shoalwatch_agent.tracking.swimming import NONE, Rows
from shoalwatch_agent.tracking.tracker import Tracker, usable
from shoalwatch_agent.tracking.untangling import untangle

# A track ends once its fish has been missing for longer than both of these. A step is the usual time between frames.
_MISSING_S = 1.0
_MISSING_STEPS = 2.5
_ROUNDING_STEPS = 1e-3
_ROW = -1  # The column in which each box carries its own row's index through the tracker.


def link_boxes(table: BoxTable, fps: float) -> Iterator[tuple[int, int, list[float]]]:
    """Frame, track and box for every usable box given. None is added, moved or left out for being uncertain."""
    boxes = np.column_stack([table.boxes, np.nan_to_num(table.certainties, nan=1.0)])
    order = np.lexsort((*boxes.T, table.frames))  # So that the order of a file's rows cannot decide a tie.
    order = order[usable(boxes)[order]]
    if not len(order):
        return
    frames = table.frames[order]
    boxes = boxes[order]

    steps: Floats = np.diff(np.unique(frames))
    frames_a_step = float(np.median(steps)) if len(steps) else 1.0
    missing_s = max(_MISSING_S, _MISSING_STEPS * frames_a_step / fps)
    missing_steps = missing_s * fps / frames_a_step + _ROUNDING_STEPS
    spots = np.column_stack([(frames - frames[0]) / frames_a_step, centres(boxes), boxes[:, SIZE], diagonals(boxes)])
    before = untangle(spots, _first_guess(frames / fps, boxes, missing_s), missing_steps)

    tracks = _numbered(before)
    for row in np.lexsort((tracks, frames)):
        yield int(frames[row]), int(tracks[row]), boxes[row].tolist()


def _first_guess(times_s: Floats, boxes: Boxes, missing_s: float) -> Rows:
    """The row before each in its track, as the live tracker links them."""
    tracker = Tracker(missing_s, start_certainty=-np.inf)
    before = np.full(len(boxes), NONE)
    for rows in np.split(np.arange(len(boxes)), np.flatnonzero(np.diff(times_s)) + 1):
        numbered = np.column_stack([boxes[rows], rows])
        for track in tracker.update(float(times_s[rows[0]]), numbered):
            if len(track.boxes) > 1:
                previous, latest = track.boxes[-2:]
                before[int(latest[_ROW])] = previous[_ROW]
            track.forget_before(np.inf)
    return before


def _numbered(before: Rows) -> Rows:
    """Each row's track, from 1 in order of first appearance."""
    firsts = np.where(before == NONE, np.arange(len(before)), before)
    while (before[firsts] != NONE).any():  # Each round doubles how far back along its track a row has been followed.
        firsts = firsts[firsts]
    return np.asarray(np.cumsum(before == NONE)[firsts])
