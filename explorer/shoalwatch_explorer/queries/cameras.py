"""Cameras, each known by its latest deployment, and by the name DEVICE/CAMERA."""

from datetime import date, datetime
from typing import Any

from sqlalchemy import Connection, Select, and_, select

from shoalwatch_explorer.errors import NotFoundError
from shoalwatch_explorer.filters import Clause
from shoalwatch_explorer.queries.joins import RECORD_OF_DEPLOYMENT
from shoalwatch_explorer.site_time import to_local
from shoalwatch_sync.master.tables import clips, deployments, records


def camera_name(row: Any) -> str:
    """Of any row that has a device and a camera."""
    return f"{row.device}/{row.camera}"


def cameras(connection: Connection) -> dict[str, Any]:
    """Each camera's latest row of `deployments`, in order of name."""
    oldest_first = select(deployments).outerjoin(records, RECORD_OF_DEPLOYMENT).order_by(records.c.change)
    latest = {camera_name(row): row for row in connection.execute(oldest_first)}
    return {name: latest[name] for name in sorted(latest)}


def camera_called(connection: Connection, name: str) -> Any:
    deployment = cameras(connection).get(name)
    if not deployment:
        raise NotFoundError(f"no camera is called {name}")
    return deployment


def filmed_by(camera: Any) -> Clause:
    """Whether a clip is from the camera of this deployment or alert."""
    return and_(clips.c.device == camera.device, clips.c.camera == camera.camera)


def current_clips(camera: Any, start: datetime, end: datetime, *columns: Any) -> Select[*tuple[Any, ...]]:
    """The start and the given columns of the camera's clips that count and that begin in this span, oldest first."""
    return (
        select(clips.c.start, *columns)
        .where(filmed_by(camera), clips.c.current, clips.c.start >= start, clips.c.start < end)
        .order_by(clips.c.start)
    )


def last_day_filmed(connection: Connection, camera: Any, now: datetime) -> date:
    """By the site's clock. It is today for a camera that has sent no clip."""
    query = select(clips.c.start).where(filmed_by(camera)).order_by(clips.c.start.desc()).limit(1)
    last_start = connection.execute(query).scalar()
    return to_local(last_start or now, camera.timezone).date()
