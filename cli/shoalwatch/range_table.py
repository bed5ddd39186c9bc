"""The table that `home-range` writes, with a row for each group and window of each file, and its plot."""

import csv
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_agent.files.point_ranges import Selection, landmark_tank, selections
from shoalwatch_agent.files.point_tables import PointTable, read_points
from shoalwatch_agent.files.tank_pictures import draw_home_range, save_panels
from shoalwatch_agent.geometry.tank_shapes import Shape
from shoalwatch_agent.tank.home_range import home_range
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.records import HOME_RANGE_METRICS
from shoalwatch_tables.cells import cell

_COLUMNS = ("file", "group", "start", "end", "points", "home_range", "core_area", *HOME_RANGE_METRICS)
_SIGNIFICANT_DIGITS = 7
_MOST_PANELS = 12


@dataclass(kw_only=True)
class RangeTable:
    tank: Shape | None
    has_landmarks: bool
    """Each file then gives its own tank."""
    inlet: Floats | None
    fps: float | None
    window_s: float
    by: str | None
    least_confidence: float
    bandwidth: float | None
    draws: bool
    _rows: list[dict[str, object]] = field(default_factory=list, init=False)
    _panels: list[Pixels] = field(default_factory=list, init=False)

    def add(self, file: Path) -> None:
        table = read_points(file)
        tank = landmark_tank(table, self.least_confidence) if self.has_landmarks else self.tank
        windows = selections(table, self.least_confidence, self.fps, self.window_s, self.by)
        rows = [self._row(file, window, tank) for window in windows]
        if not any(row.get("home_range") for row in rows):
            where = " inside the tank" if tank else ""
            raise InputError(f"{file}: too few confident, distinct points{where}; at least 5 are needed")
        self._rows += rows
        if self.draws:
            self._draw(file, table, tank)

    def write_csv(self, stream: TextIO) -> None:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(_COLUMNS)
        for row in self._rows:
            writer.writerow(cell(row.get(column)) for column in _COLUMNS)

    def save_plot(self, path: Path) -> None:
        save_panels(self._panels, path)

    def _row(self, file: Path, window: Selection, tank: Shape | None) -> dict[str, object]:
        points = window.points
        count = int((tank.clearance(*points.T) >= 0).sum()) if tank else len(points)
        row: dict[str, object] = {"file": file.name, "group": window.group, "points": count}
        if window.start_s is not None:
            row |= {"start": window.start_s, "end": window.start_s + self.window_s}
        found = home_range(points, tank, self.bandwidth)
        if found:
            figures = {"home_range": found.home_area, "core_area": found.core_area, **found.metrics(self.inlet)}
            row |= {name: _rounded(figure) for name, figure in figures.items()}
        return row

    def _draw(self, file: Path, table: PointTable, tank: Shape | None) -> None:
        """A panel for each group, over the whole table."""
        for whole in selections(table, self.least_confidence, fps=None, window_s=0, by=self.by):
            if len(self._panels) >= _MOST_PANELS:
                return
            found = home_range(whole.points, tank, self.bandwidth)
            if found:
                title = f"{file.name} {whole.group or ''}"
                self._panels.append(draw_home_range(found, whole.points, self.inlet, title))


def _rounded(figure: float | None) -> float | None:
    return float(f"{figure:.{_SIGNIFICANT_DIGITS}g}") if isinstance(figure, float) else figure
