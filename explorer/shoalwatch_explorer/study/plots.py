"""Figures 8 and 9 of Kumaran et al. 2025, for any table."""

import numpy as np
from matplotlib import patheffects, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from scipy.cluster.hierarchy import dendrogram

from shoalwatch_explorer.study.asca import Asca, Effect, Matrix
from shoalwatch_explorer.study.correlations import Correlations

_COLOURS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#666666"
_MARKERS = "os^Dv"
_MOST_NAMED, _MOST_PAIRED, _MOST_IN_LEGEND = 10, 12, 14
_PLAIN = rc_context({"text.parse_math": False, "font.size": 9})  # Names are users' text.


@_PLAIN
def draw_asca(result: Asca, effects: list[Effect]) -> Figure:
    figure = Figure(figsize=(11, 4.4 * len(effects)), layout="constrained")
    around = np.linspace(0, 2 * np.pi, 90)
    for effect, (left, right) in zip(effects, figure.subplots(len(effects), 2, squeeze=False), strict=True):
        scores, loadings = (np.pad(matrix, ((0, 0), (0, 1)))[:, :2] for matrix in (effect.scores, effect.loadings))
        levels, regions = np.array(effect.levels), {ellipse.level: ellipse for ellipse in effect.ellipses}
        for index, level in enumerate(dict.fromkeys(effect.levels)):
            colour, own = _COLOURS[index % len(_COLOURS)], scores[levels == level]
            left.scatter(*own.T, 16, colour, marker=_MARKERS[index % len(_MARKERS)], alpha=0.65, lw=0, label=level)
            left.plot(*own.mean(0), "ko", ms=4)
            if level in regions:
                axes = np.pad(regions[level].axes, (0, 1))[:2, :2]
                left.plot(*(own.mean(0)[:, None] + axes @ [np.cos(around), np.sin(around)]), color=colour)
        if len(set(effect.levels)) <= _MOST_IN_LEGEND:
            left.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        right.scatter(*loadings.T, 14, "#0072b2")
        _name_largest(right, loadings, result.variables, effect.explained)
        for panel, title in ((left, "scores, with 95% regions of the means"), (right, "loadings")):
            first, second = np.append(effect.explained, 0)[:2]
            panel.set(title=f"{effect.name}: {title}", xlabel=f"Component 1 ({first:.0%})")
            panel.set_ylabel(f"Component 2 ({second:.0%})" if effect.df > 1 else "The residuals' largest component")
            panel.axhline(0, color="#cccccc", lw=0.8, zorder=0)
            panel.axvline(0, color="#cccccc", lw=0.8, zorder=0)
        right.margins(0.22)
    return figure


def _name_largest(panel: Axes, loadings: Matrix, names: list[str], explained: Matrix) -> None:
    """Each label goes in the first row near its point that no other has taken."""
    weights, size = np.sqrt(np.append(explained, 0)[:2]), np.ptp(loadings, axis=0) + 1e-9
    taken: list[tuple[float, float]] = []
    for index in np.argsort(-np.hypot(*(loadings * weights).T))[:_MOST_NAMED]:
        x, y = loadings[index] / size
        rows = (y + 0.06 * step for step in (1, -1, 2, -2, 3, -3, 4, -4, 5, -5, 6))
        row = next((row for row in rows if all(abs(x - a) > 0.38 or abs(row - b) > 0.058 for a, b in taken)), y)
        taken.append((x, row))
        line = {"arrowstyle": "-", "color": "#999999", "lw": 0.5}
        halo = [patheffects.withStroke(linewidth=2, foreground="white")]
        panel.annotate(
            names[index],
            loadings[index],
            (x * size[0], row * size[1]),
            ha="center",
            va="center",
            fontsize=8,
            arrowprops=line,
            path_effects=halo,
        )
        panel.update_datalim([(x * size[0], row * size[1])])


@_PLAIN
def draw_correlations(result: Correlations) -> Figure:
    """With more than twelve variables, Pearson's r is a matrix, in place of the pairs."""
    count = len(result.data.names)
    side = min(max(5, 2.5 + 0.55 * count), 16)
    figure = Figure(figsize=(2 * side, side), layout="constrained")
    halves = figure.add_gridspec(1, 2)
    left, right = (figure.add_subfigure(halves[index]) for index in range(2))
    if count <= _MOST_PAIRED:
        _pairs(left, result)
    else:
        _matrix(left.subplots(), result, result.pearson, "RdBu_r", -1)
    left.suptitle("Pearson's r")
    top, below = right.subplots(2, height_ratios=(1, 6))
    dendrogram(result.tree, ax=top, no_labels=True, link_color_func=lambda _: "#333333")
    top.axis("off")
    _matrix(below, result, result.phik, "Blues", 0)
    right.suptitle("phi-K, clustered by Ward's method")
    return figure


def _pairs(figure: SubFigure, result: Correlations) -> None:
    names, values = result.data.names, result.data.values
    grid = figure.add_subplot().inset_axes  # One axes with insets lays out far faster than a hundred.
    figure.axes[0].axis("off")
    count = len(names)
    for row, column in np.ndindex(count, count):
        panel = grid((column / count, 1 - (row + 1) / count, 0.94 / count, 0.94 / count), xticks=[], yticks=[])
        if row == column:
            panel.hist(values[:, row], 15, color="#0072b2")
        elif row < column:
            panel.hexbin(values[:, column], values[:, row], gridsize=16, cmap="viridis", mincnt=1, linewidths=0)
        else:
            r = result.pearson[row, column]
            panel.text(0.5, 0.5, f"{r:.2f}", ha="center", va="center", fontsize=7 + 6 * abs(r))
        if column == 0:
            panel.set_ylabel(names[row], rotation=0, ha="right", va="center")
        if row == count - 1:
            panel.set_xlabel(names[column], rotation=90)


def _matrix(panel: Axes, result: Correlations, values: Matrix, colours: str, least: float) -> None:
    ordered, names = values[np.ix_(result.order, result.order)], [result.data.names[index] for index in result.order]
    picture = panel.imshow(ordered, colours, vmin=least, vmax=1, aspect="auto")
    panel.set_xticks(range(len(names)), names, rotation=90)
    panel.set_yticks(range(len(names)), names)
    if len(names) > 2 * _MOST_PAIRED:
        panel.figure.colorbar(picture, location="bottom", shrink=0.4)
        return
    for (row, column), value in np.ndenumerate(ordered):
        panel.text(
            column,
            row,
            f"{value:.2f}",
            ha="center",
            va="center",
            fontsize=7,
            color="white" if abs(value) > 0.6 else "black",
        )
