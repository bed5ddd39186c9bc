"""Every camera as it is now, and its last week hour by hour."""

from collections import Counter
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, func, select

from shoalwatch_explorer.queries.alerts import IS_OPEN
from shoalwatch_explorer.queries.cameras import camera_name, cameras, filmed_by
from shoalwatch_explorer.queries.cube import Cube
from shoalwatch_explorer.site_time import time_in_words, to_local
from shoalwatch_sync.master.devices import DeviceState, fleet
from shoalwatch_sync.master.handling import ALERTS
from shoalwatch_sync.master.summaries import of_clip
from shoalwatch_sync.master.tables import alerts, analyses, clips, outages, thumbnails

_HOUR = timedelta(hours=1)
_HOUR_S = 3600
_TIMELINE_HOURS = 7 * 24
_CLIPS_SEARCHED_FOR_A_PICTURE = 500
_SHOWN_OF_A_DEPLOYMENT = ("device", "camera", "site", "profile", "timezone", "simulated")
_SHOWN_OF_A_HEARTBEAT = ("backlog", "software", "disk_free_mb", "temperature_c")


def overview(connection: Connection, cube: Cube, now: datetime) -> list[dict[str, Any]]:
    devices = {state.device: state for state in fleet(connection, now)}
    open_alerts = _count_open_alerts(connection)
    listed = []
    for name, camera in cameras(connection).items():
        device = devices.get(camera.device) or DeviceState(camera.device, heard=None, state="finished", heartbeat=None)
        last_clip = _last_clip(connection, camera)
        listed.append(
            {
                "name": name,
                **{key: getattr(camera, key) for key in _SHOWN_OF_A_DEPLOYMENT},
                **_status(connection, camera, device, last_clip, now),
                "alerts": open_alerts[camera.device, camera.camera] + open_alerts[camera.device, None],
                "picture": last_picture(connection, camera, now),
                "timeline": _timeline(connection, cube, camera, _end_of_timeline(device, last_clip, now)),
            }
        )
    return listed


def _count_open_alerts(connection: Connection) -> Counter[tuple[str, str | None]]:
    """By device and camera. An alert about a whole device has no camera."""
    query = (
        select(alerts.c.device, alerts.c.camera, func.count())
        .select_from(ALERTS)
        .where(IS_OPEN)
        .group_by(alerts.c.device, alerts.c.camera)
    )
    return Counter({(device, camera): count for device, camera, count in connection.execute(query)})


def _last_clip(connection: Connection, camera: Any) -> Any:
    query = select(clips).where(filmed_by(camera), clips.c.current).order_by(clips.c.start.desc()).limit(1)
    return connection.execute(query).first()


def _status(connection: Connection, camera: Any, device: DeviceState, last_clip: Any, now: datetime) -> dict[str, Any]:
    """What the last heartbeat says, and otherwise the last clip."""
    cameras_in_heartbeat = device.heartbeat.cameras if device.heartbeat else []
    live = next((each for each in cameras_in_heartbeat if each.id == camera.camera), None)
    state = device.state
    if state == "online":
        state = live.state if live else "removed"
    view = last_clip.view if last_clip else None
    analysis = last_clip.analysis if last_clip else None
    if live:
        view = live.view or view
        analysis = live.analysis
    return {
        "state": state,
        "view": view,
        "fps": live.fps if live else None,
        "heard_s": (now - device.heard).total_seconds() if device.heard else None,
        **{key: getattr(device.heartbeat, key, None) for key in _SHOWN_OF_A_HEARTBEAT},
        "models": connection.execute(select(analyses.c.models).filter_by(device=camera.device, id=analysis)).scalar(),
    }


def last_picture(connection: Connection, camera: Any, now: datetime) -> dict[str, Any] | None:
    """The newest thumbnail among the camera's recent clips."""
    newest_first = select(clips.c.start).where(filmed_by(camera)).order_by(clips.c.start.desc())
    too_old = connection.execute(newest_first.offset(_CLIPS_SEARCHED_FOR_A_PICTURE).limit(1)).scalar()
    query = (
        newest_first.add_columns(*thumbnails.c["id", "at_s", "clip", "analysis"])
        .outerjoin(thumbnails, of_clip(thumbnails))
        .order_by(thumbnails.c.at_s.desc())
    )
    if too_old:
        query = query.where(clips.c.start > too_old)
    with connection.execute(query) as rows:
        found = next((row for row in rows if row.id), None)
    if not found:
        return None
    taken = found.start + timedelta(seconds=found.at_s)
    return {
        "id": found.id,
        "clip": found.clip,
        "analysis": found.analysis,
        "taken": time_in_words(taken, camera.timezone),
        "age_s": (now - taken).total_seconds(),
    }


def _end_of_timeline(device: DeviceState, last_clip: Any, now: datetime) -> datetime:
    """An archive's timeline ends with its footage, and a watched camera's ends now."""
    is_watched = device.heartbeat is not None and device.heartbeat.stays
    if is_watched or not last_clip:
        return now
    footage_end: datetime = last_clip.end
    return footage_end if now - footage_end > _TIMELINE_HOURS * _HOUR else now


def _timeline(connection: Connection, cube: Cube, camera: Any, end: datetime) -> dict[str, Any]:
    """Shares of each hour of the site's clock. What none of them covers had no footage and no known fault."""
    local_end = to_local(end, camera.timezone)
    into_last_hour = timedelta(minutes=local_end.minute, seconds=end.second, microseconds=end.microsecond)
    start = end - into_last_hour - (_TIMELINE_HOURS - 1) * _HOUR

    observed, filmed = _shares_observed_and_filmed(cube, camera, start)
    shares = np.array([observed, filmed - observed, _shares_down(connection, camera, start, end)]).clip(0)
    shares /= np.maximum(shares.sum(axis=0), 1)
    shares_observed, shares_blind, shares_down = shares.round(3).tolist()
    hours = [to_local(start + step * _HOUR, camera.timezone) for step in range(_TIMELINE_HOURS)]
    return {
        "hours": [f"{hour:%a %d %b %H:%M}" for hour in hours],
        "observed": shares_observed,
        "blind": shares_blind,
        "down": shares_down,
    }


def _shares_observed_and_filmed(cube: Cube, camera: Any, start: datetime) -> tuple[NDArray[Any], NDArray[Any]]:
    effort = cube.effort
    hours = (effort["utc"] - np.datetime64(start, "s")).astype(int) // _HOUR_S
    is_own = effort["alive"] & effort["current"] & (effort["camera"] == cube.code("camera", camera_name(camera)))
    rows = is_own & (hours >= 0) & (hours < _TIMELINE_HOURS)
    observed = np.bincount(hours[rows], effort["observed_s"][rows] / _HOUR_S, _TIMELINE_HOURS)
    filmed = np.bincount(hours[rows], effort["duration_s"][rows] / _HOUR_S, _TIMELINE_HOURS)
    return observed, filmed


def _shares_down(connection: Connection, camera: Any, start: datetime, end: datetime) -> NDArray[np.float64]:
    """An outage that has no end lasts until the timeline's."""
    query = (
        select(outages.c.start, outages.c.end)
        .filter_by(device=camera.device, camera=camera.camera)
        .where(func.coalesce(outages.c.end, end) > start)
    )
    edges_h = np.arange(_TIMELINE_HOURS + 1)
    shares = np.zeros(_TIMELINE_HOURS)
    for outage in connection.execute(query):
        from_h = (outage.start - start) / _HOUR
        until_h = ((outage.end or end) - start) / _HOUR
        shares += np.diff(edges_h.clip(from_h, until_h))
    return shares
