"""ANOVA-simultaneous component analysis, with sum coding and type II sums of squares."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import fdtri

from shoalwatch_explorer.study.design import Design, Term, projection
from shoalwatch_explorer.study.permutation import p_value
from shoalwatch_explorer.study.table import Matrix, Observations, refuse_constants
from shoalwatch_sync.errors import InputError

_MOST_COMPONENTS = 5
_CONFIDENCE = 0.95
_TINY = 1e-300


class SaturatedError(InputError):
    """The model fits every observation, so there are no residuals to test against."""


class Source(NamedTuple):
    """Of variation: an effect, or the residuals. It is a row of the analysis of variance."""

    name: str
    df: int
    sum_of_squares: float
    percent: float
    p: float | None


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
    residual: Source

    def rows(self) -> list[Source]:
        """As in table 4 of Kumaran et al. 2025. In an unbalanced design the percentages need not add up to 100."""
        rows = [Source(each.name, each.df, each.sum_of_squares, each.percent, each.p) for each in self.effects]
        return [*rows, self.residual]

    def as_json(self) -> dict[str, Any]:
        effects: dict[str, Any] = {
            row.name: {"df": row.df, "sum_of_squares": row.sum_of_squares, "percent": row.percent, "p": row.p}
            for row in self.rows()
        }
        for effect in self.effects:
            effects[effect.name] |= {
                "explained": effect.explained.tolist(),
                "loadings": dict(zip(self.variables, effect.loadings.tolist(), strict=True)),
                "scores": effect.scores.tolist(),
                "ellipses": {
                    ellipse.level: {"centre": ellipse.centre.tolist(), "half_axes": ellipse.axes.T.tolist()}
                    for ellipse in effect.ellipses
                },
            }
        return {"effects": effects}


def asca(
    data: Observations, scale: bool = False, permutations: int = 1000, interactions: bool = True, seed: int = 0
) -> Asca:
    """With `scale`, each variable is divided by its standard deviation. Without `permutations` there is no p."""
    refuse_constants(data)
    values = data.values - data.values.mean(axis=0)
    if scale:
        values = values / values.std(axis=0, ddof=1)
    design = Design(data.factors, interactions)
    if design.residual_df < 1:
        advice = "add replicates, or give --no-interactions" if design.has_interactions else "add replicates"
        raise SaturatedError(f"{len(values)} observations leave nothing to test the effects against; {advice}")
    model = _FittedModel(design, values)
    random = np.random.default_rng(seed)
    effects = [model.effect(term, permutations, random) for term in design.columns]
    return Asca(data.names, effects, model.residual())


class _FittedModel:
    def __init__(self, design: Design, values: Matrix) -> None:
        """The `values` are centred."""
        self._design = design
        self._values = values
        self._total_squares = _sum_of_squares(values)
        self._residuals = values - projection(values, design.basis)
        self._fitted_by_term = design.fitted_by_term(values)

    def residual(self) -> Source:
        squares = _sum_of_squares(self._residuals)
        return Source("residual", self._design.residual_df, squares, 100 * squares / self._total_squares, p=None)

    def effect(self, term: Term, permutations: int, random: np.random.Generator) -> Effect:
        name = ":".join(term)
        basis = self._design.own_basis(term)
        df = basis.shape[1]
        if not df:
            raise InputError(f"{name} cannot be told from the other factors: its levels always go with theirs")
        own_part = projection(self._values, basis)
        squares = _sum_of_squares(own_part)
        p = None
        if permutations:
            p = p_value(own_part + self._residuals, basis, self._design.basis, permutations, random)

        # Where the coefficients are not unique, only the type II part of an effect is.
        fitted = self._fitted_by_term[term] if self._design.has_unique_coefficients else own_part
        explained, loadings = _components(fitted - fitted.mean(axis=0), self._residuals, df)
        scores = (fitted + self._residuals) @ loadings
        levels = self._design.levels(term)
        return Effect(
            name=name,
            df=df,
            sum_of_squares=squares,
            percent=100 * squares / self._total_squares,
            p=p,
            explained=explained,
            loadings=loadings,
            scores=scores,
            levels=levels,
            ellipses=_ellipses(scores[:, :2], self._residuals @ loadings[:, :2], levels, self._design.residual_df),
        )


def _sum_of_squares(values: Matrix) -> float:
    return float((values**2).sum())


def _components(effect: Matrix, residuals: Matrix, df: int) -> tuple[Matrix, Matrix]:
    """The share of the effect that each principal component explains, and their loadings."""
    _, singular_values, directions = np.linalg.svd(effect, full_matrices=False)
    count = min(df, len(singular_values), _MOST_COMPONENTS)
    explained = singular_values[:count] ** 2 / max(_sum_of_squares(singular_values), _TINY)
    loadings = directions[:count].T
    variables = effect.shape[1]
    if count == 1 and variables > 1:  # A plot needs a second.
        across_the_first = residuals - residuals @ loadings @ loadings.T
        _, _, residual_directions = np.linalg.svd(across_the_first, full_matrices=False)
        explained = np.append(explained, 0)
        loadings = np.hstack([loadings, residual_directions[:1].T])
    # A component's sign is arbitrary, so its largest loading is made positive.
    largest = loadings[abs(loadings).argmax(axis=0), np.arange(loadings.shape[1])]
    return explained, loadings * np.sign(largest)


def _ellipses(scores: Matrix, residual_scores: Matrix, levels: list[str], df: int) -> list[Ellipse]:
    """By Hotelling's T², with the residuals' covariance. `df` are the residuals' degrees of freedom."""
    dimensions = scores.shape[1]
    if dimensions > df:
        return []
    variances, directions = np.linalg.eigh(residual_scores.T @ residual_scores / df)
    denominator_df = df - dimensions + 1
    t_squared = dimensions * df / denominator_df * fdtri(dimensions, denominator_df, _CONFIDENCE)
    ellipses = []
    for level in dict.fromkeys(levels):
        own_scores = scores[np.array(levels) == level]
        half_lengths = np.sqrt(variances.clip(0) * t_squared / len(own_scores))
        ellipses.append(Ellipse(level, own_scores.mean(axis=0), directions * half_lengths))
    return ellipses
