"""Which analysis counts, where two have covered the same footage.

Clips of different analyses are rivals if they share frames of one video, or time on one camera. A clip counts unless a
rival's analysis has a higher (revision, id). A device gives the analysis that it used last the highest revision.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, select, update

from shoalwatch_sync.master.rows import ClipKey
from shoalwatch_sync.master.tables import analyses, clips
from shoalwatch_sync.records import LIVE_TIME_SOURCES

_LONGEST_CLIP = timedelta(days=1)
_NOT_YET_ARRIVED = -1  # In place of the revision of an analysis whose own record has not come.
PLACE_OF_CLIP = clips.c[
    "device", "id", "analysis", "camera", "source", "time_source", "simulated", "start", "end", "hour",
    "offset_s", "duration_s", "first_frame", "frames_analysed",
]  # fmt: skip
"""The columns that `rivals_of` needs."""


def settle(connection: Connection, device: str, keys: Collection[ClipKey]) -> list[Any]:
    """Decide again whether each clip counts, and give the rows of those for which the answer changed."""
    if not keys:
        return []
    revisions = _revisions(connection, device)
    changed = []
    for clip, analysis in keys:
        key = {"device": device, "id": clip, "analysis": analysis}
        row = connection.execute(select(clips).filter_by(**key)).one()
        rival_analyses = {rival.analysis for rival in _rivals(connection, row)}
        current = analysis == _winner([analysis, *rival_analyses], revisions)
        connection.execute(update(clips).filter_by(**key).values(contested=bool(rival_analyses), current=current))
        if current != row.current:
            changed.append(row)
    return changed


def revision_to_win(connection: Connection, device: str, analysis: str) -> int | None:
    """The revision with which an analysis would outrank all the others of its device, or None if it does already."""
    revisions = _revisions(connection, device)
    if not revisions:
        return 0
    winner = _winner(revisions, revisions)
    return None if winner == analysis else revisions[winner] + 1


def _winner(contenders: Iterable[str], revisions: Mapping[str, int]) -> str:
    return max(contenders, key=lambda analysis: (revisions.get(analysis, _NOT_YET_ARRIVED), analysis))


def _revisions(connection: Connection, device: str) -> dict[str, int]:
    query = select(analyses.c.id, analyses.c.revision).filter_by(device=device)
    return {row.id: row.revision for row in connection.execute(query)}


def contested_by(connection: Connection, device: str, analysis_ids: Collection[str]) -> list[Any]:
    """The rows of these analyses' clips that have a rival."""
    query = select(clips).where(clips.c.device == device, clips.c.analysis.in_(analysis_ids), clips.c.contested)
    return list(connection.execute(query))


def rivals_of(connection: Connection, device: str, rows: Sequence[Any]) -> list[Any]:
    """The rows of every clip that is a rival of one of these."""
    analysis_ids = {row.analysis for row in rows}
    not_alone = {analysis for analysis in analysis_ids if _has_another_analysis(connection, device, analysis)}
    rivals = []
    for row in rows:
        if row.analysis in not_alone:
            rivals += _rivals(connection, row)
    return rivals


def _has_another_analysis(connection: Connection, device: str, analysis: str) -> bool:
    any_clip = select(clips.c.id).where(clips.c.device == device).limit(1)
    # Two ranges, not `!=`, so that the usual answer of "none" comes from the index.
    sides = [clips.c.analysis < analysis, clips.c.analysis > analysis]
    return any(connection.execute(any_clip.where(side)).first() for side in sides)


def _rivals(connection: Connection, row: Any) -> list[Any]:
    others = select(clips).where(clips.c.device == row.device, clips.c.analysis != row.analysis)
    rivals = list(connection.execute(others.where(clips.c.source == row.source, *_sharing_frames(row))))
    if row.time_source != "modified":  # A file's date says when it was copied, so unrelated files share it.
        rivals += connection.execute(others.where(clips.c.source != row.source, *_sharing_time(row)))
    return rivals


def _sharing_frames(row: Any) -> list[ColumnElement[bool]]:
    """A live run drops frames, so its seconds are compared. A file's seconds change with a corrected frame rate."""
    if row.time_source in LIVE_TIME_SOURCES:
        return [
            clips.c.offset_s < row.offset_s + row.duration_s,
            clips.c.offset_s + clips.c.duration_s > row.offset_s,
        ]
    return [
        clips.c.first_frame < row.first_frame + row.frames_analysed,
        clips.c.first_frame + clips.c.frames_analysed > row.first_frame,
    ]


def _sharing_time(row: Any) -> list[ColumnElement[bool]]:
    unrelated = ["modified"]
    if row.time_source in LIVE_TIME_SOURCES:
        # Two runs of a live camera are never the same footage, whatever their clocks said.
        unrelated += LIVE_TIME_SOURCES
    return [
        clips.c.camera == row.camera,
        clips.c.start > row.start - _LONGEST_CLIP,
        clips.c.start < row.end,
        clips.c.end > row.start,
        clips.c.time_source.not_in(unrelated),
        clips.c.simulated == row.simulated,
    ]
