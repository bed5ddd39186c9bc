"""What the centre knows of each device, and the alerts that it raises when one cannot speak for itself."""

import secrets
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, select, update

from shoalwatch_sync.fleet.standing import Standing
from shoalwatch_sync.master.handling import ALERTS, CENTRE, close_orphans, note_arrivals
from shoalwatch_sync.master.merge import merge
from shoalwatch_sync.master.overview import device_states
from shoalwatch_sync.master.rows import replace_rows, stored_record
from shoalwatch_sync.master.tables import alerts, devices, handling, kept, meta, set_aside
from shoalwatch_sync.notifications.wording import reference
from shoalwatch_sync.records import Alert, Record, Severity
from shoalwatch_sync.wire.heartbeat import Heartbeat

SILENT = "device-silent"
_MISSED_BEATS = 3


class DeviceState(NamedTuple):
    device: str
    heard: datetime | None
    state: str
    """online, silent, finished or revoked."""
    heartbeat: Heartbeat | None


def fleet(connection: Connection, now: datetime) -> list[DeviceState]:
    return [
        DeviceState(name, heard, state, beat and Heartbeat(**beat))
        for name, heard, state, beat in device_states(connection, now)
    ]


def note_contact(
    connection: Connection, device: str, known: Any, mark: int, beat: Heartbeat | None, now: datetime
) -> None:
    values: dict[str, Any] = {"mark": mark, "heard": now}
    if beat:
        values |= {"heartbeat": beat.model_dump_json(), "overdue": now + _patience(beat)}
    connection.execute(
        update(devices).filter_by(device=device) if known else devices.insert().values(device=device), values
    )


def set_revoked(connection: Connection, device: str, when: datetime | None) -> None:
    """A revoked device is not missed, its alerts are over, and nothing more is taken from it."""
    changes = {"revoked": when, "overdue": None} if when else {"revoked": None}
    if not connection.execute(update(devices).filter_by(device=device).values(changes)).rowcount:
        connection.execute(devices.insert().values(device=device, mark=0, revoked=when))
    if when:
        close_orphans(connection, device, "", [], when)


def apply_standings(connection: Connection, standings: Mapping[str, Standing], now: datetime) -> None:
    """Each change once, since a command may since have told the master of a later one."""
    applied = int(connection.execute(select(meta.c.value).filter_by(key="standings")).scalar() or 0)
    new = {device: standing for device, standing in standings.items() if standing.number > applied}
    for device, standing in new.items():
        set_revoked(connection, device, now if standing.revoked else None)
    if new:
        last = max(standing.number for standing in new.values())
        replace_rows(connection, meta, [{"key": "standings", "value": str(last)}])


def watch_silence(connection: Connection, now: datetime, listening_since: datetime | None) -> list[tuple[str, Record]]:
    """Raise and clear alerts for silent devices. None is blamed for time in which the collector was not listening."""
    raised = {device for device, name in centre_alerts(connection) if name == SILENT}
    overdue = {row.device: row for row in connection.execute(select(devices).where(devices.c.overdue < now))}
    news = [(device, clear_alert(connection, device, SILENT, now)) for device in raised - overdue.keys()]
    for device in overdue.keys() - raised:
        beat, heard = Heartbeat.model_validate_json(overdue[device].heartbeat), overdue[device].heard
        if beat.stays and listening_since and now - max(heard, listening_since) > _patience(beat):
            message = f"Nothing has come from this device since {heard:%Y-%m-%d %H:%M} UTC. Check its power and link."
            news.append((device, raise_alert(connection, device, SILENT, "critical", message, now)))
    return list(news)


def watch_refusals(connection: Connection, now: datetime) -> list[tuple[str, Record]]:
    """Raise and clear alerts for devices whose records do not reach the counts."""
    in_service = select(devices.c.device).where(devices.c.revoked.is_(None))
    causes = {
        "records-refused": (
            select(set_aside.c.device).where(set_aside.c.received > now - timedelta(days=1)),
            "The collector could not accept something from this device. `shoalwatch export set-aside` says why.",
        ),
        "collector-outdated": (
            select(kept.c.device),
            "This device is newer than the collector. Some of its records stay out of sight until that is upgraded.",
        ),
    }
    open_alerts = centre_alerts(connection)
    news: list[tuple[str, Record]] = []
    for name, (senders, message) in causes.items():
        concerned = set(connection.execute(in_service.where(devices.c.device.in_(senders))).scalars())
        raised = {device for device, kind in open_alerts if kind == name}
        news += [(device, clear_alert(connection, device, name, now)) for device in raised - concerned]
        news += [
            (device, raise_alert(connection, device, name, "warning", message, now)) for device in concerned - raised
        ]
    return news


def centre_alerts(connection: Connection) -> dict[tuple[str, str], str]:
    """The id of each open alert that the collector raised, by device and type."""
    query = select(alerts.c.device, alerts.c.type, alerts.c.id).select_from(ALERTS)
    query = query.where(~handling.c.settled, handling.c.epoch == CENTRE, alerts.c.cleared.is_(None))
    return {(device, name): key for device, name, key in connection.execute(query)}


def centre_alert(name: str, severity: Severity, message: str, now: datetime, deployment: str = "none") -> Alert:
    return Alert(
        id=f"{name}-{secrets.token_hex(8)}",
        complete=False,
        deployment=deployment,
        camera=None,
        time_source="collector",
        time_in_doubt=False,
        type=name,
        severity=severity,
        message=message[:1000],
        raised=now.replace(tzinfo=UTC),
        cleared=None,
    )


def raise_alert(
    connection: Connection, device: str, name: str, severity: Severity, message: str, now: datetime
) -> Alert:
    """It takes its site from the device's first camera."""
    beat = connection.execute(select(devices.c.heartbeat).filter_by(device=device)).scalar()
    cameras = Heartbeat.model_validate_json(beat).cameras if beat else []
    deployment = cameras[0].deployment if cameras else "none"
    return store_alert(connection, device, centre_alert(name, severity, message, now, deployment))


def clear_alert(connection: Connection, device: str, name: str, now: datetime) -> Alert:
    alert = stored_record(connection, device, Alert, centre_alerts(connection)[device, name])
    ended = alert.model_copy(update={"cleared": now.replace(tzinfo=UTC), "complete": True})
    return store_alert(connection, device, ended)


def store_alert(connection: Connection, device: str, alert: Alert) -> Alert:
    merge(connection, device, [alert])
    note_arrivals(connection, device, CENTRE, {alert.id: reference(device, alert.id)})
    return alert


def _patience(beat: Heartbeat) -> timedelta:
    return timedelta(seconds=_MISSED_BEATS * beat.interval_s)
