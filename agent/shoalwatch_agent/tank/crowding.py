"""Whether a tank holds more fish than the detector can tell apart."""

import numpy as np

from shoalwatch_agent.arrays import Boxes, Pixels
from shoalwatch_agent.tracking.company import PLAIN_CERTAINTY

_FAINT = 0.1
_LEAST_BOXES, _PLAIN_SHARE = 7, 0.12
_MEMORY_LOOKS = 20
_CHURNING_LEVELS, _CHURNING_SHARE = 18, 0.5


class Crowding:
    def __init__(self, water: Pixels) -> None:
        self._water = water[::2, ::2] > 0
        self._spread: Pixels | None = None
        self._churns = False
        self._faint = self._plain = 0.0

    def is_crowded(self, boxes: Boxes, spread: Pixels) -> bool:
        """For each look in turn. Either most of the water keeps changing, or hardly any of many boxes is plain."""
        if spread is not self._spread:
            self._spread = spread
            self._churns = bool(np.mean(spread[self._water] > _CHURNING_LEVELS) > _CHURNING_SHARE)
        self._faint += (int((boxes[:, 4] >= _FAINT).sum()) - self._faint) / _MEMORY_LOOKS
        self._plain += (int((boxes[:, 4] >= PLAIN_CERTAINTY).sum()) - self._plain) / _MEMORY_LOOKS
        return self._churns or (self._faint >= _LEAST_BOXES and self._plain < _PLAIN_SHARE * self._faint)
