"""How each device and each order stands. It imports little, so that `fleet status` is quick."""

import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, case, select

from shoalwatch_sync.master.tables import devices, orders, reports
from shoalwatch_sync.wire.order_ids import WITHDRAWN

_WITH_REPORTS = orders.outerjoin(reports, (reports.c.device == orders.c.device) & (reports.c.id == orders.c.id))
_IS_FETCHED = orders.c.version.is_(None) & (orders.c.moved == orders.c.size)
STATE = case(
    (_IS_FETCHED, "fetched"),
    (reports.c.state.is_not(None), reports.c.state),
    (orders.c.moved > 0, "sending"),
    else_="waiting",
)
"""How an order stands, in a query from `order_list`."""


class DeviceSummary(NamedTuple):
    device: str
    heard: datetime | None
    state: str
    heartbeat: Any
    """Its last heartbeat as plain values, or None."""


def device_states(connection: Connection, now: datetime) -> list[DeviceSummary]:
    summaries = []
    for row in connection.execute(select(devices).order_by(devices.c.device)):
        beat = json.loads(row.heartbeat) if row.heartbeat else None
        summaries.append(DeviceSummary(row.device, row.heard, _device_state(row, beat, now), beat))
    return summaries


def _device_state(row: Any, beat: Any, now: datetime) -> str:
    if row.revoked:
        return "revoked"
    if row.overdue and row.overdue > now:
        return "online"
    return "silent" if beat and beat["stays"] else "finished"


def order_list() -> Select[*tuple[Any, ...]]:
    """Every order, with its state and the detail of its report."""
    return select(orders, STATE.label("state"), reports.c.detail).select_from(_WITH_REPORTS)


def latest_updates(connection: Connection, device: str | None = None) -> list[Any]:
    """The newest update for each slot of one device, or of every device."""
    oldest_first = order_list().where(orders.c.version.is_not(None)).order_by(orders.c.device, orders.c.version)
    if device:
        oldest_first = oldest_first.where(orders.c.device == device)
    newest = {}
    for row in connection.execute(oldest_first):
        newest[row.device, row.kind] = row
    return list(newest.values())


def update_outcomes(connection: Connection, beats: Mapping[str, Any]) -> list[dict[str, Any]]:
    """What became of each slot's newest update. What is in use is as the device's last heartbeat says."""
    outcomes = []
    for row in latest_updates(connection):
        beat = beats.get(row.device) or {}
        in_use = beat.get("in_use", {}).get(row.kind)
        outcome = {
            "device": row.device,
            "slot": row.kind,
            "version": row.version,
            "state": row.state,
            "detail": row.detail,
            "in_use": in_use,
        }
        if row.state == "applied" and beat and in_use != row.version:
            outcome["state"] = "withdrawn"
            outcome["detail"] = _why_withdrawn(connection, row)
        outcomes.append(outcome)
    return outcomes


def _why_withdrawn(connection: Connection, order: Any) -> str:
    query = select(reports.c.detail).filter_by(device=order.device, id=order.id + WITHDRAWN, state="rolled-back")
    return connection.execute(query).scalar() or "the device no longer uses it"
