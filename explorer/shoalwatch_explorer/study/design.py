"""The linear model of an experiment: its factors and their two-way interactions, with sum coding."""

from collections.abc import Iterable
from itertools import combinations

import numpy as np

from shoalwatch_explorer.study.table import Matrix
from shoalwatch_sync.errors import InputError

Term = tuple[str, ...]
"""One factor, or the two of an interaction."""

_MOST_COLUMNS = 3000
_MOST_CELLS = 10**8
_SMALLEST_SINGULAR_VALUE = 1e-8


class Design:
    def __init__(self, factors: dict[str, list[str]], interactions: bool) -> None:
        """`factors` gives the level of each observation."""
        self._factors = factors
        self._observations = len(next(iter(factors.values())))
        pairs = list(combinations(factors, 2)) if interactions else []
        self._refuse_too_large(pairs)
        self.has_interactions = bool(pairs)
        self.columns: dict[Term, Matrix] = {(name,): _sum_coded(name, levels) for name, levels in factors.items()}
        """Each term's, with a row for each observation."""
        for first, second in pairs:
            self.columns[first, second] = _products(self.columns[(first,)], self.columns[(second,)])
        self._matrix = self._with_the_mean(self.columns)
        self.basis = _orthonormal_basis(self._matrix)
        """Of all that the model can fit."""
        self.residual_df = self._observations - self.basis.shape[1]

    @property
    def has_unique_coefficients(self) -> bool:
        """It has not if some combination of levels was never observed."""
        return bool(self.basis.shape[1] == self._matrix.shape[1])

    def own_basis(self, term: Term) -> Matrix:
        """Of what the term adds to all the terms that do not contain it, as type II sums of squares need."""
        others = [other for other in self.columns if not set(term) <= set(other)]
        of_others = _orthonormal_basis(self._with_the_mean(others))
        columns = self.columns[term]
        return _orthonormal_basis(columns - projection(columns, of_others))

    def fitted_by_term(self, values: Matrix) -> dict[Term, Matrix]:
        """Each term's part of the least-squares fit of the whole model."""
        coefficients, *_ = np.linalg.lstsq(self._matrix, values)
        fitted = {}
        start = 1  # After the mean's.
        for term, columns in self.columns.items():
            end = start + columns.shape[1]
            fitted[term] = columns @ coefficients[start:end]
            start = end
        return fitted

    def levels(self, term: Term) -> list[str]:
        """Of each observation."""
        by_factor = [self._factors[name] for name in term]
        return [" x ".join(levels) for levels in zip(*by_factor, strict=True)]

    def _with_the_mean(self, terms: Iterable[Term]) -> Matrix:
        return np.hstack([np.ones((self._observations, 1)), *(self.columns[term] for term in terms)])

    def _refuse_too_large(self, pairs: Iterable[tuple[str, str]]) -> None:
        df = {name: len(set(levels)) - 1 for name, levels in self._factors.items()}
        width = sum(df.values()) + sum(df[first] * df[second] for first, second in pairs)
        if width > _MOST_COLUMNS or width * self._observations > _MOST_CELLS:
            largest = max(df, key=lambda name: df[name])
            levels = df[largest] + 1
            raise InputError(
                f"{largest} has {levels} levels: past the limit of {_MOST_COLUMNS} design columns or 10^8 cells"
            )


def projection(values: Matrix, basis: Matrix) -> Matrix:
    """The part of the values that an orthonormal basis fits."""
    return basis @ (basis.T @ values)


def _sum_coded(name: str, levels: list[str]) -> Matrix:
    """A column for each level but the last, whose observations have -1 in all of them."""
    distinct, level_of_row = np.unique(levels, return_inverse=True)
    df = len(distinct) - 1
    if df < 1:
        raise InputError(f"the factor {name} has only one level, {levels[0]!r}; leave it out of --factors")
    codes = np.vstack([np.eye(df), -np.ones(df)])
    return np.asarray(codes[level_of_row])


def _products(first: Matrix, second: Matrix) -> Matrix:
    """Each column of the first times each column of the second."""
    return (first[:, :, None] * second[:, None, :]).reshape(len(first), -1)


def _orthonormal_basis(columns: Matrix) -> Matrix:
    vectors, singular_values, _ = np.linalg.svd(columns, full_matrices=False)
    return np.asarray(vectors[:, singular_values > _SMALLEST_SINGULAR_VALUE])
