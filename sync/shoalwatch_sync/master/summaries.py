"""Hourly summaries. They are summed again from the clips, never adjusted, so they cannot drift.

A clip belongs to the hour in which it starts. MaxN combines by maximum, and MeanCount by observed time.
"""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from functools import cache
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    FromClause,
    Integer,
    Select,
    Table,
    bindparam,
    cast,
    delete,
    func,
    literal,
    select,
)

from shoalwatch_sync.master import tables
from shoalwatch_sync.master.rows import replace_rows
from shoalwatch_sync.master.tables import clip_counts, clip_metrics, clips

_CAMERA_HOUR = clips.c["device", "camera", "hour"]
_HOUR_KEY = (*_CAMERA_HOUR, *clips.c["analysis", "view", "simulated", "current", "time_in_doubt", "deployment"])


def of_clip(table: FromClause) -> ColumnElement[bool]:
    """The condition that joins a table's rows to the row of their clip."""
    return (table.c.device == clips.c.device) & (table.c.clip == clips.c.id) & (table.c.analysis == clips.c.analysis)


def counts_of_clip(reviewed: bool) -> ColumnElement[bool]:
    """Joins a clip to the machine's counts, or, if `reviewed`, to those with verdicts wherever there are any."""
    return of_clip(clip_counts) & (clip_counts.c.reviewed == (clips.c.reviewed if reviewed else False))


def refresh_hours(connection: Connection, device: str, clip_rows: Iterable[Any], change: int) -> None:
    """Sum again the hours in which these clips lie, or used to lie."""
    hours_by_camera: defaultdict[str, set[datetime]] = defaultdict(set)
    for row in clip_rows:
        hours_by_camera[row.camera].add(row.hour)
    for camera, hours in hours_by_camera.items():
        _sum_hours(connection, {"of_device": device, "of_camera": camera, "hours": list(hours)})
        changed = [{"device": device, "camera": camera, "hour": hour, "change": change} for hour in hours]
        replace_rows(connection, tables.changed_hours, changed)


def _sum_hours(connection: Connection, which: dict[str, Any]) -> None:
    """`which` gives the values that `_within` leaves open."""
    for statement in _statements_for_every_hour():
        connection.execute(statement, which)
    with_verdicts = select(clips.c.hour).where(*_within(clips), clips.c.reviewed).distinct()
    reviewed_hours = list(connection.execute(with_verdicts, which).scalars())
    if reviewed_hours:
        connection.execute(_statement_for_reviewed_hours(), which | {"hours": reviewed_hours})


def _within(table: Table) -> list[ColumnElement[bool]]:
    return [
        table.c.device == bindparam("of_device"),
        table.c.camera == bindparam("of_camera"),
        table.c.hour.in_(bindparam("hours", expanding=True)),
    ]


@cache
def _statements_for_every_hour() -> list[Executable]:
    return [
        _emptying(tables.hourly_effort),
        _emptying(tables.hourly_metrics),
        _emptying(tables.hourly_counts),
        _filling(tables.hourly_effort, _effort()),
        _filling(tables.hourly_metrics, _metrics()),
        _filling(tables.hourly_counts, _counts(reviewed=False)),
    ]


@cache
def _statement_for_reviewed_hours() -> Executable:
    return _filling(tables.hourly_counts, _counts(reviewed=True))


def _emptying(table: Table) -> Executable:
    return delete(table).where(*_within(table))


def _filling(table: Table, query: Select[*tuple[Any, ...]]) -> Executable:
    """The query must give the table's columns in their order."""
    return table.insert().from_select(table.columns.keys(), query.where(*_within(clips)))


def _effort() -> Select[*tuple[Any, ...]]:
    columns = [
        *_HOUR_KEY,
        func.min(clips.c.local_hour),
        func.count(),
        func.sum(clips.c.duration_s),
        func.sum(clips.c.observed_s),
        func.sum(cast(clips.c.lower_bound, Integer)),
    ]
    return select(*columns).group_by(*_HOUR_KEY)


def _counts(reviewed: bool) -> Select[*tuple[Any, ...]]:
    columns = [*_HOUR_KEY, literal(reviewed), clip_counts.c.species]
    for ending in tables.FLOORS.values():
        columns.append(func.max(clip_counts.c[f"max_n{ending}"]))
        columns.append(func.sum(clip_counts.c[f"tracks{ending}"]))
        columns.append(func.sum(clip_counts.c[f"fish_s{ending}"]))
    # An outer join keeps SQLite from starting at the larger table. `having` then drops the clips without counts.
    return (
        select(*columns)
        .select_from(clips.outerjoin(clip_counts, counts_of_clip(reviewed)))
        .group_by(*_HOUR_KEY, clip_counts.c.species)
        .having(func.count(clip_counts.c.species) > 0)
    )


def _metrics() -> Select[*tuple[Any, ...]]:
    sums = [func.sum(column) for column in clip_metrics.c["windows", "total", "squares"]]
    # The join is an outer one for the same reason as in `_counts`.
    return (
        select(*_CAMERA_HOUR, clip_metrics.c.metric, *sums)
        .select_from(clips.outerjoin(clip_metrics, of_clip(clip_metrics)))
        .where(clips.c.current)
        .group_by(*_CAMERA_HOUR, clip_metrics.c.metric)
        .having(func.count(clip_metrics.c.metric) > 0)
    )
