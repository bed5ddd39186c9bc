"""What the two archive formats share: the real reef clips that passed the filters, with their verdicts applied."""

import csv
import io
import json
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from itertools import groupby
from typing import Any, Literal, NamedTuple
from zipfile import ZipFile

from sqlalchemy import Connection, Integer, cast, func, select

from shoalwatch_explorer.exports.clip_tables import CLIP_ORDER, figure_columns
from shoalwatch_explorer.exports.paging import STREAMED, Query
from shoalwatch_explorer.filters import Filters
from shoalwatch_explorer.queries.cameras import camera_name
from shoalwatch_explorer.queries.clips import ClipKey
from shoalwatch_explorer.queries.joins import CLIPS_WITH_SITE
from shoalwatch_explorer.queries.verdicts import opinions_of
from shoalwatch_explorer.site_time import time_with_offset
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.master.summaries import counts_of_clip
from shoalwatch_sync.master.tables import analyses, clip_counts, clips, deployments
from shoalwatch_sync.records import ALL_FISH, UNIDENTIFIED
from shoalwatch_tables.cells import cell

log = logging.getLogger(__name__)

SamplingDesign = Literal[
    "simpleRandom", "systematicRandom", "clusteredRandom", "experimental", "targeted", "opportunistic"
]

Licence = Literal["CC0-1.0", "CC-BY-4.0", "CC-BY-NC-4.0"]
"""Those that GBIF and OBIS accept."""

_HASH_DIGITS = 12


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
        if not self.bait:
            return None
        return self.bait.strip().lower() not in ("none", "no", "false")


class Station(NamedTuple):
    """One deployment of a camera. Its times are in ISO 8601, by the site's clock."""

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
    """The figures of each taxon that was seen."""
    method: str
    reviewers: dict[str, str]
    """For each taxon whose every track has a verdict."""

    @property
    def start(self) -> str:
        return time_with_offset(self.clip.start, self.clip.timezone)

    @property
    def end(self) -> str:
        return time_with_offset(self.clip.end, self.clip.timezone)

    @property
    def remarks(self) -> str | None:
        """What a reader must know before using its counts."""
        remarks = []
        if self.clip.time_in_doubt:
            remarks.append("The time is in doubt.")
        if self.clip.lower_bound:
            remarks.append("The counts are lower bounds: more fish were in view than could be counted.")
        if self.clip.view == "night":
            remarks.append("The camera was in its night mode.")
        return " ".join(remarks) or None


class Archive:
    def __init__(self, connection: Connection, filters: Filters, about: About) -> None:
        self._connection = connection
        self._filters = filters
        self.about = about
        self.is_partial = bool(filters.only_species or filters.certainty)
        """Some of the fish that were seen may have been left out."""
        self.selection = _selection_in_words(filters)
        is_wild = deployments.c.profile == "reef"  # A tank's fish are no occurrence in the wild.
        self._clauses = (*filters.on_clips(), ~clips.c.simulated, clips.c.observed_s > 0, is_wild)
        self._stations = self._read_stations()
        if not self._stations:
            raise InputError("no real reef clips pass these filters; simulated clips and tanks never enter an archive")
        self.title = printable(about.title or "") or f"Fish seen by fixed cameras at {self.sites}"
        self.creator = printable(about.creator or "") or self.sites
        self._methods = {(row.device, row.id): _method(row) for row in connection.execute(select(analyses))}
        self._taxa_warned_of: set[str] = set()

    @property
    def stations(self) -> list[Station]:
        return list(self._stations.values())

    @property
    def sites(self) -> str:
        return ", ".join(sorted({station.site for station in self.stations}))

    @property
    def first_day(self) -> date:
        return datetime.fromisoformat(min(station.start for station in self.stations)).date()

    @property
    def last_day(self) -> date:
        return datetime.fromisoformat(max(station.end for station in self.stations)).date()

    @property
    def counts_every_species(self) -> bool:
        return not self._filters.only_species

    def worms_urn(self, taxon: str) -> str | None:
        """The taxon's identifier in the World Register of Marine Species. A table that lacks it may misspell it."""
        ids = self.about.worms_ids
        if taxon in ids:
            return f"urn:lsid:marinespecies.org:taxname:{ids[taxon]}"
        if ids and taxon not in self._taxa_warned_of:
            self._taxa_warned_of.add(taxon)
            log.warning("the table of taxa has no AphiaID for %s, so the archive gives it none", taxon)
        return None

    def sought(self) -> list[str]:
        """The named taxa whose absence is stated, since a reader could not tell it from their being filtered out."""
        if not self.is_partial:
            return []
        names = set(self._filters.only_species)
        if self.counts_every_species:
            names = {taxon.species for sample in self.samples() for taxon in sample.taxa}
        return sorted(names - {UNIDENTIFIED})

    def samples(self) -> Iterator[Sample]:
        """Can be gone through more than once, with the same result."""
        rows = self._connection.execute(self._row_for_each_taxon(), execution_options=STREAMED)
        for key, group in groupby(rows, key=lambda row: ClipKey(row.device, row.id, row.analysis)):
            rows_of_clip = list(group)
            clip = rows_of_clip[0]
            taxa = [row for row in rows_of_clip if row.tracks]
            yield Sample(
                name=f"{key.device}:{key.clip}",
                station=self._stations[key.device, clip.deployment],
                clip=clip,
                taxa=taxa,
                method=self._methods.get((key.device, key.analysis), "Shoalwatch"),
                reviewers=self._reviewers(key, taxa),
            )

    def _row_for_each_taxon(self) -> Query:
        """A clip in which none was seen still has a row."""
        if self.counts_every_species:
            is_wanted = clip_counts.c.species != ALL_FISH
        else:
            is_wanted = clip_counts.c.species.in_(self._filters.only_species)
        return (
            select(
                *clips.c["device", "id", "analysis", "deployment", "start", "end", "timezone", "file", "view"],
                *clips.c["observed_s", "time_in_doubt", "lower_bound"],
                *clip_counts.c["species", "rank", "judged"],
                *figure_columns(self._filters),
            )
            .select_from(CLIPS_WITH_SITE.outerjoin(clip_counts, counts_of_clip(reviewed=True) & is_wanted))
            .where(*self._clauses)
            .order_by(*CLIP_ORDER, clip_counts.c.species)
        )

    def _reviewers(self, key: ClipKey, taxa: Sequence[Any]) -> dict[str, str]:
        wholly_judged = [taxon.species for taxon in taxa if taxon.judged >= taxon.tracks]
        if not wholly_judged:
            return {}
        opinions = opinions_of(self._connection, key)
        reviewers = {}
        for species in wholly_judged:
            names = {opinion.by for opinion in opinions if opinion.species == species}
            reviewers[species] = " | ".join(sorted(names))
        return reviewers

    def _read_stations(self) -> dict[tuple[str, str], Station]:
        """By device and deployment."""
        deployment = deployments.c["device", "id", "camera", "site", "latitude", "longitude", "timezone"]
        query = (
            select(
                *deployment,
                func.min(clips.c.start).label("first_start"),
                func.max(clips.c.end).label("last_end"),
                func.max(cast(clips.c.time_in_doubt, Integer)).label("any_in_doubt"),
            )
            .select_from(CLIPS_WITH_SITE)
            .where(*self._clauses)
            .group_by(*deployment)
        )
        return {(row.device, row.id): _station(row, self.about) for row in self._connection.execute(query)}


def _station(row: Any, about: About) -> Station:
    position = about.position if row.latitude is None else (row.latitude, row.longitude)
    if not position:
        raise InputError(
            f"{camera_name(row)} has no position, which an archive needs; "
            "set the site's latitude and longitude, or give them with this export"
        )
    latitude, longitude = position
    return Station(
        name=f"{row.device}:{row.id}",
        site=row.site or row.device,
        camera=camera_name(row),
        latitude=latitude,
        longitude=longitude,
        start=time_with_offset(row.first_start, row.timezone),
        end=time_with_offset(row.last_end, row.timezone),
        in_doubt=bool(row.any_in_doubt),
    )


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
    parts = [f"Shoalwatch {analysis.software}, analysis {analysis.id}"]
    for task, model in json.loads(analysis.models).items():
        parts.append(f"{task} model {model['name']} {model['version']} (SHA-256 {model['sha256'][:_HASH_DIGITS]})")
    return "; ".join(parts)


def write_table(archive: ZipFile, name: str, header: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    """A row need name only the columns that it fills. No value spans lines, which some readers cannot follow."""
    with io.TextIOWrapper(archive.open(name, "w", force_zip64=True), "utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        for row in rows:
            writer.writerow([_on_one_line(cell(row.get(column))) for column in header])


def printable(text: str) -> str:
    """On one line, and without the control characters that XML forbids."""
    return "".join(filter(str.isprintable, _on_one_line(text)))


def _on_one_line(text: str) -> str:
    return " ".join(text.split())
