"""Figures 8 and 9 of Kumaran et al. 2025, for any table."""

from itertools import cycle

import numpy as np
from matplotlib import patheffects, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from scipy.cluster.hierarchy import dendrogram

from shoalwatch_explorer.study.asca import Asca, Effect
from shoalwatch_explorer.study.correlations import Correlations
from shoalwatch_explorer.study.table import Matrix

_BLUE = "#0072b2"
_COLOURS = (_BLUE, "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#666666")
_MARKERS = "os^Dv"
_MOST_IN_LEGEND = 14
_MOST_PAIRED = 12
_MOST_WITH_NUMBERS = 24
_DARK_FROM = 0.6  # A cell of a matrix with a stronger correlation is too dark for black text.
_PANEL_SHARE = 0.94  # Of its cell in the grid of pairs. The rest is the gap.

_MOST_LABELLED = 10
# These three are shares of the range of the loadings.
_LABEL_WIDTH = 0.38
_LABEL_HEIGHT = 0.058
_LABEL_STEP = 0.06
_LABEL_STEPS_TRIED = (1, -1, 2, -2, 3, -3, 4, -4, 5, -5, 6)

_with_plain_text = rc_context({"text.parse_math": False, "font.size": 9})  # Names are users' text, and may hold a $.


@_with_plain_text
def draw_asca(result: Asca, effects: list[Effect]) -> Figure:
    """A row for each of `effects`, with its scores and its loadings."""
    figure = Figure(figsize=(11, 4.4 * len(effects)), layout="constrained")
    for effect, (left, right) in zip(effects, figure.subplots(len(effects), 2, squeeze=False), strict=True):
        _draw_scores(left, effect)
        _label_components(left, effect, "scores, with 95% regions of the means")
        loadings = _first_two(effect.loadings)
        right.scatter(*loadings.T, s=14, c=_BLUE)
        _label_largest(right, loadings, result.variables, _first_two(effect.explained))
        _label_components(right, effect, "loadings")
        right.margins(0.22)
    return figure


def _first_two(components: Matrix) -> Matrix:
    """Along the last axis. With a single variable there is only one, and the second is zero."""
    zeros = np.zeros((*components.shape[:-1], 1))
    return np.concatenate([components, zeros], axis=-1)[..., :2]


def _draw_scores(panel: Axes, effect: Effect) -> None:
    scores = _first_two(effect.scores)
    levels = list(dict.fromkeys(effect.levels))
    ellipses = {ellipse.level: ellipse for ellipse in effect.ellipses}
    angles = np.linspace(0, 2 * np.pi, 90)
    circle = np.array([np.cos(angles), np.sin(angles)])
    for level, colour, marker in zip(levels, cycle(_COLOURS), cycle(_MARKERS)):
        own_scores = scores[np.array(effect.levels) == level]
        x, y = own_scores.T
        centre = own_scores.mean(axis=0)
        panel.scatter(x, y, s=16, c=colour, marker=marker, alpha=0.65, lw=0, label=level)
        panel.plot(*centre, "ko", ms=4)
        if level in ellipses:
            half_axes = np.pad(ellipses[level].axes, (0, 1))[:2, :2]
            outline = centre[:, None] + half_axes @ circle
            panel.plot(*outline, color=colour)
    if len(levels) <= _MOST_IN_LEGEND:
        panel.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def _label_components(panel: Axes, effect: Effect, title: str) -> None:
    first, second = _first_two(effect.explained)
    panel.set_title(f"{effect.name}: {title}")
    panel.set_xlabel(f"Component 1 ({first:.0%})")
    panel.set_ylabel(f"Component 2 ({second:.0%})" if effect.df > 1 else "The residuals' largest component")
    panel.axhline(0, color="#cccccc", lw=0.8, zorder=0)
    panel.axvline(0, color="#cccccc", lw=0.8, zorder=0)


def _label_largest(panel: Axes, loadings: Matrix, names: list[str], explained: Matrix) -> None:
    """The variables that matter most to the effect get their names."""
    importance = np.hypot(*(loadings * np.sqrt(explained)).T)
    ranges = np.ptp(loadings, axis=0) + 1e-9
    taken: list[tuple[float, float]] = []
    for index in np.argsort(-importance)[:_MOST_LABELLED]:
        x, y = loadings[index] / ranges
        place = _free_place_near(x, y, taken)
        taken.append(place)
        label_at = tuple(place * ranges)
        panel.annotate(
            names[index],
            loadings[index],
            label_at,
            ha="center",
            va="center",
            fontsize=8,
            arrowprops={"arrowstyle": "-", "color": "#999999", "lw": 0.5},
            path_effects=[patheffects.withStroke(linewidth=2, foreground="white")],
        )
        panel.update_datalim([label_at])


def _free_place_near(x: float, y: float, taken: list[tuple[float, float]]) -> tuple[float, float]:
    """The nearest above or below a point at which a label covers no other, and else the point itself."""
    heights_taken = [other_y for other_x, other_y in taken if abs(x - other_x) <= _LABEL_WIDTH]
    for steps in _LABEL_STEPS_TRIED:
        height = y + _LABEL_STEP * steps
        if all(abs(height - other_y) > _LABEL_HEIGHT for other_y in heights_taken):
            return x, height
    return x, y


@_with_plain_text
def draw_correlations(result: Correlations) -> Figure:
    """With more than twelve variables, Pearson's r is a matrix, in place of the pairs."""
    count = len(result.data.names)
    side_inches = float(np.clip(2.5 + 0.55 * count, 5, 16))
    figure = Figure(figsize=(2 * side_inches, side_inches), layout="constrained")
    halves = figure.add_gridspec(1, 2)
    left = figure.add_subfigure(halves[0])
    right = figure.add_subfigure(halves[1])
    if count <= _MOST_PAIRED:
        _draw_pairs(left, result)
    else:
        _draw_matrix(left.subplots(), result, result.pearson, colours="RdBu_r", least=-1)
    left.suptitle("Pearson's r")
    top, below = right.subplots(2, height_ratios=(1, 6))
    dendrogram(result.tree, ax=top, no_labels=True, link_color_func=lambda _: "#333333")
    top.axis("off")
    _draw_matrix(below, result, result.phik, colours="Blues", least=0)
    right.suptitle("phi-K, clustered by Ward's method")
    return figure


def _draw_pairs(figure: SubFigure, result: Correlations) -> None:
    """Histograms on the diagonal, each pair's points above it, and its r below."""
    names = result.data.names
    values = result.data.values
    count = len(names)
    grid = figure.add_subplot()  # One axes with insets lays out far faster than a hundred.
    grid.axis("off")
    side = _PANEL_SHARE / count
    for row, column in np.ndindex(count, count):
        left = column / count
        bottom = 1 - (row + 1) / count
        panel = grid.inset_axes((left, bottom, side, side), xticks=[], yticks=[])
        if row == column:
            panel.hist(values[:, row], bins=15, color=_BLUE)
        elif row < column:
            panel.hexbin(values[:, column], values[:, row], gridsize=16, cmap="viridis", mincnt=1, linewidths=0)
        else:
            r = result.pearson[row, column]
            panel.text(0.5, 0.5, f"{r:.2f}", ha="center", va="center", fontsize=7 + 6 * abs(r))
        if column == 0:
            panel.set_ylabel(names[row], rotation=0, ha="right", va="center")
        if row == count - 1:
            panel.set_xlabel(names[column], rotation=90)


def _draw_matrix(panel: Axes, result: Correlations, values: Matrix, colours: str, least: float) -> None:
    ordered = values[np.ix_(result.order, result.order)]
    names = [result.data.names[index] for index in result.order]
    picture = panel.imshow(ordered, colours, vmin=least, vmax=1, aspect="auto")
    panel.set_xticks(range(len(names)), names, rotation=90)
    panel.set_yticks(range(len(names)), names)
    if len(names) > _MOST_WITH_NUMBERS:
        panel.figure.colorbar(picture, location="bottom", shrink=0.4)
        return
    for (row, column), value in np.ndenumerate(ordered):
        colour = "white" if abs(value) > _DARK_FROM else "black"
        panel.text(column, row, f"{value:.2f}", ha="center", va="center", fontsize=7, color=colour)
