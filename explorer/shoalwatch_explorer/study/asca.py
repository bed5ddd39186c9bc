"""ANOVA-simultaneous component analysis, with sum coding and type II sums of squares."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtri

from shoalwatch_explorer.study.table import Observations, refuse_constants
from shoalwatch_sync.errors import InputError

Matrix = NDArray[np.float64]

_MOST_COLUMNS, _MOST_CELLS = 3000, 10**8
_BATCH_VALUES = 2_000_000
_COMPONENTS = 5


@dataclass(frozen=True)
class Ellipse:
    """The 95% confidence region of a level's mean score on the first two components."""

    level: str
    centre: Matrix
    axes: Matrix
    """Its two half-axes, as columns."""


@dataclass(frozen=True)
class Effect:
    name: str
    df: int
    sum_of_squares: float
    percent: float
    p: float | None
    explained: Matrix
    """Each component's share of the effect."""
    loadings: Matrix
    """Variables by components. An effect with one has the residuals' largest as its second, which explains nothing."""
    scores: Matrix
    """Observations by components: the effect plus the residuals."""
    levels: list[str]
    ellipses: list[Ellipse]


@dataclass(frozen=True)
class Asca:
    variables: list[str]
    effects: list[Effect]
    residual: tuple[int, float, float]
    """Degrees of freedom, sum of squares and percent."""

    def rows(self) -> list[tuple[str, int, float, float, float | None]]:
        """Table 4. In an unbalanced design the percentages need not add up to 100."""
        return [
            *((e.name, e.df, e.sum_of_squares, e.percent, e.p) for e in self.effects),
            ("residual", *self.residual, None),
        ]

    def as_json(self) -> dict[str, Any]:
        effects: dict[str, Any] = {
            name: dict(zip(("df", "sum_of_squares", "percent", "p"), values, strict=True))
            for name, *values in self.rows()
        }
        for effect in self.effects:
            effects[effect.name] |= {
                "explained": effect.explained.tolist(),
                "loadings": dict(zip(self.variables, effect.loadings.tolist(), strict=True)),
                "scores": effect.scores.tolist(),
                "ellipses": {
                    e.level: {"centre": e.centre.tolist(), "half_axes": e.axes.T.tolist()} for e in effect.ellipses
                },
            }
        return {"effects": effects}


class SaturatedError(InputError):
    pass


def asca(
    data: Observations, scale: bool = False, permutations: int = 1000, interactions: bool = True, seed: int = 0
) -> Asca:
    refuse_constants(data)
    values = data.values - data.values.mean(0)
    values = values / values.std(0, ddof=1) if scale else values
    terms, count = _terms(data.factors, interactions), len(values)

    def span(chosen: list[tuple[str, ...]]) -> Matrix:
        return _basis(np.hstack([np.ones((count, 1)), *(terms[term] for term in chosen)]))

    whole = span(list(terms))
    if (residual_df := count - whole.shape[1]) < 1:
        advice = "add replicates" + ", or give --no-interactions" * (len(terms) > len(data.factors))
        raise SaturatedError(f"{count} observations leave nothing to test the effects against; {advice}")
    residuals, total = values - whole @ (whole.T @ values), float((values**2).sum())
    design = np.hstack([np.ones((count, 1)), *terms.values()])
    edges = np.cumsum([1, *(columns.shape[1] for columns in terms.values())])
    coefficients, random, effects = np.linalg.lstsq(design, values)[0], np.random.default_rng(seed), []
    for (term, columns), start, end in zip(terms.items(), edges, edges[1:], strict=False):
        name, before = ":".join(term), span([other for other in terms if not set(term) <= set(other)])
        if not (own := _basis(columns - before @ (before.T @ columns))).shape[1]:
            raise InputError(f"{name} cannot be told from the other factors: its levels always go with theirs")
        fitted = own @ (own.T @ values)
        squares = float((fitted**2).sum())
        p = _p_value(fitted + residuals, own, whole, permutations, random) if permutations else None
        levels = [" x ".join(cell) for cell in zip(*(data.factors[factor] for factor in term), strict=True)]
        # With empty cells, the coefficients are not unique, and only the type II part of an effect is.
        matrix = columns @ coefficients[start:end] if whole.shape[1] == design.shape[1] else fitted
        explained, loadings = _components(matrix - matrix.mean(0), residuals, own.shape[1])
        scores = (matrix + residuals) @ loadings
        ellipses = _ellipses(scores[:, :2], residuals @ loadings[:, :2], levels, residual_df)
        effects.append(
            Effect(name, own.shape[1], squares, 100 * squares / total, p, explained, loadings, scores, levels, ellipses)
        )
    left = float((residuals**2).sum())
    return Asca(data.names, effects, (residual_df, left, 100 * left / total))


def _terms(factors: dict[str, list[str]], interactions: bool) -> dict[tuple[str, ...], Matrix]:
    coded = {name: np.unique(cells, return_inverse=True) for name, cells in factors.items()}
    pairs = list(combinations(coded, 2)) if interactions else []
    sizes = {name: len(levels) - 1 for name, (levels, _) in coded.items()}
    width = sum(sizes.values()) + sum(sizes[a] * sizes[b] for a, b in pairs)
    if width > _MOST_COLUMNS or width * len(next(iter(factors.values()))) > _MOST_CELLS:
        most = max(sizes, key=sizes.__getitem__)
        raise InputError(
            f"{most} has {sizes[most] + 1} levels: past the limit of {_MOST_COLUMNS} design columns or 10^8 cells"
        )
    terms: dict[tuple[str, ...], Matrix] = {}
    for name, (levels, which) in coded.items():
        if len(levels) < 2:
            raise InputError(f"the factor {name} has only one level, {str(levels[0])!r}; leave it out of --factors")
        terms[name,] = np.vstack([np.eye(sizes[name]), -np.ones(sizes[name])])[which]
    for a, b in pairs:
        terms[a, b] = (terms[a,][:, :, None] * terms[b,][:, None]).reshape(len(terms[a,]), -1)
    return terms


def _basis(columns: Matrix) -> Matrix:
    vectors, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    return np.asarray(vectors[:, sizes > 1e-8])


def _p_value(reduced: Matrix, own: Matrix, whole: Matrix, permutations: int, random: np.random.Generator) -> float:
    """Freedman and Lane's test: shuffle what is left once the other effects are taken out, and compare F ratios."""
    count, total = len(reduced), (reduced**2).sum()
    if reduced.shape[1] > count:  # Only distances matter, so a wide table can be made square.
        reduced = np.linalg.qr(reduced.T).R.T
    bases = np.hstack([own, whole]).T

    def ratios(orders: NDArray[np.intp]) -> Matrix:
        squares = ((bases @ reduced[orders.T].reshape(count, -1)) ** 2).reshape(len(bases), len(orders), -1).sum(2)
        return np.asarray(
            squares[: own.shape[1]].sum(0) / np.maximum(total - squares[own.shape[1] :].sum(0), 1e-12 * total + 1e-300)
        )

    observed, as_large, batch = ratios(np.arange(count)[None])[0], 0, max(_BATCH_VALUES // reduced.size, 1)
    for start in range(0, permutations, batch):
        orders = random.permuted(np.tile(np.arange(count), (min(batch, permutations - start), 1)), axis=1)
        as_large += int((ratios(orders) >= observed * (1 - 1e-9)).sum())
    return (as_large + 1) / (permutations + 1)


def _components(matrix: Matrix, residuals: Matrix, df: int) -> tuple[Matrix, Matrix]:
    _, sizes, directions = np.linalg.svd(matrix, full_matrices=False)
    count = min(df, len(sizes), _COMPONENTS)
    explained, loadings = sizes[:count] ** 2 / max((sizes**2).sum(), 1e-300), directions[:count].T
    if count == 1 < matrix.shape[1]:
        second = np.linalg.svd(residuals - residuals @ loadings @ loadings.T, full_matrices=False)[2][:1]
        explained, loadings = np.append(explained, 0), np.hstack([loadings, second.T])
    return explained, loadings * np.sign(loadings[abs(loadings).argmax(0), np.arange(loadings.shape[1])])


def _ellipses(scores: Matrix, residual_scores: Matrix, levels: list[str], df: int) -> list[Ellipse]:
    """By Hotelling's T², with the residuals' covariance."""
    if (dimensions := scores.shape[1]) > df:
        return []
    spreads, directions = np.linalg.eigh(residual_scores.T @ residual_scores / df)
    t2 = dimensions * df / (df - dimensions + 1) * fdtri(dimensions, df - dimensions + 1, 0.95)
    members = {level: np.array(levels) == level for level in dict.fromkeys(levels)}
    return [
        Ellipse(level, scores[own].mean(0), directions * np.sqrt(spreads.clip(0) * t2 / own.sum()))
        for level, own in members.items()
    ]
