"""Dates as cameras and people write them into the names of files and folders."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from typing import Literal, NamedTuple

DateOrder = Literal["dmy", "mdy", "ymd"]

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}}"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_FORMS = [
    re.compile(rf"(?<!\d){form}", re.IGNORECASE)
    for form in (
        rf"{_YEAR}[-_.y]?(?P<month>\d\d)[-_.m]?(?P<day>\d\d)",  # 20240601, 2024-06-01, 2024Y06M01
        rf"{_YEAR}[-_.](?P<month>\d\d?)[-_.](?P<day>\d\d?)(?!\d)",  # 2024-6-1
        rf"{_YEAR}[-_. ]?{_MONTH}[-_. ]?(?P<day>\d\d?)",  # 2024 Jun 1
        rf"(?P<day>\d\d?)[-_. ]?{_MONTH}[-_., ]{{0,2}}{_YEAR}",  # 1 Jun 2024
        rf"(?<![a-z]){_MONTH}[-_. ]?(?P<day>\d\d?)[-_., ]{{1,2}}{_YEAR}",  # June 1, 2024
        rf"(?P<first>\d\d?)[-_. ](?P<second>\d\d?)[-_. ]{_YEAR}",  # 1.6.2024, 6-1-2024
        rf"(?P<first>\d\d)(?P<second>\d\d){_YEAR}",  # 01062024
    )
]
# As in 240601_093015. Only the time of day that follows tells it from any other six digits.
_SHORT_YEAR_FORM = re.compile(r"(?<![\d])(\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?=[-_ T]+\d\d[-_.:]?\d\d[-_.:]?\d\d(?!\d))")
_CENTURY = 2000
_NESTED_FOLDERS = re.compile(r"(?<!\d)((?:19|20)\d\d)[-/]?(\d\d)/(\d\d)(?=/|$)")  # 2024/06/01
_DIGITS_BUT_NO_HOUR = re.compile(r"\d(?!\d(/|$))")  # The folder 2024060109 is a day and an hour.


class NamedDay(NamedTuple):
    readings: list[date]
    """There are several where the order of day, month and year is not known."""
    end: int
    """The index in its text of what follows it."""


def days_in(text: str, order: DateOrder | None) -> Iterator[NamedDay]:
    """Those with a year of four digits, the least ambiguous forms first."""
    for form in _FORMS:
        for match in form.finditer(text):
            readings = _readings(match.groupdict(), order)
            if readings:
                yield NamedDay(readings, match.end())


def whole_day_in(text: str, order: DateOrder | None) -> NamedDay | None:
    """The first that is not merely the start of a longer number."""
    for day in days_in(text, order):
        if not text[day.end : day.end + 1].isdigit():
            return day
    return None


def short_year_day_in(text: str, order: DateOrder | None) -> NamedDay | None:
    match = _SHORT_YEAR_FORM.search(text)
    if not match:
        return None
    first, second, third = map(int, match.groups())
    by_order = {
        "ymd": (_CENTURY + first, second, third),
        "dmy": (_CENTURY + third, second, first),
        "mdy": (_CENTURY + third, first, second),
    }
    readings = _valid([by_order[order]] if order else list(by_order.values()))
    return NamedDay(readings, match.end()) if readings else None


def day_of_folders(folders: str, order: DateOrder | None) -> tuple[list[date], str]:
    """The readings of the innermost date, if there is one, and the rest of the path."""
    flat = _NESTED_FOLDERS.sub(r"\1-\2-\3", folders)
    days = [day for day in days_in(flat, order) if not _DIGITS_BUT_NO_HOUR.match(flat, day.end)]
    if not days:
        return [], flat
    innermost = max(days, key=lambda day: (day.end, day.readings))
    return innermost.readings, flat[innermost.end :]


def _readings(parts: dict[str, str], order: DateOrder | None) -> list[date]:
    year = int(parts["year"])
    if "month" in parts:
        return _valid([(year, _month_number(parts["month"].lower()), int(parts["day"]))])
    first = int(parts["first"])
    second = int(parts["second"])
    day_first_then_month_first = _valid([(year, second, first), (year, first, second)])
    if order == "dmy":
        return day_first_then_month_first[:1]
    if order == "mdy":
        return day_first_then_month_first[-1:]
    return day_first_then_month_first


def _month_number(month: str) -> int:
    return _MONTHS.index(month) + 1 if month in _MONTHS else int(month)


def _valid(candidates: list[tuple[int, int, int]]) -> list[date]:
    """The different dates that exist, among those given by year, month and day."""
    days = []
    for candidate in dict.fromkeys(candidates):
        with suppress(ValueError):
            days.append(date(*candidate))
    return days
