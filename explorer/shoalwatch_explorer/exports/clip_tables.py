"""The tables of clips and of what was seen in them. Each has one analysis for any stretch of footage."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Double,
    Integer,
    case,
    func,
    literal,
    select,
    true,
    type_coerce,
    union_all,
)

from shoalwatch_explorer.exports.paging import Query, Row, Table, TableOfParts
from shoalwatch_explorer.filters import Filters
from shoalwatch_explorer.queries.clips import ClipKey
from shoalwatch_explorer.queries.events import (
    JudgedEvents,
    events_in_clip,
    fish_minutes_in_clip,
    rate_in_clip,
    watched_clips,
)
from shoalwatch_explorer.queries.joins import CLIPS_WITH_SITE, RECORD_OF_CLIP, counts_of_chosen_species
from shoalwatch_explorer.queries.verdicts import applied_by_track, opinions_of
from shoalwatch_sync.master.summaries import counts_of_clip, of_clip
from shoalwatch_sync.master.tables import NO_TRACK, clip_counts, clips, deployments, events, records, verdicts
from shoalwatch_sync.records import (
    ALL_FISH,
    SCHOOL_COLUMNS,
    WINDOW_COLUMNS,
    Clip,
    Sighting,
    TankMetrics,
    ViewMeasures,
)

CLIP_ORDER = tuple(clips.c["device", "camera", "start", "id", "analysis"])

_WHICH_CLIP = (
    clips.c.device,
    deployments.c.site,
    clips.c.camera,
    clips.c.id.label("clip"),
    clips.c.file,
    clips.c.start,
)
_PROVENANCE = (clips.c.time_in_doubt, clips.c.analysis, clips.c.simulated)
_CAVEATS = (clips.c.lower_bound, clips.c.night_s)
_MEAN_COUNT_STEPS = 1e4  # To four decimals, as in the records.

_WINDOW_VALUES_THAT_ARE_NO_FLOATS = {
    "view": str,
    "feeding": str,
    "welfare": str,
    "max_n": int,
    "motionless": int,
    "groups": int,
    "lower_bound": bool,
}
_WINDOW_VALUES = {
    name: _WINDOW_VALUES_THAT_ARE_NO_FLOATS.get(name, float)
    for name in (*WINDOW_COLUMNS, *TankMetrics.model_fields, *ViewMeasures.model_fields, *SCHOOL_COLUMNS)
}
_TRACK_VALUES = {
    "track": int,
    "in_view_s": float,
    "certainty": float,
    "species": str,
    "species_certainty": float,
    "sure": bool,
    "verdict": str,
    "reviewed_species": str,
}


def figure_columns(filters: Filters) -> list[ColumnElement[Any]]:
    """A species that was not seen is a zero. With nothing observed there is no figure."""

    def stored(name: str) -> ColumnElement[Any]:
        return func.coalesce(clip_counts.c[name + filters.column_ending], 0)

    mean_count = stored("fish_s") / clips.c.observed_s
    # PostgreSQL's `round` takes no number of decimals for a float.
    rounded = type_coerce(func.floor(mean_count * _MEAN_COUNT_STEPS + 0.5), Double) / _MEAN_COUNT_STEPS
    figures = {"max_n": stored("max_n"), "mean_count": rounded, "tracks": stored("tracks")}
    return [case((clips.c.observed_s > 0, value)).label(name) for name, value in figures.items()]


def clips_table(filters: Filters) -> Table:
    query = select(
        *_WHICH_CLIP,
        *clips.c["timezone", "time_source", "duration_s", "observed_s", "frames_analysed", "frames_dropped", "view"],
        *figure_columns(filters),
        *clips.c["losses", "complete"],
        *_PROVENANCE,
        *_CAVEATS,
    )
    joined = CLIPS_WITH_SITE.outerjoin(clip_counts, counts_of_chosen_species(filters))
    return Table(query.select_from(joined).where(*filters.on_clips()), CLIP_ORDER)


def counts_table(filters: Filters) -> Table:
    """Every clip has a row: that of all fish, or one for each chosen species."""
    its_counts = counts_of_clip(filters.reviewed)
    species: ColumnElement[str]
    if filters.species:
        chosen = union_all(*(select(literal(name).label("name")) for name in filters.species)).subquery()
        species = chosen.c.name
        each_clip_with_each_species = CLIPS_WITH_SITE.outerjoin(chosen, true())
        joined = each_clip_with_each_species.outerjoin(clip_counts, its_counts & (clip_counts.c.species == species))
    else:
        species = func.coalesce(clip_counts.c.species, ALL_FISH)
        joined = CLIPS_WITH_SITE.outerjoin(clip_counts, its_counts)
    counts_every_track = literal(not filters.certainty)  # Only that MaxN has its time stored.
    query = select(
        *_WHICH_CLIP,
        species.label("species"),
        clip_counts.c.rank,
        *figure_columns(filters),
        case((counts_every_track, clip_counts.c.max_n_at_s)).label("max_n_at_s"),
        *clips.c["observed_s", "view"],
        *_PROVENANCE,
        *_CAVEATS,
    )
    all_fish_first = (species != ALL_FISH, species)
    return Table(query.select_from(joined).where(*filters.on_clips()), CLIP_ORDER, then_by=all_fish_first)


def windows_table(filters: Filters) -> Table:
    def windows_of(_connection: Connection, _row: Any, clip: Clip) -> Iterator[tuple[float, Row]]:
        for window in clip.windows:
            cells = window.cells()
            yield window.start_s, list(map(cells.get, _WINDOW_VALUES))

    return TableOfParts(_clips_with_records(filters), CLIP_ORDER, part_columns=_WINDOW_VALUES, parts_of=windows_of)


def tracks_table(filters: Filters) -> Table:
    def tracks_of(connection: Connection, row: Any, clip: Clip) -> Iterator[tuple[float, Row]]:
        opinions = opinions_of(connection, ClipKey(row.device, row.clip, row.analysis)) if row.reviewed else []
        applied = applied_by_track(opinions)
        disputed = {opinion.track for opinion in opinions if opinion.disputed}
        for seen in clip.sightings:
            verdict = applied.get(seen.track)
            if seen.present and _track_passes(seen, verdict, filters):
                first_s, _ = seen.present[0]
                yield first_s, _track_values(seen, verdict, is_disputed=seen.track in disputed)

    return TableOfParts(_clips_with_records(filters), CLIP_ORDER, part_columns=_TRACK_VALUES, parts_of=tracks_of)


def _clips_with_records(filters: Filters) -> Query:
    joined = CLIPS_WITH_SITE.outerjoin(records, RECORD_OF_CLIP)
    return select(*_WHICH_CLIP, *_PROVENANCE).select_from(joined).where(*filters.on_clips())


def _track_passes(seen: Sighting, verdict: Any, filters: Filters) -> bool:
    """A verdict makes a track certain."""
    if verdict and filters.reviewed:
        return filters.lets_species_through(verdict.species)
    return filters.lets_species_through(seen.counted_as) and seen.certainty >= filters.least_certainty


def _track_values(seen: Sighting, verdict: Any, is_disputed: bool) -> Row:
    """In the order of `_TRACK_VALUES`."""
    in_view_s = round(sum(last_s - first_s for first_s, last_s in seen.present), 3)
    by_machine = (seen.track, in_view_s, seen.certainty, seen.species, seen.species_certainty, seen.sure)
    if verdict:
        return (*by_machine, verdict.verdict, verdict.species)
    return (*by_machine, "disputed" if is_disputed else None, None)


def events_table(filters: Filters) -> Table:
    """`start` is the clip's, from which `start_s` and `end_s` count."""
    judged = JudgedEvents(filters)
    query = select(
        *_WHICH_CLIP,
        clips.c.behaviour,
        events.c.track,
        judged.species().label("species"),
        *events.c["start_s", "end_s", "certainty", "sure"],
        rate_in_clip(filters).label("clip_per_fish_minute"),
        *_PROVENANCE,
        fish_minutes_in_clip(filters).label("clip_fish_minutes"),
    )
    query = query.select_from(judged.joined_to(CLIPS_WITH_SITE)).where(*watched_clips(filters), *judged.passing())
    return Table(query, CLIP_ORDER, then_by=[events.c.number])


def event_rates_table(filters: Filters) -> Table:
    query = select(
        *_WHICH_CLIP,
        clips.c.behaviour,
        events_in_clip(filters).label("events"),
        fish_minutes_in_clip(filters).label("fish_minutes"),
        rate_in_clip(filters).label("per_fish_minute"),
        *clips.c["observed_s", "view"],
        *_PROVENANCE,
    )
    return Table(query.select_from(CLIPS_WITH_SITE).where(*watched_clips(filters)), CLIP_ORDER)


def verdicts_table(filters: Filters) -> Table:
    query = select(
        *_WHICH_CLIP,
        type_coerce(func.nullif(verdicts.c.track, NO_TRACK), Integer).label("track"),
        *verdicts.c["machine_species", "machine_sure", "verdict", "species", "by", "at"],
        *_PROVENANCE,
        *verdicts.c["disputed", "applied", "judgement"],
    )
    query = query.select_from(CLIPS_WITH_SITE.join(verdicts, of_clip(verdicts))).where(*filters.on_clips())
    if filters.only_species:
        query = query.where(verdicts.c.species.in_(filters.only_species))
    return Table(query, (*CLIP_ORDER, verdicts.c.track, verdicts.c.judgement))
