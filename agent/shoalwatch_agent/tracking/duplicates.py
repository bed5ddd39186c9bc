"""Keeping one fish from being counted twice."""

import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats, kernel

_HIDDEN = 0.4


@kernel("boolean[::1](int64[::1], float64[:, ::1], boolean[::1])")
def find_doubles(frames: Floats, boxes: Boxes, missing: Floats) -> Floats:
    """Which filled-in boxes lie on a better one in the same frame. Rows must be in order of frame.

    When two tracks take turns on one fish, filling each one's gaps would show two.
    """
    doubles = np.zeros(len(frames), np.bool_)
    for a in range(len(frames)):
        for b in range(a + 1, len(frames)):
            if frames[b] != frames[a]:
                break
            across = min(boxes[a, 0] + boxes[a, 2], boxes[b, 0] + boxes[b, 2]) - max(boxes[a, 0], boxes[b, 0])
            down = min(boxes[a, 1] + boxes[a, 3], boxes[b, 1] + boxes[b, 3]) - max(boxes[a, 1], boxes[b, 1])
            if across > 0 and down > 0:
                worse = a if boxes[a, 4] - missing[a] < boxes[b, 4] - missing[b] else b
                share = across * down / min(boxes[a, 2] * boxes[a, 3], boxes[b, 2] * boxes[b, 3])
                doubles[worse] |= missing[worse] and share > _HIDDEN
    return doubles
