"""One fish, for as long as it stays in view."""

import math
from bisect import bisect_left
from dataclasses import dataclass, field

import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats

_CONFIRMING_BOXES = 3


@dataclass(eq=False, slots=True)
class Track:
    number: int
    times_s: list[float] = field(default_factory=list)
    boxes: list[list[float]] = field(default_factory=list)
    """Left, top, width, height and the detector's certainty, at each of `times_s`. `forget_before` trims both."""
    hits: int = 0
    travelled: bool = False
    """It has been half a body length from where it began, which no rock has."""
    _origin: tuple[float, float] = (0.0, 0.0)
    _certainty_sum: float = 0.0
    _link_sum: float = 0.0

    def add(self, time_s: float, box: list[float], link_certainty: float) -> None:
        left, top, width, height, certainty = box
        centre = left + width / 2, top + height / 2
        if not self.hits:
            self._origin = centre
        self.travelled = self.travelled or math.dist(centre, self._origin) > 0.5 * max(width, height)
        self.times_s.append(time_s)
        self.boxes.append(box)
        self.hits += 1
        self._certainty_sum += certainty
        self._link_sum += link_certainty

    @property
    def certainty(self) -> float:
        """That this is a fish: the mean certainty of its boxes, less for a track of only a few."""
        return self._certainty_sum / (self.hits + 0.5)

    @property
    def link_certainty(self) -> float:
        return self._link_sum / self.hits

    def confirmed(self, least_certainty: float) -> bool:
        return self.hits >= _CONFIRMING_BOXES and self.certainty >= least_certainty

    def positions(self, times_s: Floats) -> tuple[slice, Boxes]:
        """The stretch of `times_s` between its first box and its last, and a box for each, filled in along lines."""
        stretch = slice(times_s.searchsorted(self.times_s[0]), times_s.searchsorted(self.times_s[-1], "right"))
        known = np.array(self.times_s)
        return stretch, np.column_stack([np.interp(times_s[stretch], known, side) for side in np.array(self.boxes).T])

    def forget_before(self, time_s: float) -> None:
        """Keep only the last earlier box, so that a fish that stays for days costs no more memory."""
        first = max(bisect_left(self.times_s, time_s) - 1, 0)
        del self.times_s[:first], self.boxes[:first]
