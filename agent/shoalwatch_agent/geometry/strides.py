"""How far a fish swims, and whether its box shows enough of it to be measured."""

import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats, kernel
from shoalwatch_agent.geometry.boxes import CORNER, SIZE

STRIDE = 0.5
"""In body lengths."""

_EDGE_SHARE = 0.01  # Of the picture. A box that stops this near its edge is probably cut by it.


@kernel("UniTuple(float64, 2)(float64[:, ::1], float64[::1], boolean[::1], float64)")
def walk(path: Floats, times_s: Floats, usable: Floats, stride: float) -> tuple[float, float]:
    """Distance and time along the usable stretches of a path, stepped off with dividers set to `stride`.

    Jitter and the body's own wag then add nothing, and the distance is the same at any frame rate.
    """
    distance = 0.0
    seconds = 0.0
    start = 0
    for end in range(1, len(path)):
        if not (usable[start] and usable[end]):
            start = end
            continue
        step = np.hypot(path[end, 0] - path[start, 0], path[end, 1] - path[start, 1])
        if step >= stride or end == len(path) - 1 or not usable[end + 1]:
            distance += step
            seconds += times_s[end] - times_s[start]
            start = end
    return distance, seconds


def uncut(boxes: Boxes, size: Floats) -> Floats:
    """Which boxes lie clear of the edge of a picture of that width and height."""
    margin = _EDGE_SHARE * size
    near_corners = boxes[:, CORNER]
    far_corners = near_corners + boxes[:, SIZE]
    return np.asarray(((near_corners > margin) & (far_corners < size - margin)).all(1))
