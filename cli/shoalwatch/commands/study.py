import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from shoalwatch import options
from shoalwatch.console import print_table, report
from shoalwatch_sync.errors import InputError

if TYPE_CHECKING:
    from shoalwatch_explorer.study.table import Observations

app = Typer(name="study", help="The statistics of a tank study. Plots and correlations need the `study` extra.")

Table = Annotated[Path, Argument(metavar="TABLE.csv", help="A row for each observation, under a header.")]
Ignore = Annotated[str, Option(metavar="A,B,...", help="Columns of numbers that are not measurements.")]

_NUDGE_UP = 1 + 1e-12  # An exact half then rounds up, whichever side of it the arithmetic fell.


def _column_names(listed: str) -> list[str]:
    return [name for name in listed.split(",") if name.strip()]


def _read(table: Path, factors: str, ignore: str) -> "Observations":
    from shoalwatch_explorer.study.table import read_observations

    data = read_observations(table, _column_names(factors), _column_names(ignore))
    if data.left_out:
        report(f"these columns hold no numbers, and are left out: {', '.join(data.left_out)}", "Note")
    return data


@app.command()
def asca(
    table: Table,
    factors: Annotated[str, Option(metavar="A,B,...", help="The columns that say where each observation belongs.")],
    ignore: Ignore = "",
    scale: Annotated[bool, Option("--scale", help="Standardise the measurements, as when their units differ.")] = False,
    interactions: Annotated[bool, Option(" /--no-interactions", help="Leave out the two-way interactions.")] = True,
    permutations: Annotated[
        int, Option(metavar="N", min=0, max=10**6, help="How many shuffles each p rests on.")
    ] = 1000,
    seed: Annotated[int, Option(metavar="N", min=0, help="Seeds the shuffles.")] = 0,
    plot: options.Plot = None,
    as_json: options.Json = False,
) -> None:
    """Split the variation among factors and their interactions, test each, and find which measurements differ."""
    from shoalwatch_explorer.study import asca as method

    data = _read(table, factors, ignore)
    if not data.factors:
        raise InputError("--factors needs at least one column")
    result = method.asca(data, scale, permutations, interactions, seed)
    if plot:
        from shoalwatch_agent.files.figures import save_figure
        from shoalwatch_explorer.study.plots import draw_asca

        save_figure(draw_asca(result, result.effects), plot)
    if as_json:
        print(json.dumps(result.as_json()))
        return
    rows = []
    for effect, degrees_of_freedom, squares, percent, p_value in result.rows():
        shown_p = f"{p_value:.3g}" if p_value else None
        rows.append((effect, degrees_of_freedom, f"{squares * _NUDGE_UP:.2f}", f"{percent:.1f}", shown_p))
    print_table(["Effect", "Degrees of freedom", "Sum of squares", "Percent", "p"], rows)
    what = "standardised measurements" if scale else "measurements"
    print(f"{len(data.values)} observations of {len(data.names)} {what}.")


@app.command()
def correlations(table: Table, ignore: Ignore = "", plot: options.Plot = None, as_json: options.Json = False) -> None:
    """Pearson's r and phi-K between every two measurements, clustered."""
    from itertools import combinations

    from shoalwatch_explorer.study import correlations as method

    data = _read(table, factors="", ignore=ignore)
    result = method.correlations(data)
    if plot:
        from shoalwatch_agent.files.figures import save_figure
        from shoalwatch_explorer.study.plots import draw_correlations

        save_figure(draw_correlations(result), plot)
    if as_json:
        print(json.dumps(result.as_json()))
        return
    pairs = sorted(combinations(range(len(data.names)), 2), key=lambda pair: -result.phik[pair])
    rows = [(data.names[i], data.names[j], f"{result.pearson[i, j]:.2f}", f"{result.phik[i, j]:.2f}") for i, j in pairs]
    print_table(["Measurement", "With", "Pearson", "phi-K"], rows, text_columns=(0, 1))
    print(f"Clustered: {', '.join(data.names[index] for index in result.order)}")


@app.command()
def tanks(
    db: options.Database,
    out: Annotated[Path, Option(metavar="FILE", help="The HTML report to write.")],
    camera: Annotated[
        list[str] | None, Option(metavar="DEVICE/CAMERA", help="A tank; else all. Repeat it for more.")
    ] = None,
    start: options.FirstDay = None,
    end: options.LastDay = None,
) -> None:
    """Compare the use of space before, during and after feeding, between tanks and between days."""
    from shoalwatch.filtering import checked_filters
    from shoalwatch_explorer.study.report import study_report
    from shoalwatch_explorer.study.tanks import gather
    from shoalwatch_sync.master.database import open_master
    from shoalwatch_sync.support.replacing import replacing_text

    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out {out}: name an .html file")
    with open_master(db, write=False).connect() as connection:
        study = gather(connection, checked_filters(connection, camera=camera, start=start, end=end))
    with replacing_text(out) as file:
        file.write(study_report(study))
    print(f"Wrote {out}, from {study.minutes:,} minutes in {len(study.cells.values)} observations.")
