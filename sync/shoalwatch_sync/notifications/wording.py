"""What a notification says."""

import base64
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

from shoalwatch_sync.identities import alert_id_prefix, digest_of
from shoalwatch_sync.records import Alert

Occasion = Literal["raised", "worse", "cleared", "over", "unanswered", "unshelved"]
"""`over` is for an alert that was already cleared when it was first heard of."""

_HEADINGS = {
    "worse": "NOW CRITICAL",
    "cleared": "Cleared",
    "over": "Cleared",
    "unanswered": "NOBODY HAS ANSWERED",
    "unshelved": "STILL OPEN",
}
NOT_DELIVERED = "notice-undelivered"
"""The type of a device's alert about its own targets."""
_UNDELIVERED = "NOT DELIVERED: "
_TIME_FORMAT = "%a %d %b %H:%M %Z"
_LATE_S = 120
_MINUTE_S = 60
_HOUR_S = 3600
_DAY_S = 86400


class Notice(NamedTuple):
    key: str
    """The same news has the same key, and is sent once."""
    reference: str
    """The reference of its alert."""
    kind: str
    """It is critical, warning or cleared."""
    title: str
    body: str
    happened_s: float
    link: str | None
    snapshot: bytes | None = None


class Place(NamedTuple):
    device: str
    site: str | None = None
    timezone: str | None = None

    @property
    def names(self) -> list[str]:
        """Those by which a target's `sites` may choose it."""
        return [self.site, self.device] if self.site else [self.device]


def reference(device: str, alert_id: str) -> str:
    """A name for an alert that is short enough for staff to type."""
    return digest_of([device, alert_id])[:8]


def notice_for(
    alert: Alert, place: Place, occasion: Occasion, explorer_url: str | None = None, again: str = ""
) -> Notice:
    """`again` tells apart the notices of an occasion that can come more than once."""
    ended = alert.cleared if occasion in ("cleared", "over") else None
    name = reference(place.device, alert.id)
    link = f"{explorer_url.rstrip('/')}/alerts/{name}" if explorer_url else None
    lines = [alert.message, f"{_times(alert, ended, place)}. Alert {name}.", link]
    news = "cleared" if ended else occasion
    snapshot = None
    if alert.snapshot and occasion != "cleared":
        snapshot = base64.b64decode(alert.snapshot)
    return Notice(
        key=f"{place.device}/{alert.id}/{news}{again}",
        reference=name,
        kind="cleared" if ended else alert.severity,
        title=_title(alert, place, occasion),
        body="\n".join(line for line in lines if line),
        happened_s=(ended or alert.raised).timestamp(),
        link=link,
        snapshot=snapshot,
    )


def _title(alert: Alert, place: Place, occasion: Occasion) -> str:
    heading = _HEADINGS.get(occasion, alert.severity.upper())
    site = place.site or place.device
    camera = alert.camera or place.device
    where = site if site == camera else f"{site}, {camera}"
    title = f"{heading}: {alert.type.replace('-', ' ')} at {where}"
    if alert.simulated:
        title = f"[simulated] {title}"
    return "".join(character for character in title if character.isprintable())


def _times(alert: Alert, ended: datetime | None, place: Place) -> str:
    """When the alert began and ended, by the site's clock."""
    zone = ZoneInfo(place.timezone or "UTC")
    times = f"Began {alert.raised.astimezone(zone):{_TIME_FORMAT}}"
    if ended:
        times += f", ended {ended.astimezone(zone):{_TIME_FORMAT}}"
    if alert.time_in_doubt:
        times += " (clock in doubt)"
    return times


def undelivered(notice: Notice, target_name: str) -> Notice:
    """The notice that tells the other targets that one has not taken this."""
    return notice._replace(
        key=f"{notice.key}/not at {target_name}",
        title=_UNDELIVERED + notice.title,
        body=f"The {target_name} has not taken this, so the people behind it do not know.\n{notice.body}",
    )


def is_about_delivery(notice: Notice) -> bool:
    return notice.title.startswith(_UNDELIVERED) or f"/{alert_id_prefix(NOT_DELIVERED)}" in notice.key


def any_critical(notices: Iterable[Notice]) -> bool:
    return any(notice.kind == "critical" for notice in notices)


def with_age(notice: Notice, now_s: float) -> str:
    """The body, with a warning in front if the news is old."""
    age_s = now_s - notice.happened_s
    if age_s < _LATE_S:
        return notice.body
    if age_s < 2 * _HOUR_S:
        age = f"{age_s / _MINUTE_S:.0f} minutes"
    elif age_s < 2 * _DAY_S:
        age = f"{age_s / _HOUR_S:.0f} hours"
    else:
        age = f"{age_s / _DAY_S:.0f} days"
    return f"This happened {age} ago.\n{notice.body}"


def one_line(notice: Notice) -> str:
    pointer = notice.link or f"Alert {notice.reference}."
    return f"{notice.title}. {pointer}"


def in_digest(notice: Notice, now_s: float) -> str:
    """A critical alert is given in full."""
    if notice.kind == "critical":
        return f"{notice.title}\n{with_age(notice, now_s)}\n"
    return one_line(notice)


def digest_title(notices: Sequence[Notice]) -> str:
    title = f"{len(notices)} alert notices"
    critical = [notice for notice in notices if notice.kind == "critical"]
    if critical:
        title += f", {len(critical)} CRITICAL"
    return title
