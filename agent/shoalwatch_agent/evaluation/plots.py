"""Pictures of the evaluations."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from shoalwatch_agent.arrays import Floats
from shoalwatch_agent.files.figures import save_figure

_BLUE = "#0072b2"
_ORANGE = "#e69f00"
_RED = "#d55e00"
_BAR_WIDTH = 0.4
_LINE_STYLES = ("-", "--", ":")


def draw_precision_recall(precision: Floats, recall: Floats, path: Path) -> None:
    figure = Figure(figsize=(5, 4.6), layout="constrained")
    axes = figure.subplots()
    axes.plot(recall, precision, color=_BLUE)
    axes.plot(recall[-1:], precision[-1:], "o", color=_RED, label="Every reported box")
    axes.set(xlabel="Recall (DR)", ylabel="Precision (1 - FAR)", xlim=(0, 1), ylim=(0, 1.02))
    axes.set_title("Boxes admitted from the most certain down")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower left")
    save_figure(figure, path)


def draw_confusion(names: Sequence[str], counts: Floats, path: Path) -> None:
    side_inches = 3 + 0.34 * len(names)
    figure = Figure(figsize=(side_inches, side_inches), layout="constrained")
    axes = figure.subplots()
    shares = counts / counts.sum(1, keepdims=True).clip(1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in zip(*np.nonzero(counts), strict=True):
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, str(counts[row, column]), ha="center", va="center", fontsize=7, color=colour)
    axes.set_xticks(range(len(names)), names, rotation=90, fontsize=8, parse_math=False)
    axes.set_yticks(range(len(names)), names, fontsize=8, parse_math=False)
    axes.set(xlabel="Answer", ylabel="Label", title="Shade is the share of the row")
    save_figure(figure, path)


def draw_behaviour(report: dict[str, Any], path: Path) -> None:
    """Like Figure 2 of Ditria et al. 2021."""
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    counts, scores = figure.subplots(1, 2)
    _draw_bars(counts, report, "Frames", ("true_positives", "false_negatives", "false_positives"))
    _draw_bars(scores, report, "Score", ("recall", "precision", "f1"))
    figure.legend(*scores.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    save_figure(figure, path)


def _draw_bars(axes: Axes, report: dict[str, Any], unit: str, names: Sequence[str]) -> None:
    places = np.arange(len(names))
    for way, shift, colour in (("unfiltered", -_BAR_WIDTH / 2, _ORANGE), ("filtered", _BAR_WIDTH / 2, _BLUE)):
        heights = [report[way][name] or 0 for name in names]
        bars = axes.bar(places + shift, heights, _BAR_WIDTH, color=colour, label=way)
        axes.bar_label(bars, fmt="%.4g")
    axes.set_xticks(places, [name.replace("_", " ").capitalize() for name in names])
    axes.set(ylabel=unit, ymargin=0.1)


def draw_one_pass(report: dict[str, Any], overlaps: Floats, errors_px: Floats, path: Path) -> None:
    """Precision and success plots, with each tracker's score in the legend."""
    figure = Figure(figsize=(10, 4.4), layout="constrained")
    precision, success = figure.subplots(1, 2)
    _draw_curves(precision, report, "precision", errors_px, "Error of the centre, at most (px)")
    _draw_curves(success, report, "success", overlaps, "Overlap, more than")
    save_figure(figure, path)


def _draw_curves(axes: Axes, report: dict[str, Any], measure: str, thresholds: Floats, label: str) -> None:
    """The best tracker comes first. Each has the same look in both plots."""
    scores = {name: row[measure] for name, row in report["trackers"].items()}
    for name in sorted(scores, key=lambda name: -scores[name]):
        index = list(scores).index(name)
        axes.plot(
            thresholds,
            report["curves"][name][measure],
            label=f"{name} [{scores[name]:.3f}]",
            color=f"C{index % 10}",
            linestyle=_LINE_STYLES[index % len(_LINE_STYLES)],
        )
    axes.set(title=measure.capitalize(), xlabel=label, ylabel="Share of frames", ylim=(0, 1), xmargin=0)
    axes.grid(alpha=0.3)
    for text in axes.legend(fontsize=8).get_texts():
        text.set_parse_math(False)
