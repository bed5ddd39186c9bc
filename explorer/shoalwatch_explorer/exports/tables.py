"""The tables that can be exported or paged through. Each has one analysis for any stretch of footage."""

import zlib
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from datetime import timedelta
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Double, Select, case, func, literal, select, type_coerce

from shoalwatch_explorer.filters import Filters
from shoalwatch_explorer.queries.clips import verdicts_of
from shoalwatch_explorer.queries.cursors import after, from_cursor, to_cursor
from shoalwatch_explorer.queries.events import ITS_VERDICT, passing, species_of_event
from shoalwatch_explorer.queries.places import WITH_SITE
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.master import tables
from shoalwatch_sync.master.clip_summaries import counted_as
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
    its_counts = counts_of_clip(filters.reviewed) & (clip_counts.c.species == (filters.species or ALL_FISH))
    return Table(query.select_from(WITH_SITE.outerjoin(clip_counts, its_counts)).where(*filters.on_clips()), CLIP_ORDER)


def _counts(filters: Filters) -> Table:
    """Every clip has a row: that of all fish, or of the chosen species."""
    species, its_counts = (
        func.coalesce(clip_counts.c.species, filters.species or ALL_FISH),
        counts_of_clip(filters.reviewed),
    )
    at_s = case((literal(not filters.certainty), clip_counts.c.max_n_at_s)).label("max_n_at_s")
    about = species.label("species"), clip_counts.c.rank, *figures(filters), at_s, *clips.c["observed_s", "view"]
    if filters.species:
        its_counts &= clip_counts.c.species == filters.species
    query = select(*_WHICH_CLIP, *about, *_PROVENANCE, *_CAVEATS)
    query = query.select_from(WITH_SITE.outerjoin(clip_counts, its_counts))
    return Table(
        query.where(*filters.on_clips()), CLIP_ORDER, (clip_counts.c.species != ALL_FISH, clip_counts.c.species)
    )


def _of_parts(
    filters: Filters, columns: dict[str, type], parts: Callable[[Connection, Any, Clip], Iterator[Row]]
) -> Table:
    query = select(*_WHICH_CLIP, *_PROVENANCE).select_from(WITH_SITE.outerjoin(records, _ITS_RECORD))
    return Table(query.where(*filters.on_clips()), CLIP_ORDER, parts=(columns, parts))


def _windows(filters: Filters) -> Table:
    _refuse(filters, "windows count all fish as the device did", "species", "certainty", "reviewed")

    def parts(_: Connection, __: Any, clip: Clip) -> Iterator[Row]:
        return ((window.start_s, *map(window.cells().get, _WINDOW_VALUES)) for window in clip.windows)

    return _of_parts(filters, _WINDOW_VALUES, parts)


def _tracks(filters: Filters) -> Table:
    def parts(connection: Connection, row: Any, clip: Clip) -> Iterator[Row]:
        judged = verdicts_of(connection, (row.device, row.clip, row.analysis)) if row.reviewed else {}
        for seen in clip.sightings:
            verdict = judged.get(seen.track)
            name, certainty = (
                (verdict.species, 1) if verdict and filters.reviewed else (counted_as(seen), seen.certainty)
            )
            if seen.present and name and filters.species in (None, name) and certainty >= filters.certainty / 100:
                in_view_s = round(sum(last - first for first, last in seen.present), 3)
                said = (verdict.verdict, verdict.species) if verdict else (None, None)
                yield (
                    seen.present[0][0],
                    seen.track,
                    in_view_s,
                    seen.certainty,
                    seen.species,
                    seen.species_certainty,
                    seen.sure,
                    *said,
                )

    return _of_parts(filters, _TRACK_VALUES, parts)


def _events(filters: Filters) -> Table:
    """`start` is the clip's, from which `start_s` and `end_s` count."""
    own = tables.events
    counted = select(func.count()).where(of_clip(own.alias())).correlate(clips).scalar_subquery()
    minutes = (
        select(clip_counts.c.fish_s / 60)
        .where(counts_of_clip(False), clip_counts.c.species == ALL_FISH)
        .correlate(clips)
    )
    rate = type_coerce(counted / func.nullif(minutes.scalar_subquery(), 0), Double).label("clip_per_fish_minute")
    about = (
        clips.c.behaviour,
        own.c.track,
        species_of_event(filters).label("species"),
        *own.c["start_s", "end_s", "certainty", "sure"],
    )
    joined = WITH_SITE.join(own, of_clip(own)).outerjoin(tables.verdicts, ITS_VERDICT)
    query = select(*_WHICH_CLIP, *about, rate, *_PROVENANCE).select_from(joined)
    return Table(query.where(*filters.on_clips(), *passing(filters)), CLIP_ORDER, [own.c.number])


def _verdicts(filters: Filters) -> Table:
    _refuse(filters, "verdicts have no certainty", "certainty")
    own = tables.verdicts
    about = own.c["track", "machine_species", "machine_sure", "verdict", "species", "by", "at"]
    query = (
        select(*_WHICH_CLIP, *about, *_PROVENANCE)
        .select_from(WITH_SITE.join(own, of_clip(own)))
        .where(*filters.on_clips())
    )
    return Table(
        query.where(*([own.c.species == filters.species] if filters.species else [])), (*CLIP_ORDER, own.c.track)
    )


def _episodes(query: Select[*tuple[Any, ...]], table: Any, began: Any) -> Callable[[Filters], Table]:
    def made(filters: Filters) -> Table:
        _refuse(
            filters,
            "it is not made of clips",
            *Filters.model_fields.keys() - {"camera", "start", "end", "simulated", "reviewed"},
        )
        where = [*filters.on_cameras(table.c.device, table.c.camera), *filters.on_days(began)]
        where += [] if filters.simulated is None else [table.c.simulated == filters.simulated]
        return Table(query.where(*where), (began, table.c.device, table.c.id))

    return made


def _whole(query: Select[*tuple[Any, ...]], *order: ColumnElement[Any]) -> Callable[[Filters], Table]:
    def made(filters: Filters) -> Table:
        _refuse(filters, "it is not made of clips", *Filters.model_fields.keys() - {"reviewed"})
        return Table(query, order)

    return made


def _refuse(filters: Filters, why: str, *names: str) -> None:
    if used := sorted(filters.model_dump(exclude_defaults=True).keys() & set(names)):
        raise InputError(f"this table cannot be filtered by {' or '.join(used)}: {why}")


TABLES: dict[str, Callable[[Filters], Table]] = {
    "clips": _clips,
    "counts": _counts,
    "windows": _windows,
    "tracks": _tracks,
    "events": _events,
    "verdicts": _verdicts,
    "alerts": lambda filters: _episodes(alert_list(utc_now()), alerts, alerts.c.raised)(filters),
    "outages": _episodes(
        select(*outages.c["device", "camera", "start", "end", "cause", "time_in_doubt", "simulated"]),
        outages,
        outages.c.start,
    ),
    "losses": _whole(select(*losses.c["device", "what", "start", "end", "epoch", "ranges"]), *losses.c["device", "id"]),
    "jobs": _whole(
        select(*tables.jobs.c["path", "analysis", "state", "reason", "attempts", "device", "changed"]),
        *tables.jobs.c["analysis", "path"],
    ),
    "set-aside": _whole(
        select(*set_aside.c["device", "received", "reason", "digest"]), *set_aside.c["received", "device", "digest"]
    ),
}
