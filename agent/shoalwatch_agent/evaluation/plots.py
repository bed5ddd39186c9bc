"""Pictures of the evaluations."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from shoalwatch_agent.arrays import Floats
from shoalwatch_agent.files.figures import save_figure


def draw_precision_recall(precision: Floats, recall: Floats, path: Path) -> None:
    figure = Figure(figsize=(5, 4.6), layout="constrained")
    axes = figure.subplots()
    axes.plot(recall, precision, color="#0072b2")
    axes.plot(recall[-1:], precision[-1:], "o", color="#d55e00", label="Every reported box")
    axes.set(xlabel="Recall (DR)", ylabel="Precision (1 - FAR)", xlim=(0, 1), ylim=(0, 1.02))
    axes.set_title("Boxes admitted from the most certain down")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower left")
    save_figure(figure, path)


def draw_confusion(names: Sequence[str], counts: Floats, path: Path) -> None:
    figure = Figure(figsize=(3 + 0.34 * len(names),) * 2, layout="constrained")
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
    panels = {
        "Frames": ("true_positives", "false_negatives", "false_positives"),
        "Score": ("recall", "precision", "f1"),
    }
    for axes, (unit, names) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        for shift, way, colour in ((-0.2, "unfiltered", "#e69f00"), (0.2, "filtered", "#0072b2")):
            axes.bar_label(
                axes.bar(
                    np.arange(3) + shift, [report[way][name] or 0 for name in names], 0.4, color=colour, label=way
                ),
                fmt="%.4g",
            )
        axes.set_xticks(range(3), [name.replace("_", " ").capitalize() for name in names])
        axes.set(ylabel=unit, ymargin=0.1)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    save_figure(figure, path)


def draw_one_pass(report: dict[str, Any], overlaps: Floats, errors_px: Floats, path: Path) -> None:
    """Precision and success plots, with each tracker's score in the legend."""
    figure = Figure(figsize=(10, 4.4), layout="constrained")
    panels = ("precision", errors_px, "Error of the centre, at most (px)"), ("success", overlaps, "Overlap, more than")
    for axes, (measure, thresholds, label) in zip(figure.subplots(1, 2), panels, strict=True):
        scores = [(-row[measure], index, name) for index, (name, row) in enumerate(report["trackers"].items())]
        for score, index, name in sorted(scores):
            style = {"color": f"C{index % 10}", "linestyle": ("-", "--", ":")[index % 3]}
            axes.plot(thresholds, report["curves"][name][measure], label=f"{name} [{-score:.3f}]", **style)
        axes.set(title=measure.capitalize(), xlabel=label, ylabel="Share of frames", ylim=(0, 1), xmargin=0)
        axes.grid(alpha=0.3)
        for text in axes.legend(fontsize=8).get_texts():
            text.set_parse_math(False)
    save_figure(figure, path)
