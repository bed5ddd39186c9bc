"""Freedman and Lane's test of one effect: shuffle what is left once the others are taken out, and compare F ratios."""

import numpy as np
from numpy.typing import NDArray

from shoalwatch_explorer.study.table import Matrix

_VALUES_PER_BATCH = 2_000_000
_TIE = 1e-9  # A ratio within this share of the observed one differs from it only by rounding.
_LEAST_RESIDUAL_SHARE = 1e-12
_TINY = 1e-300


def p_value(
    reduced: Matrix, effect_basis: Matrix, model_basis: Matrix, permutations: int, random: np.random.Generator
) -> float:
    """`reduced` is the effect plus the residuals, with a row for each observation. The bases are orthonormal."""
    observations, variables = reduced.shape
    total = (reduced**2).sum()
    if variables > observations:  # Only distances matter, so a wide table can be made square.
        reduced = np.linalg.qr(reduced.T).R.T
    effect_df = effect_basis.shape[1]
    directions = np.hstack([effect_basis, model_basis]).T

    def f_ratios(orders: NDArray[np.intp]) -> Matrix:
        """For each order of the rows. The degrees of freedom are left out, since they are the same for all."""
        side_by_side = reduced[orders.T].reshape(observations, -1)
        along_directions = (directions @ side_by_side).reshape(len(directions), len(orders), -1)
        squares = (along_directions**2).sum(axis=2)
        of_effect = squares[:effect_df].sum(axis=0)
        of_residuals = total - squares[effect_df:].sum(axis=0)
        return np.asarray(of_effect / np.maximum(of_residuals, _LEAST_RESIDUAL_SHARE * total + _TINY))

    as_observed = np.arange(observations)
    (observed,) = f_ratios(as_observed[None])
    batch = max(_VALUES_PER_BATCH // reduced.size, 1)
    as_large = 0
    for done in range(0, permutations, batch):
        orders = random.permuted(np.tile(as_observed, (min(batch, permutations - done), 1)), axis=1)
        as_large += int(np.count_nonzero(f_ratios(orders) >= observed * (1 - _TIE)))
    return (as_large + 1) / (permutations + 1)
