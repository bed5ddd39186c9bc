"""Tracks for other tools: a clip's boxes for VIAME, and judged crops for `train species`."""

import re
from collections.abc import Iterator
from itertools import groupby

from sqlalchemy import Connection, select

from shoalwatch_explorer.exports.formats import as_csv
from shoalwatch_explorer.exports.tables import TABLES
from shoalwatch_explorer.filters import Filters
from shoalwatch_explorer.queries.clips import ClipKey, boxes, crops, fetched, verdicts_of
from shoalwatch_explorer.queries.places import NotFoundError
from shoalwatch_explorer.queries.playback import Player
from shoalwatch_sync.identities import digest_of
from shoalwatch_sync.master.rows import stored_record
from shoalwatch_sync.master.tables import judgements
from shoalwatch_sync.records import LIVE_TIME_SOURCES, UNIDENTIFIED, Clip

_VIAME_HEADER = (
    "# 1: Detection or Track-id,2: Video or Image Identifier,3: Unique Frame Identifier,"
    "4-7: Img-bbox(TL_x,TL_y,BR_x,BR_y),8: Detection or Length Confidence,9: Target Length (0 or -1 if invalid),"
    "10-11+: Repeated Species,Confidence Pairs or Attributes"
)


def as_viame(connection: Connection, key: ClipKey, player: Player) -> Iterator[str]:
    """Frames count from 0 in the original file, or in a live clip's fetched video. Verdicts are applied."""
    clip, judged = stored_record(connection, key[0], Clip, *key[1:]), verdicts_of(connection, key)
    names = {seen.track: (seen.species, seen.species_certainty or seen.certainty) for seen in clip.sightings}
    names |= {track: (verdict.species, 1.0) for track, verdict in judged.items()}
    first = 1
    if clip.time_source in LIVE_TIME_SOURCES:
        first = clip.first_frame - player.playable(key, fetched(connection, key, "video")).lead_frames
    rows = [
        (
            int(track),
            clip.file or clip.id,
            int(frame) - first,
            left,
            top,
            left + width,
            top + height,
            certainty,
            -1,
            *names[int(track)],
        )
        for frame, _, track, left, top, width, height, certainty in boxes(connection, key)
        if names.get(int(track), [None])[0]
    ]
    return as_csv([_VIAME_HEADER], sorted(rows))


def training_pictures(connection: Connection, filters: Filters) -> Iterator[tuple[str, bytes]]:
    """Paths within a folder, and their JPEGs. Each is the crop that was judged, and a trajectory of its own."""
    table = TABLES["verdicts"](filters)
    rows = (dict(zip(table.columns, row, strict=True)) for row in table.rows(connection))
    named = {row["judgement"] for row in rows if row["applied"] and row["species"] not in (None, UNIDENTIFIED)}
    shown = judgements.c["device", "clip", "analysis", "track"]
    in_order = connection.execute(select(*shown, judgements.c.id, judgements.c.species).order_by(*shown)).all()
    for key, group in groupby((row for row in in_order if row.id in named), lambda row: tuple(row[:3])):
        try:
            pictures = crops(connection, key)
        except NotFoundError:
            continue
        for track, species in {row.track: row.species for row in group if row.track in pictures}.items():
            folder = re.sub(r"[^\w-]+", " ", species).strip()[:100] or "unnamed"
            yield f"{folder}/{digest_of(key)}t{track}_1.jpg", pictures[track]
