"""The alerts that the collector raises itself, about a device that cannot speak for itself or about the centre."""

from collections import defaultdict
from datetime import UTC, datetime
from typing import NamedTuple

from sqlalchemy import Connection, select

from shoalwatch_sync.identities import new_alert_id
from shoalwatch_sync.master.handling import ALERTS, CENTRE, note_arrivals
from shoalwatch_sync.master.merge import merge
from shoalwatch_sync.master.rows import last_heartbeat, stored_record
from shoalwatch_sync.master.tables import alerts, handling
from shoalwatch_sync.notifications.wording import reference
from shoalwatch_sync.records import Alert, Severity

_NO_DEPLOYMENT = "none"
_LONGEST_MESSAGE = 1000  # In characters. A record's text may be no longer.


class Fault(NamedTuple):
    """What an alert is raised for."""

    type: str
    severity: Severity
    message: str


class AlertNews(NamedTuple):
    """An alert that has just been raised or cleared."""

    device: str
    alert: Alert


def open_alerts(connection: Connection) -> defaultdict[str, dict[str, str]]:
    """The id of each open alert that a collector has raised, by its type and then by its device."""
    query = select(alerts.c.type, alerts.c.device, alerts.c.id).select_from(ALERTS)
    query = query.where(~handling.c.settled, handling.c.epoch == CENTRE, alerts.c.cleared.is_(None))
    by_type: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for row in connection.execute(query):
        by_type[row.type][row.device] = row.id
    return by_type


def new_alert(fault: Fault, now: datetime, deployment: str = _NO_DEPLOYMENT) -> Alert:
    return Alert(
        id=new_alert_id(fault.type),
        complete=False,
        deployment=deployment,
        camera=None,
        time_source="collector",
        time_in_doubt=False,
        type=fault.type,
        severity=fault.severity,
        message=fault.message[:_LONGEST_MESSAGE],
        raised=now.replace(tzinfo=UTC),
        cleared=None,
    )


def as_cleared(alert: Alert, now: datetime) -> Alert:
    return alert.model_copy(update={"cleared": now.replace(tzinfo=UTC), "complete": True})


def raise_alert(connection: Connection, device: str, fault: Fault, now: datetime) -> AlertNews:
    """The alert takes its site from the device's first camera."""
    beat = last_heartbeat(connection, device)
    deployment = beat.cameras[0].deployment if beat and beat.cameras else _NO_DEPLOYMENT
    return store_alert(connection, device, new_alert(fault, now, deployment))


def clear_alert(connection: Connection, device: str, alert_id: str, now: datetime) -> AlertNews:
    alert = stored_record(connection, device, Alert, alert_id)
    return store_alert(connection, device, as_cleared(alert, now))


def store_alert(connection: Connection, device: str, alert: Alert) -> AlertNews:
    merge(connection, device, [alert])
    note_arrivals(connection, device, CENTRE, {alert.id: reference(device, alert.id)})
    return AlertNews(device, alert)
