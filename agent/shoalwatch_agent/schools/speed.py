"""A school's speed in body lengths a second.

Speed and length both shrink with distance, so their ratio needs no calibration. It is measured on the fish that can
be followed, by the flow within their boxes. A box's own path slips between fish, and serves only without flow.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats
from shoalwatch_agent.geometry.boxes import CORNER, SIZE, centres, diagonals
from shoalwatch_agent.geometry.strides import STRIDE, uncut, walk
from shoalwatch_agent.schools.flow import Flow
from shoalwatch_agent.summaries.windows import ClosedWindow

_TRIMMED = 0.15  # From each end, where the tracks that jumped to another fish are.
_FEWEST_FISH = 3
_LEAST_FISH_S = 1.5
_LEAST_IN_VIEW = 0.75  # Whole fish, on average. Where fewer are found in a school, they are mostly fragments.
_BODY = np.array([(along, across) for along in (0.2, 0.35, 0.5, 0.65, 0.8) for across in (0.35, 0.5, 0.65)])
"""The places in a box that are likeliest to lie on its fish."""


class _Swim(NamedTuple):
    speed_bl_s: float
    seconds: float
    length: float


def school_speed(window: ClosedWindow, flows: Sequence[Flow], size: Floats) -> float | None:
    """None if too few whole fish were followed. `size` is the picture's width and height."""
    by_track = []
    by_flow = []
    for presence in window.presences:
        boxes = presence.boxes
        whole = uncut(boxes, size)
        if whole.sum() < 2:
            continue
        own_s = window.times_s[presence.frames]
        length = float(np.median(diagonals(boxes[whole])))
        by_track.append(_swim(centres(boxes), own_s, whole, length))
        by_flow.append(_swim(_carried(boxes, own_s, flows, size), own_s, whole, length))
    least_s = max(_LEAST_FISH_S, _LEAST_IN_VIEW * window.observed_s.sum())
    speed = _typical(by_flow, least_s)
    return _typical(by_track, least_s) if speed is None else speed


def _swim(path: Floats, times_s: Floats, usable: Floats, length: float) -> _Swim:
    distance, seconds = walk(path, times_s, usable & np.isfinite(path[:, 0]), STRIDE * length)
    return _Swim(distance / length / seconds if seconds else 0.0, seconds, length)


def _carried(boxes: Boxes, times_s: Floats, flows: Sequence[Flow], size: Floats) -> Floats:
    """The path of a point that is carried by the flow within each box. It is NaN if no flow was measured there."""
    during = [flow for flow in flows if times_s[0] <= flow.time_s <= times_s[-1]]
    if not during:
        return np.full((len(boxes), 2), np.nan)
    measured_s = [flow.time_s for flow in during]
    own = boxes[times_s.searchsorted(measured_s)]
    bodies = (own[:, None, CORNER] + _BODY * own[:, None, SIZE]) / size
    samples = [_velocities_at(flow, places) for flow, places in zip(during, bodies, strict=True)]
    width, _ = size
    measured = np.median(samples, 1) * width
    velocities = np.column_stack([np.interp(times_s, measured_s, axis) for axis in measured.T])
    steps_s = np.diff(times_s, prepend=times_s[0])
    return np.asarray(np.cumsum(velocities * steps_s[:, None], 0))


def _velocities_at(flow: Flow, places: Floats) -> Floats:
    """The places are given as shares of the picture's width and height."""
    rows, columns = flow.field.shape[:2]
    x, y = (places * (columns, rows)).astype(int).clip(0, (columns - 1, rows - 1)).T
    return np.asarray(flow.field[y, x])


def _typical(swims: Sequence[_Swim], least_s: float) -> float | None:
    """The trimmed mean over fish-seconds. Near fish weigh more, since noise and the camera's sway add less to them."""
    swims = sorted(swim for swim in swims if swim.seconds)
    if len(swims) < _FEWEST_FISH or sum(swim.seconds for swim in swims) < least_s:
        return None
    weights = np.array([swim.seconds * swim.length**2 for swim in swims])
    bounds = np.concatenate([[0], weights.cumsum() / weights.sum()]).clip(_TRIMMED, 1 - _TRIMMED)
    return float(np.average([swim.speed_bl_s for swim in swims], weights=np.diff(bounds)))
