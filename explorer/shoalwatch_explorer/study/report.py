"""A tank study as one HTML file that needs nothing else."""

import base64
import io
from collections.abc import Iterable
from html import escape
from threading import Lock
from urllib.parse import quote

from matplotlib.figure import Figure

from shoalwatch_explorer.exports.formats import as_csv
from shoalwatch_explorer.study.asca import Asca, SaturatedError, asca
from shoalwatch_explorer.study.correlations import correlations
from shoalwatch_explorer.study.plots import draw_asca, draw_correlations
from shoalwatch_explorer.study.table import Observations
from shoalwatch_explorer.study.tanks import TankStudy
from shoalwatch_sync.errors import InputError

_PERMUTATIONS = 2000
_DRAWING = Lock()  # Matplotlib's settings are global.
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #14262f; max-width: 1100px; margin: 2em auto; padding: 0 1em; }
img { max-width: 100%; } table { border-collapse: collapse; } mark { background: #fdeec9; padding: 2px 8px; }
td, th { text-align: right; padding: 4px 14px; border-bottom: 1px solid #d9e1e5; }
tr > :first-child { text-align: left; }
"""


def study_report(study: TankStudy) -> str:
    cells = study.cells
    if not cells.factors:
        raise InputError("there is only one phase, tank and day, and so nothing to compare")
    facts = [f"{name.capitalize()}: {', '.join(dict.fromkeys(levels))}" for name, levels in cells.factors.items()]
    facts += study.notes
    try:
        result = asca(cells, scale=True, permutations=_PERMUTATIONS)
    except SaturatedError:
        result = asca(cells, scale=True, permutations=_PERMUTATIONS, interactions=False)
        facts.append("There are too few observations to test interactions, so they count as residual.")
    main_effects = result.effects[: len(cells.factors)]
    with _DRAWING:
        effects = _picture(draw_asca(result, main_effects), "Scores and loadings of each factor")
        pairs = _picture(draw_correlations(correlations(study.windows)), "Correlations between the metrics")
    warning = "<p><mark>These data are simulated.</mark></p>" if study.simulated else ""
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>Tank study</title><style>{_STYLE}</style>
<h1>How feeding, tank and day change the use of space</h1>
{warning}
<ul>{_elements("li", facts)}</ul>
<p>Each home-range metric has a mean and a standard deviation over the 10 s windows of each minute. The
{study.minutes:,} minutes are averaged into {len(cells.values)} observations, one for each phase of feeding in each tank
on each day. <a download="observations.csv" href="data:text/csv,{quote(_as_csv(cells))}">Download them</a>.</p>
<h2>Effects</h2>
<p>ASCA on the standardised variables, with type II sums of squares. Each p is from {_PERMUTATIONS:,} permutations.</p>
{_table_of_effects(result)}
<h2>What differs</h2>
<p>Each factor is shown with the others taken out. Levels whose regions lie apart differ, in the variables whose
loadings point the same way.</p>{effects}
<h2>Which metrics say the same</h2>
<p>Over {len(study.windows.values):,} windows. Phi-K also sees relations that are not straight.</p>{pairs}
<p>Made by Shoalwatch, after the method of Kumaran et al. 2025.</p></html>
"""


def _as_csv(observations: Observations) -> str:
    header = [*observations.factors, *observations.names]
    columns = [*observations.factors.values(), *observations.values.T.round(6).tolist()]
    return "".join(as_csv(header, zip(*columns, strict=True)))


def _table_of_effects(result: Asca) -> str:
    lines = [_elements("th", ["Effect", "Degrees of freedom", "Sum of squares", "Percent", "p"])]
    for row in result.rows():
        p = "" if row.p is None else f"{row.p:.4f}"
        lines.append(_elements("td", [row.name, str(row.df), f"{row.sum_of_squares:.1f}", f"{row.percent:.1f}", p]))
    rows = "".join(f"<tr>{line}</tr>" for line in lines)
    return f"<table>{rows}</table>"


def _elements(tag: str, texts: Iterable[str]) -> str:
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)


def _picture(figure: Figure, description: str) -> str:
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=110)
    return f'<img alt="{description}" src="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}">'
