"""Whether a tank holds more fish than the detector can tell apart."""

import numpy as np

from shoalwatch_agent.arrays import Boxes, Pixels
from shoalwatch_agent.geometry.boxes import CERTAINTY
from shoalwatch_agent.tracking.company import PLAIN_CERTAINTY

_FAINT = 0.1  # A less certain box is not counted at all.
_LEAST_BOXES = 7
_PLAIN_SHARE = 0.12
_MEMORY_LOOKS = 20

# The water churns if the scenery's spread is over this many grey levels in this share of it.
_CHURNING_LEVELS = 18
_CHURNING_SHARE = 0.5


class Crowding:
    def __init__(self, water: Pixels) -> None:
        self._water = water[::2, ::2] > 0
        self._spread: Pixels | None = None
        self._churns = False
        self._boxes = 0.0
        """The mean number in recent looks, as the next is."""
        self._plain_boxes = 0.0

    def is_crowded(self, boxes: Boxes, spread: Pixels) -> bool:
        """For each look in turn. Either most of the water keeps changing, or hardly any of many boxes is plain."""
        if spread is not self._spread:
            self._spread = spread
            self._churns = bool(np.mean(spread[self._water] > _CHURNING_LEVELS) > _CHURNING_SHARE)
        certainties = boxes[:, CERTAINTY]
        self._boxes += (int((certainties >= _FAINT).sum()) - self._boxes) / _MEMORY_LOOKS
        self._plain_boxes += (int((certainties >= PLAIN_CERTAINTY).sum()) - self._plain_boxes) / _MEMORY_LOOKS
        few_are_plain = self._boxes >= _LEAST_BOXES and self._plain_boxes < _PLAIN_SHARE * self._boxes
        return self._churns or few_are_plain
