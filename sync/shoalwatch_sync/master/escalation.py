"""Deciding who is told what about each alert, and when."""

import time
from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Engine, select, update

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


def review(
    master: Engine, targets: Sequence[Target], escalate_after_s: float, now: datetime, explorer_url: str | None = None
) -> None:
    """Queue the notices that are due."""
    with writing(master) as connection:
        queue = queue_in(connection)
        for row in connection.execute(_UNSETTLED).all():
            occasion, changes = _next_step(row, timedelta(seconds=escalate_after_s), now)
            if occasion:
                alert = stored_record(connection, row.device, Alert, row.id)
                place = Place(row.device, row.site, row.timezone)
                can_recur = occasion in ("unanswered", "unshelved")
                again = f"/{row.told.replace(tzinfo=UTC).timestamp()}" if can_recur else ""
                notice = notice_for(alert, place, occasion, explorer_url, again)
                for target in _hearers(targets, alert, place, occasion, queue.targets_told(row.reference)):
                    queue.add(target, notice, time.time())
            if changes:
                connection.execute(update(handling).filter_by(device=row.device, id=row.id).values(changes))
                note_change(connection, row.device, [f"alert/{row.id}/"])


def _next_step(row: Any, patience: timedelta, now: datetime) -> tuple[Occasion | None, dict[str, Any]]:
    shelved = row.quiet_until is not None and row.quiet_until > now
    if row.ended and (shelved or row.orphaned):
        return None, {"settled": True}
    if row.ended:
        return "cleared" if row.told else "over", {"settled": True}
    if shelved:
        return None, {}
    if not row.told:
        return "worse" if row.worsened else "raised", {"told": now}
    if row.quiet_until and row.quiet_until > row.told:
        return "unshelved", {"told": now, "escalated": False}
    if not row.acknowledged and not row.escalated and now - row.told >= patience:
        return "unanswered", {"escalated": True}
    return None, {}


def _hearers(
    targets: Sequence[Target], alert: Alert, place: Place, occasion: Occasion, told_before: Collection[str]
) -> list[Target]:
    """Whoever has heard of an alert hears the rest of it."""
    places = place.site, place.device
    hearers = addressed(targets, alert.severity, places)
    hearers += [target for target in targets if target.key in told_before]
    if occasion == "unanswered":
        hearers += [target for target in targets if target.takes(alert.severity) and target.covers(places)]
    return hearers
