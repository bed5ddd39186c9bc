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
_FEWEST_NODES, _MOST_NODES = 128, 1024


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
        return falling[np.minimum(cells.astype(int), len(falling) - 1)], cells * self.grid.step.prod()


def scott_kernel(points: Floats, least_width: float) -> Floats:
    """The kernel's covariance by Scott's rule, as in SciPy. `least_width` keeps it from collapsing on still fish."""
    variances, axes = np.linalg.eigh(np.cov(points.T) * len(points) ** (-1 / 3))
    return np.asarray(axes * np.maximum(variances, max(least_width**2, variances[-1] * 1e-4)) @ axes.T)


def fitting_grid(points: Floats, covariance: Floats) -> Grid:
    """Wide enough to hold all the density, with at least three nodes across the kernel's width."""
    widths, narrowest = np.sqrt(np.diag(covariance)), np.diag(np.linalg.inv(covariance)) ** -0.5
    axes = []
    for values, width, thin in zip(points.T, widths, narrowest, strict=True):
        low, high = values.min() - _MARGIN_WIDTHS * width, values.max() + _MARGIN_WIDTHS * width
        nodes = int(min(max(3 * (high - low) / thin, _FEWEST_NODES), _MOST_NODES))
        axes.append(np.linspace(low, high, scipy.fft.next_fast_len(nodes, real=True)))
    return Grid(*axes)


@kernel("float32[:, ::1](float64[:, ::1], int64, int64)")
def _binned(nodes: Floats, width: int, height: int) -> Floats:
    counts = np.zeros((height, width), np.float32)
    for i in range(len(nodes)):
        column, row = min(max(int(nodes[i, 0]), 0), width - 2), min(max(int(nodes[i, 1]), 0), height - 2)
        right, down = nodes[i, 0] - column, nodes[i, 1] - row
        counts[row, column] += (1 - right) * (1 - down)
        counts[row, column + 1] += right * (1 - down)
        counts[row + 1, column] += (1 - right) * down
        counts[row + 1, column + 1] += right * down
    return counts


def kernel_density(points: Floats, covariance: Floats, grid: Grid) -> Density:
    """The grid must reach well past the points, because the convolution wraps round."""
    step = grid.step
    counts = _binned(np.ascontiguousarray((points - (grid.x[0], grid.y[0])) / step), len(grid.x), len(grid.y))
    # Binning has already blurred the points, by a variance of a sixth of a cell.
    (xx, xy), (_, yy) = (covariance / np.outer(step, step) - np.eye(2) / 6).tolist()
    xx, yy = max(xx, 0.3), max(yy, 0.3)
    xy = min(max(xy, -((xx * yy) ** 0.5)), (xx * yy) ** 0.5)
    across, down = scipy.fft.rfftfreq(len(grid.x)).astype("f"), scipy.fft.fftfreq(len(grid.y)).astype("f")[:, None]
    damping = np.exp(np.maximum(-2 * np.pi**2 * (xx * across**2 + 2 * xy * across * down + yy * down**2), -30))
    return Density(grid, scipy.fft.irfft2(scipy.fft.rfft2(counts) * damping, counts.shape).clip(0))
