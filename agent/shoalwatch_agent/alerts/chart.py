"""A tank's normal, and a control chart of the departures from it.

The normal of each metric is a mean for each half hour of the day and phase of feeding, plus a level that follows
growth. Residuals are standardised, their lag-one autocorrelation is taken out, and what is left feeds a multivariate
exponentially weighted moving average (MEWMA).
"""

import numpy as np
from scipy.special import chdtri

from shoalwatch_agent.arrays import Floats, kernel

SLOTS = 48
"""The half hours of a day."""
PHASES = 4
WINDOWS_A_DAY = 8640

# The rows of `Chart.state`, which has a column for each metric.
LEVEL = 0
VARIANCE = 1  # Of the errors.
LAGGED = 2  # The covariance of each error with the one before.
SEEN = 3  # The number of windows from which those two were learned.
FLOOR = 4
EXPECTED = 5  # In the latest window, as the next two are.
SIGMA = 6
RESIDUAL = 7
SMOOTH = 8  # A moving average of the residuals.
MEWMA = 9
RUN = 10  # How many windows in a row have departed suddenly to one side. Its sign is that side.

# `Chart.cells` and `Chart.products` hold means, each with the number of windows from which it was learned.
_MEAN, _COUNT = range(2)
_WHOLE_DAY = SLOTS  # The slot after the last half hour.

_LAMBDA = 0.05  # The newest window's weight in the MEWMA.
_SMOOTHING = 0.15
_MOST_PERSISTENCE = 0.95
_FALSE_SIGNAL = 1e-8  # The chance in one window, were the innovations normal.
_LEARN_BELOW = 0.7  # Of the limit on T squared.
_LEAST_VARIANCE = 0.2  # Of the innovations, along any axis.
_PRECISION_WINDOWS = 360  # How often their covariance is inverted afresh.

# In standard deviations.
_LARGEST_INNOVATION = 4.0
_LARGEST_SMOOTHED = 5.0
_SUDDEN_SIGMAS = 4.0
_WILD_SIGMAS = 8

# For how many windows each part of the normal is remembered.
_LEVEL_WINDOWS = WINDOWS_A_DAY / 2
_SHAPE_WINDOWS = 7 * WINDOWS_A_DAY / SLOTS
_NOISE_WINDOWS = 3 * WINDOWS_A_DAY

_SUDDEN_WINDOWS = 3  # A run of so many signals at once.
_PRIOR_WINDOWS = 12.0  # A half hour's own mean is fully trusted after so many.
_FEWEST_WINDOWS = 4  # Of a phase of feeding, before it is judged.
_INDEPENDENT_WINDOWS = 100.0  # At first, the metrics are taken to have been unrelated for so many.


@kernel("float64(float64[:, :, ::1], int64, float64[:, ::1], int64)")
def _expect(cells: Floats, slot: int, state: Floats, metric: int) -> float:
    """Set the metric's expected value and its standard deviation. Return the variance of its noise alone."""
    trust = min(cells[slot, _COUNT, metric] / _PRIOR_WINDOWS, 1.0)
    shape = trust * cells[slot, _MEAN, metric] + (1 - trust) * cells[_WHOLE_DAY, _MEAN, metric]
    state[EXPECTED, metric] = shape + state[LEVEL, metric]
    doubt = 1 + _PRIOR_WINDOWS / max(state[SEEN, metric], 1)
    variance = state[VARIANCE, metric] * doubt + state[FLOOR, metric] ** 2
    state[SIGMA, metric] = np.sqrt(variance * (2 - trust))
    return float(variance)


@kernel("float64(float64[:, ::1], int64, float64, float64)")
def _accumulate(state: Floats, metric: int, before: float, variance: float) -> float:
    """Add the latest residual to the moving averages. Return its innovation: what the one `before` did not foretell."""
    residual = state[RESIDUAL, metric]
    fresh = residual
    if not np.isnan(before):
        persistence = min(max(state[LAGGED, metric] / variance, 0.0), _MOST_PERSISTENCE)
        fresh = (residual - persistence * before) / np.sqrt(1 - persistence**2)

    side = np.sign(fresh) if abs(fresh) > _SUDDEN_SIGMAS else 0.0
    continues_run = side * state[RUN, metric] > 0
    state[RUN, metric] = state[RUN, metric] + side if continues_run else side

    # Clipping keeps one wild window from signalling. Only a run of them does.
    innovation = min(max(fresh, -_LARGEST_INNOVATION), _LARGEST_INNOVATION)
    state[MEWMA, metric] += _LAMBDA * (innovation - state[MEWMA, metric])
    clipped = min(max(residual, -_LARGEST_SMOOTHED), _LARGEST_SMOOTHED)
    state[SMOOTH, metric] += _SMOOTHING * (clipped - state[SMOOTH, metric])
    return float(innovation)


@kernel("UniTuple(float64[::1], 2)(float64[::1], float64[:, :, ::1], int64, float64[:, ::1], int64)")
def _chart(values: Floats, cells: Floats, slot: int, state: Floats, fewest_windows: int) -> tuple[Floats, Floats]:
    """Bring the `state` up to date with one window. `cells` are those of its phase of feeding.

    For each metric, return its innovation, and the product of its error with the one before. Either may be NaN.
    """
    innovations = np.full(len(values), np.nan)
    lagged_products = np.full(len(values), np.nan)
    for metric in range(len(values)):
        variance = _expect(cells, slot, state, metric)
        before = state[RESIDUAL, metric]
        residual = np.nan
        if cells[_WHOLE_DAY, _COUNT, metric] >= fewest_windows:
            residual = (values[metric] - state[EXPECTED, metric]) / state[SIGMA, metric]
        state[RESIDUAL, metric] = residual
        if np.isnan(residual):
            state[MEWMA, metric] *= 1 - _LAMBDA
            state[RUN, metric] = 0
        else:
            innovations[metric] = _accumulate(state, metric, before, variance)
            lagged_products[metric] = before * residual * state[SIGMA, metric] ** 2
    return innovations, lagged_products


@kernel("float64(float64[:, ::1], float64[:, ::1])")
def _t_squared(state: Floats, precision: Floats) -> float:
    """Hotelling's statistic of the MEWMA, or infinity after a run of sudden departures."""
    total = 0.0
    for a in range(len(precision)):
        if abs(state[RUN, a]) >= _SUDDEN_WINDOWS:
            return np.inf
        for b in range(len(precision)):
            total += state[MEWMA, a] * precision[a, b] * state[MEWMA, b] * (2 - _LAMBDA) / _LAMBDA
    return total


@kernel("boolean(float64[:, ::1])")
def _is_wild(state: Floats) -> bool:
    """Whether some metric has suddenly gone very far."""
    return bool(np.any((state[RUN] != 0) & (np.abs(state[RESIDUAL]) > _WILD_SIGMAS)))


@kernel("void(float64[:, ::1], int64, float64, float64)")
def _add_to_mean(cell: Floats, metric: int, value: float, memory: float) -> None:
    cell[_COUNT, metric] = min(cell[_COUNT, metric] + 1, memory)
    cell[_MEAN, metric] += (value - cell[_MEAN, metric]) / cell[_COUNT, metric]


@kernel("void(float64[::1], float64[::1], float64[:, :, ::1], int64, float64[:, ::1], boolean)")
def _learn_normal(values: Floats, lagged: Floats, cells: Floats, slot: int, state: Floats, grown: bool) -> None:
    """Learn the daily rhythm, the level and the noise from a window that has just been charted."""
    for metric in range(len(values)):
        if np.isnan(values[metric]):
            continue
        above_level = values[metric] - state[LEVEL, metric]
        _add_to_mean(cells[slot], metric, above_level, _SHAPE_WINDOWS)
        _add_to_mean(cells[_WHOLE_DAY], metric, above_level, _SHAPE_WINDOWS * SLOTS)
        if np.isnan(state[RESIDUAL, metric]):
            continue
        error = values[metric] - state[EXPECTED, metric]
        if grown:
            state[LEVEL, metric] += error / _LEVEL_WINDOWS
        # A half hour that is still new says how wrong the day's mean is, not how noisy the tank is.
        if cells[slot, _COUNT, metric] > _PRIOR_WINDOWS or cells[_WHOLE_DAY, _COUNT, metric] < 2 * _PRIOR_WINDOWS:
            state[SEEN, metric] = min(state[SEEN, metric] + 1, _NOISE_WINDOWS)
            state[VARIANCE, metric] += (error**2 - state[VARIANCE, metric]) / state[SEEN, metric]
            state[LAGGED, metric] += (np.nan_to_num(lagged[metric]) - state[LAGGED, metric]) / state[SEEN, metric]


@kernel("void(float64[::1], float64[:, :, ::1])")
def _learn_covariance(innovations: Floats, products: Floats) -> None:
    for a in range(len(innovations)):
        for b in range(len(innovations)):
            product = innovations[a] * innovations[b]
            if not np.isnan(product):
                products[_COUNT, a, b] = min(products[_COUNT, a, b] + 1, _NOISE_WINDOWS)
                products[_MEAN, a, b] += (product - products[_MEAN, a, b]) / products[_COUNT, a, b]


class Chart:
    """`floors` are each metric's least standard deviation, so that a steady metric cannot alarm on a trifle."""

    def __init__(self, floors: Floats, learning_windows: float) -> None:
        count = len(floors)
        self.cells = np.zeros((PHASES, SLOTS + 1, 2, count))
        """The daily rhythm: by phase, slot, mean or count, and metric."""
        self.state = np.zeros((RUN + 1, count))
        self.state[FLOOR] = floors
        self.products = np.stack([np.eye(count), np.full((count, count), _INDEPENDENT_WINDOWS)])
        """Of the innovations: by mean or count, and by two metrics."""
        self.windows = 0
        self._learning_windows = learning_windows
        self._limit = float(chdtri(count, _FALSE_SIGNAL))
        self._precision: Floats | None = None
        self.restart()

    @property
    def grown(self) -> bool:
        return self.windows >= self._learning_windows

    def knows(self, phase: int) -> bool:
        return self.grown and bool(self.cells[phase, _WHOLE_DAY, _COUNT].max() >= _FEWEST_WINDOWS)

    def restart(self) -> None:
        """After a pause, earlier windows say nothing about the next."""
        self.state[RESIDUAL] = np.nan
        self.state[SMOOTH:] = 0

    def update(self, values: Floats, slot: int, phase: int, learn: bool) -> bool:
        """Whether the chart signals. A value may be NaN. It learns nothing from a window that is near to signalling."""
        grown = self.grown
        cells = self.cells[phase]
        if self._precision is None or self.windows % _PRECISION_WINDOWS == 0:
            self._precision = _precision_of(self.products[_MEAN])
        innovations, lagged_products = _chart(values, cells, slot, self.state, _FEWEST_WINDOWS if grown else 1)
        t_squared = _t_squared(self.state, self._precision)
        is_ordinary = t_squared < _LEARN_BELOW * self._limit and not _is_wild(self.state)
        if not grown or (learn and is_ordinary):
            _learn_normal(values, lagged_products, cells, slot, self.state, grown)
            _learn_covariance(innovations, self.products)
        self.windows += 1
        if grown:
            # A metric that has only lately come to be measured, as a school's may, is learned before it is judged.
            is_new = self.state[SEEN] < min(self._learning_windows / 2, WINDOWS_A_DAY)
            self.state[SMOOTH:, is_new] = 0
        else:
            self.state[SMOOTH:] = 0
        return grown and t_squared > self._limit


def _precision_of(covariance: Floats) -> Floats:
    """Its diagonal is first raised to at least one, so a metric that rests on its floor adds little to T squared."""
    raised = covariance + np.diag((1 - covariance.diagonal()).clip(0))
    variances, axes = np.linalg.eigh(raised)
    return np.ascontiguousarray(axes / variances.clip(_LEAST_VARIANCE) @ axes.T)
