"""What a notification says."""

import base64
from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

from shoalwatch_sync.identities import digest_of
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
_LATE_S = 120


class Notice(NamedTuple):
    key: str
    """The same news has the same key, and is sent once."""
    reference: str
    """Of its alert."""
    kind: str
    """critical, warning or cleared."""
    title: str
    body: str
    happened_s: float
    link: str | None
    snapshot: bytes | None = None


class Place(NamedTuple):
    device: str
    site: str | None = None
    timezone: str | None = None


def reference(device: str, alert_id: str) -> str:
    """Short enough for staff to type."""
    return digest_of([device, alert_id])[:8]


def notice_for(
    alert: Alert, place: Place, occasion: Occasion, explorer_url: str | None = None, again: str = ""
) -> Notice:
    """`again` tells apart the notices of an occasion that can come more than once."""

    def when(time: datetime) -> str:
        return f"{time.astimezone(ZoneInfo(place.timezone or 'UTC')):%a %d %b %H:%M %Z}"

    ended = alert.cleared if occasion in ("cleared", "over") else None
    where = ", ".join(dict.fromkeys([place.site or place.device, alert.camera or place.device]))
    title = f"{_HEADINGS.get(occasion, alert.severity.upper())}: {alert.type.replace('-', ' ')} at {where}"
    if alert.simulated:
        title = f"[simulated] {title}"
    times = f"Began {when(alert.raised)}"
    if ended:
        times += f", ended {when(ended)}"
    if alert.time_in_doubt:
        times += " (clock in doubt)"
    name = reference(place.device, alert.id)
    link = f"{explorer_url.rstrip('/')}/alerts/{name}" if explorer_url else None
    return Notice(
        key=f"{place.device}/{alert.id}/{'cleared' if ended else occasion}{again}",
        reference=name,
        kind="cleared" if ended else alert.severity,
        title="".join(filter(str.isprintable, title)),
        body="\n".join(filter(None, [alert.message, f"{times}. Alert {name}.", link])),
        happened_s=(ended or alert.raised).timestamp(),
        link=link,
        snapshot=base64.b64decode(alert.snapshot) if alert.snapshot and occasion != "cleared" else None,
    )


def undelivered(notice: Notice, target_name: str) -> Notice:
    """For the other targets."""
    return notice._replace(
        key=f"{notice.key}/not at {target_name}",
        title=_UNDELIVERED + notice.title,
        body=f"The {target_name} has not taken this, so the people behind it do not know.\n{notice.body}",
    )


def is_about_delivery(notice: Notice) -> bool:
    return notice.title.startswith(_UNDELIVERED) or f"/{NOT_DELIVERED}-" in notice.key


def with_age(notice: Notice, now_s: float) -> str:
    """The body, with a warning in front if the news is old."""
    age_s = now_s - notice.happened_s
    if age_s < _LATE_S:
        return notice.body
    if age_s < 2 * 3600:
        age = f"{age_s / 60:.0f} minutes"
    elif age_s < 2 * 86400:
        age = f"{age_s / 3600:.0f} hours"
    else:
        age = f"{age_s / 86400:.0f} days"
    return f"This happened {age} ago.\n{notice.body}"


def one_line(notice: Notice) -> str:
    return f"{notice.title}. {notice.link or f'Alert {notice.reference}.'}"


def in_digest(notice: Notice, now_s: float) -> str:
    """A critical alert is given in full."""
    return f"{notice.title}\n{with_age(notice, now_s)}\n" if notice.kind == "critical" else one_line(notice)


def digest_title(notices: Sequence[Notice]) -> str:
    critical = sum(notice.kind == "critical" for notice in notices)
    return f"{len(notices)} alert notices" + (f", {critical} CRITICAL" if critical else "")
