"""Hourly summaries. They are summed again from the clips, never adjusted, so they cannot drift."""

from collections.abc import Collection
from datetime import datetime
from functools import cache
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    FromClause,
    Integer,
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


def of_clip(table: FromClause) -> ColumnElement[bool]:
    return (table.c.device == clips.c.device) & (table.c.clip == clips.c.id) & (table.c.analysis == clips.c.analysis)


def counts_of_clip(reviewed: bool) -> ColumnElement[bool]:
    """The machine's counts, or those with verdicts applied wherever there are any."""
    return of_clip(clip_counts) & (clip_counts.c.reviewed == (clips.c.reviewed if reviewed else False))


def refresh_hours(
    connection: Connection, device: str, camera_hours: Collection[tuple[str, datetime]], change: int
) -> None:
    """A clip belongs to the hour in which it starts. MaxN combines by maximum, and MeanCount by observed time."""
    for camera in {camera for camera, _ in camera_hours}:
        place = {
            "of_device": device,
            "of_camera": camera,
            "hours": [hour for name, hour in camera_hours if name == camera],
        }
        reviewed = list(
            connection.execute(
                select(clips.c.hour).where(*_within(clips), clips.c.reviewed).distinct(), place
            ).scalars()
        )
        *statements, with_verdicts = _statements()
        for statement in statements:
            connection.execute(statement, place)
        if reviewed:
            connection.execute(with_verdicts, place | {"hours": reviewed})
    rows = [{"device": device, "camera": camera, "hour": hour, "change": change} for camera, hour in camera_hours]
    replace_rows(connection, tables.changed_hours, rows)


def _within(table: Table) -> tuple[ColumnElement[bool], ...]:
    place = table.c.device == bindparam("of_device"), table.c.camera == bindparam("of_camera")
    return *place, table.c.hour.in_(bindparam("hours", expanding=True))


@cache
def _statements() -> list[Executable]:
    group = clips.c[
        "device", "camera", "hour", "analysis", "view", "simulated", "current", "time_in_doubt", "deployment"
    ]
    figures = [
        (func.max if name == "max_n" else func.sum)(clip_counts.c[name + ending])
        for ending in tables.FLOORS.values()
        for name in ("max_n", "tracks", "fish_s")
    ]

    # Outer joins, because they keep SQLite from starting at the larger table.
    def counts(reviewed: bool) -> Any:
        query = select(*group, literal(reviewed), clip_counts.c.species, *figures)
        query = query.select_from(clips.outerjoin(clip_counts, counts_of_clip(reviewed)))
        return query.group_by(*group, clip_counts.c.species).having(func.count(clip_counts.c.species) > 0)

    sums = map(func.sum, (clips.c.duration_s, clips.c.observed_s))
    lower_bounds = func.sum(cast(clips.c.lower_bound, Integer))
    effort = select(*group, func.min(clips.c.local_hour), func.count(), *sums, lower_bounds).group_by(*group)
    metrics = (
        select(*group[:3], clip_metrics.c.metric, *map(func.sum, clip_metrics.c["windows", "total", "squares"]))
        .select_from(clips.outerjoin(clip_metrics, of_clip(clip_metrics)))
        .where(clips.c.current)
        .group_by(*group[:3], clip_metrics.c.metric)
        .having(func.count(clip_metrics.c.metric) > 0)
    )
    filled = [
        (tables.hourly_effort, effort),
        (tables.hourly_metrics, metrics),
        (tables.hourly_counts, counts(False)),
        (tables.hourly_counts, counts(True)),
    ]
    return [
        *(delete(table).where(*_within(table)) for table, _ in filled[:3]),
        *(table.insert().from_select(table.columns.keys(), query.where(*_within(clips))) for table, query in filled),
    ]
