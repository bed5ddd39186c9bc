"""Times as cameras and recorders write them into the names of files and folders."""

import re
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from pathlib import PurePath
from typing import Literal, NamedTuple

from shoalwatch_agent.video.named_days import DateOrder, day_of_folders, days_in, short_year_day_in, whole_day_in

_CLOCK = r"""
    (?P<hour>\d\d|\d(?=[.:h])) (?P<gap>[-_.:h]?) (?P<minute>[0-5]\d)
    # Seconds, perhaps with milliseconds. After a gap, they may not run on into a word, as in 1450-12cc.
    (?: (?P<second>[0-5]\d)(?:\d{3})? | [-_.:m](?P<parted_second>[0-5]\d)(?:\d{3})? (?![b-oq-rtv-y]|a(?!m)|p(?!m)) )?
    # A fraction of a second, if a zone follows it.
    (?!\d) (?:[.,]\d{1,6}(?=Z|[-+]\d\d:|\+\d{4}))?
    (?:[-_ ]?(?P<half>[AP])M(?![a-z]))?
    # An offset, as in GMT+2, +0800 and -04:00; or else UTC itself.
    (?: (?:[-_ ]?(?:GMT|UTC)(?=[-+]\d)|(?=\+\d{4}|[-+]\d\d:\d\d))
        (?P<sign>[-+])(?P<offset_hours>\d\d?):?(?P<offset_minutes>\d\d)?(?!\d)
      | (?P<utc>Z|[-_ ]?(?:UTC|GMT))(?![a-z]) )?
"""
_CLOCK_AFTER_A_DAY = re.compile(rf"(?:[ ]at[ ]|[-_,. T]{{0,3}}){_CLOCK}", re.IGNORECASE | re.VERBOSE)
_CLOCK_BY_ITSELF = re.compile(rf"(?<![a-z\d]){_CLOCK}", re.IGNORECASE | re.VERBOSE)
_MINUTE = re.compile(r"(?P<minute>[0-5]\d)(?:[-_.m](?P<second>[0-5]\d))?(?!\d)", re.IGNORECASE)
_HOUR_AFTER_A_DAY = re.compile(r"[-_d/]?(?:[^/]*/)*?(?P<hour>[01]\d|2[0-3])h?(?:/|$)", re.IGNORECASE)
_UNIX_TIME = re.compile(r"(?<!\d)(?P<seconds>1[2-9]\d{8})(?:\d{3})?(?!\d)")
_FRIGATE = re.compile(r"recordings/\d{4}-\d\d-\d\d/\d\d/[^/]+$")  # It names its recordings by UTC.
_FOLDERS_READ = 6
_LARGEST_OFFSET_H = 14


class Named(NamedTuple):
    readings: list[datetime]
    """There are several where the order of day, month and year is not known. The likeliest is first."""
    kind: Literal["time", "perhaps a number", "day"]

    def doubted(self) -> "Named":
        return self._replace(kind="perhaps a number")


def named_time(path: PurePath, order: DateOrder | None = None) -> Named | None:
    """From the file's name, with its folders for whatever that lacks."""
    stem = path.stem
    folders = "/".join(path.parent.parts[-_FOLDERS_READ:])
    return (
        _in_one_piece(stem, order)
        or _in_pieces(stem, folders, order)
        or _with_a_short_year(stem, order)
        or _as_unix_time(stem)
        or _day_only(stem, folders, order)
    )


def _in_one_piece(stem: str, order: DateOrder | None) -> Named | None:
    """As in `20240601_093015.mp4`."""
    zone = UTC if stem.startswith("PXL_") else None  # Pixel phones write UTC.
    for day in days_in(stem, order):
        clock = _CLOCK_AFTER_A_DAY.match(stem, day.end)
        found = _combined(day.readings, clock, zone) if clock else None
        if found:
            return found
    return None


def _in_pieces(stem: str, folders: str, order: DateOrder | None) -> Named | None:
    """As in `2024-06-01/09-30-15.mp4`, `20240601/09/30.mp4` and `20240601_cam2_093015.mp4`."""
    own_day = whole_day_in(stem, order)
    if own_day:
        return _with_a_separate_clock(own_day.readings, stem, own_day.end, may_be_the_whole_name=False)
    days, rest_of_folders = day_of_folders(folders, order)
    if not days:
        return None
    hour = _HOUR_AFTER_A_DAY.match(rest_of_folders)
    found = _with_a_separate_clock(days, stem, 0, may_be_the_whole_name=not hour)
    if found:
        return found
    minute = _MINUTE.match(stem)
    if not hour or not minute:
        return None
    zone = UTC if _FRIGATE.search(folders) else None
    moment = time(int(hour["hour"]), int(minute["minute"]), int(minute["second"] or 0), tzinfo=zone)
    return Named(_on_each(days, moment), "time")


def _with_a_separate_clock(days: list[date], stem: str, start: int, *, may_be_the_whole_name: bool) -> Named | None:
    """Away from its date, a time of day needs its seconds, unless the name holds nothing else."""
    for clock in _CLOCK_BY_ITSELF.finditer(stem, start):
        is_the_whole_name = may_be_the_whole_name and clock[0] == stem
        if not _second_of(clock) and not is_the_whole_name:
            continue
        found = _combined(days, clock)
        if found:
            is_like_a_counter = clock[0].startswith("00") and not clock["gap"]  # As in 000012.jpg.
            return found.doubted() if is_like_a_counter else found
    return None


def _with_a_short_year(stem: str, order: DateOrder | None) -> Named | None:
    """It may be a serial number, unless the user has said in which order dates are written."""
    day = short_year_day_in(stem, order)
    if not day:
        return None
    clock = _CLOCK_AFTER_A_DAY.match(stem, day.end)
    found = _combined(day.readings, clock) if clock else None
    return found.doubted() if found and not order else found


def _as_unix_time(stem: str) -> Named | None:
    match = _UNIX_TIME.search(stem)
    if not match:
        return None
    return Named([datetime.fromtimestamp(int(match["seconds"]), UTC)], "perhaps a number")


def _day_only(stem: str, folders: str, order: DateOrder | None) -> Named | None:
    days, _ = whole_day_in(stem, order) or day_of_folders(folders, order)
    return Named(_on_each(days, time.min), "day") if days else None


def _combined(days: list[date], clock: re.Match[str], usual_zone: tzinfo | None = None) -> Named | None:
    """None if there is no such time of day."""
    hour = _hour_of(clock)
    if hour > 23 or int(clock["offset_hours"] or 0) > _LARGEST_OFFSET_H:
        return None
    moment = time(hour, int(clock["minute"]), int(_second_of(clock) or 0), tzinfo=_zone_of(clock) or usual_zone)
    found = Named(_on_each(days, moment), "time")
    return found.doubted() if _is_like_a_counter(clock, moment) else found


def _is_like_a_counter(clock: re.Match[str], moment: time) -> bool:
    """As in `DSC_20240601_0007`: four bare digits, apart from the date, that give an odd minute after midnight."""
    first_character = clock[0][0]
    if first_character.isdigit() or first_character == "T":
        return False
    if clock["gap"] or _second_of(clock) or moment.tzinfo:
        return False
    return moment.hour == 0 and moment.minute % 10 != 0


def _hour_of(clock: re.Match[str]) -> int:
    hour = int(clock["hour"])
    if not clock["half"]:
        return hour
    return hour % 12 + (12 if clock["half"].upper() == "P" else 0)


def _second_of(clock: re.Match[str]) -> str | None:
    return clock["second"] or clock["parted_second"]


def _zone_of(clock: re.Match[str]) -> tzinfo | None:
    if clock["sign"]:
        offset = timedelta(hours=int(clock["offset_hours"]), minutes=int(clock["offset_minutes"] or 0))
        return timezone(offset if clock["sign"] == "+" else -offset)
    return UTC if clock["utc"] else None


def _on_each(days: list[date], moment: time) -> list[datetime]:
    return [datetime.combine(day, moment) for day in days]
