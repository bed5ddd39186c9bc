"""The study of Kumaran et al. 2025, from the master database: feeding by tank by day."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, exists, select

from shoalwatch_explorer.filters import Filters
from shoalwatch_explorer.queries.cameras import camera_name
from shoalwatch_explorer.queries.clips import ClipKey, record_of
from shoalwatch_explorer.site_time import to_local
from shoalwatch_explorer.study.table import Matrix, Observations
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.master.summaries import of_clip
from shoalwatch_sync.master.tables import clip_maps, clips
from shoalwatch_sync.records import HOME_RANGE_METRICS

_ANGLE = "wip"
_PHASES = ("before", "during", "after")
_FEWEST_WINDOWS_IN_A_MINUTE = 3
_MOST_TANK_DAYS = 500
_TOO_OFTEN_MISSING = 0.2  # A metric that this share of the windows lack is left out, so that they need not be.
_ROUNDING_ERROR = 1e-12


class _Cell(NamedTuple):
    """Of the design. Its fields are the factors."""

    feeding: str
    tank: str
    day: str


class _Minute(NamedTuple):
    cell: _Cell
    number: int
    """Since 1970."""


@dataclass(frozen=True)
class TankStudy:
    windows: Observations
    cells: Observations
    """One for each phase, tank and day. Its minutes are averaged, because they are not independent of each other."""
    minutes: int
    notes: list[str]
    simulated: bool


def gather(connection: Connection, filters: Filters) -> TankStudy:
    rows = _clips_around_meals(connection, filters)
    simulated = all(row.simulated for row in rows)  # If any are real, only those are studied.
    minutes, values = _read_windows(connection, [row for row in rows if row.simulated == simulated])

    is_usable = _varies_and_is_mostly_measured(values)
    names = list(compress(HOME_RANGE_METRICS, is_usable))
    is_complete = np.asarray(~np.isnan(values[:, is_usable]).any(axis=1))
    windows = Observations({}, names, values[is_complete][:, is_usable])
    minutes_by_cell = _summarise_minutes(list(compress(minutes, is_complete)), windows)
    if not minutes_by_cell or not names:
        raise InputError(f"no minute has {_FEWEST_WINDOWS_IN_A_MINUTE} windows with a home range that varies")
    cells = _summarise_cells(minutes_by_cell, names)
    return TankStudy(
        windows=windows,
        cells=cells,
        minutes=sum(len(own) for own in minutes_by_cell.values()),
        notes=_notes(names, cells),
        simulated=simulated,
    )


def _clips_around_meals(connection: Connection, filters: Filters) -> Sequence[Any]:
    is_around_a_meal = exists().where(of_clip(clip_maps), clip_maps.c.feeding.in_(_PHASES))
    rows = connection.execute(select(clips).where(*filters.on_clips(), is_around_a_meal).order_by(clips.c.start)).all()
    tank_days = {(row.device, row.camera, row.local_hour.date()) for row in rows}
    if len(tank_days) > _MOST_TANK_DAYS:
        raise InputError(f"past the limit of {_MOST_TANK_DAYS} tank-days; choose fewer tanks or dates")
    return rows


def _read_windows(connection: Connection, rows: Sequence[Any]) -> tuple[list[_Minute], Matrix]:
    """For each window around a meal that has a home range, its minute and a row of metrics, with NaN for none."""
    minutes = []
    metrics = []
    for row in rows:
        for window in record_of(connection, ClipKey(row.device, row.id, row.analysis)).windows:
            tank = window.tank
            if not tank or tank.feeding not in _PHASES or tank.rel_core_area is None:
                continue
            began = to_local(row.start + timedelta(seconds=window.start_s), row.timezone)
            cell = _Cell(tank.feeding, camera_name(row), f"{began:%Y-%m-%d}")
            minutes.append(_Minute(cell, int(began.timestamp() // 60)))
            metrics.append([getattr(tank, name) for name in HOME_RANGE_METRICS])
    if not metrics:
        raise InputError("these tanks and dates have no windows before, during or after a meal; is `feeding` set?")
    return minutes, np.array(metrics, float)


def _varies_and_is_mostly_measured(values: Matrix) -> NDArray[np.bool_]:
    """For each column."""
    ranges = np.fmax.reduce(values) - np.fmin.reduce(values)  # Unlike nanmax, these do not warn of an empty column.
    return np.asarray((np.nan_to_num(ranges) > 0) & (np.isnan(values).mean(axis=0) < _TOO_OFTEN_MISSING))


def _summarise_minutes(minute_of_window: Sequence[_Minute], windows: Observations) -> dict[_Cell, list[Matrix]]:
    """For each minute with enough windows, the mean of each metric and then the deviation of each."""
    windows_by_minute: defaultdict[_Minute, list[int]] = defaultdict(list)
    for index, minute in enumerate(minute_of_window):
        windows_by_minute[minute].append(index)
    is_angle = np.array([name == _ANGLE for name in windows.names], bool)
    by_cell: defaultdict[_Cell, list[Matrix]] = defaultdict(list)
    for minute, indices in windows_by_minute.items():
        if len(indices) >= _FEWEST_WINDOWS_IN_A_MINUTE:
            by_cell[minute.cell].append(_means_and_deviations(windows.values[indices], is_angle))
    return by_cell


def _summarise_cells(minutes_by_cell: dict[_Cell, list[Matrix]], metrics: Sequence[str]) -> Observations:
    """A factor or a variable that is the same in all cells is left out."""
    cells = sorted(minutes_by_cell, key=lambda cell: (_PHASES.index(cell.feeding), cell))
    names = [f"{kind} {metric}" for kind in ("mean", "sd") for metric in metrics]
    is_angle = np.array([name == f"mean {_ANGLE}" for name in names])
    values = np.array([_means(np.array(minutes_by_cell[cell]), is_angle) for cell in cells])
    for column in np.flatnonzero(is_angle):
        values[:, column] = _on_a_line(values[:, column])
    factors = {}
    for factor in _Cell._fields:
        levels = [getattr(cell, factor) for cell in cells]
        if len(set(levels)) > 1:
            factors[factor] = levels
    varies = np.ptp(values, axis=0) > _ROUNDING_ERROR
    return Observations(factors, list(compress(names, varies)), values[:, varies])


def _notes(metrics_used: Sequence[str], cells: Observations) -> list[str]:
    notes = []
    left_out = [name for name in HOME_RANGE_METRICS if name not in metrics_used]
    if left_out:
        notes.append(f"Left out, as constant or not measured: {', '.join(left_out)}.")
    for factor in _Cell._fields:
        if factor not in cells.factors:
            notes.append(f"There is only one {factor}, so it is not a factor.")
    return notes


def _means(rows: Matrix, is_angle: NDArray[np.bool_]) -> Matrix:
    """Of each column. An angle's is the direction of its mean vector, from 0 to a whole turn."""
    mean_vectors = np.exp(1j * rows).mean(axis=0)
    return np.asarray(np.where(is_angle, np.angle(mean_vectors) % math.tau, rows.mean(axis=0)))


def _means_and_deviations(rows: Matrix, is_angle: NDArray[np.bool_]) -> Matrix:
    """An angle departs from its mean by the shorter way round."""
    means = _means(rows, is_angle)
    differences = rows - means
    departures = np.where(is_angle, np.angle(np.exp(1j * differences)), differences)
    return np.concatenate([means, departures.std(axis=0, ddof=1)])


def _on_a_line(angles: Matrix) -> Matrix:
    """For ASCA, which knows no angles. The circle is cut at zero, unless there is a far wider gap elsewhere."""
    ordered = np.sort(angles)
    gaps = np.diff(ordered, append=ordered[0] + math.tau)
    gap_at_zero = gaps[-1]
    if gap_at_zero >= gaps.max() / 2:
        return angles
    last_before_the_cut = ordered[gaps.argmax()]
    return np.where(angles <= last_before_the_cut, angles + math.tau, angles)
