"""The rows that derive from one clip: its counts by certainty and with verdicts, its events, and a tank's sums."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, select, update

from shoalwatch_sync.master import tables
from shoalwatch_sync.master.rows import delete_rows
from shoalwatch_sync.protocol import compact_json
from shoalwatch_sync.records import ALL_FISH, METRICS, UNIDENTIFIED, Clip, Sighting

_NOTHING = {f"{name}{ending}": 0 for ending in tables.FLOORS.values() for name in ("max_n", "tracks", "fish_s")}


def recount(connection: Connection, device: str, clips: Sequence[Clip], stale: Collection[tuple[str, str]]) -> None:
    """`stale` are the (clip, analysis) that already have rows. Only those can have verdicts."""
    verdicts: defaultdict[tuple[str, str], dict[int, str | None]] = defaultdict(dict)
    if stale:
        query = select(tables.verdicts).filter_by(device=device)
        for row in connection.execute(query.where(tables.verdicts.c.clip.in_({clip for clip, _ in stale}))):
            verdicts[row.clip, row.analysis][row.track] = row.species
    derived = tables.clip_counts, tables.clip_metrics, tables.clip_maps, tables.events
    rows: dict[Any, list[dict[str, Any]]] = {table: [] for table in derived}
    for clip in clips:
        key, own = (
            {"device": device, "clip": clip.id, "analysis": clip.analysis},
            verdicts.get((clip.id, clip.analysis)),
        )
        rows[tables.clip_counts] += (key | row for row in (*counts_of(clip), *(counts_of(clip, own) if own else ())))
        if clip.lower_bound or (clip.windows and clip.windows[-1].tank):
            rows[tables.clip_metrics] += (key | row for row in _metrics_of(clip))
            rows[tables.clip_maps] += (key | row for row in _maps_of(clip))
        if clip.behaviour:
            rows[tables.events] += (key | row for row in _events_of(clip))
        if (clip.id, clip.analysis) in stale:
            mark = update(tables.clips).filter_by(device=device, id=clip.id, analysis=clip.analysis)
            connection.execute(mark.values(reviewed=bool(own)))
    for table, new in rows.items():
        delete_rows(connection, table, [{"device": device, "clip": clip, "analysis": name} for clip, name in stale])
        if new:
            connection.execute(table.insert(), new)


def counted_as(seen: Sighting) -> str:
    return seen.species if seen.sure else UNIDENTIFIED


def counts_of(clip: Clip, verdicts: Mapping[int, str | None] | None = None) -> Iterator[dict[str, Any]]:
    """The device's own figures stand wherever they apply. The rest come from when each track was present.

    A verdict gives a track its species, and makes it certain, or with None takes it out.
    """
    if not clip.all_fish:
        return
    own = {count.species: count for count in (*clip.species, clip.all_fish)}
    step_s = clip.duration_s / max(clip.frames_analysed + clip.frames_dropped, 1)
    lengths_s = [sum(last - first + step_s for first, last in seen.present) for seen in clip.sightings]
    scale = clip.all_fish.mean_count * clip.observed_s / (sum(lengths_s) or 1)  # So that the parts make its whole.
    groups: dict[str, list[tuple[Sighting, float, float]]] = {name: [] for name in ((ALL_FISH,) if verdicts else own)}
    for seen, length_s in zip(clip.sightings, lengths_s, strict=True):
        name, certainty = (
            (verdicts[seen.track], 1.0) if verdicts and seen.track in verdicts else (counted_as(seen), seen.certainty)
        )
        for group in {name, ALL_FISH} if name else ():
            groups.setdefault(group, []).append((seen, certainty, length_s * scale))
    for name, members in groups.items():
        count = own.get(name)
        row: dict[str, Any] = _NOTHING | {
            "reviewed": bool(verdicts),
            "species": name,
            "rank": count.rank if count else None,
        }
        row |= {"max_n_at_s": None, "judged": sum(seen.track in verdicts for seen, _, _ in members) if verdicts else 0}
        for floor, ending in tables.FLOORS.items():
            if not floor and count and not verdicts:
                fish_s = count.mean_count * clip.observed_s
                row |= {"max_n": count.max_n, "max_n_at_s": count.max_n_at_s, "tracks": count.tracks, "fish_s": fish_s}
            elif members := [member for member in members if member[1] >= floor / 100]:
                most, at_s = most_at_once([stretch for seen, _, _ in members for stretch in seen.present])
                row |= {f"max_n{ending}": most, f"tracks{ending}": len(members)} | (
                    {} if floor else {"max_n_at_s": at_s}
                )
                row[f"fish_s{ending}"] = sum(length_s for _, _, length_s in members)
        yield row


def most_at_once(stretches: list[tuple[float, float]]) -> tuple[int, float | None]:
    ends, gone, most, at_s = sorted(last for _, last in stretches), 0, 0, None
    for begun, first in enumerate(sorted(first for first, _ in stretches), 1):
        while gone < len(ends) and ends[gone] < first:
            gone += 1
        if begun - gone > most:
            most, at_s = begun - gone, first
    return most, at_s


def _events_of(clip: Clip) -> Iterator[dict[str, Any]]:
    sightings = {seen.track: seen for seen in clip.sightings}
    for number, event in enumerate(clip.behaviour.events if clip.behaviour else ()):
        if seen := sightings.get(event.track):
            about = {"number": number, "species": counted_as(seen), "track_certainty": seen.certainty}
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
