"""The optical flow of the whole scene, by dense inverse search (Kroeger et al. 2016) on small pictures."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_agent.schools.scene import means
from shoalwatch_agent.schools.shots import Shot, spaced

_PIXELS = 240 * 135
_STEP_S = 0.2  # From one measurement to the next, which sets the cost.
_LONGEST_GAP_S = 0.55
_BEST_SHIFT = 0.025  # Of the picture's width. Over much more, one fish is taken for the next.
_PROBES = 8
_NEAR_ENOUGH = 0.75  # Of the gap that would suit best.
_SURROUND = (15, 15)  # What is broader than this is light.
_GAIN = 4
_MID_GREY = 128
_FIELD_STEP = 4  # Pixels. The search matches patches this far apart, so a finer field holds nothing more.


class Flow(NamedTuple):
    time_s: float
    field: Floats
    """Rows of x and y velocities, in picture widths a second, with y down."""
    texture: Pixels
    """The picture in which the flow starts."""

    def in_cells(self) -> Floats:
        return means(self.field)


class FlowMeter:
    def __init__(self) -> None:
        self._search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._search.setFinestScale(1)

    def probe(self, shots: Sequence[Shot]) -> list[Flow]:
        """A few measurements between neighbouring shots, which are enough to tell how the scene moves."""
        if len(shots) < 2:
            return []
        starts = np.unique(np.linspace(0, len(shots) - 2, _PROBES).astype(int)).tolist()
        return self._between([(shots[start], shots[start + 1]) for start in starts])

    def measure(self, shots: list[Shot], usual_widths_s: float) -> list[Flow]:
        """Each pair of shots is as far apart as suits the usual speed, so that the error is the same at any speed."""
        gap_s = min(_BEST_SHIFT / max(usual_widths_s, 1e-6), _STEP_S)
        times_s = [shot.time_s for shot in shots]
        pairs = []
        for first in spaced(shots, _STEP_S):
            later = bisect_left(times_s, first.time_s + _NEAR_ENOUGH * gap_s)
            if later < len(shots):
                pairs.append((first, shots[later]))
        return self._between(pairs)

    def _between(self, pairs: Sequence[tuple[Shot, Shot]]) -> list[Flow]:
        flows = []
        for first, second in pairs:
            gap_s = second.time_s - first.time_s
            if gap_s <= _LONGEST_GAP_S:
                texture = _texture(first.grey)
                shifts = self._search.calc(texture, _texture(second.grey), None)  # type: ignore[call-overload]
                field = shifts[_FIELD_STEP // 2 :: _FIELD_STEP, _FIELD_STEP // 2 :: _FIELD_STEP]
                flows.append(Flow(first.time_s + gap_s / 2, field / (shifts.shape[1] * gap_s), texture))
        return flows


def _texture(grey: Pixels) -> Pixels:
    """Without the broad light, which stays where it is while the fish swim through it."""
    scale = (_PIXELS / grey.size) ** 0.5
    small = cv2.resize(grey, None, fx=scale, fy=scale)
    return cv2.addWeighted(small, _GAIN, cv2.blur(small, _SURROUND), -_GAIN, _MID_GREY)
