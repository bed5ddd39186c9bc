"""When a file's first frame was taken, and how that is known."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path
from typing import get_args
from zoneinfo import ZoneInfo

from shoalwatch_sync.clock_reading import Reading
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.records import TimeSource

_IN_A_NAME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?:[-_ T]| at )?"
    r"(\d\d)[-_.:h]?(\d\d)(?:[-_.:m]?(\d\d)(?:\d{3})?)?(?!\d)"
    r"(?: ?([AP]M)\b|(Z|[-_ ]?UTC)(?![a-z])|(\+\d\d:?\d\d)(?!\d))?",
    re.IGNORECASE,
)
_EARLIEST_YEAR = 1990  # Cameras without a clock write 1904 or 1970.


@dataclass(frozen=True)
class StartTime:
    utc: datetime
    source: TimeSource
    in_doubt: bool
    local_zone: tzinfo | None
    """The zone that gives the site's wall clock, if that can be known."""
    reading: Reading | None = None
    """Of the clock that timed a live camera."""

    @classmethod
    def live(cls, uptime_s: float, reading: Reading, timezone: str | None) -> "StartTime":
        zone = ZoneInfo(timezone) if timezone else None
        return cls(reading.at(uptime_s), reading.source, reading.state == "unconfirmed", zone, reading)

    def after(self, seconds: float) -> datetime:
        return self.utc + timedelta(seconds=round(seconds, 3))

    def local(self, seconds: float) -> datetime:
        """By the site's clock, or UTC where that is not known."""
        return self.after(seconds).astimezone(self.local_zone or UTC)

    @property
    def trust(self) -> int:
        """Higher for a better-founded time, so that a correction outranks the guess that it replaces."""
        return get_args(TimeSource)[::-1].index(self.source) + 6 * (not self.in_doubt)


def parse_start(text: str) -> datetime:
    with suppress(ValueError):
        if 1901 <= (start := datetime.fromisoformat(text.strip())).year <= 3000:
            return start
    raise InputError(f"--start {text!r} is not a time; write it as 2024-06-01T09:30 or 2024-06-01T09:30+08:00")


def start_time(path: Path, created: str | None, given: datetime | None, timezone: str | None) -> StartTime:
    """From the option, else the name, else the metadata's `created`, else the file's date."""
    zone = ZoneInfo(timezone) if timezone else None
    if given:
        return _localised(given, "option", zone)
    if named := time_in_name(path.stem):
        return _localised(named, "name", zone)
    with suppress(ValueError):
        if _EARLIEST_YEAR <= (stated := datetime.fromisoformat(created or "")).year <= 3000:
            return (
                StartTime(stated.astimezone(UTC), "metadata", False, zone)
                if stated.tzinfo
                else _localised(stated, "metadata", zone)
            )
    return StartTime(datetime.fromtimestamp(int(path.stat().st_mtime), UTC), "modified", True, None)


def _localised(time: datetime, source: TimeSource, zone: ZoneInfo | None) -> StartTime:
    if time.tzinfo:
        return StartTime(time.astimezone(UTC), source, False, zone or time.tzinfo)
    local = time.replace(tzinfo=zone or UTC)
    at_clock_change = local.utcoffset() != local.replace(fold=1).utcoffset()
    return StartTime(local.astimezone(UTC), source, zone is None or at_clock_change, local.tzinfo)


def time_in_name(name: str) -> datetime | None:
    for match in _IN_A_NAME.finditer(name):
        year, month, day, hour, minute, second, half, utc, offset = match.groups("")
        if half:
            hour = f"{int(hour) % 12 + 12 * (half.upper() == 'PM'):02}"
        with suppress(ValueError):
            return datetime.fromisoformat(
                f"{year}-{month}-{day}T{hour}:{minute}:{second or '00'}{'Z' if utc else offset}"
            )
    return None
