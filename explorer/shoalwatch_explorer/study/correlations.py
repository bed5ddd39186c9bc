"""Which measurements say the same thing: Pearson's r for straight relations, and phi-K for any."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage

from shoalwatch_explorer.study.asca import Matrix
from shoalwatch_explorer.study.table import Observations, refuse_constants
from shoalwatch_sync.errors import InputError

_MOST_VARIABLES, _FEWEST_ROWS = 100, 10


@dataclass(frozen=True)
class Correlations:
    data: Observations
    pearson: Matrix
    phik: Matrix
    tree: Matrix
    """SciPy's linkage, by Ward's method on the rows of `phik`."""

    @property
    def order(self) -> list[int]:
        return list(leaves_list(self.tree).tolist())

    def as_json(self) -> dict[str, Any]:
        names = self.data.names
        matrices = {"pearson": self.pearson.tolist(), "phik": self.phik.tolist()}
        return {
            "variables": names,
            **matrices,
            "clustered_order": [names[index] for index in self.order],
            "linkage": self.tree.tolist(),
        }


def correlations(data: Observations) -> Correlations:
    if not 2 <= len(data.names) <= _MOST_VARIABLES or len(data.values) < _FEWEST_ROWS:
        raise InputError(
            f"correlations need 2 to {_MOST_VARIABLES} columns of numbers, and at least {_FEWEST_ROWS} rows"
        )
    refuse_constants(data)
    import pandas
    import phik

    table = pandas.DataFrame(data.values, columns=[f"v{index}" for index in range(len(data.names))])
    with warnings.catch_warnings(action="ignore"):
        nonlinear = phik.phik_matrix(table, list(table.columns), njobs=1).loc[table.columns, table.columns].to_numpy()
    nonlinear = np.nan_to_num(nonlinear)
    with warnings.catch_warnings(action="ignore"):  # SciPy suspects a square matrix of being distances.
        return Correlations(
            data, np.asarray(np.corrcoef(data.values.T)), nonlinear, linkage(nonlinear, "ward", optimal_ordering=True)
        )
