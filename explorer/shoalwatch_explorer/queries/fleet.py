"""Every camera as it is now, and its last week hour by hour."""

from datetime import datetime, timedelta
from typing import Any

import numpy as np
from sqlalchemy import Connection, func, select

from shoalwatch_explorer.queries.cube import Cube
from shoalwatch_explorer.queries.places import cameras, local, shown
from shoalwatch_sync.master.devices import fleet
from shoalwatch_sync.master.handling import ALERTS, ENDED
from shoalwatch_sync.master.summaries import of_clip
from shoalwatch_sync.master.tables import alerts, analyses, clips, handling, outages, thumbnails

_HOURS = 7 * 24
_CLIPS_SEARCHED = 500


def overview(connection: Connection, cube: Cube, now: datetime) -> list[dict[str, Any]]:
    devices, listed = {state.device: state for state in fleet(connection, now)}, []
    query = (
        select(alerts.c.device, alerts.c.camera, func.count())
        .select_from(ALERTS)
        .where(~handling.c.settled, ENDED.is_(None))
    )
    raised = {
        (device, camera): count
        for device, camera, count in connection.execute(query.group_by(*alerts.c["device", "camera"]))
    }
    for name, place in cameras(connection).items():
        own = (
            select(clips)
            .filter_by(device=place.device, camera=place.camera, current=True)
            .order_by(clips.c.start.desc())
        )
        last, device = connection.execute(own.limit(1)).first(), devices.get(place.device)
        beat = device.heartbeat if device else None
        live = next((camera for camera in beat.cameras if camera.id == place.camera), None) if beat else None
        state = device.state if device else "finished"
        if state == "online":
            state = live.state if live else "removed"
        analysis = live.analysis if live else last.analysis if last else None
        # An archive's timeline ends with its footage, and a watched camera's now.
        end = last.end if last and not (beat and beat.stays) and now - last.end > timedelta(hours=_HOURS) else now
        listed.append(
            {
                "name": name,
                **{
                    key: getattr(place, key) for key in ("device", "camera", "site", "profile", "timezone", "simulated")
                },
                "state": state,
                "view": live.view if live and live.view else last.view if last else None,
                "fps": live.fps if live else None,
                "heard_s": (now - device.heard).total_seconds() if device and device.heard else None,
                **{key: getattr(beat, key, None) for key in ("backlog", "software", "disk_free_mb", "temperature_c")},
                "models": connection.execute(
                    select(analyses.c.models).filter_by(device=place.device, id=analysis)
                ).scalar(),
                "alerts": raised.get((place.device, place.camera), 0) + raised.get((place.device, None), 0),
                "picture": last_picture(connection, place, now),
                "timeline": _timeline(connection, cube, name, place, end),
            }
        )
    return listed


def last_picture(connection: Connection, place: Any, now: datetime) -> dict[str, Any] | None:
    own = select(clips.c.start).filter_by(device=place.device, camera=place.camera).order_by(clips.c.start.desc())
    earliest = connection.execute(own.offset(_CLIPS_SEARCHED).limit(1)).scalar() or datetime.min  # noqa: DTZ901
    query = own.add_columns(*thumbnails.c["id", "at_s", "clip", "analysis"]).outerjoin(thumbnails, of_clip(thumbnails))
    found = next(
        (
            row
            for row in connection.execute(query.where(clips.c.start > earliest).order_by(thumbnails.c.at_s.desc()))
            if row.id
        ),
        None,
    )
    if not found:
        return None
    taken = found.start + timedelta(seconds=found.at_s)
    when = {"taken": shown(taken, place.timezone), "age_s": (now - taken).total_seconds()}
    return {"id": found.id, "clip": found.clip, "analysis": found.analysis, **when}


def _timeline(connection: Connection, cube: Cube, name: str, place: Any, end: datetime) -> dict[str, Any]:
    """Shares of each hour. What none of them covers had no footage and no known fault."""
    first = end - timedelta(
        hours=_HOURS - 1, minutes=local(end, place.timezone).minute, seconds=end.second, microseconds=end.microsecond
    )
    effort = cube.effort
    steps = (effort["utc"] - np.datetime64(first, "s")).astype(int) // 3600
    rows = (
        effort["alive"]
        & effort["current"]
        & (effort["camera"] == cube.coded("camera", [name])[0])
        & (steps >= 0)
        & (steps < _HOURS)
    )
    observed, covered = (
        np.bincount(steps[rows], effort[key][rows] / 3600, _HOURS) for key in ("observed_s", "duration_s")
    )
    down, edges = np.zeros(_HOURS), np.arange(_HOURS + 1)
    query = select(outages.c.start, outages.c.end).filter_by(device=place.device, camera=place.camera)
    for began, ended in connection.execute(query.where(func.coalesce(outages.c.end, end) > first)):
        down += np.diff(edges.clip((began - first) / timedelta(hours=1), ((ended or end) - first) / timedelta(hours=1)))
    shares = np.array([observed, covered - observed, down]).clip(0)
    shares /= np.maximum(shares.sum(0), 1)
    hours = [f"{local(first + timedelta(hours=step), place.timezone):%a %d %b %H:%M}" for step in range(_HOURS)]
    return {"hours": hours, **dict(zip(("observed", "blind", "down"), shares.round(3).tolist(), strict=True))}
