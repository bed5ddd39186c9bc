"""Gaussian kernel density estimates on a grid.

Points are spread linearly over their four nearest nodes and convolved with the kernel by FFT, so the cost hardly
depends on how many there are.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.fft

from shoalwatch_agent.arrays import Floats, kernel

_MARGIN_WIDTHS = 4.0
_FEWEST_NODES = 128
_MOST_NODES = 1024
_NODES_A_WIDTH = 3
_THINNEST = 1e-4  # The least ratio of the kernel's two variances.
_LEAST_EXPONENT = -30

# In square cells.
_BINNING_VARIANCE = 1 / 6
_LEAST_VARIANCE = 0.3


class Grid(NamedTuple):
    x: Floats
    y: Floats
    """Evenly spaced nodes."""

    @property
    def step(self) -> Floats:
        return np.array([self.x[1] - self.x[0], self.y[1] - self.y[0]])


@dataclass(frozen=True)
class Density:
    grid: Grid
    values: Floats
    """A row for each y. Only their proportions matter."""

    def isopleths(self, shares: list[float]) -> tuple[Floats, Floats]:
        """For each share of the whole: the level above which it lies, and the area of that region."""
        falling = np.sort(self.values, None)[::-1]
        held = np.concatenate([[0], falling.cumsum(dtype=float)])
        cells = np.interp(np.multiply(shares, held[-1]), held, np.arange(len(held), dtype=float))
        levels = falling[np.minimum(cells.astype(int), len(falling) - 1)]
        return levels, cells * self.grid.step.prod()


def scott_kernel(points: Floats, least_width: float) -> Floats:
    """The kernel's covariance by Scott's rule, as in SciPy. `least_width` keeps it from collapsing on still fish."""
    variances, axes = np.linalg.eigh(np.cov(points.T) * len(points) ** (-1 / 3))
    least_variance = max(least_width**2, variances[-1] * _THINNEST)
    return np.asarray(axes * np.maximum(variances, least_variance) @ axes.T)


def fitting_grid(points: Floats, covariance: Floats) -> Grid:
    """Wide enough to hold all the density, with at least three nodes across the kernel's width."""
    widths = np.sqrt(np.diag(covariance))
    widths_through_centre = np.diag(np.linalg.inv(covariance)) ** -0.5  # Less, where the kernel lies aslant.
    axes = []
    for values, width, width_through_centre in zip(points.T, widths, widths_through_centre, strict=True):
        low = values.min() - _MARGIN_WIDTHS * width
        high = values.max() + _MARGIN_WIDTHS * width
        nodes = int(min(max(_NODES_A_WIDTH * (high - low) / width_through_centre, _FEWEST_NODES), _MOST_NODES))
        axes.append(np.linspace(low, high, scipy.fft.next_fast_len(nodes, real=True)))
    return Grid(*axes)


@kernel("float32[:, ::1](float64[:, ::1], int64, int64)")
def _binned(places: Floats, width: int, height: int) -> Floats:
    """`places` are x and y, in cells from the first node."""
    counts = np.zeros((height, width), np.float32)
    for i in range(len(places)):
        x = places[i, 0]
        y = places[i, 1]
        column = min(max(int(x), 0), width - 2)
        row = min(max(int(y), 0), height - 2)
        right = x - column
        down = y - row
        counts[row, column] += (1 - right) * (1 - down)
        counts[row, column + 1] += right * (1 - down)
        counts[row + 1, column] += (1 - right) * down
        counts[row + 1, column + 1] += right * down
    return counts


def kernel_density(points: Floats, covariance: Floats, grid: Grid) -> Density:
    """The grid must reach well past the points, because the convolution wraps round."""
    step = grid.step
    places = np.ascontiguousarray((points - (grid.x[0], grid.y[0])) / step)
    counts = _binned(places, len(grid.x), len(grid.y))
    # Binning has already blurred the points a little, so the kernel has that much less to do.
    remaining = covariance / np.outer(step, step) - _BINNING_VARIANCE * np.eye(2)
    spectrum = scipy.fft.rfft2(counts) * _gaussian_spectrum(remaining, grid)
    return Density(grid, scipy.fft.irfft2(spectrum, counts.shape).clip(0))


def _gaussian_spectrum(covariance: Floats, grid: Grid) -> Floats:
    """The covariance is in square cells, and is first made a valid one."""
    xx = max(float(covariance[0, 0]), _LEAST_VARIANCE)
    yy = max(float(covariance[1, 1]), _LEAST_VARIANCE)
    most_xy = (xx * yy) ** 0.5
    xy = min(max(float(covariance[0, 1]), -most_xy), most_xy)
    across = scipy.fft.rfftfreq(len(grid.x)).astype(np.float32)
    down = scipy.fft.fftfreq(len(grid.y)).astype(np.float32)[:, None]
    exponent = -2 * np.pi**2 * (xx * across**2 + 2 * xy * across * down + yy * down**2)
    return np.asarray(np.exp(np.maximum(exponent, _LEAST_EXPONENT)))
