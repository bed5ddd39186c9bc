"""Merging records, with the same result for any order of arrival and any repeats."""

import zlib
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from shoalwatch_sync.identities import content_hash, identity, identity_of
from shoalwatch_sync.master import tables
from shoalwatch_sync.master.clip_summaries import recount
from shoalwatch_sync.master.precedence import PLACE_OF_CLIP, contested_by, rivals_of, settle
from shoalwatch_sync.master.record_rows import TABLES_BY_KIND, row_of
from shoalwatch_sync.master.rows import ClipKey, next_change, note_change, replace_rows, stored_record
from shoalwatch_sync.master.summaries import refresh_hours
from shoalwatch_sync.records import Analysis, Clip, Paths, Record


class _Rank(NamedTuple):
    """Of the revisions of one record, the one with the highest rank is kept."""

    complete: bool
    revision: int
    content_hash: str


class _Winner(NamedTuple):
    record: Record
    rank: _Rank


def merge(connection: Connection, device: str, records: Sequence[Record]) -> list[Record]:
    """Store each record that outranks what the master has, update all that derives from it, and give those records."""
    winners = _winners(connection, device, records)
    if not winners:
        return []
    change = next_change(connection)
    replace_rows(connection, tables.records, [_as_stored(device, winner, change) for winner in winners])
    merged = [winner.record for winner in winners]
    _update_derived_tables(connection, device, merged, change)
    _apply_late_paths(connection, device, merged)
    return merged


def count_again(connection: Connection, device: str, keys: Collection[ClipKey]) -> None:
    """Derive again all that rests on clips whose judgements or paths have changed."""
    if not keys:
        return
    clips = [stored_record(connection, device, Clip, key.clip, key.analysis) for key in keys]
    recount(connection, device, clips, stale=set(keys))
    change = next_change(connection)
    note_change(connection, device, [identity(clip) for clip in clips], change)
    refresh_hours(connection, device, _places_of(connection, device, {key.clip for key in keys}), change)


def _winners(connection: Connection, device: str, records: Sequence[Record]) -> list[_Winner]:
    """For each identity, the best of the records, if it outranks what is stored."""
    if not records:
        return []
    best = _stored_ranks(connection, device, {identity(record) for record in records})
    winners = {}
    for record in records:
        key = identity(record)
        rank = _Rank(record.complete, record.revision, content_hash(record))
        if key not in best or rank > best[key]:
            best[key] = rank
            winners[key] = _Winner(record, rank)
    return list(winners.values())


def _stored_ranks(connection: Connection, device: str, identities: Collection[str]) -> dict[str, _Rank]:
    query = select(*tables.records.c["identity", "complete", "revision", "content_hash"])
    query = query.filter_by(device=device).where(tables.records.c.identity.in_(identities))
    return {row.identity: _Rank(row.complete, row.revision, row.content_hash) for row in connection.execute(query)}


def _as_stored(device: str, winner: _Winner, change: int) -> dict[str, Any]:
    return {
        "device": device,
        "identity": identity(winner.record),
        "kind": winner.record.kind,
        "change": change,
        "body": zlib.compress(winner.record.model_dump_json().encode()),
        **winner.rank._asdict(),
    }


def _update_derived_tables(connection: Connection, device: str, merged: Sequence[Record], change: int) -> None:
    clips = [record for record in merged if isinstance(record, Clip)]
    analyses = [record.id for record in merged if isinstance(record, Analysis)]

    # A revision may move a clip in time, so the place that it leaves is settled and summed again too.
    replaced = _stored_places(connection, device, clips)
    former_rivals = rivals_of(connection, device, replaced)

    for kind, table in TABLES_BY_KIND.items():
        replace_rows(connection, table, [row_of(device, record) for record in merged if record.kind == kind])
    recount(connection, device, clips, stale=_keys_of(replaced))

    added = _stored_places(connection, device, clips)
    unsettled = former_rivals + _in_contest(connection, device, added, analyses)
    overturned = settle(connection, device, _keys_of(unsettled))
    note_change(connection, device, [identity_of("clip", row.id, row.analysis) for row in overturned], change)
    refresh_hours(connection, device, replaced + added + overturned, change)


def _in_contest(connection: Connection, device: str, added: list[Any], analyses: Collection[str]) -> list[Any]:
    """The rows of the clips that may start or stop counting, now that these clips and analyses have come."""
    rows = rivals_of(connection, device, added)
    if rows:
        rows += added
    if analyses:
        contested = contested_by(connection, device, analyses)
        rows += contested + rivals_of(connection, device, contested)
    return rows


def _apply_late_paths(connection: Connection, device: str, merged: Sequence[Record]) -> None:
    """Paths that come after their clip may change which of its tracks the judgements are about."""
    with_paths = {ClipKey(record.clip, record.analysis) for record in merged if isinstance(record, Paths)}
    just_counted = _keys_of(record for record in merged if isinstance(record, Clip))
    late_ids = {key.clip for key in with_paths - just_counted}
    if late_ids:
        reviewed = select(*tables.clips.c["id", "analysis"]).filter_by(device=device, reviewed=True)
        count_again(connection, device, _keys_of(connection.execute(reviewed.where(tables.clips.c.id.in_(late_ids)))))


def _stored_places(connection: Connection, device: str, clips: Sequence[Clip]) -> list[Any]:
    """Where the table now puts each of these clips, if it has them."""
    keys = _keys_of(clips)
    of_any_analysis = _places_of(connection, device, {clip.id for clip in clips})
    return [row for row in of_any_analysis if ClipKey(row.id, row.analysis) in keys]


def _places_of(connection: Connection, device: str, clip_ids: Collection[str]) -> list[Any]:
    query = select(*PLACE_OF_CLIP).filter_by(device=device).where(tables.clips.c.id.in_(clip_ids))
    return list(connection.execute(query))


def _keys_of(clips: Iterable[Any]) -> set[ClipKey]:
    """`clips` may be records or rows."""
    return {ClipKey(clip.id, clip.analysis) for clip in clips}
