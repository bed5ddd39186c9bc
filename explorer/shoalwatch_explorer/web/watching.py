"""Routes for the fleet, alerts and tanks."""

import base64
from datetime import timedelta
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from shoalwatch_explorer.filters import Day
from shoalwatch_explorer.queries import alerts, fleet, tank_maps
from shoalwatch_explorer.queries.cameras import camera_called, cameras, last_day_filmed
from shoalwatch_explorer.queries.series import metric_series
from shoalwatch_explorer.web.context import App
from shoalwatch_explorer.web.visitors import Staff, name_on_record
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.master import handling
from shoalwatch_sync.master.database import utc_now
from shoalwatch_sync.master.rows import stored_record
from shoalwatch_sync.records import METRICS, Id, Name, Text, Thumbnail

routes = APIRouter(tags=["Watching"])

_LONGEST_SPAN = timedelta(days=4 * 366)


class Answer(BaseModel):
    action: Literal["acknowledge", "shelve", "comment"]
    hours: Annotated[float, Field(ge=0, le=handling.LONGEST_SHELF / timedelta(hours=1))] = 1
    text: Text = ""
    by: Text | None = Field(None, description="Who is answering, where nobody signs in.")


@routes.get("/fleet")
def overview(explorer: App) -> list[dict[str, Any]]:
    """Every camera, with its last picture and its last week."""
    with explorer.reading() as connection:
        return fleet.overview(connection, explorer.cubes.current(connection), utc_now())


@routes.get("/thumbnails/{device}/{name}", response_class=Response)
def thumbnail(device: Name, name: Id, explorer: App) -> Response:
    """A JPEG."""
    with explorer.reading() as connection:
        jpeg = base64.b64decode(stored_record(connection, device, Thumbnail, name).jpeg)
    return Response(jpeg, headers={"Cache-Control": "private, max-age=3600"}, media_type="image/jpeg")


@routes.get("/alerts")
def board(explorer: App) -> dict[str, list[dict[str, Any]]]:
    """The open alerts, and the last 50 that cleared."""
    with explorer.reading() as connection:
        return alerts.board(connection, utc_now())


@routes.get("/alerts/{reference}")
def alert(reference: Name, explorer: App) -> dict[str, Any]:
    """One alert, with its snapshot, its metric, and what staff have said."""
    with explorer.reading() as connection:
        return alerts.detail(connection, reference, utc_now())


@routes.post("/alerts/{reference}", status_code=204)
def answer(reference: Name, given: Answer, explorer: App, staff: Staff) -> None:
    """Acknowledge an alert, shelve it for some `hours`, or comment on it."""
    by = name_on_record(staff, given.by)
    now = utc_now()
    text = given.text.strip()
    if given.action == "comment" and not text:
        raise InputError("a comment needs some text")
    with explorer.changing() as connection:
        if given.action == "acknowledge":
            handling.acknowledge(connection, reference, by, now)
        elif given.action == "shelve":
            handling.shelve(connection, reference, now + timedelta(hours=given.hours), by, now)
        if text:
            handling.comment(connection, reference, text, by, now)


@routes.get("/tanks")
def tank_list(explorer: App) -> list[dict[str, Any]]:
    """Every tank, with the last day on which it was filmed."""
    with explorer.reading() as connection:
        return [
            {"name": name, **camera._asdict(), "last_day": last_day_filmed(connection, camera, utc_now())}
            for name, camera in cameras(connection).items()
            if camera.profile == "tank"
        ]


@routes.get("/tanks/{device}/{camera}/series")
def series(device: Name, camera: Name, metric: Text, start: Day, end: Day, explorer: App) -> JSONResponse:
    """One metric over some days, with its normal band."""
    if metric not in METRICS:
        raise InputError(f"the metric should be one of {', '.join(METRICS)}")
    if not timedelta(0) <= end - start <= _LONGEST_SPAN:
        raise InputError("the last day should be after the first, by up to four years")
    with explorer.reading() as connection:
        tank = camera_called(connection, f"{device}/{camera}")
        return JSONResponse(metric_series(connection, tank, metric, start, end))


@routes.get("/tanks/{device}/{camera}/maps")
def maps(device: Name, camera: Name, start: Day, end: Day, explorer: App) -> JSONResponse:
    """Home range and core area by phase of feeding, for the last seven of those days."""
    with explorer.reading() as connection:
        tank = camera_called(connection, f"{device}/{camera}")
        return JSONResponse(tank_maps.maps(connection, tank, start, end, utc_now()))
