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
_NEAR_LENGTHS = 1.0
_FAR_LENGTHS = 6.0  # The distance from a spot that does not exist.
_GAP_STEPS = 1.5  # A longer link means that the fish was missed.
_PRIOR_COUNT = 0.5  # Added to each count of events, so that none is impossible.
_STILL_MISSING = 0.4  # The cost of each further step for which a missing fish stays missing.
_IMPOSSIBLE = -1e6
_SLIGHT = 1e-6  # A gain of less is rounding.


@kernel("float64(float64[:, ::1], int64, int64)")
def _lengths_apart(spots: Floats, one: int, other: int) -> float:
    if one == NONE or other == NONE:
        return _FAR_LENGTHS
    apart = (spots[one, X] - spots[other, X]) ** 2 + (spots[one, Y] - spots[other, Y]) ** 2
    return float(np.sqrt(apart) / max(spots[one, LENGTH], spots[other, LENGTH]))


@kernel(
    "float64[:, ::1](float64[:, ::1], float64[::1], int64[::1], int64[::1], int64[::1], int64[::1], "
    "float64, float64, float64)"
)
def _joining_gains(
    spots: Floats,
    habit: Floats,
    before: Rows,
    after: Rows,
    ends: Rows,
    starts: Rows,
    break_cost: float,
    miss_cost: float,
    longest_gap: float,
) -> Floats:
    """What is saved by joining each piece that ends to each that starts, beside leaving them apart."""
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
                if steps > _GAP_STEPS:
                    joined += miss_cost + _STILL_MISSING * (steps - 2)
                gains[row, column] = max(apart - joined, 0.0)
    return gains


@kernel("float64[:, ::1](float64[:, ::1], float64[::1], int64[::1], int64[::1], int64[::1])")
def _swapping_gains(spots: Floats, habit: Floats, before: Rows, after: Rows, frame: Rows) -> Floats:
    """Minus the cost of putting each spot of a frame in the place that each has in its track."""
    gains = np.full((len(frame), len(frame)), _IMPOSSIBLE)
    for row, own in enumerate(frame):
        earlier = before[own]
        later = after[own]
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
    """The tracks, as the spot before and the spot after each spot."""

    def __init__(self, spots: Floats, before: Rows, longest_gap: float) -> None:
        self._spots = spots
        self._longest_gap = longest_gap
        self.before = before.copy()
        self._after = np.full(len(spots), NONE)
        self._after[before[before != NONE]] = np.flatnonzero(before != NONE)
        self._habit = USUAL_HABIT
        self._break_cost = 0.0
        self._miss_cost = 0.0
        self._times, firsts = np.unique(spots[:, TIME], return_index=True)
        self._bounds = np.append(firsts, len(spots))
        """Where each frame's spots begin, and where the last frame's end."""

    def learn(self) -> None:
        """The fish's habit, and how often they come, go and are missed. In a tank, a track that ends has been lost."""
        spots = self._spots
        times = spots[:, TIME]
        linked = self.before != NONE
        self._habit = learn_habit(spots, self.before, self._after, self._habit)
        arrivals = np.sum(~linked & (times > times[0])) + _PRIOR_COUNT
        departures = np.sum((self._after == NONE) & (times < times[-1])) + _PRIOR_COUNT
        misses = np.sum(times[linked] - times[self.before[linked]] > _GAP_STEPS) + _PRIOR_COUNT
        field = np.prod(np.ptp(spots[:, [X, Y]], axis=0) + 2 * np.median(spots[:, [WIDTH, HEIGHT]]))
        # A new fish may be anywhere in the field. Its size, in square lengths, is the kernels' to add.
        self._break_cost = np.log(field * len(self._times) / arrivals * len(spots) / departures)
        self._miss_cost = np.log(len(spots) / misses) + 1

    def improve(self) -> bool:
        """Go through the file once, and say whether anything changed."""
        changed = False
        for frame in range(1, len(self._times)):
            changed |= self._rejoin(frame)
            changed |= self._swap(frame - 1)
        return changed

    def _pieces_at(self, frame: int) -> tuple[Rows, Rows]:
        """The spots within reach that would end a piece, and start one, if every track were cut before this frame."""
        cut = self._bounds[frame]
        first = self._bounds[self._times.searchsorted(self._times[frame] - self._longest_gap)]
        last = self._bounds[self._times.searchsorted(self._times[frame - 1] + self._longest_gap, "right")]
        following = self._after[first:cut]
        ends = first + np.flatnonzero((following == NONE) | (following >= cut))
        starts = cut + np.flatnonzero(self.before[cut:last] < cut)
        return ends, starts

    def _rejoin(self, frame: int) -> bool:
        """Cut every track just before this frame, and join the pieces in the best way."""
        before = self.before
        after = self._after
        ends, starts = self._pieces_at(frame)
        gains = _joining_gains(
            self._spots, self._habit, before, after, ends, starts, self._break_cost, self._miss_cost, self._longest_gap
        )
        rows, columns = linear_sum_assignment(gains, maximize=True)
        is_a_gain = gains[rows, columns] > 0
        joined_ends = ends[rows[is_a_gain]]
        joined_starts = starts[columns[is_a_gain]]
        formerly_after = after[ends]
        after[ends] = NONE
        before[starts] = NONE
        after[joined_ends] = joined_starts
        before[joined_starts] = joined_ends
        return bool((after[ends] != formerly_after).any())

    def _swap(self, frame: int) -> bool:
        """Share out one frame's spots afresh, which would take two cuts at once."""
        before = self.before
        after = self._after
        own = np.arange(self._bounds[frame], self._bounds[frame + 1])
        gains = _swapping_gains(self._spots, self._habit, before, after, own)
        rows, columns = linear_sum_assignment(gains, maximize=True)
        if gains[rows, columns].sum() <= gains.trace() + _SLIGHT:
            return False
        earlier = before[own]
        later = after[own]
        chosen = own[columns]
        before[chosen] = earlier
        after[chosen] = later
        after[earlier[earlier != NONE]] = chosen[earlier != NONE]
        before[later[later != NONE]] = chosen[later != NONE]
        return True
