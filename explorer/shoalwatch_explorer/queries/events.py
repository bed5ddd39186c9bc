"""Behaviour events, and how often they happen."""

from datetime import timedelta
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, Date, Double, Text, and_, case, extract, func, select, type_coerce

from shoalwatch_explorer.filters import Clause, Filters
from shoalwatch_explorer.queries.places import shown
from shoalwatch_sync.master.summaries import counts_of_clip, of_clip
from shoalwatch_sync.master.tables import clip_counts, clips, events, verdicts

PAGE = 50


def its_verdict(own: Any = events, said: Any = verdicts) -> Clause:
    key = (said.c[name] == own.c[name] for name in ("device", "clip", "analysis", "track"))
    return and_(*key, said.c.applied)


def species_of_event(filters: Filters, own: Any = events, said: Any = verdicts) -> ColumnElement[Any]:
    """Null if its track was rejected."""
    if not filters.reviewed:
        return type_coerce(own.c.species, Text)
    return case((said.c.track.is_not(None), said.c.species), else_=own.c.species)


def passing(filters: Filters, own: Any = events, said: Any = verdicts) -> list[Clause]:
    species = species_of_event(filters, own, said)
    is_certain = own.c.track_certainty >= filters.certainty / 100
    clauses = [
        species.in_(filters.only_species) if filters.only_species else species.is_not(None),
        is_certain | said.c.track.is_not(None) if filters.reviewed else is_certain,
    ]
    return [*clauses, own.c.sure] if filters.sure else clauses


def watched_clips(filters: Filters) -> list[Clause]:
    """Rates rest only on the clips in which the behaviour was looked for."""
    looked_for = clips.c.behaviour == filters.behaviour if filters.behaviour else clips.c.behaviour.is_not(None)
    return [*filters.on_clips(), looked_for]


def events_in_clip(filters: Filters) -> ColumnElement[int]:
    own, said = events.alias(), verdicts.alias()
    query = select(func.count()).select_from(own.outerjoin(said, its_verdict(own, said)))
    return query.where(of_clip(own), *passing(filters, own, said)).correlate(clips).scalar_subquery()


def fish_minutes_in_clip(filters: Filters) -> ColumnElement[float]:
    query = select(func.coalesce(func.sum(clip_counts.c[f"fish_s{filters.ending}"]), 0) / 60)
    query = query.where(counts_of_clip(filters.reviewed), clip_counts.c.species.in_(filters.counted))
    return type_coerce(query.correlate(clips).scalar_subquery(), Double)


def rate_in_clip(filters: Filters) -> ColumnElement[float]:
    return type_coerce(events_in_clip(filters) / func.nullif(fish_minutes_in_clip(filters), 0), Double)


def overview(connection: Connection, filters: Filters, by: Literal["date", "hour"], skip: int) -> dict[str, Any]:
    """Of one behaviour, in real clips if there are any."""
    watched = select(clips.c.behaviour, clips.c.simulated).where(clips.c.behaviour.is_not(None)).distinct()
    kinds = sorted(connection.execute(watched).all(), key=lambda row: (row.simulated, row.behaviour))
    behaviour = filters.behaviour or (kinds[0].behaviour if kinds else None)
    simulated = filters.simulated
    if simulated is None:
        simulated = all(row.simulated for row in kinds if row.behaviour == behaviour)
    filters = filters.model_copy(update={"behaviour": behaviour, "simulated": simulated})

    step = extract("hour", clips.c.local_hour) if by == "hour" else type_coerce(func.date(clips.c.local_hour), Date)
    sums = select(step, func.sum(events_in_clip(filters)), func.sum(fish_minutes_in_clip(filters)))
    rows = connection.execute(sums.select_from(clips).where(*watched_clips(filters)).group_by(step)).all()
    counts: dict[Any, int] = {key: int(count) for key, count, _ in rows}
    minutes = {key: seen for key, _, seen in rows}
    steps: list[Any] = list(range(24))
    if by == "date":
        steps = [min(counts) + timedelta(days) for days in range((max(counts) - min(counts)).days + 1)] if rows else []
    return {
        "behaviours": sorted({row.behaviour for row in kinds}),
        "behaviour": behaviour,
        "simulated": simulated and bool(kinds),
        "total": sum(counts.values()),
        "curve": {
            "x": steps,
            "fish_minutes": [minutes.get(key, 0) for key in steps],
            "per_fish_minute": [counts[key] / minutes[key] if minutes.get(key) else None for key in steps],
        },
        "events": _latest(connection, filters, skip),
    }


def _latest(connection: Connection, filters: Filters, skip: int) -> list[dict[str, Any]]:
    query = select(
        *clips.c["camera", "start", "timezone"],
        *events.c["device", "clip", "analysis", "track", "start_s", "end_s", "certainty", "sure"],
        species_of_event(filters).label("species"),
    )
    query = query.select_from(clips.join(events, of_clip(events)).outerjoin(verdicts, its_verdict()))
    query = query.where(*watched_clips(filters), *passing(filters)).order_by(
        clips.c.start.desc(), events.c.number.desc()
    )
    return [
        row._asdict() | {"start": shown(row.start + timedelta(seconds=row.start_s), row.timezone)}
        for row in connection.execute(query.offset(skip).limit(PAGE))
    ]
