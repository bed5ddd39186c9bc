"""From a figure to the clips behind it, and to their evidence."""

import csv
import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from itertools import islice
from typing import Any, get_args

import numpy as np
from sqlalchemy import Connection, select

from shoalwatch_explorer.filters import Filters
from shoalwatch_explorer.queries.cube import Cube
from shoalwatch_explorer.queries.explore import Selection
from shoalwatch_explorer.queries.places import WITH_SITE, NotFoundError, shown
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.master import evidence
from shoalwatch_sync.master.rows import stored_record
from shoalwatch_sync.master.summaries import counts_of_clip
from shoalwatch_sync.master.tables import NO_TRACK, clip_counts, clips, deployments, thumbnails, verdicts
from shoalwatch_sync.records import Clip, Thumbnail
from shoalwatch_sync.wire.orders import EvidenceKind

ClipKey = tuple[str, str, str]
"""Device, clip and analysis."""

PAGE = 24
_SHOWN_OF_A_WINDOW = {"start_s", "fish", "view", "lower_bound", "school"}
_LARGEST_CROP_BYTES, _MOST_BOXES = 100_000, 3_000_000


def listing(connection: Connection, cube: Cube, filters: Filters, skip: int, count: int = PAGE) -> dict[str, Any]:
    """Newest first. The cube finds the hours, so that only those are read, however few clips pass."""
    selection, effort, names = Selection(cube, filters), cube.effort, list(cube.codes["camera"])
    rows = np.flatnonzero(selection.rows())
    filters = filters.model_copy(update=selection.implied)
    hours, first = np.unique(
        effort["utc"][rows].astype(np.int64) * len(names) + effort["camera"][rows], return_inverse=True
    )
    sizes = np.bincount(first, effort["clips"][rows])[::-1].astype(int)
    ends, found = sizes.cumsum(), []
    begin = int(ends.searchsorted(skip, "right"))
    figures = (clip_counts.c[name + filters.ending].label(name) for name in ("max_n", "tracks", "fish_s"))
    query = select(clips, deployments.c.site, *figures).where(
        *filters.on_clips(), clips.c.simulated == selection.simulated
    )
    its_counts = counts_of_clip(filters.reviewed) & (clip_counts.c.species == filters.one_species())
    query = query.select_from(WITH_SITE.outerjoin(clip_counts, its_counts))
    for key in hours[::-1][begin : ends.searchsorted(skip + count) + 1].tolist():
        device, camera = names[key % len(names)].split("/")
        place = (
            clips.c.device == device,
            clips.c.camera == camera,
            clips.c.hour == np.datetime64(key // len(names), "s").item(),
        )
        found += sorted(connection.execute(query.where(*place)), key=lambda row: (row.start, row.id), reverse=True)
    start = skip - int(ends[begin - 1] if begin else 0)
    return {"total": int(sizes.sum()), "clips": [_card(connection, row) for row in found[start : start + count]]}


def _card(connection: Connection, row: Any) -> dict[str, Any]:
    seen = row.observed_s > 0
    return _described(row) | {
        "max_n": (row.max_n or 0) if seen else None,
        "tracks": (row.tracks or 0) if seen else None,
        "mean_count": (row.fish_s or 0) / row.observed_s if seen else None,
        "thumbnail": next(iter(_thumbnails(connection, (row.device, row.id, row.analysis))), None),
    }


def _described(row: Any) -> dict[str, Any]:
    names = "device", "camera", "analysis", "site", "view", "duration_s", "observed_s", "time_in_doubt", "simulated"
    about = {name: getattr(row, name) for name in (*names, "lower_bound", "night_s")}
    return {"clip": row.id, "start": shown(row.start, row.timezone), **about}


def _thumbnails(connection: Connection, key: ClipKey) -> list[str]:
    query = select(thumbnails.c.id).filter_by(device=key[0], clip=key[1], analysis=key[2])
    return sorted(connection.execute(query).scalars())


def row_of(connection: Connection, key: ClipKey) -> Any:
    own = clips.c.device == key[0], clips.c.id == key[1], clips.c.analysis == key[2]
    if not (row := connection.execute(select(clips, deployments.c.site).select_from(WITH_SITE).where(*own)).first()):
        raise NotFoundError(f"{key[0]} has sent no such clip")
    return row


def verdicts_of(connection: Connection, key: ClipKey) -> dict[int, Any]:
    """By track, those that count."""
    return {row.track: row for row in opinions_of(connection, key) if row.applied and row.track != NO_TRACK}


def opinions_of(connection: Connection, key: ClipKey) -> list[Any]:
    """All that people have said of a clip's fish, oldest first."""
    query = select(verdicts).filter_by(device=key[0], clip=key[1], analysis=key[2])
    return list(connection.execute(query.order_by(verdicts.c.at, verdicts.c.judgement)))


def detail(connection: Connection, key: ClipKey) -> dict[str, Any]:
    row, judged = row_of(connection, key), verdicts_of(connection, key)
    clip = stored_record(connection, key[0], Clip, *key[1:])
    counts = (
        select(clip_counts).filter_by(device=key[0], clip=key[1], analysis=key[2]).order_by(clip_counts.c.fish_s.desc())
    )
    pictures = (stored_record(connection, key[0], Thumbnail, name) for name in _thumbnails(connection, key))
    return _described(row) | {
        **clip.model_dump(include={"file", "frames_analysed", "frames_dropped", "losses", "complete", "behaviour"}),
        "counts": [count._asdict() for count in connection.execute(counts)],
        "windows": [window.model_dump(include=_SHOWN_OF_A_WINDOW) for window in clip.windows],
        "tracks": {
            seen.track: {"species": judged[seen.track].species if seen.track in judged else seen.counted_as}
            for seen in clip.sightings
        },
        "thumbnails": [picture.model_dump(include={"id", "at_s", "boxes"}) for picture in pictures],
        "evidence": progress(connection, key),
    }


def progress(connection: Connection, key: ClipKey) -> dict[str, Any]:
    orders = {what: evidence.latest_request(connection, *key, what) for what in get_args(EvidenceKind)}
    names = "state", "moved", "size", "detail"
    return {what: {name: getattr(order, name) for name in names} if order else None for what, order in orders.items()}


def fetched(connection: Connection, key: ClipKey, what: EvidenceKind) -> Iterator[bytes]:
    if not (order := evidence.latest_request(connection, *key, what)) or order.state != "fetched":
        raise NotFoundError(f"the {what} of this clip must first be fetched from its device")
    return evidence.file_of(connection, key[0], order.id)


def boxes(connection: Connection, key: ClipKey) -> Iterator[list[float]]:
    """Frame, time in the clip, track, left, top, width, height and certainty."""
    try:
        with gzip.open(io.BytesIO(b"".join(fetched(connection, key, "boxes"))), "rt") as file:
            for row in islice(csv.reader(file), 1, _MOST_BOXES):
                yield [float(row[index]) for index in range(8)]
    except EOFError:  # The device lost power while adding to it.
        return
    except (OSError, ValueError, IndexError, zlib.error, csv.Error):
        raise InputError("the boxes that the device sent are damaged") from None


def crops(connection: Connection, key: ClipKey) -> dict[int, bytes]:
    """JPEG, by track. A damaged file gives none."""
    try:
        with zipfile.ZipFile(io.BytesIO(b"".join(fetched(connection, key, "crops")))) as archive:
            return {
                int(name.removesuffix(".jpg")): archive.open(name).read(_LARGEST_CROP_BYTES)
                for name in archive.namelist()
            }
    except (zipfile.BadZipFile, ValueError, zlib.error):
        return {}
