"""A tank study as one HTML file that needs nothing else."""

import base64
import io
from collections.abc import Iterable, Sequence
from html import escape
from threading import Lock
from urllib.parse import quote

from matplotlib.figure import Figure

from shoalwatch_explorer.exports.formats import as_csv
from shoalwatch_explorer.study.asca import SaturatedError, asca
from shoalwatch_explorer.study.correlations import correlations
from shoalwatch_explorer.study.plots import draw_asca, draw_correlations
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
    cells, notes = study.cells, list(study.notes)
    if not cells.factors:
        raise InputError("there is only one phase, tank and day, and so nothing to compare")
    try:
        result = asca(cells, scale=True, permutations=_PERMUTATIONS)
    except SaturatedError:
        result = asca(cells, scale=True, permutations=_PERMUTATIONS, interactions=False)
        notes.append("There are too few observations to test interactions, so they count as residual.")
    rows = [
        (name, df, f"{squares:.1f}", f"{percent:.1f}", "" if p is None else f"{p:.4f}")
        for name, df, squares, percent, p in result.rows()
    ]
    data = "".join(
        as_csv(
            [*cells.factors, *cells.names], zip(*cells.factors.values(), *cells.values.T.round(6).tolist(), strict=True)
        )
    )
    with _DRAWING:
        effects = _picture(
            draw_asca(result, result.effects[: len(cells.factors)]), "Scores and loadings of each factor"
        )
        pairs = _picture(draw_correlations(correlations(study.windows)), "Correlations between the metrics")
    levels = "".join(
        f"<li>{name.capitalize()}: {escape(', '.join(dict.fromkeys(own)))}</li>" for name, own in cells.factors.items()
    )
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>Tank study</title><style>{_STYLE}</style>
<h1>How feeding, tank and day change the use of space</h1>
{"<p><mark>These data are simulated.</mark></p>" * study.simulated}
<ul>{levels}{"".join(f"<li>{escape(note)}</li>" for note in notes)}</ul>
<p>Each home-range metric has a mean and a standard deviation over the 10 s windows of each minute. The
{study.minutes:,} minutes are averaged into {len(cells.values)} observations, one for each phase of feeding in each tank
on each day. <a download="observations.csv" href="data:text/csv,{quote(data)}">Download them</a>.</p>
<h2>Effects</h2>
<p>ASCA on the standardised variables, with type II sums of squares. Each p is from {_PERMUTATIONS:,} permutations.</p>
{_table(("Effect", "Degrees of freedom", "Sum of squares", "Percent", "p"), rows)}
<h2>What differs</h2>
<p>Each factor is shown with the others taken out. Levels whose regions lie apart differ, in the variables whose
loadings point the same way.</p>{effects}
<h2>Which metrics say the same</h2>
<p>Over {len(study.windows.values):,} windows. Phi-K also sees relations that are not straight.</p>{pairs}
<p>Made by Shoalwatch, after the method of Kumaran et al. 2025.</p></html>
"""


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = (
        "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in row)
        for tag, row in (("th", header), *(("td", row) for row in rows))
    )
    return f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"


def _picture(figure: Figure, about: str) -> str:
    figure.savefig(content := io.BytesIO(), format="png", dpi=110)
    return f'<img alt="{about}" src="data:image/png;base64,{base64.b64encode(content.getvalue()).decode()}">'
