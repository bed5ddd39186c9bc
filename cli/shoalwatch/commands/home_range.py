import math
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from shoalwatch.console import report
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.support.replacing import replacing_text

if TYPE_CHECKING:
    from shoalwatch_agent.geometry.tank_shapes import Shape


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

    from shoalwatch.range_table import RangeTable

    if out and out.resolve() in [file.resolve() for file in files]:
        raise InputError(f"--out {out} would overwrite the points")
    tank = tank_from_options(circle, rectangle, polygon)
    inlet_point = np.array(_numbers("--inlet", inlet, count=2)) if inlet else None
    if tank and landmarks:
        raise InputError("give either --landmarks or a shape")
    ranges = RangeTable(
        tank=tank,
        has_landmarks=landmarks,
        inlet=inlet_point,
        fps=fps,
        window_s=window,
        by=by,
        least_confidence=least_confidence,
        bandwidth=bandwidth,
        draws=plot is not None,
    )
    for file in files:
        ranges.add(file)
    if not tank and not landmarks:
        report("the metrics that need a tank are empty without --circle, --rectangle, --polygon or --landmarks", "Note")
    if plot:
        ranges.save_plot(plot)
    with replacing_text(out) if out else nullcontext(sys.stdout) as stream:
        ranges.write_csv(stream)


def tank_from_options(circle: str | None, rectangle: str | None, polygon: str | None) -> "Shape | None":
    import numpy as np

    from shoalwatch_agent.geometry.tank_shapes import Circle, Polygon

    given = [shape for shape in (circle, rectangle, polygon) if shape]
    if len(given) > 1:
        raise InputError("give only one of --circle, --rectangle and --polygon")
    try:
        if circle:
            return Circle(*_numbers("--circle", circle, count=3))
        if rectangle:
            return Polygon.rectangle(*_numbers("--rectangle", rectangle, count=4))
        if polygon:
            return Polygon(np.reshape(_corners(polygon), (-1, 2)))
    except ValueError as error:
        raise InputError(str(error)) from None
    return None


def _numbers(option: str, text: str, count: int) -> list[float]:
    numbers = _finite_numbers(text)
    if len(numbers) != count:
        raise InputError(f"{option} takes {count} numbers with commas between, not {text!r}")
    return numbers


def _corners(text: str) -> list[float]:
    numbers = _finite_numbers(text)
    corners, left_over = divmod(len(numbers), 2)
    if corners < 3 or left_over:
        raise InputError(f"--polygon takes three or more pairs of numbers with commas between, not {text!r}")
    return numbers


def _finite_numbers(text: str) -> list[float]:
    """None at all, if any word is not such a number."""
    try:
        numbers = [float(word) for word in text.replace(",", " ").split()]
    except ValueError:
        return []
    return numbers if all(math.isfinite(number) for number in numbers) else []
