"""Refusing a filter that names what the master has never had. A misspelling would pass for a count of zero."""

from sqlalchemy import ColumnElement, Connection, select

from shoalwatch_explorer.filters import Filters
from shoalwatch_explorer.queries.cameras import cameras
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.master.tables import analyses, clips, hourly_counts
from shoalwatch_sync.records import ALL_FISH, UNIDENTIFIED
from shoalwatch_sync.support.config import nearest


def check_names(connection: Connection, filters: Filters) -> None:
    for name in filters.camera:
        _check_camera(connection, name)
    for name in filters.species:
        if name not in (ALL_FISH, UNIDENTIFIED):
            _check_is_in(connection, hourly_counts.c.species, "species", name)
    if filters.analysis:
        _check_is_in(connection, analyses.c.id, "analysis", filters.analysis)


def _check_camera(connection: Connection, name: str) -> None:
    """A camera is known by its clips or by its deployment, since either may arrive first."""
    device, _, camera = name.partition("/")
    if connection.execute(select(clips.c.id).filter_by(device=device, camera=camera).limit(1)).first():
        return
    known = list(cameras(connection))
    if name not in known:
        raise _unknown("camera", name, known)


def _check_is_in(connection: Connection, column: ColumnElement[str], what: str, name: str) -> None:
    if connection.execute(select(column).where(column == name).limit(1)).first():
        return
    known = list(connection.execute(select(column).distinct()).scalars())
    raise _unknown(what, name, known)


def _unknown(what: str, name: str, known: list[str]) -> InputError:
    hint = f"; the nearest is {nearest(name, known)!r}" if known else ""
    return InputError(f"the master has no {what} {name!r}{hint}")
