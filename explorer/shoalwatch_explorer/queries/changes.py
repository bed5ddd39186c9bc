"""Everything that has changed since a cursor, for programs that keep a copy of their own."""

import json
import zlib
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, select

from shoalwatch_explorer.queries.clips import opinions_of, row_of
from shoalwatch_explorer.queries.cursors import after, from_cursor, to_cursor
from shoalwatch_sync.master.handling import alert_list
from shoalwatch_sync.master.rows import last_change
from shoalwatch_sync.master.tables import NO_TRACK, alerts, records

_ORDER = tuple(records.c["change", "device", "identity"])


class RestoredError(Exception):
    pass


def changes(connection: Connection, since: str | None, limit: int, now: datetime) -> dict[str, Any]:
    """A record comes again whenever it is revised, stops or starts counting, or is answered by a person."""
    history, newest = last_change(connection)
    theirs, *place = from_cursor(since, (str, int, str, str)) if since else list[Any]((history, 0, "", ""))
    if theirs != history or place[0] > newest:
        raise RestoredError("the master has been restored or replaced since this cursor; start again without one")
    query = select(records).where(
        records.c.change >= place[0], after(_ORDER, place), records.c.kind.not_in(("thumbnail", "paths"))
    )
    rows = connection.execute(query.order_by(*_ORDER).limit(limit + 1)).all()
    last = rows[:limit][-1] if rows else None
    return {
        "changes": [_change(connection, row, now) for row in rows[:limit]],
        "cursor": to_cursor([history, *((last.change, last.device, last.identity) if last else place)]),
        "more": len(rows) > limit,
    }


def _change(connection: Connection, row: Any, now: datetime) -> dict[str, Any]:
    record = json.loads(zlib.decompress(row.body))
    change = {"device": row.device, "identity": row.identity, "record": record}
    if row.kind == "clip":
        key = row.device, record["id"], record["analysis"]
        said = [
            row._asdict() | {"track": None if row.track == NO_TRACK else row.track}
            for row in opinions_of(connection, key)
        ]
        change |= {"current": row_of(connection, key).current, "verdicts": said}
    elif row.kind == "alert":
        handled = connection.execute(
            alert_list(now).where(alerts.c.device == row.device, alerts.c.id == record["id"])
        ).one()
        change["handling"] = {name: getattr(handled, name) for name in ("reference", "state", "acknowledged_by")}
    return change
