"""What the centre knows of each device."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, select, update

from shoalwatch_sync.fleet.standing import Standing
from shoalwatch_sync.master.handling import close_orphans
from shoalwatch_sync.master.overview import device_states
from shoalwatch_sync.master.rows import replace_rows
from shoalwatch_sync.master.tables import devices, meta
from shoalwatch_sync.wire.heartbeat import Heartbeat

_MISSED_BEATS = 3


class DeviceState(NamedTuple):
    device: str
    heard: datetime | None
    state: str
    """It is online, silent, finished or revoked."""
    heartbeat: Heartbeat | None


def fleet(connection: Connection, now: datetime) -> list[DeviceState]:
    states = []
    for device, heard, state, beat in device_states(connection, now):
        states.append(DeviceState(device, heard, state, Heartbeat(**beat) if beat else None))
    return states


def allowed_silence(beat: Heartbeat) -> timedelta:
    """How long after a heartbeat its device is overdue."""
    return timedelta(seconds=_MISSED_BEATS * beat.interval_s)


def note_contact(
    connection: Connection, device: str, known: Any, mark: int, beat: Heartbeat | None, now: datetime
) -> None:
    """`known` is the device's row, or None if it has none yet."""
    values: dict[str, Any] = {"mark": mark, "heard": now}
    if beat:
        values["heartbeat"] = beat.model_dump_json()
        values["overdue"] = now + allowed_silence(beat)
    if known:
        connection.execute(update(devices).filter_by(device=device), values)
    else:
        connection.execute(devices.insert().values(device=device), values)


def set_revoked(connection: Connection, device: str, when: datetime | None) -> None:
    """A revoked device is not missed, its alerts are over, and nothing more is taken from it. None lifts that."""
    changes = {"revoked": when}
    if when:
        changes["overdue"] = None
    updated = connection.execute(update(devices).filter_by(device=device).values(changes))
    if not updated.rowcount:
        connection.execute(devices.insert().values(device=device, mark=0, revoked=when))
    if when:
        close_orphans(connection, device, epoch="", held=[], now=when)


def apply_standings(connection: Connection, standings: Mapping[str, Standing], now: datetime) -> None:
    """Each change is applied only once, because a command may since have told the master of a later one."""
    last_applied = int(connection.execute(select(meta.c.value).filter_by(key="standings")).scalar() or 0)
    new = {device: standing for device, standing in standings.items() if standing.number > last_applied}
    if not new:
        return
    for device, standing in new.items():
        set_revoked(connection, device, now if standing.revoked else None)
    newest = max(standing.number for standing in new.values())
    replace_rows(connection, meta, [{"key": "standings", "value": str(newest)}])
