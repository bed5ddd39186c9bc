"""Every record that a device sends. `docs/records.schema.json` is generated from this module."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, TypeAdapter, model_validator

SCHEMA = 2
"""The newest schema. A record carries the oldest that can hold it, so an older collector merges all that it can."""
UNIDENTIFIED = "unidentified fish"
ALL_FISH = "all fish"
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"
_FIRST_YEAR = 1900
_LAST_YEAR = 9000
_DAY_S = 86400


def _known_zone(name: str) -> str:
    """A name that differs from a zone's only in its capitals is corrected."""
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        for zone in available_timezones():
            if zone.lower() == name.lower():
                return zone
        raise ValueError(f"{name!r} is not a time zone; use a name such as Asia/Taipei") from None
    return name


def _in_utc(time: datetime) -> datetime:
    if not _FIRST_YEAR <= time.year <= _LAST_YEAR:
        raise ValueError(f"the year {time.year} is out of range")
    return time.astimezone(UTC)


Name = Annotated[str, Field(pattern=NAME_PATTERN)]
Text = Annotated[str, Field(max_length=1000, pattern=r"^[^\x00]*$")]
Zone = Annotated[str, AfterValidator(_known_zone)]
Time = Annotated[AwareDatetime, AfterValidator(_in_utc)]
Count = Annotated[int, Field(ge=0, lt=2**31)]
Seconds = Annotated[float, Field(ge=0, le=1e10)]
SecondsOfClip = Annotated[float, Field(ge=0, le=_DAY_S)]
Share = Annotated[float, Field(ge=0, le=1)]
View = Literal[
    "clear", "night", "murky", "fouled", "dark", "frozen", "moved", "handled", "corrupt", "crowded", "missing"
]
_VIEWS_OF_SCHEMA_2 = {"night", "handled"}
Severity = Literal["warning", "critical"]
FeedingPhase = Literal["none", "before", "during", "after"]
WelfareState = Literal["learning", "watching", "alert", "blind", "paused"]
TimeSource = Literal["option", "collector", "clock", "name", "metadata", "modified"]
"""Where a time came from. The best founded source comes first."""
LIVE_TIME_SOURCES = ("clock", "collector")
"""The device's own clock, or the collector's where that was wrong."""
OutageCause = Literal["unreachable", "refused", "silent", "ended", "unusable", "resized", "restarted", "stopped"]
UpdateState = Literal["trying", "applied", "refused", "rolled-back", "unavailable"]
Id = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.:-]{1,200}$")]
Jpeg = Annotated[
    str, Field(max_length=200_000, pattern=r"^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$")
]
"""A JPEG picture, in base64."""


def _unless_set(default: object) -> Any:
    """A field of schema 2. At its default it is not written, so a record of schema 1 keeps its text and its hash."""
    return Field(default, exclude_if=lambda value: value is default)


class Part(BaseModel):
    model_config = ConfigDict(
        defer_build=True,
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        serialize_by_alias=True,
    )


class _Record(Part):
    schema_version: Literal[1, 2] = Field(1, alias="schema")
    id: Id
    revision: Count = 0
    """For one id, the highest (complete, revision, content hash) wins."""
    complete: bool = True
    simulated: bool = False


class Deployment(_Record):
    """A camera at a place."""

    kind: Literal["deployment"] = "deployment"
    camera: Name
    profile: Literal["reef", "tank"]
    site: Text | None
    timezone: Zone | None
    latitude: float | None
    longitude: float | None


class ModelVersion(Part):
    name: Text
    version: Text
    sha256: Text


class Analysis(_Record):
    """The software, models and result-changing settings that made other records. Its id is a hash of them."""

    kind: Literal["analysis"] = "analysis"
    software: Text
    models: dict[str, ModelVersion]
    settings: dict[str, Any]


class ClockStamp(Part):
    """How times were read from a clock that the collector had not confirmed, so that they can be corrected."""

    boot: Name
    offset_s: float
    """The Unix time at which that clock put the device's uptime at zero."""
    fields: tuple[Literal["start", "end", "raised", "cleared"], ...]


class Timed(_Record):
    deployment: Name
    time_source: TimeSource
    time_in_doubt: bool
    """The time was guessed from a file's date, read as UTC for want of a zone, or read from an unchecked clock."""
    clock: ClockStamp | None = None


class ViewMeasures(Part):
    brightness: float
    """Mean grey, from 0 for black to 1 for white."""
    contrast: float
    """Mean step between neighbouring patches, over the brightness."""
    obscured: Share
    """Share of the once detailed parts of the view that have lost their detail."""
    change: float
    """Mean change in grey levels between samples."""
    shift: float
    """How far the scene has moved, as a share of the picture's width."""
    damaged: Share
    """Share of frames that the decoder reported damaged."""


class TankMetrics(Part):
    """`docs/tanks.md` defines each. One that could not be measured is null."""

    feeding: FeedingPhase
    welfare: WelfareState = "learning"
    speed_bl_s: float | None = None
    polarisation: float | None = None
    nearest_neighbour_bl: float | None = None
    height: float | None = None
    inlet_share: float | None = None
    wall_share: float | None = None
    surface_share: float | None = None
    motionless: Count | None = None
    rel_core_area: float | None = None
    rel_home_range: float | None = None
    core_ratio: float | None = None
    groups: Count | None = None
    centre_x: float | None = None
    centre_y: float | None = None
    wip: float | None = None
    adca: float | None = None
    circularity: float | None = None
    cac: float | None = None
    length_cm: float | None = None
    speed_cm_s: float | None = None
    home_range_cm2: float | None = None
    core_area_cm2: float | None = None


class SchoolMetrics(Part):
    """Of a school too dense to count. `docs/schools.md` defines each. One that could not be measured is null."""

    speed_bl_s: float | None = None
    flow_widths_s: float | None = None
    alignment: Share | None = None
    direction_deg: float | None = None
    school_cover: Share | None = None
    school_across: Share | None = None
    school_height: Share | None = None


class TankSummary(Part):
    density: dict[FeedingPhase, list[list[Count]]]
    """For each phase, rows of cells over the picture, with the thousandths of all keypoints that fell in each."""
    mean_wip: float | None
    """Averaged as an angle."""


class Window(Part):
    start_s: Seconds
    """Since the start of the clip."""
    end_s: Seconds
    observed_s: Seconds
    view: View
    fish: float | None
    """Mean number in view; null when nothing was observed."""
    max_n: Count | None
    activity: float | None
    """Mean change in grey levels over a fifth of a second."""
    measures: ViewMeasures | None
    tank: TankMetrics | None = None
    lower_bound: bool = _unless_set(False)
    """More fish were in view than could be counted, so `fish` and `max_n` are too low."""
    school: SchoolMetrics | None = _unless_set(None)

    def cells(self) -> dict[str, Any]:
        """Every value under its own name, as in a table."""
        values = dict(vars(self))
        for part in (self.measures, self.tank, self.school):
            if part:
                values |= vars(part)
        return values

    def metrics(self) -> dict[str, float | None]:
        """A value for each of `METRICS`. A lower bound has a name of its own, so it is never taken for a count."""
        values = self.cells()
        if self.lower_bound:
            values |= {"fish": None, "fish_at_least": self.fish}
        return {name: values.get(name) for name in METRICS}


class Sighting(Part):
    """One track. A fish that leaves and returns is two sightings."""

    track: Count
    certainty: Share
    """That it is a fish."""
    link_certainty: Share
    """Mean certainty of the decisions that joined its boxes."""
    species: Text
    """The best guess, which is counted only if `sure`."""
    species_certainty: Share | None
    sure: bool
    present: list[tuple[Seconds, Seconds]]
    """Times of the first and last frame of each stretch in view, since the start of the clip."""

    @property
    def counted_as(self) -> str:
        """The name under which it is counted."""
        return self.species if self.sure else UNIDENTIFIED


class Event(Part):
    """One fish behaving so, without a break."""

    track: Count
    start_s: SecondsOfClip
    """Since the start of the clip."""
    end_s: Seconds
    frames: tuple[int, int]
    """The first and the last."""
    certainty: Share
    sure: bool


class Behaviour(Part):
    name: Text
    events: list[Event]
    per_fish_minute: float | None
    """Events over the minutes that fish spent in view; null if there were none."""
    sure_per_fish_minute: float | None


class SpeciesCount(Part):
    species: Text
    rank: Text | None
    max_n: Count
    max_n_at_s: Seconds | None
    mean_count: Annotated[float, Field(ge=0, le=1e6)]
    """Fish-seconds over observed seconds."""
    tracks: Count
    tracks_by_certainty: tuple[Count, Count, Count]
    """Below 0.7, from 0.7, and from 0.9."""


class Clip(Timed):
    """The summary of up to ten minutes of one camera. It is incomplete if a crash or a full disk cut it."""

    kind: Literal["clip"] = "clip"
    analysis: Name
    camera: Name
    source: Name
    """A hash of a file's content, or the random name of one unbroken run of a live camera."""
    file: Text
    start: Time
    timezone: Zone | None
    offset_s: Seconds
    """From the start of the file or run."""
    duration_s: SecondsOfClip
    observed_s: SecondsOfClip
    """Without gaps, and without time in which the camera could not see."""
    first_frame: Count
    frames_analysed: Count
    frames_dropped: Count
    view: View
    view_s: dict[View, Seconds]
    measures: ViewMeasures
    losses: list[Text]
    """What the decoder could not read."""
    all_fish: SpeciesCount | None
    """Null when nothing was observed. Its MaxN is not the sum over species."""
    species: list[SpeciesCount]
    sightings: list[Sighting]
    windows: list[Window]
    tank: TankSummary | None = None
    behaviour: Behaviour | None = None
    """Null if no behaviour was looked for."""
    lower_bound: bool = _unless_set(False)
    """In some of it more fish were in view than could be counted, so all of its counts are too low."""

    @model_validator(mode="after")
    def _with_its_schema(self) -> Self:
        """A clip carries schema 2 only if it holds something that schema 1 cannot."""
        views = {self.view, *self.view_s}
        views.update(window.view for window in self.windows)
        has_schools = self.lower_bound or any(window.lower_bound or window.school for window in self.windows)
        if has_schools or views & _VIEWS_OF_SCHEMA_2:
            vars(self)["schema_version"] = 2  # The model is frozen.
        return self


class Alert(Timed):
    """One episode. It is incomplete while raised, and complete once cleared."""

    kind: Literal["alert"] = "alert"
    camera: Name | None
    """Null if it concerns the whole device."""
    analysis: Name | None = None
    source: Name | None = None
    type: Name
    severity: Severity
    message: Text
    raised: Time
    cleared: Time | None
    metric: Name | None = None
    value: float | None = None
    normal_low: float | None = None
    normal_high: float | None = None
    snapshot: Jpeg | None = None

    def revised(self, **changes: Any) -> Self:
        """The next revision of this alert."""
        return self.model_copy(update=changes | {"revision": self.revision + 1})


class Outage(Timed):
    """A stretch in which a live camera should have given frames and did not. It is incomplete while it lasts."""

    kind: Literal["outage"] = "outage"
    camera: Name
    cause: OutageCause
    start: Time
    end: Time | None


class Thumbnail(_Record):
    kind: Literal["thumbnail"] = "thumbnail"
    clip: Id
    analysis: Name
    camera: Name
    at_s: Seconds
    """Since the start of the clip."""
    boxes: list[tuple[Count, float, float, float, float]]
    """Track, left, top, width and height, as shares of the picture."""
    jpeg: Jpeg


class TrackPath(Part):
    track: Count
    size: Count
    """Its usual length, in thousandths of the picture's width."""
    points: list[tuple[Count, int, int]] = Field(min_length=1, max_length=100)
    """Tenths of a second since the start of the clip, and its centre's x and y in the units of `size`."""


class Paths(_Record):
    """Roughly where each of a clip's tracks went. By it, a verdict finds the same fish in another analysis."""

    kind: Literal["paths"] = "paths"
    clip: Id
    analysis: Name
    tracks: list[TrackPath]


class Skipped(_Record):
    """A file or folder of a watched camera that could not be analysed."""

    kind: Literal["skipped"] = "skipped"
    deployment: Name
    camera: Name
    file: Text
    reason: Text
    noticed: Time
    partly: bool = False
    """Some of it was analysed."""
    mended: bool = False
    """It has since been analysed whole, as when its copying was finished at last."""


class Loss(_Record):
    """Unsent records that a device had to give up."""

    kind: Literal["loss"] = "loss"
    what: Literal["windows", "clips", "alerts", "outbox"]
    epoch: Name | None
    ranges: list[tuple[int, int]]
    """First and last sequence number of each run. Empty for a damaged outbox, where they cannot be known."""
    start: Time | None
    """Of the earliest and the latest record."""
    end: Time | None


class Report(_Record):
    """What a device did about an order. It is incomplete during a trial."""

    kind: Literal["report"] = "report"
    state: UpdateState
    detail: Text


METRICS = (
    "fish",
    "fish_at_least",
    "activity",
    *(name for name in TankMetrics.model_fields if name not in ("feeding", "welfare", "wip")),
    *(name for name in SchoolMetrics.model_fields if name not in ("speed_bl_s", "direction_deg")),
)
"""The measures of a window that can be averaged. WIP and direction are left out because they are angles."""
HOME_RANGE_METRICS = (
    "rel_core_area",
    "rel_home_range",
    "core_ratio",
    "groups",
    "centre_x",
    "centre_y",
    "wip",
    "adca",
    "circularity",
    "cac",
)
"""The tank metrics that describe a home range, after Kumaran et al. 2025, Table 1."""
WINDOW_COLUMNS = ("view", "fish", "activity", "max_n", "observed_s")
SCHOOL_COLUMNS = ("lower_bound", *SchoolMetrics.model_fields)
"""They come last in a table of windows. A tank's table already has `speed_bl_s`."""

Record = Deployment | Analysis | Clip | Alert | Outage | Thumbnail | Paths | Skipped | Loss | Report
RECORD: TypeAdapter[Record] = TypeAdapter(Annotated[Record, Field(discriminator="kind")], config={"defer_build": True})


def kind_of(record_type: type[Part]) -> str:
    """The `kind` that every record of a type carries, such as "clip"."""
    return str(record_type.model_fields["kind"].default)


def taxon_name(text: str) -> str:
    """`Genus species`, however it was spaced or capitalised."""
    name = " ".join(text.replace("_", " ").split()).lower()
    return name if name in (UNIDENTIFIED, ALL_FISH) else name.capitalize()
