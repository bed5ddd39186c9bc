"""What the two archive formats share: the real reef clips that passed the filters, with their verdicts applied."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby
from typing import Any, Literal, NamedTuple
from zipfile import ZipFile

from sqlalchemy import Connection, Integer, cast, func, select

from shoalwatch_explorer.exports.tables import CLIP_ORDER, figures
from shoalwatch_explorer.filters import Filters
from shoalwatch_explorer.queries.clips import opinions_of
from shoalwatch_explorer.queries.places import WITH_SITE, local
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.master.summaries import counts_of_clip
from shoalwatch_sync.master.tables import analyses, clip_counts, clips, deployments
from shoalwatch_sync.records import ALL_FISH, UNIDENTIFIED
from shoalwatch_tables.cells import cell

SamplingDesign = Literal[
    "simpleRandom", "systematicRandom", "clusteredRandom", "experimental", "targeted", "opportunistic"
]

Licence = Literal["CC0-1.0", "CC-BY-4.0", "CC-BY-NC-4.0"]
"""Those that GBIF and OBIS accept."""


@dataclass(frozen=True)
class About:
    """What the master cannot know."""

    title: str | None = None
    creator: str | None = None
    position: tuple[float, float] | None = None
    """For cameras whose configuration gave none."""
    design: SamplingDesign = "opportunistic"
    worms_ids: Mapping[str, int] = field(default_factory=dict)
    bait: str | None = None
    """What the cameras were baited with, or `none`. Nothing is said of bait unless this is given."""
    licence: Licence | None = None

    @property
    def is_baited(self) -> bool | None:
        return self.bait.strip().lower() not in ("none", "no", "false") if self.bait else None


class Station(NamedTuple):
    name: str
    site: str
    camera: str
    latitude: float
    longitude: float
    start: str
    end: str
    in_doubt: bool


class Sample(NamedTuple):
    """One clip in which the camera could see."""

    name: str
    station: Station
    clip: Any
    taxa: list[Any]
    method: str
    reviewers: dict[str, str]
    """For each taxon whose every track has a verdict."""


def remarks_on(clip: Any) -> str | None:
    """What a reader must know before using a clip's counts."""
    remarks = {
        "The time is in doubt.": clip.time_in_doubt,
        "The counts are lower bounds: more fish were in view than could be counted.": clip.lower_bound,
        "The camera was in its night mode.": clip.view == "night",
    }
    return " ".join(remark for remark, applies in remarks.items() if applies) or None


def moment(time: datetime, zone: str | None) -> str:
    return local(time, zone).isoformat(timespec="seconds")


class Archive:
    def __init__(self, connection: Connection, filters: Filters, about: About) -> None:
        self._connection, self._filters = connection, filters
        self.is_partial = bool(filters.only_species or filters.certainty)
        self.selection = _selection_in_words(filters)
        # A tank's fish are no occurrence in the wild.
        self._where = *filters.on_clips(), ~clips.c.simulated, clips.c.observed_s > 0, deployments.c.profile == "reef"
        place = deployments.c["device", "id", "camera", "site", "latitude", "longitude", "timezone"]
        span = func.min(clips.c.start), func.max(clips.c.end), func.max(cast(clips.c.time_in_doubt, Integer))
        self.stations: dict[tuple[str, str], Station] = {}
        for row in connection.execute(
            select(*place, *span).select_from(WITH_SITE).where(*self._where).group_by(*place)
        ):
            camera, position = f"{row.device}/{row.camera}", about.position if row.latitude is None else row[4:6]
            if not position:
                raise InputError(
                    f"{camera} has no position, which an archive needs; "
                    "set the site's latitude and longitude, or give them with this export"
                )
            times = (moment(time, row.timezone) for time in row[7:9])
            self.stations[row[:2]] = Station(
                f"{row.device}:{row.id}", row.site or row.device, camera, *position, *times, bool(row[9])
            )  # type: ignore[call-arg]
        if not self.stations:
            raise InputError("no real reef clips pass these filters; simulated clips and tanks never enter an archive")
        sites = ", ".join(sorted({station.site for station in self.stations.values()}))
        self.title, self.creator = about.title or f"Fish seen by fixed cameras at {sites}", about.creator or sites
        self._methods = {(row.device, row.id): _method(row) for row in connection.execute(select(analyses))}

    def sought(self) -> list[str]:
        """The named taxa whose absence is stated, since a reader could not tell it from their being filtered out."""
        if not self.is_partial:
            return []
        names = self._filters.only_species or {taxon.species for sample in self.samples() for taxon in sample.taxa}
        return sorted(set(names) - {UNIDENTIFIED})

    @property
    def counts_every_species(self) -> bool:
        return not self._filters.only_species

    def samples(self) -> Iterator[Sample]:
        """Can be gone through more than once, with the same result."""
        filters, own = self._filters, counts_of_clip(reviewed=True)
        own &= (
            clip_counts.c.species.in_(filters.only_species)
            if filters.only_species
            else clip_counts.c.species != ALL_FISH
        )
        about = clips.c["device", "id", "analysis", "deployment", "start", "end", "timezone", "file", "view"]
        query = select(
            *about,
            *clips.c["observed_s", "time_in_doubt", "lower_bound"],
            *clip_counts.c["species", "rank", "judged"],
            *figures(filters),
        )
        query = query.select_from(WITH_SITE.outerjoin(clip_counts, own)).where(*self._where)
        rows = self._connection.execute(
            query.order_by(*CLIP_ORDER, clip_counts.c.species), execution_options={"yield_per": 200}
        )
        for key, group in groupby(rows, lambda row: tuple(row[:3])):
            clip, *others = group
            taxa = [taxon for taxon in (clip, *others) if taxon.tracks]
            validated = [taxon.species for taxon in taxa if taxon.judged >= taxon.tracks]
            said = opinions_of(self._connection, key) if validated else ()
            reviewers = {name: " | ".join(sorted({v.by for v in said if v.species == name})) for name in validated}
            station, method = (
                self.stations[clip.device, clip.deployment],
                self._methods.get((clip.device, clip.analysis), "Shoalwatch"),
            )
            yield Sample(f"{clip.device}:{clip.id}", station, clip, taxa, method, reviewers)


def _selection_in_words(filters: Filters) -> str:
    sentences = []
    if filters.only_species:
        sentences.append(f"Only these taxa were counted: {', '.join(filters.only_species)}.")
    if filters.certainty:
        sentences.append(f"Only tracks that were at least {filters.certainty}% certain to be fish were counted.")
    of_clips = filters.model_copy(update={"species": [], "certainty": 0, "reviewed": False}).in_words()
    if of_clips:
        sentences.append(f"Clips were chosen by {of_clips}.")
    return " ".join(sentences)


def _method(analysis: Any) -> str:
    models = (
        f"{task} model {m['name']} {m['version']} (SHA-256 {m['sha256'][:12]})"
        for task, m in json.loads(analysis.models).items()
    )
    return "; ".join([f"Shoalwatch {analysis.software}, analysis {analysis.id}", *models])


def write_table(archive: ZipFile, name: str, header: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    """A row need name only the columns that it fills. No value spans lines, which some readers cannot follow."""
    with io.TextIOWrapper(archive.open(name, "w", force_zip64=True), "utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows([" ".join(cell(row.get(column)).split()) for column in header] for row in rows)
