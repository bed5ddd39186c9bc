"""What staff have done about alerts. A device says only whether an alert is raised, so the two never conflict."""

import secrets
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, Select, case, exists, func, select, update

from shoalwatch_sync.errors import InputError
from shoalwatch_sync.master.database import utc_now
from shoalwatch_sync.master.rows import note_change
from shoalwatch_sync.master.tables import alerts, camera_orders, deployments, handling, notes, notices
from shoalwatch_sync.support.config import nearest

ALERTS = (
    alerts.join(handling, (handling.c.device == alerts.c.device) & (handling.c.id == alerts.c.id))
    .outerjoin(deployments, (deployments.c.device == alerts.c.device) & (deployments.c.id == alerts.c.deployment))
    .outerjoin(camera_orders, (camera_orders.c.device == alerts.c.device) & (camera_orders.c.camera == alerts.c.camera))
)
LONGEST_SHELF = timedelta(days=7)
CENTRE = "centre"
"""In place of an epoch, for alerts that the collector raises."""
ENDED = func.coalesce(alerts.c.cleared, handling.c.orphaned)
_PLACED_BEFORE_IT_WORSENED = handling.c.worsened.is_not(None) & (
    camera_orders.c.shelved.is_(None) | (camera_orders.c.shelved < handling.c.worsened)
)
SHELVED_UNTIL = case(
    (_PLACED_BEFORE_IT_WORSENED, handling.c.shelved_until),
    (camera_orders.c.shelved_until > handling.c.shelved_until, camera_orders.c.shelved_until),
    else_=func.coalesce(handling.c.shelved_until, camera_orders.c.shelved_until),
)
"""An alert's own shelf or its camera's. An alert that has got worse is no longer the one that was shelved."""
_UNDELIVERED = (
    select(func.count(notices.c.target.distinct()))
    .where(notices.c.reference == handling.c.reference, notices.c.sent_s.is_(None))
    .where((notices.c.failures > 0) | notices.c.reported)
    .scalar_subquery()
)


def alert_list(now: datetime) -> Select[*tuple[Any, ...]]:
    state = case(
        (ENDED.is_not(None), "cleared"),
        (now < SHELVED_UNTIL, "shelved"),
        (handling.c.acknowledged.is_not(None), "acknowledged"),
        (handling.c.escalated, "escalated"),
        else_="raised",
    )
    columns = (
        *(handling.c.reference, alerts.c.device, deployments.c.site),
        *alerts.c["camera", "type", "severity"],
        *(state.label("state"), alerts.c.raised, ENDED.label("cleared")),
        *alerts.c["message", "metric", "value", "normal_low", "normal_high"],
        *handling.c["acknowledged", "acknowledged_by"],
        *(SHELVED_UNTIL.label("shelved_until"), deployments.c.timezone),
        *alerts.c["id", "time_in_doubt", "simulated"],
        _UNDELIVERED.label("undelivered"),
    )
    return select(*columns).select_from(ALERTS).order_by(alerts.c.raised, alerts.c.device, alerts.c.id)


def note_arrivals(connection: Connection, device: str, epoch: str, references: dict[str, str]) -> None:
    """Start handling the alerts with these ids and references, or look at them again."""
    if not references:
        return
    own = handling.c.device == device, handling.c.id.in_(references)
    was_critical = dict(connection.execute(select(handling.c.id, handling.c.critical).where(*own)).all())
    connection.execute(update(handling).where(*own).values(epoch=epoch, orphaned=None, settled=False))
    stored = select(alerts.c.id).filter_by(device=device, severity="critical").where(alerts.c.id.in_(references))
    critical = set(connection.execute(stored).scalars())
    new = [
        {"id": name, "reference": references[name], "critical": name in critical}
        for name in references.keys() - was_critical.keys()
    ]
    if new:
        connection.execute(handling.insert().values(device=device, epoch=epoch, escalated=False, settled=False), new)
    for name in critical:
        if not was_critical.get(name, True):
            _start_afresh(connection, {"device": device, "id": name})


def _start_afresh(connection: Connection, key: dict[str, str]) -> None:
    """What staff said of a warning is no answer to the critical alert that it has become."""
    now = utc_now()
    forgotten = dict.fromkeys(("told", "acknowledged", "acknowledged_by", "shelved_until", "shelved_by"))
    changes = forgotten | {"critical": True, "worsened": now, "escalated": False}
    connection.execute(update(handling).filter_by(**key).values(changes))
    _note(connection, key, "found it worse", "and made it critical", key["device"], now)


def close_orphans(connection: Connection, device: str, epoch: str, held: Sequence[str] | None, now: datetime) -> None:
    """An outbox that is gone, or an older copy that has not `held` an alert, can never clear it."""
    own = handling.c.device == device
    still_open = exists().where(alerts.c.device == device, alerts.c.id == handling.c.id, alerts.c.cleared.is_(None))
    unknown = handling.c.epoch != epoch if held is None else handling.c.id.not_in(held)
    gone = ~handling.c.settled, own, unknown, handling.c.epoch != CENTRE, handling.c.orphaned.is_(None), still_open
    closed = connection.execute(update(handling).where(*gone).values(orphaned=now).returning(handling.c.id)).scalars()
    note_change(connection, device, [f"alert/{name}/" for name in closed])


def accepted_normals(connection: Connection, device: str) -> dict[str, str]:
    query = select(camera_orders.c.camera, camera_orders.c.normal_token).filter_by(device=device)
    return {camera: token for camera, token in connection.execute(query) if token}


def acknowledge(connection: Connection, reference: str, by: str, now: datetime) -> Any:
    """The first to answer stays on record. Returns the alert's handling as it now stands."""
    key = _alert_key(connection, reference)
    first = update(handling).filter_by(**key, acknowledged=None).values(acknowledged=now, acknowledged_by=by)
    if connection.execute(first).rowcount:
        _note(connection, key, "acknowledged", "", by, now)
    return connection.execute(select(handling).filter_by(**key)).one()


def shelve(connection: Connection, what: str, until: datetime, by: str, now: datetime) -> None:
    """Silence one alert, or every alert of a `device/camera`, including those still to come."""
    if "/" in what:
        _order(connection, what, shelved=now, shelved_until=until, ordered_by=by)
    else:
        key = _alert_key(connection, what)
        connection.execute(update(handling).filter_by(**key).values(shelved_until=until, shelved_by=by))
        hours = (until - now).total_seconds() / 3600
        _note(connection, key, "shelved" if hours > 0 else "unshelved", f"for {hours:.3g} h" * (hours > 0), by, now)


def comment(connection: Connection, reference: str, text: str, by: str, now: datetime) -> None:
    _note(connection, _alert_key(connection, reference), "commented", text, by, now)


def _note(connection: Connection, key: dict[str, str], action: str, text: str, by: str, now: datetime) -> None:
    row = {"device": key["device"], "alert": key["id"], "id": secrets.token_hex(8)}
    connection.execute(notes.insert().values(**row, at=now, by=by, action=action, text=text))
    note_change(connection, key["device"], [f"alert/{key['id']}/"])


def accept_normal(connection: Connection, camera: str, by: str, now: datetime) -> None:
    _order(connection, camera, ["tank"], normal_token=secrets.token_hex(8), normal_accepted=now, ordered_by=by)


def _alert_key(connection: Connection, reference: str) -> dict[str, str]:
    rows = connection.execute(
        select(handling.c.device, handling.c.id).filter_by(reference=reference.strip().lower())
    ).all()
    if len(rows) != 1:
        raise InputError(f"{reference!r} names {len(rows)} alerts; `shoalwatch alerts list` shows each one's reference")
    return rows[0]._asdict()


def _order(connection: Connection, camera: str, profiles: Sequence[str] = ("reef", "tank"), **values: Any) -> None:
    query = select(deployments.c.device, deployments.c.camera).where(deployments.c.profile.in_(profiles))
    known = {f"{row.device}/{row.camera}": row._asdict() for row in connection.execute(query)}
    if camera not in known:
        hint = f"; the nearest is {nearest(camera, known)}" if known else ""
        raise InputError(f"no {' or '.join(profiles)} camera is called {camera!r}{hint}")
    if not connection.execute(update(camera_orders).filter_by(**known[camera]).values(values)).rowcount:
        connection.execute(camera_orders.insert().values(**known[camera], **values))
