"""What staff have done about alerts. A device says only whether an alert is raised, so the two never conflict."""

import secrets
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, Update, case, exists, func, select, update

from shoalwatch_sync.errors import InputError
from shoalwatch_sync.identities import identity_of
from shoalwatch_sync.master.database import utc_now
from shoalwatch_sync.master.rows import note_change
from shoalwatch_sync.master.tables import alerts, camera_orders, deployments, handling, notes, notices
from shoalwatch_sync.support.config import nearest

ALERTS = (
    alerts.join(handling, (handling.c.device == alerts.c.device) & (handling.c.id == alerts.c.id))
    .outerjoin(deployments, (deployments.c.device == alerts.c.device) & (deployments.c.id == alerts.c.deployment))
    .outerjoin(camera_orders, (camera_orders.c.device == alerts.c.device) & (camera_orders.c.camera == alerts.c.camera))
)
"""Each alert, joined to its handling, its deployment and what has been ordered for its camera."""
LONGEST_SHELF = timedelta(days=7)
CENTRE = "centre"
"""In place of an epoch, for alerts that the collector raises."""
ENDED = func.coalesce(alerts.c.cleared, handling.c.orphaned)
"""When an alert was cleared, or else when the master gave up on its device ever clearing it."""
_WORSENED_SINCE_CAMERA_WAS_SHELVED = handling.c.worsened.is_not(None) & (
    camera_orders.c.shelved.is_(None) | (camera_orders.c.shelved < handling.c.worsened)
)
SHELVED_UNTIL = case(
    (_WORSENED_SINCE_CAMERA_WAS_SHELVED, handling.c.shelved_until),
    (camera_orders.c.shelved_until > handling.c.shelved_until, camera_orders.c.shelved_until),
    else_=func.coalesce(handling.c.shelved_until, camera_orders.c.shelved_until),
)
"""The later of the alert's own time and its camera's. The camera's does not cover an alert that has since got worse."""
_UNDELIVERED = (
    select(func.count(notices.c.target.distinct()))
    .where(notices.c.reference == handling.c.reference, notices.c.sent_s.is_(None))
    .where((notices.c.failures > 0) | notices.c.reported)
    .scalar_subquery()
)
"""How many targets have failed to take a notice about an alert."""


class _AlertKey(NamedTuple):
    device: str
    id: str


def alert_list(now: datetime) -> Select[*tuple[Any, ...]]:
    """Every alert with its state and its handling, oldest first."""
    state = case(
        (ENDED.is_not(None), "cleared"),
        (now < SHELVED_UNTIL, "shelved"),
        (handling.c.acknowledged.is_not(None), "acknowledged"),
        (handling.c.escalated, "escalated"),
        else_="raised",
    )
    columns = [
        handling.c.reference,
        alerts.c.device,
        deployments.c.site,
        *alerts.c["camera", "type", "severity"],
        state.label("state"),
        alerts.c.raised,
        ENDED.label("cleared"),
        *alerts.c["message", "metric", "value", "normal_low", "normal_high"],
        *handling.c["acknowledged", "acknowledged_by"],
        SHELVED_UNTIL.label("shelved_until"),
        deployments.c.timezone,
        *alerts.c["id", "time_in_doubt", "simulated"],
        _UNDELIVERED.label("undelivered"),
    ]
    return select(*columns).select_from(ALERTS).order_by(alerts.c.raised, alerts.c.device, alerts.c.id)


def note_arrivals(connection: Connection, device: str, epoch: str, references: dict[str, str]) -> None:
    """Start handling alerts, or look at them again. `references` gives the reference of each, by its id."""
    if not references:
        return
    arrived = (handling.c.device == device) & handling.c.id.in_(references)
    was_critical = dict(connection.execute(select(handling.c.id, handling.c.critical).where(arrived)).all())
    connection.execute(update(handling).where(arrived).values(epoch=epoch, orphaned=None, settled=False))

    critical_alerts = select(alerts.c.id).filter_by(device=device, severity="critical")
    now_critical = set(connection.execute(critical_alerts.where(alerts.c.id.in_(references))).scalars())
    new_rows = []
    for alert_id, reference in references.items():
        is_critical = alert_id in now_critical
        if alert_id not in was_critical:
            new_rows.append({"id": alert_id, "reference": reference, "critical": is_critical})
        elif is_critical and not was_critical[alert_id]:
            _start_afresh(connection, _AlertKey(device, alert_id))
    if new_rows:
        insert = handling.insert().values(device=device, epoch=epoch, escalated=False, settled=False)
        connection.execute(insert, new_rows)


def close_orphans(connection: Connection, device: str, epoch: str, held: Sequence[str] | None, now: datetime) -> None:
    """End the open alerts that the device no longer knows of, and so can never clear.

    `held` has the ids of the alerts that it says are open. Where it has not said, those are ended that came from an
    outbox with another `epoch`.
    """
    is_forgotten = handling.c.epoch != epoch if held is None else handling.c.id.not_in(held)
    is_open = exists().where(alerts.c.device == device, alerts.c.id == handling.c.id, alerts.c.cleared.is_(None))
    orphans = update(handling).where(
        ~handling.c.settled,
        handling.c.device == device,
        is_forgotten,
        handling.c.epoch != CENTRE,
        handling.c.orphaned.is_(None),
        is_open,
    )
    closed_ids = connection.execute(orphans.values(orphaned=now).returning(handling.c.id)).scalars()
    note_change(connection, device, [identity_of("alert", alert_id) for alert_id in closed_ids])


def acknowledge(connection: Connection, reference: str, by: str, now: datetime) -> Any:
    """The first to answer stays on record. Gives the alert's handling as it now stands."""
    key = _alert_key(connection, reference)
    if_unanswered = _updating(key).filter_by(acknowledged=None)
    if connection.execute(if_unanswered.values(acknowledged=now, acknowledged_by=by)).rowcount:
        _note(connection, key, action="acknowledged", by=by, now=now)
    return connection.execute(select(handling).filter_by(device=key.device, id=key.id)).one()


def shelve(connection: Connection, what: str, until: datetime, by: str, now: datetime) -> None:
    """Silence one alert, or every alert of a `device/camera`, including those still to come."""
    if "/" in what:
        camera = _camera_key(connection, what, profiles=["reef", "tank"])
        _set_camera_order(connection, camera, shelved=now, shelved_until=until, ordered_by=by)
        return
    key = _alert_key(connection, what)
    connection.execute(_updating(key).values(shelved_until=until, shelved_by=by))
    hours = (until - now) / timedelta(hours=1)
    if hours > 0:
        _note(connection, key, action="shelved", text=f"for {hours:.3g} h", by=by, now=now)
    else:
        _note(connection, key, action="unshelved", by=by, now=now)


def comment(connection: Connection, reference: str, text: str, by: str, now: datetime) -> None:
    _note(connection, _alert_key(connection, reference), action="commented", text=text, by=by, now=now)


def accept_normal(connection: Connection, camera: str, by: str, now: datetime) -> None:
    """Accept the tank of a `device/camera` as it is. The device learns of it by a new token."""
    key = _camera_key(connection, camera, profiles=["tank"])
    _set_camera_order(connection, key, normal_token=secrets.token_hex(8), normal_accepted=now, ordered_by=by)


def accepted_normals(connection: Connection, device: str) -> dict[str, str]:
    """By camera, the token of the last time that its tank was accepted."""
    query = select(camera_orders.c.camera, camera_orders.c.normal_token).filter_by(device=device)
    return {camera: token for camera, token in connection.execute(query) if token}


def _start_afresh(connection: Connection, key: _AlertKey) -> None:
    """What staff said of a warning is no answer to the critical alert that it has become."""
    now = utc_now()
    afresh = _updating(key).values(
        critical=True,
        worsened=now,
        escalated=False,
        told=None,
        acknowledged=None,
        acknowledged_by=None,
        shelved_until=None,
        shelved_by=None,
    )
    connection.execute(afresh)
    _note(connection, key, action="found it worse", text="and made it critical", by=key.device, now=now)


def _updating(key: _AlertKey) -> Update:
    return update(handling).filter_by(device=key.device, id=key.id)


def _note(connection: Connection, key: _AlertKey, *, action: str, text: str = "", by: str, now: datetime) -> None:
    note = notes.insert().values(
        device=key.device, alert=key.id, id=secrets.token_hex(8), at=now, by=by, action=action, text=text
    )
    connection.execute(note)
    note_change(connection, key.device, [identity_of("alert", key.id)])


def _alert_key(connection: Connection, reference: str) -> _AlertKey:
    query = select(handling.c.device, handling.c.id).filter_by(reference=reference.strip().lower())
    rows = connection.execute(query).all()
    if len(rows) != 1:
        raise InputError(f"{reference!r} names {len(rows)} alerts; `shoalwatch alerts list` shows each one's reference")
    return _AlertKey(rows[0].device, rows[0].id)


def _camera_key(connection: Connection, name: str, profiles: Sequence[str]) -> dict[str, str]:
    """The device and the camera that `device/camera` names, among the cameras with these profiles."""
    query = select(deployments.c.device, deployments.c.camera).where(deployments.c.profile.in_(profiles))
    known = {f"{row.device}/{row.camera}": row._asdict() for row in connection.execute(query)}
    if name not in known:
        hint = f"; the nearest is {nearest(name, known)}" if known else ""
        raise InputError(f"no {' or '.join(profiles)} camera is called {name!r}{hint}")
    return known[name]


def _set_camera_order(connection: Connection, key: dict[str, str], **values: Any) -> None:
    updated = connection.execute(update(camera_orders).filter_by(**key).values(values))
    if not updated.rowcount:
        connection.execute(camera_orders.insert().values(**key, **values))
