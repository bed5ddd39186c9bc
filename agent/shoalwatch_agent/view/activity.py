"""Whole-scene activity, which needs no fish to be found."""

import math

import cv2

from shoalwatch_agent.arrays import Pixels
from shoalwatch_agent.video.frames import Frame

_STEP_S = 0.2


class Activity:
    """The mean change in grey levels over a fifth of a second, where `region` is set."""

    def __init__(self, region: Pixels) -> None:
        self._pixels = max(cv2.countNonZero(region), 1)
        self._region = None if self._pixels == region.size else region
        self._earlier: Frame | None = None

    def of(self, frame: Frame) -> float:
        """NaN for the frames between steps."""
        earlier = self._earlier
        if earlier and frame.time_s - earlier.time_s < _STEP_S - 1e-3:
            return math.nan
        self._earlier = frame
        if not earlier:
            return math.nan
        return cv2.norm(frame.picture.y, earlier.picture.y, cv2.NORM_L1, self._region) / self._pixels
