"""Which measurements say the same thing: Pearson's r for straight relations, and phi-K for any."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage

from shoalwatch_explorer.study.table import Matrix, Observations, refuse_constants
from shoalwatch_sync.errors import InputError

_MOST_VARIABLES = 100
_FEWEST_ROWS = 10


@dataclass(frozen=True)
class Correlations:
    data: Observations
    pearson: Matrix
    phik: Matrix
    tree: Matrix
    """SciPy's linkage, by Ward's method on the rows of `phik`."""

    @property
    def order(self) -> list[int]:
        """Of the variables, such that those that are alike stand together."""
        return list(leaves_list(self.tree).tolist())

    def as_json(self) -> dict[str, Any]:
        names = self.data.names
        return {
            "variables": names,
            "pearson": self.pearson.tolist(),
            "phik": self.phik.tolist(),
            "clustered_order": [names[index] for index in self.order],
            "linkage": self.tree.tolist(),
        }


def correlations(data: Observations) -> Correlations:
    if not 2 <= len(data.names) <= _MOST_VARIABLES or len(data.values) < _FEWEST_ROWS:
        raise InputError(
            f"correlations need 2 to {_MOST_VARIABLES} columns of numbers, and at least {_FEWEST_ROWS} rows"
        )
    refuse_constants(data)
    phik = _phik_matrix(data.values)
    with warnings.catch_warnings(action="ignore"):  # SciPy suspects a square matrix of being distances.
        tree = linkage(phik, "ward", optimal_ordering=True)
        pearson = np.asarray(np.corrcoef(data.values.T))
    return Correlations(data, pearson=pearson, phik=phik, tree=tree)


def _phik_matrix(values: Matrix) -> Matrix:
    """A pair for which it is not defined has zero."""
    # These come with the `study` extra.
    import pandas
    import phik

    names = [f"v{index}" for index in range(values.shape[1])]
    with warnings.catch_warnings(action="ignore"):
        matrix = phik.phik_matrix(pandas.DataFrame(values, columns=names), interval_cols=names, njobs=1)
    return np.asarray(np.nan_to_num(matrix.loc[names, names].to_numpy()))
