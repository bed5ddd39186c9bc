"""When a file's first frame was taken, and how that is known."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path
from typing import get_args
from zoneinfo import ZoneInfo

from shoalwatch_agent.video import doubts
from shoalwatch_agent.video.named_days import DateOrder
from shoalwatch_agent.video.named_times import Named, named_time
from shoalwatch_agent.video.stated_times import LATEST_YEAR, Stated
from shoalwatch_sync.edge.clock_reading import Reading
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.records import TimeSource

_SAME_MOMENT = timedelta(minutes=3)
_LONGEST_FILE = timedelta(hours=2)
_EARLIEST_YEAR = 1901
_SOURCES_WORST_FIRST = get_args(TimeSource)[::-1]
_TRUST_WITHOUT_DOUBT = 6  # Any time that is not in doubt outranks all that are. Stored revisions hold this number.


@dataclass(frozen=True)
class StartTime:
    utc: datetime
    source: TimeSource
    in_doubt: bool
    local_zone: tzinfo | None
    """The zone that gives the site's wall clock, if that can be known."""
    reading: Reading | None = None
    """Of the clock that timed a live camera."""
    doubt: doubts.Doubt | None = None
    """Why a file's time is in doubt, and what would settle it."""

    def doubted(self, why: doubts.Doubt) -> "StartTime":
        return replace(self, in_doubt=True, doubt=why)

    @classmethod
    def live(cls, uptime_s: float, reading: Reading, timezone: str | None) -> "StartTime":
        zone = ZoneInfo(timezone) if timezone else None
        in_doubt = reading.state == "unconfirmed"
        return cls(reading.at(uptime_s), reading.source, in_doubt, local_zone=zone, reading=reading)

    def after(self, seconds: float) -> datetime:
        return self.utc + timedelta(seconds=round(seconds, 3))

    def local(self, seconds: float) -> datetime:
        """By the site's clock, or UTC where that is not known."""
        return self.after(seconds).astimezone(self.local_zone or UTC)

    @property
    def trust(self) -> int:
        """Higher for a better-founded time, so that a correction outranks the guess that it replaces."""
        rank = _SOURCES_WORST_FIRST.index(self.source)
        return rank if self.in_doubt else rank + _TRUST_WITHOUT_DOUBT


def parse_start(text: str) -> datetime:
    with suppress(ValueError):
        start = datetime.fromisoformat(text.strip())
        if _EARLIEST_YEAR <= start.year <= LATEST_YEAR:
            return start
    raise InputError(f"--start {text!r} is not a time; write it as 2024-06-01T09:30 or 2024-06-01T09:30+08:00")


def start_time(
    path: Path,
    stated: Stated | None,
    given: datetime | None,
    timezone: str | None,
    date_order: DateOrder | None = None,
    length_s: float = 0,
) -> StartTime:
    """From the option; else the name and folders; else what the file has `stated`; else whatever hint is left."""
    zone = ZoneInfo(timezone) if timezone else None
    if given:
        return _localised(given, "option", zone)
    named = named_time(path.absolute(), date_order)
    modified = datetime.fromtimestamp(int(path.stat().st_mtime), UTC)
    by_metadata = _by_metadata(stated, zone, modified - timedelta(seconds=length_s)) if stated else None
    if named and named.kind == "time":
        return _by_name(named, zone, by_metadata.utc if by_metadata else modified)
    if by_metadata:
        return by_metadata
    if named and named.kind == "perhaps a number":
        return _by_name(named, zone, modified)
    return StartTime(
        _guessed(modified, named, zone or UTC), "modified", in_doubt=True, local_zone=None, doubt=doubts.NO_TIME
    )


def _guessed(modified: datetime, named_day: Named | None, zone: tzinfo) -> datetime:
    """The file's own date; or noon, if its name gives some other day."""
    if not named_day:
        return modified
    if modified.astimezone(zone).date() in [reading.date() for reading in named_day.readings]:
        return modified
    return named_day.readings[0].replace(hour=12, tzinfo=zone).astimezone(UTC)


def _by_name(named: Named, zone: ZoneInfo | None, witness: datetime) -> StartTime:
    """The `witness` is another time that the file has. If it agrees with one reading, that settles a doubt."""
    readings = [_localised(time, "name", zone) for time in named.readings]
    if len(readings) == 1 and named.kind == "time":
        return readings[0]
    reach = timedelta(days=1) if named.kind == "time" else _LONGEST_FILE
    confirmed = [reading for reading in readings if abs(witness - reading.utc) < reach]
    if len(confirmed) == 1:
        return confirmed[0]
    return readings[0].doubted(doubts.WHICH_ORDER if named.kind == "time" else doubts.A_NUMBER)


def _by_metadata(stated: Stated, zone: ZoneInfo | None, began_by_its_date: datetime) -> StartTime:
    time = stated.time
    is_called_utc = time.utcoffset() == timedelta(0)
    if is_called_utc and zone and abs(time.replace(tzinfo=zone) - began_by_its_date) < _SAME_MOMENT:
        time = time.replace(tzinfo=None)  # The file's date shows that this camera too writes local time there.
    start = _localised(time, "metadata", zone)
    if time.tzinfo and is_called_utc:
        start = replace(start, local_zone=zone)
    return start.doubted(stated.doubt) if stated.doubt else start


def _localised(time: datetime, source: TimeSource, zone: ZoneInfo | None) -> StartTime:
    if time.tzinfo:
        return StartTime(time.astimezone(UTC), source, in_doubt=False, local_zone=zone or time.tzinfo)
    local = time.replace(tzinfo=zone or UTC)
    start = StartTime(local.astimezone(UTC), source, in_doubt=False, local_zone=local.tzinfo)
    if zone is None:
        return start.doubted(doubts.NO_ZONE)
    has_two_offsets = local.utcoffset() != local.replace(fold=1).utcoffset()
    return start.doubted(doubts.CLOCK_CHANGE) if has_two_offsets else start
