"""The paper's study, from the master database: feeding by tank by day."""

import math
from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, exists, select

from shoalwatch_explorer.filters import Filters
from shoalwatch_explorer.queries.places import local
from shoalwatch_explorer.study.asca import Matrix
from shoalwatch_explorer.study.table import Observations
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.master.rows import stored_record
from shoalwatch_sync.master.summaries import of_clip
from shoalwatch_sync.master.tables import clip_maps, clips
from shoalwatch_sync.records import Clip

METRICS = [
    "rel_core_area",
    "rel_home_range",
    "core_ratio",
    "groups",
    "centre_x",
    "centre_y",
    "wip",
    "adca",
    "circularity",
    "cac",
]
_PHASES = "before", "during", "after"
_FEWEST_WINDOWS, _MOST_CELLS = 3, 1500


@dataclass(frozen=True)
class TankStudy:
    windows: Observations
    cells: Observations
    """One for each phase, tank and day. Its minutes are averaged, because they are not independent of each other."""
    minutes: int
    notes: list[str]
    simulated: bool


def gather(connection: Connection, filters: Filters) -> TankStudy:
    around_a_meal = exists().where(of_clip(clip_maps), clip_maps.c.feeding.in_(_PHASES))
    rows = connection.execute(select(clips).where(*filters.on_clips(), around_a_meal).order_by(clips.c.start)).all()
    if len({(row.device, row.camera, row.local_hour.date()) for row in rows}) * len(_PHASES) > _MOST_CELLS:
        raise InputError(f"past the limit of {_MOST_CELLS // len(_PHASES)} tank-days; choose fewer tanks or dates")
    simulated = all(row.simulated for row in rows)
    keys, table = list[tuple[tuple[str, str, str], int]](), []
    for row in (row for row in rows if row.simulated == simulated):
        for window in stored_record(connection, row.device, Clip, row.id, row.analysis).windows:
            if window.tank and window.tank.feeding in _PHASES and window.tank.rel_core_area is not None:
                moment = local(row.start + timedelta(seconds=window.start_s), row.timezone)
                keys.append(
                    (
                        (window.tank.feeding, f"{row.device}/{row.camera}", f"{moment:%Y-%m-%d}"),
                        int(moment.timestamp() // 60),
                    )
                )
                table.append([getattr(window.tank, name) for name in METRICS])
    if not table:
        raise InputError("these tanks and dates have no windows before, during or after a meal; is `feeding` set?")
    values, notes = np.array(table, float), []
    usable = (np.isnan(values).mean(0) < 0.2) & (np.nan_to_num(np.fmax.reduce(values) - np.fmin.reduce(values)) > 0)
    names, whole = (
        [name for name, kept in zip(METRICS, usable, strict=True) if kept],
        ~np.isnan(values[:, usable]).any(1),
    )
    values, keys = values[whole][:, usable], [key for key, kept in zip(keys, whole, strict=True) if kept]
    if lacking := [name for name in METRICS if name not in names]:
        notes.append(f"Left out, as constant or not measured: {', '.join(lacking)}.")
    by_minute: defaultdict[tuple[tuple[str, str, str], int], list[int]] = defaultdict(list)
    for index, key in enumerate(keys):
        by_minute[key].append(index)
    is_angle = np.array([name == "wip" for name in names], bool)
    by_cell = defaultdict(list)
    for (cell, _), members in by_minute.items():
        if len(members) >= _FEWEST_WINDOWS:
            by_cell[cell].append(_means_and_deviations(values[members], is_angle))
    if not by_cell or not names:
        raise InputError(f"no minute has {_FEWEST_WINDOWS} windows with a home range that varies")
    cells = sorted(by_cell, key=lambda cell: (_PHASES.index(cell[0]), cell))
    factors = {
        name: list(levels) for name, levels in zip(("feeding", "tank", "day"), zip(*cells, strict=True), strict=True)
    }
    notes += [
        f"There is only one {name}, so it is not a factor." for name, levels in factors.items() if len(set(levels)) < 2
    ]
    is_mean_angle = np.concatenate([is_angle, np.zeros_like(is_angle)])
    summary = np.array([_means(np.array(by_cell[cell]), is_mean_angle) for cell in cells])
    for column in np.flatnonzero(is_mean_angle):
        summary[:, column] = _on_a_line(summary[:, column])
    labels = [f"{kind} {name}" for kind in ("mean", "sd") for name in names]
    varies = np.ptp(summary, axis=0) > 1e-12
    return TankStudy(
        Observations({}, names, values),
        Observations(
            {name: levels for name, levels in factors.items() if len(set(levels)) > 1},
            np.array(labels)[varies].tolist(),
            summary[:, varies],
        ),
        sum(map(len, by_cell.values())),
        notes,
        simulated,
    )


def _means(rows: Matrix, is_angle: NDArray[np.bool_]) -> Matrix:
    """Of each column. An angle's is the direction of its mean vector, from 0 to a whole turn."""
    return np.asarray(np.where(is_angle, np.angle(np.exp(1j * rows).mean(0)) % math.tau, rows.mean(0)))


def _means_and_deviations(rows: Matrix, is_angle: NDArray[np.bool_]) -> Matrix:
    """An angle departs from its mean by the shorter way round."""
    means = _means(rows, is_angle)
    departures = np.where(is_angle, np.angle(np.exp(1j * (rows - means))), rows - means)
    return np.concatenate([means, departures.std(0, ddof=1)])


def _on_a_line(angles: Matrix) -> Matrix:
    """For ASCA, which knows no angles. The circle is cut at zero, unless there is a far wider gap elsewhere."""
    ordered = np.sort(angles)
    gaps = np.diff(ordered, append=ordered[0] + math.tau)
    if gaps[-1] >= gaps.max() / 2:
        return angles
    return np.where(angles <= ordered[gaps.argmax()], angles + math.tau, angles)
