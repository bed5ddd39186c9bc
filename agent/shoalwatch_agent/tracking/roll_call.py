"""Which of the tracks' boxes are reported in each frame."""

import numpy as np
from scipy.ndimage import percentile_filter

from shoalwatch_agent.arrays import Boxes, Floats
from shoalwatch_agent.tracking.duplicates import find_doubles

_LIKELY, _PLAIN = 0.45, 0.85
_CROWD, _LIKELY_IN_A_CROWD = 25, 0.2  # Among so many fish, a faint box is usually one that is half hidden.
_STEADY_S = 5.0
_USUAL_PERCENTILE = 60  # Fish hide each other more often than one is seen twice.


def reported(frames: Floats, boxes: Boxes, missing: Floats, times_s: Floats, steady: bool, stock: int | None) -> Floats:
    """For each box, given the index of its frame and whether it was filled in for a fish that had been missed.

    Where the number of fish is `steady`, as in a tank, doubtful boxes only make it up to its usual level. No more than
    the `stock` are ever reported.
    """
    by_frame = np.argsort(frames, kind="stable")
    doubles = np.zeros(len(frames), bool)
    doubles[by_frame] = find_doubles(frames[by_frame], boxes[by_frame], missing[by_frame])
    # A box that was filled in beside another is likelier to hold a hidden fish than one in open water is.
    order = np.lexsort((missing * (2 - doubles) - boxes[:, 4], frames))
    ranks = np.empty(len(frames), int)
    ranks[order] = np.arange(len(order)) - frames[order].searchsorted(frames[order])
    wanted = ~doubles
    if steady:
        certainties = np.where(missing, 0, boxes[:, 4])
        is_a_crowd = np.count_nonzero(certainties >= _LIKELY) >= _CROWD * len(times_s)
        likely = certainties >= (_LIKELY_IN_A_CROWD if is_a_crowd else _LIKELY)
        wanted = (ranks < _usual_counts(frames[likely], times_s)[frames]) | (certainties >= _PLAIN)
    return np.asarray(wanted & (ranks < (stock or np.inf)))


def _usual_counts(frames: Floats, times_s: Floats) -> Floats:
    counts = np.bincount(frames, minlength=len(times_s))
    span = times_s.searchsorted(times_s[0] + _STEADY_S)
    return np.asarray(percentile_filter(counts, _USUAL_PERCENTILE, span))
