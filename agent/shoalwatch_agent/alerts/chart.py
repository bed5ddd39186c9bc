"""A tank's normal, and a control chart of the departures from it.

The normal of each metric is a mean for each half hour of the day and phase of feeding, plus a level that follows
growth. Residuals are standardised, their lag-one autocorrelation is taken out, and what is left feeds a multivariate
exponentially weighted moving average (MEWMA).
"""

import numpy as np
from scipy.special import chdtri

from shoalwatch_agent.arrays import Floats, kernel

SLOTS, PHASES = 48, 4
WINDOWS_A_DAY = 8640

LEVEL, VARIANCE, LAGGED, SEEN, FLOOR, EXPECTED, SIGMA, RESIDUAL, SMOOTH, MEWMA, RUN = range(11)
"""The rows of `Chart.state`, which has a column for each metric."""

_LAMBDA, _SMOOTHING = 0.05, 0.15
_LARGEST_INNOVATION = 4.0
_FALSE_SIGNAL = 1e-8
_SUDDEN_WINDOWS, _SUDDEN_SIGMAS = 3, 4.0
_LEVEL_WINDOWS, _SHAPE_WINDOWS, _NOISE_WINDOWS = WINDOWS_A_DAY / 2, 7 * WINDOWS_A_DAY / SLOTS, 3 * WINDOWS_A_DAY
_PRIOR_WINDOWS = 12.0
_FEWEST_WINDOWS = 4


@kernel(
    "float64(float64[::1], float64[:, :, ::1], int64, "
    "float64[:, ::1], float64[:, :, ::1], float64[:, ::1], boolean, float64)"
)
def _step(
    values: Floats,
    cells: Floats,
    slot: int,
    state: Floats,
    products: Floats,
    precision: Floats,
    grown: bool,
    learn_below: float,
) -> float:
    """Chart one window, learn from it if its T squared is under `learn_below`, and return that.

    `cells` is this feeding phase's [slot, mean or count, metric]; its last slot is for the whole day.
    """
    count = len(values)
    innovations, persistence = np.full(count, np.nan), np.zeros(count)
    for m in range(count):
        mean, seen, overall = cells[slot, 0, m], cells[slot, 1, m], cells[SLOTS, 0, m]
        trust = min(seen / _PRIOR_WINDOWS, 1.0)
        state[EXPECTED, m] = trust * mean + (1 - trust) * overall + state[LEVEL, m]
        variance = state[VARIANCE, m] * (1 + _PRIOR_WINDOWS / max(state[SEEN, m], 1)) + state[FLOOR, m] ** 2
        state[SIGMA, m] = np.sqrt(variance * (2 - trust))
        before, residual = state[RESIDUAL, m], (values[m] - state[EXPECTED, m]) / state[SIGMA, m]
        state[RESIDUAL, m] = residual if cells[SLOTS, 1, m] >= (_FEWEST_WINDOWS if grown else 1) else np.nan
        if np.isnan(state[RESIDUAL, m]):
            state[MEWMA, m] *= 1 - _LAMBDA
            state[RUN, m] = 0
            continue
        persistence[m] = min(max(state[LAGGED, m] / variance, 0.0), 0.95)
        fresh = (
            (residual - persistence[m] * before) / np.sqrt(1 - persistence[m] ** 2) if before == before else residual
        )
        # Clipping keeps one wild window from signalling. Only a run of them does.
        innovations[m] = min(max(fresh, -_LARGEST_INNOVATION), _LARGEST_INNOVATION)
        side = np.sign(fresh) * (abs(fresh) > _SUDDEN_SIGMAS)
        state[RUN, m] = state[RUN, m] + side if side * state[RUN, m] > 0 else side
        state[MEWMA, m] += _LAMBDA * (innovations[m] - state[MEWMA, m])
        state[SMOOTH, m] += _SMOOTHING * (min(max(residual, -5.0), 5.0) - state[SMOOTH, m])
        persistence[m] = before * residual * state[SIGMA, m] ** 2
    t_squared = 0.0
    for a in range(count):
        for b in range(count):
            t_squared += state[MEWMA, a] * precision[a, b] * state[MEWMA, b] * (2 - _LAMBDA) / _LAMBDA
    wild = False
    for m in range(count):
        wild |= state[RUN, m] != 0 and abs(state[RESIDUAL, m]) > 8
        if abs(state[RUN, m]) >= _SUDDEN_WINDOWS:
            t_squared = np.inf
    if grown and (wild or not t_squared < learn_below):
        return t_squared
    for m in range(count):
        if np.isnan(values[m]):
            continue
        for cell, memory in ((slot, _SHAPE_WINDOWS), (np.int64(SLOTS), _SHAPE_WINDOWS * SLOTS)):
            cells[cell, 1, m] = min(cells[cell, 1, m] + 1, memory)
            cells[cell, 0, m] += (values[m] - state[LEVEL, m] - cells[cell, 0, m]) / cells[cell, 1, m]
        if np.isnan(innovations[m]):
            continue
        error = values[m] - state[EXPECTED, m]
        state[LEVEL, m] += error / _LEVEL_WINDOWS * grown
        # A half hour that is still new says how wrong the day's mean is, not how noisy the tank is.
        if cells[slot, 1, m] > _PRIOR_WINDOWS or cells[SLOTS, 1, m] < 2 * _PRIOR_WINDOWS:
            state[SEEN, m] = min(state[SEEN, m] + 1, _NOISE_WINDOWS)
            state[VARIANCE, m] += (error**2 - state[VARIANCE, m]) / state[SEEN, m]
            state[LAGGED, m] += (np.nan_to_num(persistence[m]) - state[LAGGED, m]) / state[SEEN, m]
        for other in range(count):
            if not np.isnan(innovations[other]):
                products[1, m, other] = min(products[1, m, other] + 1, _NOISE_WINDOWS)
                products[0, m, other] += (innovations[m] * innovations[other] - products[0, m, other]) / products[
                    1, m, other
                ]
    return t_squared


class Chart:
    """`floors` are each metric's least standard deviation, so that a steady metric cannot alarm on a trifle."""

    def __init__(self, floors: Floats, learning_windows: float) -> None:
        count = len(floors)
        self.cells = np.zeros((PHASES, SLOTS + 1, 2, count))
        self.state = np.zeros((RUN + 1, count))
        self.products = np.stack([np.eye(count), np.full((count, count), 100.0)])
        self.windows = 0
        self.state[FLOOR] = floors
        self._learning_windows = learning_windows
        self._limit = float(chdtri(count, _FALSE_SIGNAL))
        self._precision: Floats | None = None
        self.restart()

    @property
    def grown(self) -> bool:
        return self.windows >= self._learning_windows

    def knows(self, phase: int) -> bool:
        return self.grown and bool(self.cells[phase, SLOTS, 1].max() >= _FEWEST_WINDOWS)

    def restart(self) -> None:
        """After a pause, earlier windows say nothing about the next."""
        self.state[RESIDUAL] = np.nan
        self.state[SMOOTH:] = 0

    def update(self, values: Floats, slot: int, phase: int, learn: bool) -> bool:
        """Whether the chart signals. A value may be NaN. It learns nothing from a window that is near to signalling."""
        grown = self.grown
        if self._precision is None or self.windows % 360 == 0:
            # The diagonal is at least one, so a metric that rests on its floor adds little to T squared.
            variances, axes = np.linalg.eigh(self.products[0] + np.diag((1 - self.products[0].diagonal()).clip(0)))
            self._precision = np.ascontiguousarray(axes / variances.clip(0.2) @ axes.T)
        below = 0.7 * self._limit if learn else -1.0
        t_squared = _step(values, self.cells[phase], slot, self.state, self.products, self._precision, grown, below)
        self.windows += 1
        if grown:
            # A metric that has only lately come to be measured, as a school's may, is learned before it is judged.
            self.state[SMOOTH:, self.state[SEEN] < min(self._learning_windows / 2, WINDOWS_A_DAY)] = 0
        else:
            self.state[SMOOTH:] = 0
        return grown and t_squared > self._limit
