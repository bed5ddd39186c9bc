"""Merging records, with the same result for any order of arrival and any repeats."""

import zlib
from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy import Connection, Table, select

from shoalwatch_sync.identities import content_hash, identity
from shoalwatch_sync.master import tables
from shoalwatch_sync.master.clip_summaries import recount
from shoalwatch_sync.master.precedence import PLACE_OF_CLIP, contested_by, rivals_of, settle
from shoalwatch_sync.master.rows import next_change, note_change, replace_rows, stored_record
from shoalwatch_sync.master.summaries import refresh_hours
from shoalwatch_sync.records import Analysis, Clip, Paths, Record
from shoalwatch_sync.wire.protocol import compact_json

_PROJECTIONS = {
    **{"deployment": tables.deployments, "analysis": tables.analyses, "alert": tables.alerts, "clip": tables.clips},
    **{"outage": tables.outages, "thumbnail": tables.thumbnails, "loss": tables.losses, "report": tables.reports},
    "skipped": tables.skipped,
}


def merge(connection: Connection, device: str, records: Sequence[Record]) -> list[Record]:
    """Store each record that outranks what the master has, update all that derives from it, and return those."""
    if not (ranked := _winners(connection, device, records)):
        return []
    change, winners = next_change(connection), [record for record, _ in ranked.values()]
    replace_rows(connection, tables.records, [_stored(device, key, *won, change) for key, won in ranked.items()])
    clips = [record for record in winners if isinstance(record, Clip)]
    keys = {(clip.id, clip.analysis) for clip in clips}
    by_id = tables.clips.c.device == device, tables.clips.c.id.in_({clip.id for clip in clips})

    def stored_clips() -> list[Any]:
        return [
            row for row in connection.execute(select(*PLACE_OF_CLIP).where(*by_id)) if (row.id, row.analysis) in keys
        ]

    # A revision may move a clip in time, so the place that it leaves is settled and summed again too.
    replaced = stored_clips()
    unsettled = rivals_of(connection, device, replaced)
    for kind, table in _PROJECTIONS.items():
        replace_rows(connection, table, [_row(table, device, record) for record in winners if record.kind == kind])
    recount(connection, device, clips, {(row.id, row.analysis) for row in replaced})

    added = stored_clips()
    if rivals := rivals_of(connection, device, added):
        unsettled += [*rivals, *added]
    if analyses := [record.id for record in winners if isinstance(record, Analysis)]:
        contested = contested_by(connection, device, analyses)
        unsettled += [*contested, *rivals_of(connection, device, contested)]
    settled = settle(connection, device, {(row.id, row.analysis) for row in unsettled})
    note_change(connection, device, [f"clip/{row.id}/{row.analysis}" for row in settled], change)
    refresh_hours(connection, device, {(row.camera, row.hour) for row in (*replaced, *added, *settled)}, change)
    late_paths = {(record.clip, record.analysis) for record in winners if isinstance(record, Paths)} - keys
    if late_paths:
        judged = select(*tables.clips.c["id", "analysis"]).filter_by(device=device, reviewed=True)
        judged = judged.where(tables.clips.c.id.in_({name for name, _ in late_paths}))
        count_again(connection, device, [tuple(row) for row in connection.execute(judged)])
    return winners


def count_again(connection: Connection, device: str, keys: Collection[tuple[str, str]]) -> None:
    """For the (clip, analysis) whose judgements or paths have changed."""
    if not keys:
        return
    clips = [stored_record(connection, device, Clip, *key) for key in keys]
    recount(connection, device, clips, set(keys))
    change = next_change(connection)
    note_change(connection, device, [identity(clip) for clip in clips], change)
    places = select(*tables.clips.c["camera", "hour"]).filter_by(device=device)
    hours = connection.execute(places.where(tables.clips.c.id.in_({name for name, _ in keys})))
    refresh_hours(connection, device, {(row.camera, row.hour) for row in hours}, change)


def _winners(connection: Connection, device: str, records: Sequence[Record]) -> dict[str, tuple[Record, str]]:
    """By identity, with their content hashes."""
    table, winners = tables.records, {}
    query = select(table.c.identity, table.c.complete, table.c.revision, table.c.content_hash)
    query = query.where(table.c.device == device, table.c.identity.in_(set(map(identity, records))))
    best = {key: tuple(rank) for key, *rank in connection.execute(query)} if records else {}
    for record in records:
        key, rank = identity(record), (record.complete, record.revision, content_hash(record))
        if key not in best or rank > best[key]:
            best[key], winners[key] = rank, (record, rank[2])
    return winners


def _stored(device: str, key: str, record: Record, content: str, change: int) -> dict[str, Any]:
    rank = {"complete": record.complete, "revision": record.revision, "content_hash": content}
    body = zlib.compress(record.model_dump_json().encode())
    return {"device": device, "identity": key, "kind": record.kind, "change": change, "body": body, **rank}


def _row(table: Table, device: str, record: Record) -> dict[str, Any]:
    row = {"device": device, **record.model_dump(include=set(table.columns.keys()) - {"behaviour"})}
    if isinstance(record, Clip):
        local = record.start.astimezone(ZoneInfo(record.timezone or "UTC"))
        row |= {
            "end": record.start + timedelta(seconds=record.duration_s),
            "hour": local.replace(minute=0, second=0, microsecond=0),
            "local_hour": local.replace(minute=0, second=0, microsecond=0, tzinfo=UTC),
            "week": local.isocalendar().week,
            "weekday": local.isoweekday(),
            "lower_bound": record.lower_bound,
            "night_s": record.view_s.get("night", 0),
            "reviewed": False,
            "behaviour": record.behaviour.name if record.behaviour else None,
            "losses": "; ".join(record.losses),
            "contested": False,
            "current": True,
        }
    return row | {name: _storable(value) for name, value in row.items() if isinstance(value, datetime | dict | list)}


def _storable(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.astimezone(UTC).replace(tzinfo=None)
    return compact_json(value)
