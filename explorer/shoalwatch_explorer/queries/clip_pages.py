"""From a figure to the clips behind it: the list of those that pass the filters, and the detail of one."""

from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, Select, select

from shoalwatch_explorer.filters import Filters
from shoalwatch_explorer.queries.clips import ClipKey, record_of, row_of
from shoalwatch_explorer.queries.cube import Cube
from shoalwatch_explorer.queries.evidence import progress
from shoalwatch_explorer.queries.joins import CLIPS_WITH_SITE, counts_of_chosen_species
from shoalwatch_explorer.queries.selection import Selection
from shoalwatch_explorer.queries.verdicts import applied_by_track, opinions_of
from shoalwatch_explorer.site_time import time_in_words
from shoalwatch_sync.master.rows import stored_record
from shoalwatch_sync.master.tables import clip_counts, clips, deployments, thumbnails
from shoalwatch_sync.records import Thumbnail

_CLIPS_PER_PAGE = 24
_SHOWN_OF_A_ROW = (
    "device",
    "camera",
    "analysis",
    "site",
    "view",
    "duration_s",
    "observed_s",
    "time_in_doubt",
    "simulated",
    "lower_bound",
    "night_s",
)
_SHOWN_OF_A_RECORD = {"file", "frames_analysed", "frames_dropped", "losses", "complete", "behaviour"}
_SHOWN_OF_A_WINDOW = {"start_s", "fish", "view", "lower_bound", "school"}
_SHOWN_OF_A_THUMBNAIL = {"id", "at_s", "boxes"}


class _Page(NamedTuple):
    """Where a page of clips lies."""

    hours: list[tuple[str, datetime]]
    """The camera and the hour of each group of clips that it takes some from, newest first."""
    skip: int
    """How many clips of the first group come before it."""
    total: int
    """The clips on all pages."""


def listing(
    connection: Connection, cube: Cube, filters: Filters, skip: int, count: int = _CLIPS_PER_PAGE
) -> dict[str, Any]:
    """Newest first. The cube finds the hours, so that only those are read, however few clips pass."""
    selection = Selection(cube, filters)
    query = _clips_with_figures(selection)
    page = _find_page(selection, skip, count)
    found = []
    for name, hour in page.hours:
        device, camera = name.split("/")
        in_that_hour = query.where(clips.c.device == device, clips.c.camera == camera, clips.c.hour == hour)
        found += sorted(connection.execute(in_that_hour), key=lambda row: (row.start, row.id), reverse=True)
    return {"total": page.total, "clips": [_card(connection, row) for row in found[page.skip : page.skip + count]]}


def _clips_with_figures(selection: Selection) -> Select[*tuple[Any, ...]]:
    filters = selection.filters.model_copy(update=selection.implied)
    figures = [clip_counts.c[name + filters.column_ending].label(name) for name in ("max_n", "tracks", "fish_s")]
    return (
        select(clips, deployments.c.site, *figures)
        .select_from(CLIPS_WITH_SITE.outerjoin(clip_counts, counts_of_chosen_species(filters)))
        .where(*filters.on_clips(), clips.c.simulated == selection.simulated)
    )


def _find_page(selection: Selection, skip: int, count: int) -> _Page:
    effort = selection.cube.effort
    camera_names = list(selection.cube.codes["camera"])
    rows = np.flatnonzero(selection.rows())
    # One number for each hour of each camera, which sorts by the hour and then by the camera.
    keys = effort["utc"][rows].astype(np.int64) * len(camera_names) + effort["camera"][rows]
    group_keys, group_of_row = np.unique(keys, return_inverse=True)
    newest_first = group_keys[::-1]
    sizes = np.bincount(group_of_row, effort["clips"][rows])[::-1].astype(int)

    clips_so_far = sizes.cumsum()
    first = int(clips_so_far.searchsorted(skip, "right"))
    last = int(clips_so_far.searchsorted(skip + count))
    hours = []
    for key in newest_first[first : last + 1].tolist():
        hour_s, camera_code = divmod(key, len(camera_names))
        hours.append((camera_names[camera_code], np.datetime64(hour_s, "s").item()))
    return _Page(hours, skip=skip - int(sizes[:first].sum()), total=int(sizes.sum()))


def _card(connection: Connection, row: Any) -> dict[str, Any]:
    """A species that was not seen is a zero. With nothing observed there is no figure."""
    card = _described(row)
    if row.observed_s > 0:
        card.update(max_n=row.max_n or 0, tracks=row.tracks or 0, mean_count=(row.fish_s or 0) / row.observed_s)
    else:
        card.update(max_n=None, tracks=None, mean_count=None)
    thumbnail_ids = _thumbnail_ids(connection, ClipKey(row.device, row.id, row.analysis))
    card["thumbnail"] = thumbnail_ids[0] if thumbnail_ids else None
    return card


def detail(connection: Connection, key: ClipKey) -> dict[str, Any]:
    row = row_of(connection, key)
    clip = record_of(connection, key)
    verdicts = applied_by_track(opinions_of(connection, key))
    tracks = {}
    for seen in clip.sightings:
        verdict = verdicts.get(seen.track)
        tracks[seen.track] = {"species": verdict.species if verdict else seen.counted_as}
    counts = select(clip_counts).filter_by(**key._asdict()).order_by(clip_counts.c.fish_s.desc())
    pictures = [stored_record(connection, key.device, Thumbnail, name) for name in _thumbnail_ids(connection, key)]
    return {
        **_described(row),
        **clip.model_dump(include=_SHOWN_OF_A_RECORD),
        "counts": [count._asdict() for count in connection.execute(counts)],
        "windows": [window.model_dump(include=_SHOWN_OF_A_WINDOW) for window in clip.windows],
        "tracks": tracks,
        "thumbnails": [picture.model_dump(include=_SHOWN_OF_A_THUMBNAIL) for picture in pictures],
        "evidence": progress(connection, key),
    }


def _described(row: Any) -> dict[str, Any]:
    shown = {name: getattr(row, name) for name in _SHOWN_OF_A_ROW}
    return {"clip": row.id, "start": time_in_words(row.start, row.timezone), **shown}


def _thumbnail_ids(connection: Connection, key: ClipKey) -> list[str]:
    return sorted(connection.execute(select(thumbnails.c.id).filter_by(**key._asdict())).scalars())
