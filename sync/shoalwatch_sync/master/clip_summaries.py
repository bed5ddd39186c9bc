"""The rows that derive from one clip: its counts, its verdicts, its events, and a tank's sums."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, Table, select, update
from sqlalchemy.exc import NoResultFound

from shoalwatch_sync.identities import paths_id
from shoalwatch_sync.master import tables
from shoalwatch_sync.master.clip_counts import counts_of
from shoalwatch_sync.master.places import SAME_START, source_start
from shoalwatch_sync.master.rows import ClipKey, delete_rows, stored_record
from shoalwatch_sync.master.tables import judgements
from shoalwatch_sync.master.verdicts import Review, review_of
from shoalwatch_sync.records import METRICS, Clip, Paths, TrackPath
from shoalwatch_sync.wire.protocol import compact_json

_DERIVED = (tables.clip_counts, tables.clip_metrics, tables.clip_maps, tables.events, tables.verdicts)
# A record may hold any finite number. These limits keep the sums over absurd ones from overflowing.
_LARGEST_METRIC = 1e100
_MOST_FISH = 1e6

_Rows = list[dict[str, Any]]


def recount(connection: Connection, device: str, clips: Sequence[Clip], stale: Collection[ClipKey]) -> None:
    """Write the derived rows of these clips. `stale` names those of them that already have rows."""
    has_judgements = connection.execute(select(judgements.c.id).filter_by(device=device).limit(1)).first()
    new_rows: dict[Table, _Rows] = {table: [] for table in _DERIVED}
    for clip in clips:
        review = _review(connection, device, clip) if has_judgements else None
        key = {"device": device, "clip": clip.id, "analysis": clip.analysis}
        for table, rows in _rows_of(clip, review).items():
            new_rows[table] += [key | row for row in rows]
        if review or ClipKey(clip.id, clip.analysis) in stale:
            own_row = update(tables.clips).filter_by(device=device, id=clip.id, analysis=clip.analysis)
            connection.execute(own_row.values(reviewed=review is not None))

    stale_keys = [{"device": device, "clip": clip, "analysis": analysis} for clip, analysis in stale]
    for table, rows in new_rows.items():
        delete_rows(connection, table, stale_keys)
        if rows:
            connection.execute(table.insert(), rows)


def paths_of(connection: Connection, device: str, clip: Clip) -> dict[int, TrackPath]:
    """By track. There are none until the device has sent them."""
    try:
        paths = stored_record(connection, device, Paths, paths_id(clip.id, clip.analysis))
    except NoResultFound:
        return {}
    return {path.track: path for path in paths.tracks}


def _review(connection: Connection, device: str, clip: Clip) -> Review | None:
    """None if nobody has said anything that concerns this clip."""
    said = _judgements_of_source(connection, device, clip)
    if not said:
        return None
    review = review_of(clip, paths_of(connection, device, clip), said)
    return review if review.rows else None


def _judgements_of_source(connection: Connection, device: str, clip: Clip) -> list[Any]:
    """A file that was finished or encoded again is another source, but is known by its camera and its start."""
    of_device = select(judgements).filter_by(device=device)
    found = list(connection.execute(of_device.filter_by(source=clip.source)))
    began = source_start(clip)
    if began:
        of_other_copies = of_device.where(
            judgements.c.camera == clip.camera,
            judgements.c.source_start.between(began - SAME_START, began + SAME_START),
            judgements.c.source != clip.source,
            judgements.c.analysis != clip.analysis,
        )
        found += connection.execute(of_other_copies)
    return found


def _rows_of(clip: Clip, review: Review | None) -> dict[Table, _Rows]:
    rows = {tables.clip_counts: list(counts_of(clip)), tables.events: list(_events_of(clip))}
    if review:
        rows[tables.verdicts] = review.rows
        rows[tables.clip_counts] += counts_of(clip, review)
    is_tank = bool(clip.windows and clip.windows[-1].tank)
    if is_tank or clip.lower_bound:
        rows[tables.clip_metrics] = list(_metrics_of(clip))
        rows[tables.clip_maps] = list(_maps_of(clip))
    return rows


def _events_of(clip: Clip) -> Iterator[dict[str, Any]]:
    if not clip.behaviour:
        return
    sightings = {seen.track: seen for seen in clip.sightings}
    for number, event in enumerate(clip.behaviour.events):
        seen = sightings.get(event.track)
        if seen:
            about_the_track = {"species": seen.counted_as, "track_certainty": seen.certainty}
            yield {"number": number} | event.model_dump(exclude={"frames"}) | about_the_track


def _metrics_of(clip: Clip) -> Iterator[dict[str, Any]]:
    windows = [window.metrics() for window in clip.windows if window.tank or window.school]
    for metric in METRICS:
        measured = [window[metric] for window in windows]
        values = [value for value in measured if value is not None and abs(value) < _LARGEST_METRIC]
        if values:
            yield {
                "metric": metric,
                "windows": len(values),
                "total": sum(values),
                "squares": sum(value * value for value in values),
            }


def _maps_of(clip: Clip) -> Iterator[dict[str, Any]]:
    """Each map has the fish-seconds behind it, by which it is weighed against those of other clips."""
    if not clip.tank:
        return
    fish_s: Counter[str] = Counter()
    for window in clip.windows:
        if window.tank and window.fish:
            fish = min(abs(window.fish), _MOST_FISH)
            fish_s[window.tank.feeding] += round(fish * window.observed_s)
    for phase, density in clip.tank.density.items():
        yield {"feeding": phase, "fish_s": fish_s[phase], "density": compact_json(density)}
