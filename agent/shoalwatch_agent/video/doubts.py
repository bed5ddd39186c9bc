"""Why a file's time can be in doubt, and what would settle it."""

from typing import NamedTuple


class Doubt(NamedTuple):
    cause: str
    option: str
    """The remedy for a command such as `analyse`."""
    setting: str
    """The remedy for an agent, which takes no such options."""

    @property
    def for_a_command(self) -> str:
        return f"{self.cause}; {self.option}"

    @property
    def for_an_agent(self) -> str:
        return f"{self.cause}; {self.setting}"


_NAME_IT = "put the time into the file's name, as in 2024-06-01_09-30-15"

NO_RATE = Doubt("it has no timestamps", "give its frame rate with --fps", "set the camera's fps")
NO_PICTURE_TIMES = Doubt("its pictures have no times of their own", "give --fps", "set the camera's fps")
NO_TIME = Doubt("neither its name nor its metadata gives a time", "give --start", _NAME_IT)
NO_ZONE = Doubt("no time zone is known", "give --timezone", "set site.timezone")
CLOCK_CHANGE = Doubt(
    "it falls in a change of daylight saving", "give --start with an offset", "add its offset to the name, as in +0200"
)
WHICH_ORDER = Doubt(
    "its day and month could be either way round", "give --date-order dmy or mdy", "set site.date_order to dmy or mdy"
)
A_NUMBER = Doubt(
    "what looks like a time in its name may be only a number",
    "give --start, or --date-order for a short year",
    f"{_NAME_IT}, or set site.date_order for a short year",
)
MISSING_CHAPTER = Doubt("an earlier chapter is missing", "put it beside this one, or give --start", _NAME_IT)
