"""Behaviour events, and how often they happen."""

from collections.abc import Collection, Sequence
from datetime import date, timedelta
from typing import Any, Literal, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Date,
    Double,
    FromClause,
    Text,
    and_,
    case,
    extract,
    func,
    select,
    type_coerce,
)

from shoalwatch_explorer.filters import Clause, Filters
from shoalwatch_explorer.site_time import each_day, time_in_words
from shoalwatch_sync.master import tables
from shoalwatch_sync.master.summaries import counts_of_clip, of_clip
from shoalwatch_sync.master.tables import clip_counts, clips

EventAxis = Literal["date", "hour"]

_EVENTS_PER_PAGE = 50


class JudgedEvents(NamedTuple):
    """Events, each with any verdict on its track. A subquery gives aliases of the two tables."""

    filters: Filters
    events: FromClause = tables.events
    verdicts: FromClause = tables.verdicts

    def its_verdict(self) -> Clause:
        same_track = [self.verdicts.c[name] == self.events.c[name] for name in ("device", "clip", "analysis", "track")]
        return and_(*same_track, self.verdicts.c.applied)

    def joined_to(self, clip_rows: FromClause) -> FromClause:
        return clip_rows.join(self.events, of_clip(self.events)).outerjoin(self.verdicts, self.its_verdict())

    def species(self) -> ColumnElement[Any]:
        """Null if its track was rejected."""
        if not self.filters.reviewed:
            return type_coerce(self.events.c.species, Text)
        return case((self._is_judged(), self.verdicts.c.species), else_=self.events.c.species)

    def passing(self) -> list[Clause]:
        """A verdict makes a track certain."""
        species = self.species()
        is_wanted = species.in_(self.filters.only_species) if self.filters.only_species else species.is_not(None)
        is_certain = self.events.c.track_certainty >= self.filters.least_certainty
        if self.filters.reviewed:
            is_certain |= self._is_judged()
        clauses = [is_wanted, is_certain]
        if self.filters.sure:
            clauses.append(self.events.c.sure)
        return clauses

    def _is_judged(self) -> Clause:
        return self.verdicts.c.track.is_not(None)


def watched_clips(filters: Filters) -> list[Clause]:
    """Rates rest only on the clips in which the behaviour was looked for."""
    if filters.behaviour:
        return [*filters.on_clips(), clips.c.behaviour == filters.behaviour]
    return [*filters.on_clips(), clips.c.behaviour.is_not(None)]


def events_in_clip(filters: Filters) -> ColumnElement[int]:
    judged = JudgedEvents(filters, tables.events.alias(), tables.verdicts.alias())
    query = (
        select(func.count())
        .select_from(judged.events.outerjoin(judged.verdicts, judged.its_verdict()))
        .where(of_clip(judged.events), *judged.passing())
    )
    return query.correlate(clips).scalar_subquery()


def fish_minutes_in_clip(filters: Filters) -> ColumnElement[float]:
    fish_s = func.coalesce(func.sum(clip_counts.c[f"fish_s{filters.column_ending}"]), 0)
    query = select(fish_s / 60).where(counts_of_clip(filters.reviewed), clip_counts.c.species.in_(filters.counted))
    return type_coerce(query.correlate(clips).scalar_subquery(), Double)


def rate_in_clip(filters: Filters) -> ColumnElement[float]:
    """Events per fish-minute, or null if no fish was in view."""
    return type_coerce(events_in_clip(filters) / func.nullif(fish_minutes_in_clip(filters), 0), Double)


def overview(connection: Connection, filters: Filters, by: EventAxis, skip: int) -> dict[str, Any]:
    query = select(clips.c.behaviour, clips.c.simulated).where(clips.c.behaviour.is_not(None)).distinct()
    watched = connection.execute(query).all()
    filters = _with_one_behaviour(filters, watched)
    total, curve = _total_and_curve(connection, filters, by)
    return {
        "behaviours": sorted({row.behaviour for row in watched}),
        "behaviour": filters.behaviour,
        "simulated": filters.simulated and bool(watched),
        "total": total,
        "curve": curve,
        "events": _latest(connection, filters, skip),
    }


def _with_one_behaviour(filters: Filters, watched: Sequence[Any]) -> Filters:
    """Where the filters leave it open, a behaviour is chosen, and real clips of it if there are any."""
    behaviour = filters.behaviour or None
    if behaviour is None and watched:
        behaviour = min(watched, key=lambda row: (row.simulated, row.behaviour)).behaviour
    simulated = filters.simulated
    if simulated is None:
        simulated = all(row.simulated for row in watched if row.behaviour == behaviour)
    return filters.model_copy(update={"behaviour": behaviour, "simulated": simulated})


def _total_and_curve(connection: Connection, filters: Filters, by: EventAxis) -> tuple[int, dict[str, list[Any]]]:
    step = extract("hour", clips.c.local_hour) if by == "hour" else type_coerce(func.date(clips.c.local_hour), Date)
    query = (
        select(step, func.sum(events_in_clip(filters)), func.sum(fish_minutes_in_clip(filters)))
        .select_from(clips)
        .where(*watched_clips(filters))
        .group_by(step)
    )
    counts: dict[Any, int] = {}
    fish_minutes: dict[Any, float] = {}
    for key, count, minutes in connection.execute(query):
        counts[key] = int(count)
        fish_minutes[key] = minutes
    steps: list[Any] = list(range(24)) if by == "hour" else _first_day_to_last(counts)
    curve = {
        "x": steps,
        "fish_minutes": [fish_minutes.get(key, 0) for key in steps],
        "per_fish_minute": [counts[key] / fish_minutes[key] if fish_minutes.get(key) else None for key in steps],
    }
    return sum(counts.values()), curve


def _first_day_to_last(days: Collection[date]) -> list[date]:
    return each_day(min(days), max(days)) if days else []


def _latest(connection: Connection, filters: Filters, skip: int) -> list[dict[str, Any]]:
    judged = JudgedEvents(filters)
    query = (
        select(
            *clips.c["camera", "start", "timezone"],
            *tables.events.c["device", "clip", "analysis", "track", "start_s", "end_s", "certainty", "sure"],
            judged.species().label("species"),
        )
        .select_from(judged.joined_to(clips))
        .where(*watched_clips(filters), *judged.passing())
        .order_by(clips.c.start.desc(), tables.events.c.number.desc())
        .offset(skip)
        .limit(_EVENTS_PER_PAGE)
    )
    latest = []
    for row in connection.execute(query):
        began = row.start + timedelta(seconds=row.start_s)
        latest.append({**row._asdict(), "start": time_in_words(began, row.timezone)})
    return latest
