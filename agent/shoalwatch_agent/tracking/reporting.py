"""Which of the tracks' boxes are reported in each frame."""

import numpy as np
from scipy.ndimage import percentile_filter

from shoalwatch_agent.arrays import Boxes, Floats
from shoalwatch_agent.geometry.boxes import CERTAINTY
from shoalwatch_agent.tracking.duplicates import find_duplicates

# Certainties. Likely boxes set the usual number of fish, and a plain one is reported even beyond it.
_LIKELY = 0.45
_PLAIN = 0.85
_LIKELY_IN_A_CROWD = 0.2  # Among so many fish, a faint box is usually one that is half hidden.
_CROWD = 25

_STEADY_S = 5.0
_USUAL_PERCENTILE = 60  # Fish hide each other more often than one is seen twice.


def reported(frames: Floats, boxes: Boxes, missing: Floats, times_s: Floats, steady: bool, stock: int | None) -> Floats:
    """For each box, given the index of its frame and whether it was filled in for a fish that had been missed.

    Where the number of fish is `steady`, as in a tank, doubtful boxes only make it up to its usual level. No more than
    the `stock` are ever reported.
    """
    by_frame = np.argsort(frames, kind="stable")
    duplicates = np.zeros(len(frames), bool)
    duplicates[by_frame] = find_duplicates(frames[by_frame], boxes[by_frame], missing[by_frame])
    ranks = _ranks_in_frame(frames, boxes, missing, duplicates)
    if steady:
        certainties = np.where(missing, 0, boxes[:, CERTAINTY])
        is_a_crowd = np.count_nonzero(certainties >= _LIKELY) >= _CROWD * len(times_s)
        likely = certainties >= (_LIKELY_IN_A_CROWD if is_a_crowd else _LIKELY)
        wanted = (ranks < _usual_counts(frames[likely], times_s)[frames]) | (certainties >= _PLAIN)
    else:
        wanted = ~duplicates
    if stock:
        wanted &= ranks < stock
    return np.asarray(wanted)


def _ranks_in_frame(frames: Floats, boxes: Boxes, missing: Floats, duplicates: Floats) -> Floats:
    """From 0: first the boxes that were seen, then duplicates, then the other filled-in ones, each surest first.

    A box that was filled in beside another is likelier to hold a hidden fish than one in open water is.
    """
    tiers = np.select([~missing, duplicates], [0, 1], default=2)
    order = np.lexsort((tiers - boxes[:, CERTAINTY], frames))
    first_in_frame = frames[order].searchsorted(frames[order])
    ranks = np.empty(len(frames), int)
    ranks[order] = np.arange(len(order)) - first_in_frame
    return ranks


def _usual_counts(frames: Floats, times_s: Floats) -> Floats:
    counts = np.bincount(frames, minlength=len(times_s))
    span = times_s.searchsorted(times_s[0] + _STEADY_S)
    return np.asarray(percentile_filter(counts, _USUAL_PERCENTILE, span))
