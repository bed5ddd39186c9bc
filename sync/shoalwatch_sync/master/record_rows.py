"""The row that stands for a record in the table of its kind."""

from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from shoalwatch_sync.master import tables
from shoalwatch_sync.records import Clip, Record
from shoalwatch_sync.wire.protocol import compact_json

TABLES_BY_KIND = {
    "deployment": tables.deployments,
    "analysis": tables.analyses,
    "alert": tables.alerts,
    "clip": tables.clips,
    "outage": tables.outages,
    "thumbnail": tables.thumbnails,
    "loss": tables.losses,
    "report": tables.reports,
    "skipped": tables.skipped,
}
"""Paths have no table of their own, and are only ever read whole from `records`."""


def row_of(device: str, record: Record) -> dict[str, Any]:
    # A clip's field `behaviour` holds all its events, whereas the column of that name holds only a name.
    copied = set(TABLES_BY_KIND[record.kind].columns.keys()) - {"behaviour"}
    row = {"device": device} | record.model_dump(include=copied)
    if isinstance(record, Clip):
        row |= _derived_columns(record)
    return {name: _storable(value) for name, value in row.items()}


def _derived_columns(clip: Clip) -> dict[str, Any]:
    """A clip starts out as counting, unreviewed and without rivals. The merge then corrects those three."""
    local_start = clip.start.astimezone(ZoneInfo(clip.timezone or "UTC"))
    hour = local_start.replace(minute=0, second=0, microsecond=0)
    return {
        "end": clip.start + timedelta(seconds=clip.duration_s),
        "hour": hour,
        "local_hour": hour.replace(tzinfo=UTC),  # So that it is stored as the site's clock showed it.
        "week": local_start.isocalendar().week,
        "weekday": local_start.isoweekday(),
        "lower_bound": clip.lower_bound,
        "night_s": clip.view_s.get("night", 0),
        "behaviour": clip.behaviour.name if clip.behaviour else None,
        "losses": "; ".join(clip.losses),
        "current": True,
        "reviewed": False,
        "contested": False,
    }


def _storable(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.astimezone(UTC).replace(tzinfo=None)
    if isinstance(value, dict | list):
        return compact_json(value)
    return value
