"""Mending tracks with hindsight.

Where fish overlap, what they do next often tells which was which. So tracks are cut at each frame in turn, and the
pieces are joined again in whichever way makes all the paths likeliest (after Collins 2012).
"""

import numpy as np
from scipy.optimize import linear_sum_assignment

from shoalwatch_agent.arrays import Floats, kernel
from shoalwatch_agent.tracking.swimming import (
    HEIGHT,
    LENGTH,
    NONE,
    TIME,
    USUAL_HABIT,
    WIDTH,
    Rows,
    X,
    Y,
    learn_habit,
    step_cost,
)

_ROUNDS = 3
_NEAR_LENGTHS, _FAR_LENGTHS = 1.0, 6.0
_STILL_MISSING = 0.4  # The cost of each further step for which a missing fish stays missing.
_IMPOSSIBLE = -1e6
_SLIGHT = 1e-6


@kernel("float64(float64[:, ::1], int64, int64)")
def _lengths_apart(spots: Floats, one: int, other: int) -> float:
    if one == NONE or other == NONE:
        return _FAR_LENGTHS
    apart = (spots[one, X] - spots[other, X]) ** 2 + (spots[one, Y] - spots[other, Y]) ** 2
    return float(np.sqrt(apart) / max(spots[one, LENGTH], spots[other, LENGTH]))


@kernel("float64[:, ::1](float64[:, ::1], float64[::1], int64[::1], int64[::1], int64[::1], int64[::1], float64[::1])")
def _joining_gains(
    spots: Floats, habit: Floats, before: Rows, after: Rows, ends: Rows, starts: Rows, rates: Floats
) -> Floats:
    """What is saved by joining each piece that ends to each that starts, beside leaving them apart."""
    break_cost, miss_cost, longest_gap = rates
    gains = np.zeros((len(ends), len(starts)))
    for column, start in enumerate(starts):
        size_cost = 2 * np.log(spots[start, LENGTH])
        apart = break_cost + size_cost + step_cost(spots, habit, NONE, start, after[start])
        reach = _NEAR_LENGTHS + 2 * _lengths_apart(spots, start, before[start])
        for row, end in enumerate(ends):
            steps = spots[start, TIME] - spots[end, TIME]
            if steps <= longest_gap and _lengths_apart(spots, start, end) < reach:
                joined = step_cost(spots, habit, before[end], end, start)
                joined += step_cost(spots, habit, end, start, after[start])
                if steps > 1.5:
                    joined += miss_cost + _STILL_MISSING * (steps - 2)
                gains[row, column] = max(apart - joined, 0.0)
    return gains


@kernel("float64[:, ::1](float64[:, ::1], float64[::1], int64[::1], int64[::1], int64[::1])")
def _swapping_gains(spots: Floats, habit: Floats, before: Rows, after: Rows, frame: Rows) -> Floats:
    """Minus the cost of putting each spot of a frame in the place that each has in its track."""
    gains = np.full((len(frame), len(frame)), _IMPOSSIBLE)
    for row, own in enumerate(frame):
        earlier, later = before[own], after[own]
        earliest = NONE if earlier == NONE else before[earlier]
        latest = NONE if later == NONE else after[later]
        for column, spot in enumerate(frame):
            if _lengths_apart(spots, own, spot) < _NEAR_LENGTHS:
                cost = step_cost(spots, habit, earliest, earlier, spot) + step_cost(spots, habit, earlier, spot, later)
                cost += step_cost(spots, habit, spot, later, latest)
                if earlier == NONE:
                    cost += 2 * np.log(spots[spot, LENGTH])
                gains[row, column] = -cost
    return gains


def untangle(spots: Floats, before: Rows, longest_gap: float) -> Rows:
    """For each spot, the one before it in its track, or `NONE`; given a first guess. Spots must be in order of time."""
    paths = _Paths(spots, before, longest_gap)
    for _ in range(_ROUNDS):
        paths.learn()
        if not paths.improve():
            break
    return paths.before


class _Paths:
    def __init__(self, spots: Floats, before: Rows, longest_gap: float) -> None:
        self._spots, self._longest_gap = spots, longest_gap
        self.before = before.copy()
        self._after = np.full(len(spots), NONE)
        self._after[before[before != NONE]] = np.flatnonzero(before != NONE)
        self._habit = USUAL_HABIT
        self._rates = np.zeros(3)
        self._times, firsts = np.unique(spots[:, TIME], return_index=True)
        self._bounds = np.append(firsts, len(spots))

    def learn(self) -> None:
        """The fish's habit, and how often they come, go and are missed. In a tank, a track that ends has been lost."""
        spots, times, linked = self._spots, self._spots[:, TIME], self.before != NONE
        self._habit = learn_habit(spots, self.before, self._after, self._habit)
        arrivals = np.sum(~linked & (times > times[0])) + 0.5
        departures = np.sum((self._after == NONE) & (times < times[-1])) + 0.5
        misses = np.sum(times[linked] - times[self.before[linked]] > 1.5) + 0.5
        field = np.prod(np.ptp(spots[:, [X, Y]], axis=0) + 2 * np.median(spots[:, [WIDTH, HEIGHT]]))
        # A new fish may be anywhere in the field. Its size, in square lengths, is the kernels' to add.
        break_cost = np.log(field * len(self._times) / arrivals * len(spots) / departures)
        self._rates = np.array([break_cost, np.log(len(spots) / misses) + 1, self._longest_gap])

    def improve(self) -> int:
        """Go through the file once, and return the number of changes."""
        changes = 0
        for frame in range(1, len(self._times)):
            changes += self._rejoin(frame) + self._swap(frame - 1)
        return changes

    def _rejoin(self, frame: int) -> bool:
        """Cut every track just before this frame."""
        before, after, cut = self.before, self._after, self._bounds[frame]
        first = self._bounds[self._times.searchsorted(self._times[frame] - self._longest_gap)]
        last = self._bounds[self._times.searchsorted(self._times[frame - 1] + self._longest_gap, "right")]
        ends = first + np.flatnonzero((after[first:cut] == NONE) | (after[first:cut] >= cut))
        starts = cut + np.flatnonzero(before[cut:last] < cut)
        gains = _joining_gains(self._spots, self._habit, before, after, ends, starts, self._rates)
        rows, columns = linear_sum_assignment(gains, maximize=True)
        joined = gains[rows, columns] > 0
        rows, columns = ends[rows[joined]], starts[columns[joined]]
        known = after[ends]
        after[ends] = before[starts] = NONE
        after[rows], before[columns] = columns, rows
        return bool((after[ends] != known).any())

    def _swap(self, frame: int) -> bool:
        """Share out one frame's spots afresh, which would take two cuts at once."""
        before, after = self.before, self._after
        own = np.arange(self._bounds[frame], self._bounds[frame + 1])
        gains = _swapping_gains(self._spots, self._habit, before, after, own)
        rows, columns = linear_sum_assignment(gains, maximize=True)
        if gains[rows, columns].sum() <= gains.trace() + _SLIGHT:
            return False
        earlier, later, chosen = before[own], after[own], own[columns]
        before[chosen], after[chosen] = earlier, later
        after[earlier[earlier != NONE]] = chosen[earlier != NONE]
        before[later[later != NONE]] = chosen[later != NONE]
        return True
