"""How each device and each order stands. It imports little, so that `fleet status` is quick."""

import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Select, case, func, select

from shoalwatch_sync.master.tables import devices, orders, reports
from shoalwatch_sync.wire.order_ids import WITHDRAWN

_ANSWERED = orders.outerjoin(reports, (reports.c.device == orders.c.device) & (reports.c.id == orders.c.id))
STATE = case(
    (orders.c.version.is_(None) & (orders.c.moved == orders.c.size), "fetched"),
    else_=func.coalesce(reports.c.state, case((orders.c.moved > 0, "sending"), else_="waiting")),
)


def device_states(connection: Connection, now: datetime) -> list[tuple[str, datetime | None, str, Any]]:
    """Each one's name, when it was last heard, its state, and its last heartbeat as plain values."""
    found = []
    for row in connection.execute(select(devices).order_by(devices.c.device)):
        beat = json.loads(row.heartbeat) if row.heartbeat else None
        quiet = "silent" if beat and beat["stays"] else "finished"
        state = "revoked" if row.revoked else "online" if row.overdue and row.overdue > now else quiet
        found.append((row.device, row.heard, state, beat))
    return found


def order_list() -> Select[*tuple[Any, ...]]:
    return select(orders, STATE.label("state"), reports.c.detail).select_from(_ANSWERED)


def latest_updates(connection: Connection, device: str | None = None) -> list[Any]:
    """The newest for each device and slot."""
    query = order_list().where(orders.c.version.is_not(None)).order_by(orders.c.device, orders.c.version)
    rows = connection.execute(query.where(orders.c.device == device) if device else query)
    return list({(row.device, row.kind): row for row in rows}.values())


def update_outcomes(connection: Connection, beats: Mapping[str, Any]) -> list[dict[str, Any]]:
    """What became of each slot's newest update. What is in use is as the device's last heartbeat says."""
    outcomes = []
    for row in latest_updates(connection):
        beat = beats.get(row.device) or {}
        in_use = beat.get("in_use", {}).get(row.kind)
        state, detail = row.state, row.detail
        if state == "applied" and beat and in_use != row.version:
            why = select(reports.c.detail).filter_by(device=row.device, id=row.id + WITHDRAWN, state="rolled-back")
            state = "withdrawn"
            detail = connection.execute(why).scalar() or "the device no longer uses it"
        about = {"device": row.device, "slot": row.kind, "version": row.version}
        outcomes.append(about | {"state": state, "detail": detail, "in_use": in_use})
    return outcomes
