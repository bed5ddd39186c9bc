"""Tracks for other tools: a clip's boxes for VIAME, and judged crops for `train species`."""

import re
from collections.abc import Iterator
from itertools import groupby

from sqlalchemy import Connection, select

from shoalwatch_explorer.errors import NotFoundError
from shoalwatch_explorer.exports.formats import as_csv
from shoalwatch_explorer.exports.tables import TABLES
from shoalwatch_explorer.filters import Filters
from shoalwatch_explorer.queries.clips import ClipKey, record_of
from shoalwatch_explorer.queries.evidence import boxes, crops, fetched
from shoalwatch_explorer.queries.playback import Player
from shoalwatch_explorer.queries.verdicts import applied_by_track, opinions_of
from shoalwatch_sync.identities import digest_of
from shoalwatch_sync.master.tables import judgements
from shoalwatch_sync.records import LIVE_TIME_SOURCES, UNIDENTIFIED, Clip

_VIAME_HEADER = (
    "# 1: Detection or Track-id,2: Video or Image Identifier,3: Unique Frame Identifier,"
    "4-7: Img-bbox(TL_x,TL_y,BR_x,BR_y),8: Detection or Length Confidence,9: Target Length (0 or -1 if invalid),"
    "10-11+: Repeated Species,Confidence Pairs or Attributes"
)
_VIAME_NO_LENGTH = -1
_LONGEST_FOLDER_NAME = 100


def as_viame(connection: Connection, clip_key: tuple[str, str, str], player: Player) -> Iterator[str]:
    """Frames count from 0 in the original file, or in a live clip's fetched video. Verdicts are applied."""
    key = ClipKey(*clip_key)
    clip = record_of(connection, key)
    labels = _labels(connection, key, clip)
    first_frame = 1
    if clip.time_source in LIVE_TIME_SOURCES:
        video = player.playable(key, fetched(connection, key, "video"))
        first_frame = clip.first_frame - video.lead_frames
    rows = []
    for box in boxes(connection, key):
        track = int(box.track)
        if track not in labels:
            continue
        where = (track, clip.file or clip.id, int(box.frame) - first_frame)
        corners = (box.left, box.top, box.left + box.width, box.top + box.height)
        rows.append((*where, *corners, box.certainty, _VIAME_NO_LENGTH, *labels[track]))
    return as_csv([_VIAME_HEADER], sorted(rows))


def _labels(connection: Connection, key: ClipKey, clip: Clip) -> dict[int, tuple[str, float]]:
    """Each track's species and its certainty. A track that was rejected has none."""
    labels = {seen.track: (seen.species, seen.species_certainty or seen.certainty) for seen in clip.sightings}
    for track, verdict in applied_by_track(opinions_of(connection, key)).items():
        labels[track] = (verdict.species, 1.0)
    return {track: (species, certainty) for track, (species, certainty) in labels.items() if species}


def training_pictures(connection: Connection, filters: Filters) -> Iterator[tuple[str, bytes]]:
    """Paths within a folder, and their JPEGs. Each is the crop that was judged, and a trajectory of its own."""
    wanted_ids = _judgements_with_a_species(connection, filters)
    crop_shown = judgements.c["device", "clip", "analysis", "track"]
    query = select(*crop_shown, judgements.c.id, judgements.c.species).order_by(*crop_shown)
    wanted = [row for row in connection.execute(query) if row.id in wanted_ids]
    for key, of_clip in groupby(wanted, key=lambda row: ClipKey(row.device, row.clip, row.analysis)):
        try:
            jpegs = crops(connection, key)
        except NotFoundError:
            continue
        species_by_track = {row.track: row.species for row in of_clip if row.track in jpegs}
        for track, species in species_by_track.items():
            yield f"{_folder_name(species)}/{digest_of(key)}t{track}_1.jpg", jpegs[track]


def _judgements_with_a_species(connection: Connection, filters: Filters) -> set[str]:
    """The ids of those that the counts follow."""
    table = TABLES["verdicts"](filters)
    header = list(table.columns)
    ids = set()
    for values in table.rows(connection):
        verdict = dict(zip(header, values, strict=True))
        if verdict["applied"] and verdict["species"] not in (None, UNIDENTIFIED):
            ids.add(verdict["judgement"])
    return ids


def _folder_name(species: str) -> str:
    return re.sub(r"[^\w-]+", " ", species).strip()[:_LONGEST_FOLDER_NAME] or "unnamed"
