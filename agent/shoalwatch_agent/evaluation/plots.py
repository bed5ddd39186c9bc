"""The precision-recall curve and the confusion matrix."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from shoalwatch_agent.arrays import Floats
from shoalwatch_sync.errors import InputError


def draw_precision_recall(precision: Floats, recall: Floats, path: Path) -> None:
    figure = Figure(figsize=(5, 4.6), layout="constrained")
    axes = figure.subplots()
    axes.plot(recall, precision, color="#0072b2")
    axes.plot(recall[-1:], precision[-1:], "o", color="#d55e00", label="Every reported box")
    axes.set(xlabel="Recall (DR)", ylabel="Precision (1 - FAR)", xlim=(0, 1), ylim=(0, 1.02))
    axes.set_title("Boxes admitted from the most certain down")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower left")
    _save(figure, path)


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
    _save(figure, path)


def _save(figure: Figure, path: Path) -> None:
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"--plot {path}: name a .png, .svg or .pdf file")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=120)
