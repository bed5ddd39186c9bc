"""Noticing devices that have fallen silent, and devices whose records do not reach the counts."""

from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, Select, select

from shoalwatch_sync.master.centre_alerts import AlertNews, Fault, clear_alert, open_alerts, raise_alert
from shoalwatch_sync.master.devices import allowed_silence
from shoalwatch_sync.master.tables import devices, kept, set_aside
from shoalwatch_sync.wire.heartbeat import Heartbeat

_SILENT = "device-silent"
_REFUSED = Fault(
    "records-refused",
    "warning",
    "The collector could not accept something from this device. `shoalwatch export set-aside` says why.",
)
_REFUSED_FOR = timedelta(days=1)  # How long that alert stays open after the last refusal.
_OUTDATED = Fault(
    "collector-outdated",
    "warning",
    "This device is newer than the collector. Some of its records stay out of sight until that is upgraded.",
)


def watch_silence(connection: Connection, now: datetime, listening_since: datetime | None) -> list[AlertNews]:
    """Raise and clear alerts for silent devices. None is blamed for time in which the collector was not listening."""
    raised = open_alerts(connection)[_SILENT]
    overdue = {row.device: row for row in connection.execute(select(devices).where(devices.c.overdue < now))}
    news = [clear_alert(connection, device, raised[device], now) for device in raised.keys() - overdue.keys()]
    if not listening_since:
        return news
    for device in overdue.keys() - raised.keys():
        heard = overdue[device].heard
        beat = Heartbeat.model_validate_json(overdue[device].heartbeat)
        if beat.stays and now - max(heard, listening_since) > allowed_silence(beat):
            message = f"Nothing has come from this device since {heard:%Y-%m-%d %H:%M} UTC. Check its power and link."
            news.append(raise_alert(connection, device, Fault(_SILENT, "critical", message), now))
    return news


def watch_refusals(connection: Connection, now: datetime) -> list[AlertNews]:
    """Raise and clear alerts for devices whose records have been set aside, or kept for a newer collector."""
    lately_refused = select(set_aside.c.device).where(set_aside.c.received > now - _REFUSED_FOR)
    news = _keep_raised(connection, _REFUSED, lately_refused, now)
    news += _keep_raised(connection, _OUTDATED, select(kept.c.device), now)
    return news


def _keep_raised(connection: Connection, fault: Fault, senders: Select[Any], now: datetime) -> list[AlertNews]:
    """Have an alert open for each of the senders that is not revoked, and for no other device."""
    in_service = select(devices.c.device).where(devices.c.revoked.is_(None))
    concerned = set(connection.execute(in_service.where(devices.c.device.in_(senders))).scalars())
    raised = open_alerts(connection)[fault.type]
    news = [clear_alert(connection, device, raised[device], now) for device in raised.keys() - concerned]
    news += [raise_alert(connection, device, fault, now) for device in concerned - raised.keys()]
    return news
