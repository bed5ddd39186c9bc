"""The rows that derive from one clip: its counts by certainty and with verdicts, its events, and a tank's sums."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, select, update
from sqlalchemy.exc import NoResultFound

from shoalwatch_sync.counting import most_at_once
from shoalwatch_sync.identities import paths_id
from shoalwatch_sync.master import tables
from shoalwatch_sync.master.places import frame_step_s
from shoalwatch_sync.master.rows import delete_rows, stored_record
from shoalwatch_sync.master.verdicts import Review, review_of
from shoalwatch_sync.records import ALL_FISH, LIVE_TIME_SOURCES, METRICS, Clip, Paths, TrackPath
from shoalwatch_sync.wire.protocol import compact_json

SAME_START = timedelta(seconds=1)


def recount(connection: Connection, device: str, clips: Sequence[Clip], stale: Collection[tuple[str, str]]) -> None:
    """`stale` are the (clip, analysis) that already have rows."""
    derived = tables.clip_counts, tables.clip_metrics, tables.clip_maps, tables.events, tables.verdicts
    rows: dict[Any, list[dict[str, Any]]] = {table: [] for table in derived}
    has_judgements = connection.execute(select(tables.judgements.c.id).filter_by(device=device).limit(1)).first()
    for clip in clips:
        key = {"device": device, "clip": clip.id, "analysis": clip.analysis}
        said = _judgements_about(connection, device, clip) if has_judgements else []
        review = review_of(clip, paths_of(connection, device, clip), said) if said else Review([], {}, [])
        rows[tables.verdicts] += (key | row for row in review.rows)
        rows[tables.clip_counts] += (key | row for row in counts_of(clip))
        if review.rows:
            rows[tables.clip_counts] += (key | row for row in counts_of(clip, review))
        if clip.lower_bound or (clip.windows and clip.windows[-1].tank):
            rows[tables.clip_metrics] += (key | row for row in _metrics_of(clip))
            rows[tables.clip_maps] += (key | row for row in _maps_of(clip))
        if clip.behaviour:
            rows[tables.events] += (key | row for row in _events_of(clip))
        if review.rows or (clip.id, clip.analysis) in stale:
            mark = update(tables.clips).filter_by(device=device, id=clip.id, analysis=clip.analysis)
            connection.execute(mark.values(reviewed=bool(review.rows)))
    for table, new in rows.items():
        delete_rows(connection, table, [{"device": device, "clip": clip, "analysis": name} for clip, name in stale])
        if new:
            connection.execute(table.insert(), new)


def source_start(clip: Clip) -> datetime | None:
    """When a clip's file begins, as the master stores times, unless that is a guess."""
    if clip.time_source in ("modified", *LIVE_TIME_SOURCES):
        return None
    return clip.start.replace(tzinfo=None) - timedelta(seconds=clip.offset_s)


def paths_of(connection: Connection, device: str, clip: Clip) -> dict[int, TrackPath]:
    try:
        paths = stored_record(connection, device, Paths, paths_id(clip.id, clip.analysis))
    except NoResultFound:
        return {}
    return {path.track: path for path in paths.tracks}


def _judgements_about(connection: Connection, device: str, clip: Clip) -> list[Any]:
    """Those of its source. A file that was finished or encoded again is known by its camera and its start."""
    own = select(tables.judgements).filter_by(device=device)
    found = connection.execute(own.filter_by(source=clip.source)).all()
    began = source_start(clip)
    if began:
        near = tables.judgements.c.source_start.between(began - SAME_START, began + SAME_START)
        others = own.filter_by(camera=clip.camera).where(near, tables.judgements.c.source != clip.source)
        found = [*found, *connection.execute(others.where(tables.judgements.c.analysis != clip.analysis))]
    return list(found)


class _Member(NamedTuple):
    """A fish that counts."""

    present: list[tuple[float, float]]
    certainty: float
    fish_s: float
    is_judged: bool


def _members(clip: Clip, review: Review | None) -> Iterator[tuple[str, _Member]]:
    """Each with the name that it counts under. A verdict makes a fish certain."""
    assert clip.all_fish
    step_s = frame_step_s(clip)
    lengths_s = [sum(last - first + step_s for first, last in seen.present) for seen in clip.sightings]
    scale = clip.all_fish.mean_count * clip.observed_s / (sum(lengths_s) or 1)  # So that the parts make its whole.
    names = review.names if review else {}
    for seen, length_s in zip(clip.sightings, lengths_s, strict=True):
        is_judged = seen.track in names
        name = names[seen.track] if is_judged else seen.counted_as
        if name:
            yield name, _Member(seen.present, 1.0 if is_judged else seen.certainty, length_s * scale, is_judged)
    for name, stretches in review.missed if review else ():
        present = [(round(first, 3), max(round(last - step_s, 3), round(first, 3))) for first, last in stretches]
        yield name, _Member(present, 1.0, sum(last - first for first, last in stretches), True)


def counts_of(clip: Clip, review: Review | None = None) -> Iterator[dict[str, Any]]:
    """The device's own figures stand wherever they apply. The rest come from when each fish was present."""
    if not clip.all_fish:
        return
    own = {count.species: count for count in (*clip.species, clip.all_fish)}
    groups: dict[str, list[_Member]] = {name: [] for name in ([ALL_FISH] if review else own)}
    for name, member in _members(clip, review):
        for group in {name, ALL_FISH}:
            groups.setdefault(group, []).append(member)
    for name, members in groups.items():
        count = own.get(name)
        row: dict[str, Any] = {
            "reviewed": review is not None,
            "species": name,
            "rank": count.rank if count else None,
            "judged": sum(member.is_judged for member in members),
        }
        for floor, ending in tables.FLOORS.items():
            if not floor and count and not review:
                max_n, at_s, tracks = count.max_n, count.max_n_at_s, count.tracks
                fish_s = count.mean_count * clip.observed_s
            else:
                certain = [member for member in members if member.certainty >= floor / 100]
                max_n, at_s = most_at_once([stretch for member in certain for stretch in member.present])
                tracks, fish_s = len(certain), sum(member.fish_s for member in certain)
            row |= {f"max_n{ending}": max_n, f"tracks{ending}": tracks, f"fish_s{ending}": fish_s}
            if not floor:
                row["max_n_at_s"] = at_s
        yield row


def _events_of(clip: Clip) -> Iterator[dict[str, Any]]:
    sightings = {seen.track: seen for seen in clip.sightings}
    for number, event in enumerate(clip.behaviour.events if clip.behaviour else ()):
        if seen := sightings.get(event.track):
            about = {"number": number, "species": seen.counted_as, "track_certainty": seen.certainty}
            yield event.model_dump(exclude={"frames"}) | about


def _metrics_of(clip: Clip) -> Iterator[dict[str, Any]]:
    windows = [window.metrics() for window in clip.windows if window.tank or window.school]
    for metric in METRICS:
        if values := [value for window in windows if (value := window[metric]) is not None and abs(value) < 1e100]:
            yield {
                "metric": metric,
                "windows": len(values),
                "total": sum(values),
                "squares": sum(v * v for v in values),
            }


def _maps_of(clip: Clip) -> Iterator[dict[str, Any]]:
    fish_s: Counter[str] = Counter()
    for window in clip.windows:
        fish_s[window.tank.feeding if window.tank else ""] += round(min(abs(window.fish or 0), 1e6) * window.observed_s)
    for phase, density in clip.tank.density.items() if clip.tank else ():
        yield {"feeding": phase, "fish_s": fish_s[phase], "density": compact_json(density)}
