"""Saving a Matplotlib figure where a user asked."""

from pathlib import Path
from typing import TYPE_CHECKING

from shoalwatch_sync.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def save_figure(figure: "Figure", path: Path) -> None:
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"--plot {path}: name a .png, .svg or .pdf file")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=120)
