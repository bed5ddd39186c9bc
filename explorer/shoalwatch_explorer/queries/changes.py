"""Everything that has changed since a cursor, for programs that keep a copy of their own."""

import json
import zlib
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from shoalwatch_explorer.errors import RestoredError
from shoalwatch_explorer.queries.clips import ClipKey, row_of
from shoalwatch_explorer.queries.cursors import after, from_cursor, to_cursor
from shoalwatch_explorer.queries.verdicts import opinions_of
from shoalwatch_sync.master.handling import alert_list
from shoalwatch_sync.master.rows import last_change
from shoalwatch_sync.master.tables import NO_TRACK, alerts, records

_KINDS_LEFT_OUT = ("thumbnail", "paths")


class _Position(NamedTuple):
    """The columns of `records` that give the changes their order."""

    change: int
    device: str
    identity: str


def changes(connection: Connection, since: str | None, limit: int, now: datetime) -> dict[str, Any]:
    """A record comes again whenever it is revised, stops or starts counting, or is answered by a person."""
    history, newest = last_change(connection)
    position = _position_of(since, history, newest) if since else _Position(0, "", "")
    order = list(records.c[_Position._fields])
    query = select(records).where(
        records.c.change >= position.change, after(order, position), records.c.kind.not_in(_KINDS_LEFT_OUT)
    )
    rows = connection.execute(query.order_by(*order).limit(limit + 1)).all()
    page = rows[:limit]
    if page:
        last = page[-1]
        position = _Position(last.change, last.device, last.identity)
    return {
        "changes": [_change(connection, row, now) for row in page],
        "cursor": to_cursor([history, *position]),
        "more": len(rows) > limit,
    }


def _position_of(cursor: str, history: str, newest: int) -> _Position:
    its_history, change, device, identity = from_cursor(cursor, (str, int, str, str))
    if its_history != history or change > newest:
        raise RestoredError("the master has been restored or replaced since this cursor; start again without one")
    return _Position(change, device, identity)


def _change(connection: Connection, row: Any, now: datetime) -> dict[str, Any]:
    """The record as its device sent it, with what the master says about it."""
    record = json.loads(zlib.decompress(row.body))
    change = {"device": row.device, "identity": row.identity, "record": record}
    if row.kind == "clip":
        key = ClipKey(row.device, record["id"], record["analysis"])
        change["current"] = row_of(connection, key).current
        change["verdicts"] = [_verdict(opinion) for opinion in opinions_of(connection, key)]
    elif row.kind == "alert":
        query = alert_list(now).where(alerts.c.device == row.device, alerts.c.id == record["id"])
        alert = connection.execute(query).one()
        change["handling"] = {
            "reference": alert.reference,
            "state": alert.state,
            "acknowledged_by": alert.acknowledged_by,
        }
    return change


def _verdict(opinion: Any) -> dict[str, Any]:
    track = None if opinion.track == NO_TRACK else opinion.track
    return {**opinion._asdict(), "track": track}
