"""The shape of a balance-guaranteed optimised tree: which species each node parts, and by which features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve

from shoalwatch_agent.arrays import Floats

REJECTED = -1
_LEAF_SPECIES = 6  # The most that one leaf tells apart.
_FOLDS = 3
_RIDGE = 0.05
_LEAST_GAIN = 0.002  # The share of the error that another kind of feature must remove, to be selected.


@dataclass(frozen=True)
class Examples:
    features: Floats
    """Standardised."""
    kinds: Floats
    """For each column, the number of its kind of feature."""
    species: Floats
    groups: Floats
    """The number of each row's trajectory."""

    def only(self, rows: Floats) -> "Examples":
        return Examples(self.features[rows], self.kinds, self.species[rows], self.groups[rows])


class Step(NamedTuple):
    node: int
    branch: int


@dataclass(frozen=True)
class Node:
    branches: list[list[int]]
    """The species down each. A leaf's last branch is `[REJECTED]`, for those that should not have come to it."""
    columns: Floats
    """Which features it goes by."""
    path: tuple[Step, ...]
    """From the root."""

    @property
    def is_leaf(self) -> bool:
        return self.branches[-1] == [REJECTED]


def balancing_weights(examples: Examples) -> Floats:
    """Each species weighs the same, and a long trajectory counts for less than its length."""
    weights = np.bincount(examples.groups)[examples.groups] ** -0.5
    weights /= np.bincount(examples.species, weights)[examples.species]
    return np.asarray(weights / weights.mean())


class _Selection(NamedTuple):
    """Some kinds of feature, and how well they tell the species apart."""

    kinds: list[int]
    error: float
    confusion: Floats
    """How strongly each species is taken for each other."""


class _RidgeFolds:
    """Scores features by least squares across folds of trajectories. That takes seconds, and SVMs would take hours."""

    def __init__(self, examples: Examples) -> None:
        roots = np.sqrt(balancing_weights(examples))[:, None]
        wanted = np.eye(examples.species.max() + 1)[examples.species] * roots
        rows = np.column_stack([examples.features, np.ones(len(roots))]) * roots
        folds = [examples.groups % _FOLDS == fold for fold in range(_FOLDS)]
        self._kinds = examples.kinds
        self._grams = np.array([rows[fold].T @ rows[fold] for fold in folds])
        self._sums = np.array([rows[fold].T @ wanted[fold] for fold in folds])
        self._ridge = _RIDGE * len(rows)
        self._error_with_none = (wanted**2).sum()

    def score(self, kinds: list[int]) -> _Selection:
        """Each fold is predicted with weights that are fitted to the others."""
        used = np.append(np.isin(self._kinds, kinds), True)  # The last column is the constant term.
        grams = self._grams[:, used][:, :, used]
        sums = self._sums[:, used]
        ridge = self._ridge * np.eye(used.sum())
        weights = solve(grams.sum(0) - grams + ridge, sums.sum(0) - sums, assume_a="pos")
        error = self._error_with_none + (weights * (grams @ weights - 2 * sums)).sum()
        return _Selection(kinds, error, confusion=(sums.mT @ weights).sum(0))


def _select(examples: Examples) -> tuple[Floats, Floats]:
    """Forward selection. Gives the columns, and how alike every two species look by them."""
    folds = _RidgeFolds(examples)
    all_kinds = set(examples.kinds.tolist())
    best = _Selection(kinds=[], error=np.inf, confusion=np.zeros(0))
    while len(best.kinds) < len(all_kinds):
        trials = [folds.score([*best.kinds, kind]) for kind in all_kinds - set(best.kinds)]
        better = min(trials, key=lambda trial: trial.error)
        if better.error > best.error * (1 - _LEAST_GAIN):
            break
        best = better
    return np.isin(examples.kinds, best.kinds), (best.confusion + best.confusion.T).clip(0)


def _halves(species: Sequence[int], likeness: Floats) -> list[list[int]]:
    """Two halves that are confused as little as can be found by swapping pairs."""
    middle = len(species) // 2

    def confusion(order: Floats) -> float:
        return float(likeness[order[:middle]][:, order[middle:]].sum())

    def swaps(order: Floats) -> Iterator[Floats]:
        for first, second in product(range(middle), range(middle, len(order))):
            swapped = order.copy()
            swapped[first] = order[second]
            swapped[second] = order[first]
            yield swapped

    order = np.array(species)
    while True:
        best = min(swaps(order), key=confusion)
        if not confusion(best) < confusion(order) - 1e-9:
            return [sorted(order[:middle].tolist()), sorted(order[middle:].tolist())]
        order = best


def grow(examples: Examples, flat_only: bool) -> list[Node]:
    """The first node is the flat classifier, which takes what the leaves reject. The second is the root."""
    all_species = np.unique(examples.species).tolist()
    root_columns, likeness = _select(examples)
    nodes = [Node([[one] for one in all_species], root_columns, path=())]

    def add(species: list[int], path: tuple[Step, ...]) -> None:
        columns = root_columns
        if path:
            columns, _ = _select(examples.only(np.isin(examples.species, species)))
        if len(species) <= _LEAF_SPECIES:
            nodes.append(Node([[one] for one in (*species, REJECTED)], columns, path))
            return
        index = len(nodes)
        halves = _halves(species, likeness)
        nodes.append(Node(halves, columns, path))
        for branch, half in enumerate(halves):
            add(half, (*path, Step(index, branch)))

    if not flat_only and len(all_species) > _LEAF_SPECIES:
        add(all_species, path=())
    return nodes
