"""How the fish in one file of boxes swim, learned from its own tracks.

A spot is a box as a row of time (in the file's usual steps), centre x and y, width, height and diagonal. A cost is
minus the log of a density, in pixels.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from shoalwatch_agent.arrays import Floats, kernel

Rows = NDArray[np.int64]
NONE = -1
TIME, X, Y, WIDTH, HEIGHT, LENGTH = range(6)

_TRAITS = np.array(
    [  # Usual, least and most. Spreads are in lengths a step.
        (0.02, 0.004, 1.0),  # _ACROSS: the spread of its place across the picture.
        (0.02, 0.004, 1.0),  # _DOWN: the spread of its place down the picture.
        (0.03, 0.004, 1.0),  # _WIDER: the spread of its width.
        (0.03, 0.004, 1.0),  # _TALLER: the spread of its height.
        (0.1, 0.02, 1.0),  # _BY_ACTIVITY: how all spreads grow with the size of its last step.
        (0.1, 0.02, 1.0),  # _BY_RESIZING: how a side's spread grows with that side's last change.
        (3.0, 1.0, 30.0),  # _WHEN_NEW: how much wider the spreads are when it has no last step.
        (3.0, 1.5, 5.0),  # _TAIL: the degrees of freedom. Few mean that it often darts.
        (0.7, 0.0, 0.95),  # _GLIDE: the share of its speed that it keeps.
        (0.0, -0.6, 0.6),  # _KEEPS_RESIZING: the share of its last change of size that it makes again.
        (0.0, -0.6, 0.6),  # _SNOUT_LEADS: how far its centre falls back as its box grows.
        (0.0, -0.6, 0.6),  # _SURGE: how far it surges on after its box has grown.
        (0.0, -2.0, 2.0),  # _PIVOT: how much height it loses for the width that it gains.
    ]
)
_ACROSS, _DOWN, _WIDER, _TALLER, _BY_ACTIVITY, _BY_RESIZING, _WHEN_NEW, _TAIL = range(8)
_GLIDE, _KEEPS_RESIZING, _SNOUT_LEADS, _SURGE, _PIVOT = range(8, 13)
_POSITIVE = _GLIDE  # The traits before this are learned as logs.

# A habit is a value for each trait.
USUAL_HABIT, _LEAST_HABIT, _MOST_HABIT = np.ascontiguousarray(_TRAITS.T)

_TRUST = 2.0  # In the usual habit, against the file's own steps, of which there may be only a few.
_MOST_STEPS = 1500
_HEADING = 0.03  # Lengths a step. At this speed it is clear which end is the snout.
_GAP_GROWTH = 0.75  # The power of time by which spreads grow: between a straight swim and a random walk.


@kernel("float64(float64[:, ::1], float64[::1], int64, int64, int64)")
def step_cost(spots: Floats, habit: Floats, before: int, here: int, there: int) -> float:
    """Of a fish going from `here` to `there`, having come from `before`. Rows may be `NONE`.

    It glides on. When it turns, its snout goes on smoothly while the box shrinks or grows behind, and what the box
    loses in width it gains in height. All four errors share one Student's t, since a dart upsets them together.
    """
    if here == NONE or there == NONE:
        return 0.0
    width = spots[here, WIDTH]
    height = spots[here, HEIGHT]
    length = spots[here, LENGTH]
    steps = spots[there, TIME] - spots[here, TIME]
    growth = 1.0 if steps == 1 else steps**_GAP_GROWTH
    if before == NONE:
        unit = length * growth * habit[_WHEN_NEW]
        speed_x = 0.0
        speed_y = 0.0
        widening = 0.0
        heightening = 0.0
    else:
        unit = length * growth
        per_step = 1 / (length * (spots[here, TIME] - spots[before, TIME]))
        speed_x = (spots[here, X] - spots[before, X]) * per_step
        speed_y = (spots[here, Y] - spots[before, Y]) * per_step
        widening = (width - spots[before, WIDTH]) * per_step
        heightening = (height - spots[before, HEIGHT]) * per_step
    heading_x = speed_x / (abs(speed_x) + _HEADING)
    heading_y = speed_y / (abs(speed_y) + _HEADING)

    # How far the step departs from what its habit leads one to expect.
    wider = (spots[there, WIDTH] - width) / unit - habit[_KEEPS_RESIZING] * widening
    taller = (spots[there, HEIGHT] - height) / unit - habit[_KEEPS_RESIZING] * heightening
    across = (spots[there, X] - spots[here, X]) / unit - habit[_GLIDE] * speed_x
    down = (spots[there, Y] - spots[here, Y]) / unit - habit[_GLIDE] * speed_y
    across += heading_x * (habit[_SNOUT_LEADS] * wider - habit[_SURGE] * widening)
    down += heading_y * (habit[_SNOUT_LEADS] * taller - habit[_SURGE] * heightening)
    taller += habit[_PIVOT] * wider * width * height / length**2

    unrest = habit[_BY_ACTIVITY] * np.sqrt(speed_x**2 + speed_y**2 + widening**2 + heightening**2)
    spread_x = habit[_ACROSS] + unrest
    spread_y = habit[_DOWN] + unrest
    spread_width = habit[_WIDER] + unrest + habit[_BY_RESIZING] * abs(widening)
    spread_height = habit[_TALLER] + unrest + habit[_BY_RESIZING] * abs(heightening)
    error = (across / spread_x) ** 2 + (down / spread_y) ** 2 + (wider / spread_width) ** 2
    error += (taller / spread_height) ** 2
    tail = habit[_TAIL]
    volume = (2 * np.pi) ** 2 * unit**4 * spread_x * spread_y * spread_width * spread_height * tail / (tail + 2)
    return float(np.log(volume) + (tail / 2 + 2) * np.log(1 + error / tail))


@kernel("float64(float64[:, ::1], float64[::1], int64[:, ::1])")
def _total_cost(spots: Floats, habit: Floats, steps: Rows) -> float:
    total = 0.0
    for before, here, there in steps:
        total += step_cost(spots, habit, before, here, there)
    return total


def learn_habit(spots: Floats, before: Rows, after: Rows, start: Floats) -> Floats:
    """The most likely habit, given each spot's neighbours in its track. The search begins at `start`."""
    linked = np.random.default_rng(0).permutation(np.flatnonzero(after != NONE))[:_MOST_STEPS]
    steps = np.column_stack([before[linked], linked, after[linked]])
    usual = _as_learned(USUAL_HABIT)

    def cost(learned: Floats) -> float:
        total = _total_cost(spots, _as_habit(learned), steps) + _TRUST * np.sum((learned - usual) ** 2)
        return float(total / (len(steps) + 1))

    bounds = np.column_stack([_as_learned(_LEAST_HABIT), _as_learned(_MOST_HABIT)])
    best = minimize(cost, _as_learned(start), method="L-BFGS-B", bounds=bounds, tol=1e-4)
    return _as_habit(best.x)


def _as_learned(habit: Floats) -> Floats:
    return np.append(np.log(habit[:_POSITIVE]), habit[_POSITIVE:])


def _as_habit(learned: Floats) -> Floats:
    return np.append(np.exp(learned[:_POSITIVE]), learned[_POSITIVE:])
