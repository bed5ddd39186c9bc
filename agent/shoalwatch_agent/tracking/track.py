"""One fish, for as long as it stays in view."""

import math
from bisect import bisect_left
from dataclasses import dataclass, field

import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats
from shoalwatch_agent.geometry.boxes import BOX_COLUMNS

_CONFIRMING_BOXES = 3
_EMPTY_BOXES = 0.5  # A track's mean certainty counts this many boxes of none, which tells only against a short one.

# The odds of a fish grow with its range in lengths, as a power of its ratio to the usual one, within these limits.
_USUAL_RANGE = 2.0
_LEAST_RATIO = 0.35
_MOST_RATIO = 2.0
_RANGE_POWER = 0.5 / math.log(2)  # Twice the range adds a half to the log odds.

DOUBTED_RANGE = 2.0
"""In lengths. The large model's opinion matters for a track that has covered less."""
_LEAST_REFUTED_RATIO = 0.2

# The large model's certainties that count as a yes and as a no.
LOOKS_LIKE_A_FISH = 0.6
LOOKS_LIKE_NO_FISH = 0.22


@dataclass(eq=False, slots=True)
class Track:
    number: int
    times_s: list[float] = field(default_factory=list)
    boxes: list[list[float]] = field(default_factory=list)
    """Left, top, width, height and certainty, at each of `times_s`."""
    gaps_s: list[tuple[float, float]] = field(default_factory=list)
    """The stretches in which the detector looked for it and missed."""
    hits: int = 0
    given: bool = False
    """By a user, so its boxes are neither doubted nor filled in."""
    likeness: float | None = None
    """The large model's certainty that it is a fish, if that has been asked."""
    _least_x: float = math.inf
    _least_y: float = math.inf
    _most_x: float = -math.inf
    _most_y: float = -math.inf
    _length_sum: float = 0.0
    _certainty_sum: float = 0.0
    _link_sum: float = 0.0

    def add(self, time_s: float, box: list[float], link_certainty: float, was_missing: bool = False) -> None:
        left, top, width, height, certainty = box[:BOX_COLUMNS]
        x = left + width / 2
        y = top + height / 2
        self._least_x = min(x, self._least_x)
        self._least_y = min(y, self._least_y)
        self._most_x = max(x, self._most_x)
        self._most_y = max(y, self._most_y)
        if was_missing:
            self.gaps_s.append((self.times_s[-1], time_s))
        self.times_s.append(time_s)
        self.boxes.append(box)
        self.hits += 1
        self._length_sum += max(width, height)
        self._certainty_sum += certainty
        self._link_sum += link_certainty

    @property
    def range_lengths(self) -> float:
        """The diagonal of the area that it has covered, in its own lengths."""
        diagonal = math.hypot(self._most_x - self._least_x, self._most_y - self._least_y)
        return diagonal * self.hits / self._length_sum

    @property
    def mean_certainty(self) -> float:
        return self._certainty_sum / self.hits

    @property
    def looks_like_a_fish(self) -> bool:
        return self.likeness is not None and self.likeness >= LOOKS_LIKE_A_FISH

    @property
    def is_refuted(self) -> bool:
        return self.likeness is not None and self.likeness < LOOKS_LIKE_NO_FISH

    @property
    def certainty(self) -> float:
        """That this is a fish: the mean certainty of its boxes, less if they are few or, like a weed's, go nowhere.

        Going nowhere is not held against one that the large model takes for a fish, and is damning if it does not.
        """
        if self.given:
            return self.mean_certainty
        mean = self._certainty_sum / (self.hits + _EMPTY_BOXES)
        range_lengths = self.range_lengths
        favour = min(max(range_lengths / _USUAL_RANGE, _LEAST_RATIO), _MOST_RATIO) ** _RANGE_POWER
        if self.looks_like_a_fish:
            favour = max(favour, 1.0)
        elif self.is_refuted:
            favour *= min(max(range_lengths / DOUBTED_RANGE, _LEAST_REFUTED_RATIO), 1.0) ** 2
        return float(mean * favour / (mean * favour + 1 - mean))

    @property
    def link_certainty(self) -> float:
        return self._link_sum / self.hits

    def confirmed(self, least_certainty: float) -> bool:
        return self.given or (self.hits >= _CONFIRMING_BOXES and self.certainty >= least_certainty)

    def positions(self, times_s: Floats) -> tuple[Floats, Boxes, Floats]:
        """Indices of the `times_s` within its life, a box for each, and whether the fish was missing then.

        Boxes between looks lie on straight lines.
        """
        frames = np.arange(times_s.searchsorted(self.times_s[0]), times_s.searchsorted(self.times_s[-1], "right"))
        if self.given:
            frames = frames[np.isin(times_s[frames], self.times_s)]
        wanted_s = times_s[frames]
        known_s = np.array(self.times_s)
        boxes = np.column_stack([np.interp(wanted_s, known_s, column) for column in np.array(self.boxes).T])
        missing = np.zeros(len(frames), bool)
        for start_s, end_s in self.gaps_s:
            missing[wanted_s.searchsorted(start_s, "right") : wanted_s.searchsorted(end_s)] = True
        return frames, boxes, missing

    def forget_before(self, time_s: float) -> None:
        """Keep only the last earlier box, so that a fish that stays for days costs no more memory."""
        first = max(bisect_left(self.times_s, time_s) - 1, 0)
        del self.times_s[:first]
        del self.boxes[:first]
        self.gaps_s = [(start_s, end_s) for start_s, end_s in self.gaps_s if end_s > time_s]
