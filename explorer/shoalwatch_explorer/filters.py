"""The one set of filters that the pages, the API and the exports share. Times follow each site's own clock."""

from collections.abc import Callable
from datetime import date, datetime, time
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field
from sqlalchemy import ColumnElement, Table, and_, exists, extract, or_

from shoalwatch_sync.errors import InputError
from shoalwatch_sync.master.tables import FLOORS, clips, deployments
from shoalwatch_sync.records import ALL_FISH, Text, View, taxon_name

Day = Annotated[date, Field(ge=date(1900, 1, 1), le=date(9000, 1, 1))]
Clause = ColumnElement[bool]

OF_EVENTS = frozenset({"behaviour", "sure"})
"""The filters that apply only to behaviour events."""

ONE_AT_A_TIME = ("species", "certainty", "analysis")
"""The filters whose figures cannot be added up over several values, so that a chart takes only one."""


def _taxa(names: list[str]) -> list[str]:
    """As records spell them, each once, and without blanks."""
    spelt = [taxon_name(name) for name in names]
    return list(dict.fromkeys(name for name in spelt if name))


class Filters(BaseModel):
    """A list lets any of its values through, and an empty one everything."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    camera: list[Text] = Field([], max_length=200)
    """As DEVICE/CAMERA."""
    profile: Literal["reef", "tank"] | None = None
    """As the camera was set when each clip was analysed."""
    start: Day | None = None
    end: Day | None = None
    """The last day, which is included."""
    year: list[Annotated[int, Field(ge=1900, le=9000)]] = []
    week: list[Annotated[int, Field(ge=1, le=53)]] = []
    day: list[Annotated[int, Field(ge=1, le=7)]] = []
    """Of the week, from Monday."""
    hour: list[Annotated[int, Field(ge=0, le=23)]] = []
    view: list[View] = []
    time_in_doubt: bool | None = None
    """With false, clips whose time was guessed are left out."""
    species: Annotated[list[Text], Field(max_length=200), AfterValidator(_taxa)] = []
    certainty: Annotated[Literal[0, 70, 90], BeforeValidator(int)] = 0
    """Count only tracks that are at least this certain, in percent, to be fish."""
    analysis: Text | None = None
    """Without one, each stretch of footage is counted by its current analysis."""
    reviewed: bool = False
    """Apply people's verdicts to the counts."""
    simulated: bool | None = None
    behaviour: Text | None = None
    """For events: only this behaviour."""
    sure: bool = False
    """For events: only those that are sure."""

    @property
    def column_ending(self) -> str:
        """Of the columns that hold the figures at this certainty."""
        return FLOORS[self.certainty]

    @property
    def least_certainty(self) -> float:
        """From 0 to 1, as records give it."""
        return self.certainty / 100

    @property
    def counted(self) -> list[str]:
        """The names whose counts, added together, are those of the chosen fish."""
        return self.only_species or [ALL_FISH]

    @property
    def only_species(self) -> list[str]:
        """The species that a single fish must be one of. If there are none, any fish passes."""
        return [] if ALL_FISH in self.species else self.species

    def one_species(self) -> str:
        """For a figure such as MaxN, which cannot be added up over species."""
        if len(self.species) > 1:
            raise InputError("this gives the figures of one species at a time; the table `counts` takes several")
        return self.counted[0]

    def lets_species_through(self, name: str | None) -> bool:
        """A track without a name has been rejected as no fish, and never passes."""
        if name is None:
            return False
        return not self.only_species or name in self.only_species

    def given(self) -> dict[str, Any]:
        """The filters that are set, without any other field that a subclass adds."""
        return self.model_dump(mode="json", include=set(Filters.model_fields), exclude_defaults=True)

    def choices(self) -> dict[str, list[Any]]:
        """The values that a clip may have in each of its dimensions. With `start` and `end`, they decide which pass."""
        lists = self.model_dump(include={"camera", "year", "week", "day", "hour", "view"})
        choices = {name: values for name, values in lists.items() if values}
        singles = self.model_dump(include={"profile", "simulated", "time_in_doubt"}, exclude_none=True)
        for name, value in singles.items():
            choices[name] = [value]
        if self.analysis:
            choices["analysis"] = [self.analysis]
        else:
            choices["current"] = [True]
        return choices

    def on_clips(self) -> list[Clause]:
        clauses = [_ON_CLIPS[name](values) for name, values in self.choices().items()]
        return clauses + self._on_days(clips.c.local_hour)

    def _on_days(self, column: ColumnElement[datetime]) -> list[Clause]:
        clauses = []
        if self.start:
            clauses.append(column >= datetime.combine(self.start, time.min))
        if self.end:
            clauses.append(column <= datetime.combine(self.end, time.max))
        return clauses

    def on_rows_of_cameras(self, table: Table, began: ColumnElement[datetime]) -> list[Clause]:
        """For alerts, outages and other rows that are no clips. Their days are those of UTC."""
        clauses = self._on_days(began)
        if self.camera:
            clauses.append(_of_cameras(table, self.camera))
        if self.simulated is not None:
            clauses.append(table.c.simulated == self.simulated)
        return clauses

    def in_words(self) -> str:
        phrases = []
        for name, value in self.given().items():
            values = value if isinstance(value, list) else [value]
            phrases.append(f"{name.replace('_', ' ')}: {', '.join(map(str, values))}")
        return "; ".join(phrases)


SINGLE = frozenset(name for name, field in Filters.model_fields.items() if not isinstance(field.default, list))
"""The filters that take one value."""


def _of_cameras(table: Table, names: list[str]) -> Clause:
    clauses = []
    for name in names:
        device, _, camera = name.partition("/")
        clauses.append(and_(table.c.device == device, table.c.camera == camera))
    return or_(*clauses)


def _of_profile(profiles: list[str]) -> Clause:
    """A clip is a reef's unless its deployment says that it is a tank's."""
    deployment = deployments.alias()
    is_tank = exists().where(
        deployment.c.device == clips.c.device, deployment.c.id == clips.c.deployment, deployment.c.profile == "tank"
    )
    return is_tank if profiles == ["tank"] else ~is_tank


_ON_CLIPS: dict[str, Callable[[list[Any]], Clause]] = {
    "camera": lambda names: _of_cameras(clips, names),
    "profile": _of_profile,
    "year": extract("year", clips.c.local_hour).in_,
    "week": clips.c.week.in_,
    "day": clips.c.weekday.in_,
    "hour": extract("hour", clips.c.local_hour).in_,
    "view": clips.c.view.in_,
    "simulated": clips.c.simulated.in_,
    "time_in_doubt": clips.c.time_in_doubt.in_,
    "current": clips.c.current.in_,
    # Not the plain column, or SQLite would leave the index that gives the order, and sort everything.
    "analysis": (clips.c.analysis + "").in_,
}
