"""A tank's metrics over time, and where its fish were."""

import base64
import json
from collections import defaultdict
from datetime import date, datetime, time, timedelta
from typing import Any

import contourpy
import cv2
import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Select, select

from shoalwatch_explorer.queries.fleet import last_picture
from shoalwatch_explorer.queries.places import from_local, local, on_axis
from shoalwatch_sync.master.rows import stored_record
from shoalwatch_sync.master.summaries import of_clip
from shoalwatch_sync.master.tables import analyses, clip_maps, clip_metrics, clips, hourly_metrics
from shoalwatch_sync.records import Clip, Thumbnail

_NORMAL_DAYS, _FEWEST_DAYS = 7, 2
_BY_CLIP_DAYS = 3
_MAP_DAYS, _MAP_SIDE = 7, 64
_SHARES = {"home_range": 0.95, "core_area": 0.5}


def _clips_of(place: Any, start: datetime, end: datetime, *columns: Any) -> Select[*tuple[Any, ...]]:
    query = select(clips.c.start, *columns).where(
        clips.c.device == place.device, clips.c.camera == place.camera, clips.c.current
    )
    return query.where(clips.c.start >= start, clips.c.start < end).order_by(clips.c.start)


def last_day(connection: Connection, place: Any, now: datetime) -> date:
    query = select(clips.c.start).filter_by(device=place.device, camera=place.camera).order_by(clips.c.start.desc())
    return local(connection.execute(query.limit(1)).scalar() or now, place.timezone).date()


def window_series(
    connection: Connection, place: Any, metric: str, start: datetime, end: datetime
) -> dict[str, list[Any]]:
    points = []
    for row in connection.execute(
        _clips_of(place, start - timedelta(hours=1), end, clips.c.id, clips.c.analysis, clips.c.end)
    ).all():
        for window in (
            stored_record(connection, place.device, Clip, row.id, row.analysis).windows if row.end > start else ()
        ):
            if start <= (moment := row.start + timedelta(seconds=window.start_s)) < end:
                points.append((moment, window.end_s - window.start_s, window.metrics()[metric]))
    return _with_gaps(points, place.timezone)


def series(connection: Connection, place: Any, metric: str, first: date, last: date) -> dict[str, Any]:
    """Means by clip over a few days, and else by hour.

    The band is the mean and two standard deviations of the windows in that hour of the day, over the week before.
    """
    zone = place.timezone
    start, end = (from_local(datetime.combine(day, time.min), zone) for day in (first, last + timedelta(days=1)))
    query = select(*hourly_metrics.c["hour", "windows", "total", "squares"]).filter_by(
        device=place.device, camera=place.camera, metric=metric
    )
    query = query.where(
        hourly_metrics.c.hour.between(start - timedelta(days=_NORMAL_DAYS + 1), end - timedelta(seconds=1))
    )
    hours = connection.execute(query.order_by(hourly_metrics.c.hour)).all()
    band = [
        (row.hour, 3600.0, limits) for row, limits in zip(hours, _normal(hours, zone), strict=True) if row.hour >= start
    ]
    if by_clip := (last - first).days < _BY_CLIP_DAYS:
        query = _clips_of(place, start, end, clips.c.duration_s, clip_metrics.c.total / clip_metrics.c.windows)
        points: list[Any] = list(
            connection.execute(query.outerjoin(clip_metrics, of_clip(clip_metrics) & (clip_metrics.c.metric == metric)))
        )
    else:
        points = [(row.hour, 3600.0, row.total / row.windows) for row in hours if row.hour >= start]
    normal = _with_gaps(band, zone)
    return (_with_gaps(points, zone) if by_clip else _like(normal, points)) | {
        "step": "clip" if by_clip else "hour",
        "normal": normal,
    }


def _like(other: dict[str, list[Any]], points: list[Any]) -> dict[str, list[Any]]:
    """The same times as `other`, which saves working them out twice."""
    values = iter(points)
    return {"x": other["x"], "value": [None if gap else round(next(values)[2], 4) for gap in other["gap"]]}


def _normal(hours: Any, zone: str | None) -> list[list[float] | None]:
    if not hours:
        return []
    clock = [local(row.hour, zone) for row in hours]
    days, of_day = (
        np.array([moment.toordinal() for moment in clock]) - clock[0].toordinal(),
        [moment.hour for moment in clock],
    )
    sums = np.zeros((days.max() + _NORMAL_DAYS + 2, 24, 4))
    np.add.at(sums, (days + _NORMAL_DAYS + 1, of_day), [(1, *row[1:]) for row in hours])
    running = sums.cumsum(0)
    seen, windows, total, squares = (running[days + _NORMAL_DAYS, of_day] - running[days, of_day]).T
    mean = total / np.maximum(windows, 1)
    spread = 2 * np.sqrt((squares / np.maximum(windows, 1) - mean**2).clip(0))
    limits = np.column_stack([mean - spread, mean + spread]).round(4).tolist()
    return [pair if enough else None for pair, enough in zip(limits, (seen >= _FEWEST_DAYS).tolist(), strict=True)]


def _with_gaps(points: list[Any], zone: str | None) -> dict[str, list[Any]]:
    """Points are a time, a length in seconds and a value. A null goes wherever one does not follow another."""
    line: dict[str, list[Any]] = {"x": [], "value": [], "gap": []}
    until = None
    for moment, length_s, value in points:
        steps: list[Any] = [(until, None, True)] if until and (moment - until).total_seconds() > length_s / 2 else []
        for at, shown_value, gap in (*steps, (moment, value, False)):
            line["x"].append(on_axis(at, zone))
            line["value"].append(shown_value)
            line["gap"].append(gap)
        until = moment + timedelta(seconds=length_s)
    return line


def maps(connection: Connection, place: Any, first: date, last: date, now: datetime) -> dict[str, Any]:
    """For up to a week, the home range and core area in each phase of feeding, as outlines in shares of the picture."""
    first = max(first, last - timedelta(days=_MAP_DAYS - 1))
    start, end = (
        from_local(datetime.combine(day, time.min), place.timezone) for day in (first, last + timedelta(days=1))
    )
    query = _clips_of(
        place, start, end, clips.c.local_hour, clips.c.analysis, *clip_maps.c["feeding", "fish_s", "density"]
    )
    sums: defaultdict[tuple[str, date], Any] = defaultdict(float)
    analysis = None
    for row in connection.execute(query.outerjoin(clip_maps, of_clip(clip_maps))):
        cells = json.loads(row.density or "[]")
        if cells and {len(line) for line in cells} == {len(cells)}:
            smooth = cv2.resize(np.array(cells, np.float32), (_MAP_SIDE // 4,) * 2, interpolation=cv2.INTER_AREA)
            sums[row.feeding, row.local_hour.date()] += smooth * max(row.fish_s, 1)
            analysis = row.analysis
    settings = connection.execute(select(analyses.c.settings).filter_by(device=place.device, id=analysis)).scalar()
    days = [first + timedelta(days=step) for step in range((last - first).days + 1)]
    phases = [phase for phase in ("before", "during", "after", "none") if any((phase, day) in sums for day in days)]
    return {
        "days": [f"{day:%a %d %b}" for day in days],
        "rows": [{"phase": phase, "maps": [_outlines(sums.get((phase, day))) for day in days]} for phase in phases],
        "tank": json.loads(settings or "{}").get("tank") or {},
        "aspect": _aspect(connection, place, now),
    }


def _outlines(cells: NDArray[np.float32] | None) -> dict[str, Any] | None:
    if cells is None or not cells.any():
        return None
    density = np.pad(cv2.resize(cells, (_MAP_SIDE,) * 2, interpolation=cv2.INTER_CUBIC).clip(0), 1)
    falling, axis = np.sort(density, None)[::-1], (np.arange(_MAP_SIDE + 2) - 0.5) / _MAP_SIDE
    tracer, mass = contourpy.contour_generator(axis, axis, density), falling.cumsum() / falling.sum()
    levels = {name: falling[mass.searchsorted(share)] * 0.999 for name, share in _SHARES.items()}
    return {name: [np.round(line, 3).tolist() for line in tracer.lines(level)] for name, level in levels.items()}  # type: ignore[arg-type]


def _aspect(connection: Connection, place: Any, now: datetime) -> float:
    if picture := last_picture(connection, place, now):
        jpeg = base64.b64decode(stored_record(connection, place.device, Thumbnail, picture["id"]).jpeg)
        if jpeg and (image := cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)) is not None:
            return float(image.shape[1] / image.shape[0])
    return 1.0
