"""Pairing found boxes with labelled ones."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from shoalwatch_agent.arrays import Boxes
from shoalwatch_agent.geometry.box_table import BoxTable
from shoalwatch_agent.geometry.boxes import HEIGHT, WIDTH, iou

_LEAST_IOU = 0.5
_WORTH_OF_A_PAIR = 1000  # Far more than any gain in overlap.
_SMALL_SHARE = 0.01
_SMALL_PER_FRAME = 10


def pair(truth: Boxes, found: Boxes) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Rows of each that match one to one at IoU >= 0.5: as many pairs as possible, then the closest."""
    overlap = np.nan_to_num(iou(truth, found))
    close = overlap >= _LEAST_IOU
    rows, columns = linear_sum_assignment(np.where(close, _WORTH_OF_A_PAIR + overlap, 0), maximize=True)
    matched = close[rows, columns]
    return rows[matched], columns[matched]


def matched_rows(truth: BoxTable, found: BoxTable) -> Iterator[tuple[int, int]]:
    """The row of each table for every pair, frame by frame."""
    for frame, true_rows in truth.by_frame.items():
        found_rows = found.rows(frame)
        true_matches, found_matches = pair(truth.boxes[true_rows], found.boxes[found_rows])
        yield from zip(true_rows[true_matches].tolist(), found_rows[found_matches].tolist(), strict=True)


def judge(
    truth: Boxes, found: Boxes, partly_labelled_area: float | None
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Whether each found box is right, and whether it counts.

    Where only some fish are labelled, give the frame's area. Up to ten unmatched boxes under 1% of it then count
    neither way, since most unlabelled fish are that small.
    """
    _, matches = pair(truth, found)
    right = np.zeros(len(found), bool)
    right[matches] = True
    counted = np.ones(len(found), bool)
    if partly_labelled_area:
        small = found[:, WIDTH] * found[:, HEIGHT] < _SMALL_SHARE * partly_labelled_area
        counted[np.flatnonzero(small & ~right)[:_SMALL_PER_FRAME]] = False
    return right, counted
