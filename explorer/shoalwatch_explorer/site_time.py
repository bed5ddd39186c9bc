"""Times on a site's own clock. The master stores UTC without a zone, and a site that names no zone keeps UTC."""

from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo


def to_local(utc: datetime, zone: str | None) -> datetime:
    return utc.replace(tzinfo=UTC).astimezone(ZoneInfo(zone or "UTC"))


def time_in_words(utc: datetime | None, zone: str | None) -> str | None:
    """Pages print this as it is, so the browser's own zone never comes into it."""
    if utc is None:
        return None
    return f"{to_local(utc, zone):%a %d %b %Y, %H:%M %Z}"


def time_on_axis(utc: datetime, zone: str | None) -> str:
    """For a chart, which is given no zone so that it shows the site's clock."""
    return to_local(utc, zone).replace(tzinfo=None).isoformat(" ", "seconds")


def time_with_offset(utc: datetime, zone: str | None) -> str:
    """In ISO 8601."""
    return to_local(utc, zone).isoformat(timespec="seconds")


def span_of_days(first: date, last: date, zone: str | None) -> tuple[datetime, datetime]:
    """In UTC, the midnights at which the site's first day begins and its last day ends."""
    start = datetime.combine(first, time.min)
    end = datetime.combine(last + timedelta(days=1), time.min)
    return _to_utc(start, zone), _to_utc(end, zone)


def _to_utc(local: datetime, zone: str | None) -> datetime:
    return local.replace(tzinfo=ZoneInfo(zone or "UTC")).astimezone(UTC).replace(tzinfo=None)


def each_day(first: date, last: date) -> list[date]:
    """Both are included."""
    return [first + timedelta(days=step) for step in range((last - first).days + 1)]
