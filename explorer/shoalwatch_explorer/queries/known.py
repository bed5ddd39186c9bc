"""Refusing a filter that names what the master has never had. A misspelling would pass for a count of zero."""

from typing import Any

from sqlalchemy import Connection, select

from shoalwatch_explorer.filters import Filters
from shoalwatch_explorer.queries.places import cameras
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.master.tables import analyses, clips, hourly_counts
from shoalwatch_sync.records import ALL_FISH, UNIDENTIFIED
from shoalwatch_sync.support.config import nearest


def check_names(connection: Connection, filters: Filters) -> None:
    for name in filters.camera:
        device, _, camera = name.partition("/")
        has_clips = connection.execute(select(clips.c.id).filter_by(device=device, camera=camera).limit(1)).first()
        if not has_clips and name not in (known := cameras(connection)):
            raise _unknown("camera", name, list(known))
    for name in set(filters.species) - {ALL_FISH, UNIDENTIFIED}:
        _check(connection, "species", name, hourly_counts.c.species)
    if filters.analysis:
        _check(connection, "analysis", filters.analysis, analyses.c.id)


def _check(connection: Connection, what: str, name: str, column: Any) -> None:
    if not connection.execute(select(column).where(column == name).limit(1)).first():
        raise _unknown(what, name, list(connection.execute(select(column).distinct()).scalars()))


def _unknown(what: str, name: str, known: list[str]) -> InputError:
    hint = f"; the nearest is {nearest(name, known)!r}" if known else ""
    return InputError(f"the master has no {what} {name!r}{hint}")
