"""What has become of each video that `reprocess` was given, and merging its results."""

from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, timedelta
from typing import Any, Literal

from sqlalchemy import Connection, select, update

from shoalwatch_sync.master.database import utc_now
from shoalwatch_sync.master.merge import merge
from shoalwatch_sync.master.precedence import revision_to_win
from shoalwatch_sync.master.rows import replace_rows, stored_record
from shoalwatch_sync.master.tables import analyses, clips, jobs
from shoalwatch_sync.records import Analysis, Clip, Deployment, Paths, Record

State = Literal["waiting", "running", "done", "failed"]
_ARCHIVE = "archive"  # The device of footage that is new to the master, if none is named.


def enlist(connection: Connection, analysis: Analysis, stamps: Mapping[str, str]) -> list[str]:
    """Gives the paths still to do. A stamp changes with a file, or with the place that it is said to come from."""
    query = select(jobs.c.path, jobs.c.stamp, jobs.c.device).filter_by(analysis=analysis.id, state="done")
    done = [job for job in connection.execute(query) if stamps.get(job.path) == job.stamp]
    for device in {job.device for job in done}:
        _put_into_use(connection, device, analysis)

    done_paths = {job.path for job in done}
    to_do = [path for path in stamps if path not in done_paths]
    waiting = {"analysis": analysis.id, "state": "waiting", "attempts": 0, "changed": utc_now()}
    replace_rows(connection, jobs, [waiting | {"path": path, "stamp": stamps[path]} for path in to_do])
    return to_do


def mark(connection: Connection, analysis: Analysis, path: str, state: State, **values: Any) -> None:
    """`values` are for other columns of the job's row."""
    values |= {"state": state, "changed": utc_now()}
    if state == "running":
        values["attempts"] = jobs.c.attempts + 1
    connection.execute(update(jobs).filter_by(analysis=analysis.id, path=path).values(values))


def store(
    connection: Connection,
    device: str | None,
    analysis: Analysis,
    deployment: Deployment,
    results: Sequence[Clip | Paths],
) -> str:
    """Merge the results of one video, and give the device that they were put down to.

    Footage that the master knows keeps its device, its camera and its time, or it would be counted twice.
    """
    made = [record for record in results if isinstance(record, Clip)]
    paths = [record for record in results if isinstance(record, Paths)]
    known = _known_clip(connection, device, sources={clip.source for clip in made})
    if known:
        device = known.device
        before = stored_record(connection, known.device, Clip, known.id, known.analysis)
        if device == _ARCHIVE and before.analysis == analysis.id:  # The same run, with its place or time corrected.
            made = [clip.model_copy(update={"revision": _revision_above(clip, before)}) for clip in made]
        else:
            made = [_placed_like(clip, before) for clip in made]
    device = device or _ARCHIVE

    records: list[Record] = [*made, *paths]
    if any(clip.deployment == deployment.id for clip in made):
        records.insert(0, deployment)
    _put_into_use(connection, device, analysis)
    merge(connection, device, records)
    return device


def _known_clip(connection: Connection, device: str | None, sources: Collection[str]) -> Any:
    """The row of a clip of the same footage, if there is one. One that counts is preferred."""
    query = select(clips).where(clips.c.source.in_(sources))
    if device:
        query = query.where(clips.c.device == device)
    else:  # Naming every device lets the search use the index by device and source.
        query = query.where(clips.c.device.in_(select(analyses.c.device)))
    return connection.execute(query.order_by(clips.c.device, clips.c.current.desc()).limit(1)).first()


def _placed_like(clip: Clip, before: Clip) -> Clip:
    """The clip takes the earlier one's camera, and its time too unless its own is better known."""
    changes = before.model_dump(include={"camera", "deployment"})
    if clip.time_source == "option":
        changes["revision"] = _revision_above(clip, before)
    elif clip.revision <= before.revision:  # A revision ranks how well the time is known.
        changes |= before.model_dump(include={"timezone", "time_source", "time_in_doubt", "revision"})
        changes["start"] = before.start.astimezone(UTC) + timedelta(seconds=clip.offset_s - before.offset_s)
    return clip.model_copy(update=changes)


def _revision_above(clip: Clip, before: Clip) -> int:
    return max(clip.revision, before.revision + 1)


def _put_into_use(connection: Connection, device: str, analysis: Analysis) -> None:
    """As on a device, the analysis that was used last outranks the others."""
    revision = revision_to_win(connection, device, analysis.id)
    if revision is not None:
        merge(connection, device, [analysis.model_copy(update={"revision": revision})])
