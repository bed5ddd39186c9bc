"""The tables that can be exported or paged through. Each has one analysis for any stretch of footage."""

import zlib
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from datetime import timedelta
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Double,
    Integer,
    Select,
    case,
    func,
    literal,
    select,
    true,
    type_coerce,
    union_all,
)

from shoalwatch_explorer.filters import OF_EVENTS, Filters
from shoalwatch_explorer.queries import events
from shoalwatch_explorer.queries.clips import opinions_of
from shoalwatch_explorer.queries.cursors import after, from_cursor, to_cursor
from shoalwatch_explorer.queries.places import WITH_SITE
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.master import tables
from shoalwatch_sync.master.database import utc_now
from shoalwatch_sync.master.handling import alert_list
from shoalwatch_sync.master.summaries import counts_of_clip, of_clip
from shoalwatch_sync.master.tables import alerts, clip_counts, clips, deployments, losses, outages, records, set_aside
from shoalwatch_sync.records import ALL_FISH, SCHOOL_COLUMNS, WINDOW_COLUMNS, Clip, TankMetrics, ViewMeasures

Row = Sequence[Any]

_WHICH_CLIP = clips.c.device, deployments.c.site, clips.c.camera, clips.c.id.label("clip"), clips.c.file, clips.c.start
_PROVENANCE = clips.c.time_in_doubt, clips.c.analysis, clips.c.simulated
_CAVEATS = clips.c.lower_bound, clips.c.night_s
CLIP_ORDER = tuple(clips.c["device", "camera", "start", "id", "analysis"])
_ITS_RECORD = (records.c.device == clips.c.device) & (
    records.c.identity == "clip/" + clips.c.id + "/" + clips.c.analysis
)
_NOT_FLOATS = {"view": str, "feeding": str, "welfare": str, "max_n": int, "motionless": int, "groups": int}
_NOT_FLOATS |= {"lower_bound": bool}
_WINDOW_VALUES = {
    name: _NOT_FLOATS.get(name, float)
    for name in (*WINDOW_COLUMNS, *TankMetrics.model_fields, *ViewMeasures.model_fields, *SCHOOL_COLUMNS)
}
_TRACK_VALUES = {
    "track": int,
    "in_view_s": float,
    "certainty": float,
    "species": str,
    "species_certainty": float,
    "sure": bool,
}
_TRACK_VALUES |= {"verdict": str, "reviewed_species": str}


class Table(NamedTuple):
    query: Select[*tuple[Any, ...]]
    order: Sequence[ColumnElement[Any]]
    """A page ends only where these change."""
    within: Sequence[ColumnElement[Any]] = ()
    parts: tuple[dict[str, type], Callable[[Connection, Any, Clip], Iterator[Row]]] | None = None
    """For a row per part of a clip: its columns, and a function that gives each part's start in seconds and values."""

    @property
    def columns(self) -> dict[str, type]:
        own = [(column.name, column.type.python_type) for column in self.query.selected_columns]
        return dict([*own[:6], *self.parts[0].items(), *own[6:]] if self.parts else own)

    def rows(self, connection: Connection) -> Iterator[Row]:
        return (row for _, row in self._keyed(connection, self.query))

    def page(self, connection: Connection, cursor: str | None, limit: int) -> tuple[list[Row], str | None]:
        place = from_cursor(cursor, [column.type.python_type for column in self.order]) if cursor else None
        rows, last = list[Row](), None
        with closing(
            self._keyed(connection, self.query.where(after(self.order, place)) if place else self.query)
        ) as keyed:
            for key, group in groupby(keyed, lambda pair: pair[0]):
                if last and len(rows) >= limit:
                    return rows, to_cursor(last)
                rows, last = rows + [row for _, row in group], key
        return rows, None

    def _keyed(self, connection: Connection, query: Select[*tuple[Any, ...]]) -> Generator[tuple[Row, Row], None, None]:
        width, keys = len(query.selected_columns), [column.label(f"key_{n}") for n, column in enumerate(self.order)]
        query = query.add_columns(*keys, *([records.c.body, clips.c.reviewed] if self.parts else [])).order_by(None)
        with connection.execute(
            query.order_by(*self.order, *self.within), execution_options={"yield_per": 200}
        ) as result:
            for row in result:
                key = row[width : width + len(keys)]
                if not self.parts:
                    yield key, row[:width]
                    continue
                for start_s, *values in self.parts[1](
                    connection, row, Clip.model_validate_json(zlib.decompress(row.body))
                ):
                    yield key, (*row[:5], row.start + timedelta(seconds=start_s), *values, *row[6:width])


def figures(filters: Filters) -> list[ColumnElement[Any]]:
    """A species that was not seen is a zero. With nothing observed there is no figure."""
    max_n, fish_s, tracks = (
        func.coalesce(clip_counts.c[name + filters.ending], 0) for name in ("max_n", "fish_s", "tracks")
    )
    values = {
        "max_n": max_n,
        "mean_count": type_coerce(func.floor(fish_s / clips.c.observed_s * 1e4 + 0.5), Double) / 1e4,
        "tracks": tracks,
    }
    return [case((clips.c.observed_s > 0, value)).label(name) for name, value in values.items()]


def _clips(filters: Filters) -> Table:
    about = clips.c["timezone", "time_source", "duration_s", "observed_s", "frames_analysed", "frames_dropped", "view"]
    query = select(*_WHICH_CLIP, *about, *figures(filters), *clips.c["losses", "complete"], *_PROVENANCE, *_CAVEATS)
    its_counts = counts_of_clip(filters.reviewed) & (clip_counts.c.species == filters.one_species())
    return Table(query.select_from(WITH_SITE.outerjoin(clip_counts, its_counts)).where(*filters.on_clips()), CLIP_ORDER)


def _counts(filters: Filters) -> Table:
    """Every clip has a row: that of all fish, or one for each chosen species."""
    its_counts = counts_of_clip(filters.reviewed)
    if filters.species:
        chosen = union_all(*(select(literal(name).label("name")) for name in filters.species)).subquery()
        joined = WITH_SITE.outerjoin(chosen, true())
        joined = joined.outerjoin(clip_counts, its_counts & (clip_counts.c.species == chosen.c.name))
        species: ColumnElement[str] = chosen.c.name
    else:
        joined = WITH_SITE.outerjoin(clip_counts, its_counts)
        species = func.coalesce(clip_counts.c.species, ALL_FISH)
    at_s = case((literal(not filters.certainty), clip_counts.c.max_n_at_s)).label("max_n_at_s")
    about = species.label("species"), clip_counts.c.rank, *figures(filters), at_s, *clips.c["observed_s", "view"]
    query = select(*_WHICH_CLIP, *about, *_PROVENANCE, *_CAVEATS).select_from(joined)
    return Table(query.where(*filters.on_clips()), CLIP_ORDER, (species != ALL_FISH, species))


def _of_parts(
    filters: Filters, columns: dict[str, type], parts: Callable[[Connection, Any, Clip], Iterator[Row]]
) -> Table:
    query = select(*_WHICH_CLIP, *_PROVENANCE).select_from(WITH_SITE.outerjoin(records, _ITS_RECORD))
    return Table(query.where(*filters.on_clips()), CLIP_ORDER, parts=(columns, parts))


def _windows(filters: Filters) -> Table:
    def parts(_: Connection, __: Any, clip: Clip) -> Iterator[Row]:
        return ((window.start_s, *map(window.cells().get, _WINDOW_VALUES)) for window in clip.windows)

    return _of_parts(filters, _WINDOW_VALUES, parts)


def _tracks(filters: Filters) -> Table:
    def parts(connection: Connection, row: Any, clip: Clip) -> Iterator[Row]:
        opinions = opinions_of(connection, (row.device, row.clip, row.analysis)) if row.reviewed else []
        applied = {said.track: said for said in opinions if said.applied}
        disputed = {said.track for said in opinions if said.disputed}
        for seen in clip.sightings:
            verdict = applied.get(seen.track)
            name, certainty = (
                (verdict.species, 1) if verdict and filters.reviewed else (seen.counted_as, seen.certainty)
            )
            if seen.present and filters.lets_species_through(name) and certainty >= filters.certainty / 100:
                in_view_s = round(sum(last - first for first, last in seen.present), 3)
                machine = seen.certainty, seen.species, seen.species_certainty, seen.sure
                people = (
                    (verdict.verdict, verdict.species)
                    if verdict
                    else ("disputed" if seen.track in disputed else None, None)
                )
                yield seen.present[0][0], seen.track, in_view_s, *machine, *people

    return _of_parts(filters, _TRACK_VALUES, parts)


def _events(filters: Filters) -> Table:
    """`start` is the clip's, from which `start_s` and `end_s` count."""
    own = tables.events
    query = select(
        *_WHICH_CLIP,
        clips.c.behaviour,
        own.c.track,
        events.species_of_event(filters).label("species"),
        *own.c["start_s", "end_s", "certainty", "sure"],
        events.rate_in_clip(filters).label("clip_per_fish_minute"),
        *_PROVENANCE,
        events.fish_minutes_in_clip(filters).label("clip_fish_minutes"),
    )
    query = query.select_from(WITH_SITE.join(own, of_clip(own)).outerjoin(tables.verdicts, events.its_verdict()))
    return Table(query.where(*events.watched_clips(filters), *events.passing(filters)), CLIP_ORDER, [own.c.number])


def _event_rates(filters: Filters) -> Table:
    query = select(
        *_WHICH_CLIP,
        clips.c.behaviour,
        events.events_in_clip(filters).label("events"),
        events.fish_minutes_in_clip(filters).label("fish_minutes"),
        events.rate_in_clip(filters).label("per_fish_minute"),
        *clips.c["observed_s", "view"],
        *_PROVENANCE,
    )
    return Table(query.select_from(WITH_SITE).where(*events.watched_clips(filters)), CLIP_ORDER)


def _verdicts(filters: Filters) -> Table:
    own = tables.verdicts
    track = type_coerce(func.nullif(own.c.track, tables.NO_TRACK), Integer).label("track")
    about = own.c["machine_species", "machine_sure", "verdict", "species", "by", "at"]
    query = select(*_WHICH_CLIP, track, *about, *_PROVENANCE, *own.c["disputed", "applied", "judgement"])
    query = query.select_from(WITH_SITE.join(own, of_clip(own))).where(*filters.on_clips())
    if filters.only_species:
        query = query.where(own.c.species.in_(filters.only_species))
    return Table(query, (*CLIP_ORDER, own.c.track, own.c.judgement))


def _of_cameras(query: Select[*tuple[Any, ...]], table: Any, began: Any, filters: Filters) -> Table:
    return Table(query.where(*filters.on_events_of_cameras(table, began)), (began, table.c.device, table.c.id))


def _alerts(filters: Filters) -> Table:
    return _of_cameras(alert_list(utc_now()), alerts, alerts.c.raised, filters)


def _outages(filters: Filters) -> Table:
    query = select(*outages.c["device", "camera", "start", "end", "cause", "time_in_doubt", "simulated"])
    return _of_cameras(query, outages, outages.c.start, filters)


def _skipped(filters: Filters) -> Table:
    own = tables.skipped
    query = select(*own.c["device", "camera", "file", "noticed", "reason", "partly", "mended", "simulated"])
    return _of_cameras(query, own, own.c.noticed, filters)


def _losses(_: Filters) -> Table:
    return Table(
        select(*losses.c["device", "what", "start", "end", "epoch", "ranges"]), losses.c["device", "id"].values()
    )


def _jobs(_: Filters) -> Table:
    query = select(*tables.jobs.c["path", "analysis", "state", "reason", "attempts", "device", "changed"])
    return Table(query, tables.jobs.c["analysis", "path"].values())


def _set_aside(_: Filters) -> Table:
    query = select(*set_aside.c["device", "received", "reason", "digest"])
    return Table(query, set_aside.c["received", "device", "digest"].values())


class Kind(NamedTuple):
    """Call it with filters to make its table."""

    make: Callable[[Filters], Table]
    takes: frozenset[str]
    """The filters that apply to it."""

    def __call__(self, filters: Filters) -> Table:
        given = filters.model_dump(include=set(Filters.model_fields), exclude_defaults=True)
        unfit = sorted(given.keys() - self.takes)
        if unfit:
            raise InputError(f"this table cannot be filtered by {' or '.join(unfit)}")
        return self.make(filters)


_EVERY_FILTER = frozenset(Filters.model_fields)
_OF_CLIPS = _EVERY_FILTER - OF_EVENTS
_OF_NOTHING = frozenset({"reviewed"})
_OF_CAMERAS = _OF_NOTHING | {"camera", "start", "end", "simulated"}

TABLES = {
    "clips": Kind(_clips, _OF_CLIPS),
    "counts": Kind(_counts, _OF_CLIPS),
    "windows": Kind(_windows, _OF_CLIPS - {"species", "certainty", "reviewed"}),
    "tracks": Kind(_tracks, _OF_CLIPS),
    "events": Kind(_events, _EVERY_FILTER),
    "event-rates": Kind(_event_rates, _EVERY_FILTER),
    "verdicts": Kind(_verdicts, _OF_CLIPS - {"certainty"}),
    "alerts": Kind(_alerts, _OF_CAMERAS),
    "outages": Kind(_outages, _OF_CAMERAS),
    "skipped": Kind(_skipped, _OF_CAMERAS),
    "losses": Kind(_losses, _OF_NOTHING),
    "jobs": Kind(_jobs, _OF_NOTHING),
    "set-aside": Kind(_set_aside, _OF_NOTHING),
}
