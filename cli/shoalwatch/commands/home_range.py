import csv
import math
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from shoalwatch.console import report
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.support.replacing import replacing_text
from shoalwatch_tables.cells import cell

if TYPE_CHECKING:
    from shoalwatch_agent.arrays import Pixels
    from shoalwatch_agent.geometry.tank_shapes import Shape

_MOST_PANELS = 12


def home_range(
    files: Annotated[list[Path], Argument(metavar="POINTS.csv...", help="DeepLabCut, SLEAP or plain x,y tables.")],
    circle: Annotated[str | None, Option(metavar="X,Y,RADIUS", help="A round tank, in the table's units.")] = None,
    rectangle: Annotated[str | None, Option(metavar="LEFT,TOP,WIDTH,HEIGHT", help="A rectangular tank.")] = None,
    polygon: Annotated[str | None, Option(metavar="X,Y,X,Y,...", help="Any other tank, by its corners.")] = None,
    landmarks: Annotated[
        bool, Option("--landmarks", help="The tank is the outline of DeepLabCut's `single` points.")
    ] = False,
    inlet: Annotated[str | None, Option(metavar="X,Y", help="Where the water comes in.")] = None,
    fps: Annotated[float | None, Option(min=0.001, metavar="N", help="The frame rate, to cut windows by.")] = None,
    window: Annotated[
        float, Option(min=0, metavar="SECONDS", help="The length of a window; 0 for the whole table.")
    ] = 10,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="A range for each value here, or for DeepLabCut's `individuals`.")
    ] = None,
    least_confidence: Annotated[float, Option(min=0, max=1, help="Points must be above this.")] = 0.6,
    bandwidth: Annotated[
        float | None, Option(min=1e-12, help="The kernel's standard deviation; else Scott's rule.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="A file to write, in place of standard output.")] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw each table's or group's whole range: .png or .jpg.")
    ] = None,
) -> None:
    """Home range, core area and their metrics, from points that something else has found."""
    import numpy as np

    from shoalwatch_agent.files.point_ranges import landmark_tank, selections
    from shoalwatch_agent.files.point_tables import read_points
    from shoalwatch_agent.files.tank_pictures import draw_home_range, save_panels
    from shoalwatch_agent.tank import home_range as ranges

    if out and out.resolve() in [file.resolve() for file in files]:
        raise InputError(f"--out {out} would overwrite the points")
    given, water = _tank(circle, rectangle, polygon), np.array(_numbers("--inlet", inlet, 2)) if inlet else None
    if given and landmarks:
        raise InputError("give either --landmarks or a shape")
    rows: list[list[object]] = [["file", "group", "start", "end", "points", "home_range", "core_area", *ranges.METRICS]]
    panels: list[Pixels] = []
    for file in files:
        table = read_points(file)
        tank = landmark_tank(table, least_confidence) if landmarks else given
        first = len(rows)
        for group, start_s, points in selections(table, least_confidence, fps, window, by):
            used, count = (
                ranges.home_range(points, tank, bandwidth),
                int((tank.clearance(*points.T) >= 0).sum()) if tank else len(points),
            )
            figures = (
                [used.home_area, used.core_area, *used.metrics(water).values()]
                if used
                else [None] * (2 + len(ranges.METRICS))
            )
            rounded = [figure and float(f"{figure:.7g}") if isinstance(figure, float) else figure for figure in figures]
            rows.append([file.name, group, start_s, None if start_s is None else start_s + window, count, *rounded])
        if not any(row[5] for row in rows[first:]):
            raise InputError(
                f"{file}: too few confident, distinct points{' inside the tank' * bool(tank)}; at least 5 are needed"
            )
        for group, _, points in selections(table, least_confidence, None, 0, by) if plot else ():
            if len(panels) < _MOST_PANELS and (used := ranges.home_range(points, tank, bandwidth)):
                panels.append(draw_home_range(used, points, water, f"{file.name} {group or ''}"))
    if not given and not landmarks:
        report("the metrics that need a tank are empty without --circle, --rectangle, --polygon or --landmarks", "Note")
    if plot:
        save_panels(panels, plot)
    with replacing_text(out) if out else nullcontext(sys.stdout) as stream:
        csv.writer(stream, lineterminator="\n").writerows(map(cell, row) for row in rows)


def _numbers(option: str, text: str, count: int | None) -> list[float]:
    try:
        numbers = [float(word) for word in text.replace(",", " ").split()]
    except ValueError:
        numbers = []
    if not all(map(math.isfinite, numbers)) or (
        len(numbers) != count if count else len(numbers) < 6 or len(numbers) % 2
    ):
        raise InputError(
            f"{option} takes {count or 'three or more pairs of'} numbers with commas between, not {text!r}"
        )
    return numbers


def _tank(circle: str | None, rectangle: str | None, polygon: str | None) -> "Shape | None":
    import numpy as np

    from shoalwatch_agent.geometry.tank_shapes import Circle, Polygon

    if sum(map(bool, (circle, rectangle, polygon))) > 1:
        raise InputError("give only one of --circle, --rectangle and --polygon")
    try:
        if circle:
            return Circle(*_numbers("--circle", circle, 3))
        if rectangle:
            return Polygon.rectangle(*_numbers("--rectangle", rectangle, 4))
        return Polygon(np.reshape(_numbers("--polygon", polygon, None), (-1, 2))) if polygon else None
    except ValueError as error:
        raise InputError(str(error)) from None
