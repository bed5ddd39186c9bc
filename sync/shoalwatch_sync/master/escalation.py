"""Deciding who is told what about each alert, and when."""

import time
from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, Engine, select, update

from shoalwatch_sync.identities import identity_of
from shoalwatch_sync.master.database import writing
from shoalwatch_sync.master.handling import ALERTS, ENDED, SHELVED_UNTIL
from shoalwatch_sync.master.notices import queue_in
from shoalwatch_sync.master.rows import note_change, stored_record
from shoalwatch_sync.master.tables import alerts, deployments, handling
from shoalwatch_sync.notifications.targets import Target, addressed
from shoalwatch_sync.notifications.wording import Occasion, Place, notice_for
from shoalwatch_sync.records import Alert

_UNSETTLED = (
    select(handling, ENDED.label("ended"), SHELVED_UNTIL.label("quiet_until"), *deployments.c["site", "timezone"])
    .select_from(ALERTS)
    .where(~handling.c.settled)
    .order_by(alerts.c.raised)
)


class _Step(NamedTuple):
    occasion: Occasion | None
    """What people are told, if anything."""
    changes: dict[str, Any]
    """What changes in the alert's row of `handling`."""


def queue_due_notices(
    master: Engine, targets: Sequence[Target], escalate_after_s: float, now: datetime, explorer_url: str | None = None
) -> None:
    """Queue the notices that are due."""
    patience = timedelta(seconds=escalate_after_s)
    with writing(master) as connection:
        for row in connection.execute(_UNSETTLED).all():
            step = _next_step(row, patience, now)
            if step is None:
                continue
            if step.occasion:
                _queue_notices(connection, row, step.occasion, targets, explorer_url)
            connection.execute(update(handling).filter_by(device=row.device, id=row.id).values(step.changes))
            note_change(connection, row.device, [identity_of("alert", row.id)])


def _next_step(row: Any, patience: timedelta, now: datetime) -> _Step | None:
    is_shelved = row.quiet_until is not None and row.quiet_until > now
    if row.ended and (is_shelved or row.orphaned):
        return _Step(None, {"settled": True})
    if row.ended:
        return _Step("cleared" if row.told else "over", {"settled": True})
    if is_shelved:
        return None
    if not row.told:
        return _Step("worse" if row.worsened else "raised", {"told": now})
    if row.quiet_until and row.quiet_until > row.told:
        return _Step("unshelved", {"told": now, "escalated": False})
    if not row.acknowledged and not row.escalated and now - row.told >= patience:
        return _Step("unanswered", {"escalated": True})
    return None


def _queue_notices(
    connection: Connection, row: Any, occasion: Occasion, targets: Sequence[Target], explorer_url: str | None
) -> None:
    alert = stored_record(connection, row.device, Alert, row.id)
    place = Place(row.device, row.site, row.timezone)
    again = ""
    if occasion in ("unanswered", "unshelved"):  # These can recur, each time after the alert has been told anew.
        again = f"/{row.told.replace(tzinfo=UTC).timestamp()}"
    notice = notice_for(alert, place, occasion, explorer_url, again)
    queue = queue_in(connection)
    for target in _hearers(targets, alert, place, occasion, told_before=queue.targets_told(row.reference)):
        queue.add(target, notice, time.time())


def _hearers(
    targets: Sequence[Target], alert: Alert, place: Place, occasion: Occasion, told_before: Collection[str]
) -> list[Target]:
    """Whoever has heard of an alert hears the rest of it. The queue passes over a target that is listed twice."""
    hearers = addressed(targets, alert.severity, place.names)
    hearers += [target for target in targets if target.key in told_before]
    if occasion == "unanswered":
        hearers += [target for target in targets if target.takes(alert.severity) and target.covers(place.names)]
    return hearers
