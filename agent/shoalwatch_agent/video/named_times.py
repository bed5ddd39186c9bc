"""Times as cameras and recorders write them into the names of files and folders."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from pathlib import PurePath
from typing import Literal, NamedTuple

DateOrder = Literal["dmy", "mdy", "ymd"]

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}}"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_DAY_FORMS = [
    re.compile(rf"(?<!\d){form}", re.IGNORECASE)
    for form in (
        rf"{_YEAR}[-_.y]?(?P<month>\d\d)[-_.m]?(?P<day>\d\d)",
        rf"{_YEAR}[-_.](?P<month>\d\d?)[-_.](?P<day>\d\d?)(?!\d)",
        rf"{_YEAR}[-_. ]?{_MONTH}[-_. ]?(?P<day>\d\d?)",
        rf"(?P<day>\d\d?)[-_. ]?{_MONTH}[-_., ]{{0,2}}{_YEAR}",
        rf"(?<![a-z]){_MONTH}[-_. ]?(?P<day>\d\d?)[-_., ]{{1,2}}{_YEAR}",
        rf"(?P<first>\d\d?)[-_. ](?P<second>\d\d?)[-_. ]{_YEAR}",
        rf"(?P<first>\d\d)(?P<second>\d\d){_YEAR}",
    )
]
_SHORT_DAY = re.compile(r"(?<![\d])(\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?=[-_ T]+\d\d[-_.:]?\d\d[-_.:]?\d\d(?!\d))")
_CLOCK = r"""
    (?P<hour>\d\d|\d(?=[.:h])) (?P<gap>[-_.:h]?) (?P<minute>[0-5]\d)
    (?: (?P<second>[0-5]\d)(?:\d{3})? | [-_.:m](?P<parted_second>[0-5]\d)(?:\d{3})? (?![b-oq-rtv-y]|a(?!m)|p(?!m)) )?
    (?!\d) (?:[.,]\d{1,6}(?=Z|[-+]\d\d:|\+\d{4}))?
    (?:[-_ ]?(?P<half>[AP])M(?![a-z]))?
    (?: (?:[-_ ]?(?:GMT|UTC)(?=[-+]\d)|(?=\+\d{4}|[-+]\d\d:\d\d))
        (?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?(?!\d)
      | (?P<utc>Z|[-_ ]?(?:UTC|GMT))(?![a-z]) )?
"""
_AFTER_A_DAY = re.compile(rf"(?:[ ]at[ ]|[-_,. T]{{0,3}}){_CLOCK}", re.IGNORECASE | re.VERBOSE)
_BY_ITSELF = re.compile(rf"(?<![a-z\d]){_CLOCK}", re.IGNORECASE | re.VERBOSE)
_MINUTE = re.compile(r"([0-5]\d)(?:[-_.m]([0-5]\d))?(?!\d)", re.IGNORECASE)
_HOUR_AFTER_A_DAY = re.compile(r"[-_d/]?(?:[^/]*/)*?([01]\d|2[0-3])h?(?:/|$)", re.IGNORECASE)
_UNIX_TIME = re.compile(r"(?<!\d)(1[2-9]\d{8})(?:\d{3})?(?!\d)")
_NESTED_DAY = re.compile(r"(?<!\d)((?:19|20)\d\d)[-/]?(\d\d)/(\d\d)(?=/|$)")
_FRIGATE = re.compile(r"recordings/\d{4}-\d\d-\d\d/\d\d/[^/]+$")  # It names its recordings by UTC.
_FOLDERS_READ = 6


class Named(NamedTuple):
    readings: list[datetime]
    """There are several where the order of day, month and year is not known. The likeliest is first."""
    kind: Literal["time", "perhaps a number", "day"]


def named_time(path: PurePath, order: DateOrder | None = None) -> Named | None:
    """From the file's name, with its folders for whatever that lacks."""
    stem = path.stem
    for days, end in _days_in(stem, order):
        clock = _AFTER_A_DAY.match(stem, end)
        found = clock and _on(days, clock, UTC if stem.startswith("PXL_") else None)  # Pixel phones write UTC.
        if found:
            return found
    folders = "/".join(path.parent.parts[-_FOLDERS_READ:])
    return _in_pieces(stem, folders, order) or _loosely(stem, order) or _day_only(stem, folders, order)


def _in_pieces(stem: str, folders: str, order: DateOrder | None) -> Named | None:
    """As in `2024-06-01/09-30-15.mp4`, `20240601/09/30.mp4` and `20240601_cam2_093015.mp4`."""
    own = next(_whole_days_in(stem, order), None)
    days, rest_of_folders = (own[0], "") if own else _day_of_folders(folders, order)
    if not days:
        return None
    hour = _HOUR_AFTER_A_DAY.match(rest_of_folders)
    for clock in _BY_ITSELF.finditer(stem, own[1] if own else 0):
        has_seconds = clock["second"] or clock["parted_second"]
        is_the_whole_name = clock[0] == stem and not hour
        found = (has_seconds or is_the_whole_name) and _on(days, clock, None)
        if found:
            return found._replace(kind="perhaps a number") if clock[0].startswith("00") and not clock["gap"] else found
    minute = _MINUTE.match(stem)
    if hour and minute:
        moment = time(
            int(hour[1]), int(minute[1]), int(minute[2] or 0), tzinfo=UTC if _FRIGATE.search(folders) else None
        )
        return Named([datetime.combine(day, moment) for day in days], "time")
    return None


def _loosely(stem: str, order: DateOrder | None) -> Named | None:
    """A year of two digits, or Unix time. Either may be a serial number."""
    short = _SHORT_DAY.search(stem)
    clock = short and _AFTER_A_DAY.match(stem, short.end())
    if short and clock:
        first, second, third = map(int, short.groups())
        orders = {"ymd": (first, second, third), "dmy": (third, second, first), "mdy": (third, first, second)}
        days = _valid([(2000 + y, m, d) for name, (y, m, d) in orders.items() if order in (None, name)])
        found = _on(days, clock, None)
        if found:
            return found if order else found._replace(kind="perhaps a number")
    seconds = _UNIX_TIME.search(stem)
    return Named([datetime.fromtimestamp(int(seconds[1]), UTC)], "perhaps a number") if seconds else None


def _day_only(stem: str, folders: str, order: DateOrder | None) -> Named | None:
    days = next(_whole_days_in(stem, order), _day_of_folders(folders, order))[0]
    return Named([datetime.combine(day, time.min) for day in days], "day") if days else None


def _day_of_folders(folders: str, order: DateOrder | None) -> tuple[list[date], str]:
    """The innermost, and what follows it."""
    flat = _NESTED_DAY.sub(r"\1-\2-\3", folders)
    found = [(end, days) for days, end in _days_in(flat, order) if not re.match(r"\d(?!\d(/|$))", flat[end:])]
    end, days = max(found, default=(0, []))
    return days, flat[end:]


def _whole_days_in(text: str, order: DateOrder | None) -> Iterator[tuple[list[date], int]]:
    return ((days, end) for days, end in _days_in(text, order) if not text[end : end + 1].isdigit())


def _days_in(text: str, order: DateOrder | None) -> Iterator[tuple[list[date], int]]:
    """Each date's possible readings, and where it ends."""
    for form in _DAY_FORMS:
        for match in form.finditer(text):
            parts = match.groupdict()
            year = int(parts["year"])
            if "first" in parts:
                first, second = int(parts["first"]), int(parts["second"])
                both = _valid([(year, second, first), (year, first, second)])
                days = {"dmy": both[:1], "mdy": both[-1:]}.get(order or "", both)
            else:
                month = parts["month"].lower()
                days = _valid([(year, _MONTHS.index(month) + 1 if month in _MONTHS else int(month), int(parts["day"]))])
            if days:
                yield days, match.end()


def _valid(candidates: list[tuple[int, int, int]]) -> list[date]:
    days = []
    for candidate in dict.fromkeys(candidates):
        with suppress(ValueError):
            days.append(date(*candidate))
    return days


def _on(days: list[date], clock: re.Match[str], zone: tzinfo | None) -> Named | None:
    hour, minute = int(clock["hour"]), int(clock["minute"])
    second = clock["second"] or clock["parted_second"]
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"].upper() == "P" else 0)
    if hour > 23 or not days or int(clock["hours"] or 0) > 14:
        return None
    if clock["sign"]:
        offset = timedelta(hours=int(clock["hours"]), minutes=int(clock["minutes"] or 0))
        zone = timezone(offset if clock["sign"] == "+" else -offset)
    elif clock["utc"]:
        zone = UTC
    moment = time(hour, minute, int(second or 0), tzinfo=zone)
    is_parted_from_its_day = not clock[0][0].isdigit() and clock[0][0] != "T"
    like_a_counter = is_parted_from_its_day and not (hour or second or clock["gap"] or zone) and minute % 10 != 0
    return Named([datetime.combine(day, moment) for day in days], "perhaps a number" if like_a_counter else "time")
