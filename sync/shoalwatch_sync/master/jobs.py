"""What has become of each video that `reprocess` was given, and merging its results."""

from collections.abc import Mapping, Sequence
from datetime import UTC, timedelta
from typing import Any, Literal

from sqlalchemy import Connection, select, update

from shoalwatch_sync.master.database import utc_now
from shoalwatch_sync.master.merge import merge
from shoalwatch_sync.master.rows import replace_rows, stored_record
from shoalwatch_sync.master.tables import analyses, clips, jobs
from shoalwatch_sync.records import Analysis, Clip, Deployment, Paths

State = Literal["waiting", "running", "done", "failed"]
_ARCHIVE = "archive"


def enlist(connection: Connection, analysis: Analysis, stamps: Mapping[str, str]) -> list[str]:
    """Gives the paths still to do. A stamp changes with a file, or with the place that it is said to come from."""
    query = select(jobs.c.path, jobs.c.stamp, jobs.c.device).filter_by(analysis=analysis.id, state="done")
    done = {path: device for path, stamp, device in connection.execute(query) if stamps.get(path) == stamp}
    for device in set(done.values()):
        _put_into_use(connection, device, analysis)
    fresh = {"analysis": analysis.id, "state": "waiting", "attempts": 0, "changed": utc_now()}
    rows = [fresh | {"path": path, "stamp": stamp} for path, stamp in stamps.items() if path not in done]
    replace_rows(connection, jobs, rows)
    return [path for path in stamps if path not in done]


def mark(connection: Connection, analysis: Analysis, path: str, state: State, **values: Any) -> None:
    values |= {"state": state, "changed": utc_now(), "attempts": jobs.c.attempts + int(state == "running")}
    connection.execute(update(jobs).filter_by(analysis=analysis.id, path=path).values(values))


def store(
    connection: Connection,
    device: str | None,
    analysis: Analysis,
    deployment: Deployment,
    results: Sequence[Clip | Paths],
) -> str:
    """Gives the device. Footage that the master knows keeps its camera and its time, or it would be counted twice."""
    made = [record for record in results if isinstance(record, Clip)]
    paths = [record for record in results if isinstance(record, Paths)]
    known = select(clips).where(clips.c.source.in_({clip.source for clip in made}))
    known = known.where(clips.c.device == device if device else clips.c.device.in_(select(analyses.c.device)))
    if earlier := connection.execute(known.order_by(clips.c.device, clips.c.current.desc()).limit(1)).first():
        device, before = earlier.device, stored_record(connection, earlier.device, Clip, earlier.id, earlier.analysis)
        if device == _ARCHIVE and before.analysis == analysis.id:  # The same run, with its place or time corrected.
            made = [clip.model_copy(update={"revision": max(clip.revision, before.revision + 1)}) for clip in made]
        else:
            made = [_placed(clip, before) for clip in made]
    device = device or _ARCHIVE
    _put_into_use(connection, device, analysis)
    merge(connection, device, [*[deployment] * any(clip.deployment == deployment.id for clip in made), *made, *paths])
    return device


def _placed(clip: Clip, before: Clip) -> Clip:
    place = before.model_dump(include={"camera", "deployment"})
    if clip.time_source == "option":
        place["revision"] = max(clip.revision, before.revision + 1)
    elif clip.revision <= before.revision:  # A revision ranks how well the time is known.
        place |= before.model_dump(include={"timezone", "time_source", "time_in_doubt", "revision"})
        place["start"] = before.start.astimezone(UTC) + timedelta(seconds=clip.offset_s - before.offset_s)
    return clip.model_copy(update=place)


def _put_into_use(connection: Connection, device: str, analysis: Analysis) -> None:
    """As on a device, the analysis that was used last outranks the others."""
    query = select(analyses.c.id, analyses.c.revision).filter_by(device=device)
    top = connection.execute(query.order_by(analyses.c.revision.desc(), analyses.c.id.desc())).first()
    if not top or top.id != analysis.id:
        merge(connection, device, [analysis.model_copy(update={"revision": top.revision + 1 if top else 0})])
