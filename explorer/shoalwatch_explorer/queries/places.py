"""Cameras, and their sites' clocks."""

from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy import Connection, select

from shoalwatch_sync.errors import InputError
from shoalwatch_sync.master.tables import clips, deployments, records

WITH_SITE = clips.outerjoin(
    deployments, (deployments.c.device == clips.c.device) & (deployments.c.id == clips.c.deployment)
)


class NotFoundError(InputError):
    pass


def cameras(connection: Connection) -> dict[str, Any]:
    """Each camera's latest deployment, by DEVICE/CAMERA."""
    its_record = (records.c.device == deployments.c.device) & (
        records.c.identity == "deployment/" + deployments.c.id + "/"
    )
    query = select(deployments).outerjoin(records, its_record).order_by(records.c.change)
    return dict(sorted({f"{row.device}/{row.camera}": row for row in connection.execute(query)}.items()))


def camera_called(connection: Connection, name: str) -> Any:
    if not (found := cameras(connection).get(name)):
        raise NotFoundError(f"no camera is called {name}")
    return found


def local(time: datetime, zone: str | None) -> datetime:
    """From the master's UTC."""
    return time.replace(tzinfo=UTC).astimezone(ZoneInfo(zone or "UTC"))


def from_local(time: datetime, zone: str | None) -> datetime:
    return time.replace(tzinfo=ZoneInfo(zone or "UTC")).astimezone(UTC).replace(tzinfo=None)


def shown(time: datetime | None, zone: str | None) -> str | None:
    """Pages print this as it is, so the browser's own zone never comes into it."""
    return f"{local(time, zone):%a %d %b %Y, %H:%M %Z}" if time else None


def on_axis(time: datetime, zone: str | None) -> str:
    return local(time, zone).isoformat(" ")[:19]
