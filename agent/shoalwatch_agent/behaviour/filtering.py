"""The paper's spatiotemporal filter, along one track and in seconds."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from shoalwatch_agent.arrays import Floats
from shoalwatch_agent.video.frames import ROUNDING_S

Flags = NDArray[np.bool_]
BREAK_S = 1.0
"""A fish that is out of sight for longer has ended whatever it was doing."""

_ONE_FRAME_STEPS = 1.5  # A gap of one frame is always filled, whatever the frame rate.


def usual_step_s(times_s: Floats) -> float:
    return min(float(np.median(np.diff(times_s))), BREAK_S) if len(times_s) > 1 else 0.0


def runs(times_s: Floats, flags: Flags) -> Iterator[tuple[int, int]]:
    """First and last index of each unbroken run of true flags."""
    joined = flags[:-1] & flags[1:] & (np.diff(times_s) <= BREAK_S + ROUNDING_S)
    begins = flags.copy()
    begins[1:] &= ~joined
    ends = flags.copy()
    ends[:-1] &= ~joined
    return zip(np.flatnonzero(begins).tolist(), np.flatnonzero(ends).tolist(), strict=True)


def filtered(times_s: Floats, positive: Flags, longest_gap_s: float, shortest_s: float) -> Flags:
    """Fill short gaps, and then drop short events. A lone frame is always short, whatever the frame rate."""
    step_s = usual_step_s(times_s)
    longest_gap_s = max(longest_gap_s, _ONE_FRAME_STEPS * step_s)
    flags = positive.copy()
    for first, last in runs(times_s, ~positive):
        is_inside = first > 0 and last + 1 < len(flags)
        if is_inside and positive[first - 1] and positive[last + 1]:
            gap_s = times_s[last + 1] - times_s[first - 1] - step_s
            flags[first : last + 1] = gap_s <= longest_gap_s + ROUNDING_S
    for first, last in list(runs(times_s, flags)):
        length_s = times_s[last] - times_s[first] + step_s
        if first == last or length_s < shortest_s - ROUNDING_S:
            flags[first : last + 1] = False
    return flags
