"""Keeping one fish from being counted twice."""

import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats, kernel
from shoalwatch_agent.geometry.boxes import CERTAINTY, HEIGHT, LEFT, TOP, WIDTH

_HIDDEN = 0.4  # Of the smaller box.


@kernel("float64(float64[::1], float64[::1])")
def _covered_share(a: Floats, b: Floats) -> float:
    """Of the smaller box."""
    across = min(a[LEFT] + a[WIDTH], b[LEFT] + b[WIDTH]) - max(a[LEFT], b[LEFT])
    down = min(a[TOP] + a[HEIGHT], b[TOP] + b[HEIGHT]) - max(a[TOP], b[TOP])
    if across > 0 and down > 0:
        return float(across * down / min(a[WIDTH] * a[HEIGHT], b[WIDTH] * b[HEIGHT]))
    return 0.0


@kernel("boolean[::1](int64[::1], float64[:, ::1], boolean[::1])")
def find_duplicates(frames: Floats, boxes: Boxes, missing: Floats) -> Floats:
    """Which filled-in boxes lie on a better one in the same frame. Rows must be in order of frame.

    When two tracks take turns on one fish, filling each one's gaps would show two.
    """
    merits = np.where(missing, boxes[:, CERTAINTY] - 1, boxes[:, CERTAINTY])  # Any box that was seen is better.
    duplicates = np.zeros(len(frames), np.bool_)
    for a in range(len(frames)):
        for b in range(a + 1, len(frames)):
            if frames[b] != frames[a]:
                break
            worse = a if merits[a] < merits[b] else b
            if missing[worse] and _covered_share(boxes[a], boxes[b]) > _HIDDEN:
                duplicates[worse] = True
    return duplicates
