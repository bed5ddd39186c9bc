"""Pairing found boxes with labelled ones."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from shoalwatch_agent.arrays import Boxes
from shoalwatch_agent.geometry.boxes import iou

LEAST_IOU = 0.5
_SMALL_SHARE, _SMALL_PER_FRAME = 0.01, 10


def pair(truth: Boxes, found: Boxes) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Rows of each that match one to one at IoU >= 0.5: as many pairs as possible, then the closest."""
    overlap = np.nan_to_num(iou(truth, found))
    close = overlap >= LEAST_IOU
    rows, columns = linear_sum_assignment(close * (1000 + overlap), maximize=True)
    matched = close[rows, columns]
    return rows[matched], columns[matched]


def judge(
    truth: Boxes, found: Boxes, partly_labelled_area: float | None
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Whether each found box is right, and whether it counts.

    Where only some fish are labelled, give the frame's area. Up to ten unmatched boxes under 1% of it then count
    neither way, since most unlabelled fish are that small.
    """
    right, counted = np.zeros(len(found), bool), np.ones(len(found), bool)
    right[pair(truth, found)[1]] = True
    if partly_labelled_area:
        small = found[:, 2] * found[:, 3] < _SMALL_SHARE * partly_labelled_area
        counted[np.flatnonzero(small & ~right)[:_SMALL_PER_FRAME]] = False
    return right, counted
