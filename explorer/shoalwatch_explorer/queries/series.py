"""One of a camera's metrics over time, as a line for a chart."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, select

from shoalwatch_explorer.queries.cameras import current_clips
from shoalwatch_explorer.queries.clips import ClipKey, record_of
from shoalwatch_explorer.site_time import span_of_days, time_on_axis, to_local
from shoalwatch_sync.master.summaries import of_clip
from shoalwatch_sync.master.tables import clip_metrics, clips, hourly_metrics

Line = dict[str, list[Any]]

_HOUR_S = 3600.0
_CLIPS_SEARCHED_SINCE = timedelta(hours=1)  # For the clip that was under way when a span began.
_MOST_DAYS_BY_CLIP = 3
_NORMAL_DAYS = 7
_FEWEST_NORMAL_DAYS = 2
_NORMAL_DEVIATIONS = 2
_DECIMALS = 4


class _Point(NamedTuple):
    start: datetime
    length_s: float
    value: Any


def window_series(connection: Connection, camera: Any, metric: str, start: datetime, end: datetime) -> Line:
    """With a point for each window."""
    query = current_clips(camera, start - _CLIPS_SEARCHED_SINCE, end, clips.c.id, clips.c.analysis)
    points = []
    for row in connection.execute(query.where(clips.c.end > start)).all():
        for window in record_of(connection, ClipKey(camera.device, row.id, row.analysis)).windows:
            began = row.start + timedelta(seconds=window.start_s)
            if start <= began < end:
                points.append(_Point(began, window.end_s - window.start_s, window.metrics()[metric]))
    return _line(points, camera.timezone)


def metric_series(connection: Connection, camera: Any, metric: str, first: date, last: date) -> dict[str, Any]:
    """Means by clip over a few days, and else by hour, with the band of what is normal."""
    start, end = span_of_days(first, last, camera.timezone)
    hours = _hourly_sums(connection, camera, metric, start - timedelta(days=_NORMAL_DAYS + 1), end)
    bands = zip(hours, _normal_bands(hours, camera.timezone), strict=True)
    normal = _line([_Point(row.hour, _HOUR_S, band) for row, band in bands if row.hour >= start], camera.timezone)
    if (last - first).days < _MOST_DAYS_BY_CLIP:
        line = _line(_means_by_clip(connection, camera, metric, start, end), camera.timezone)
        return {**line, "step": "clip", "normal": normal}
    means = [round(row.total / row.windows, _DECIMALS) for row in hours if row.hour >= start]
    return {**_at_the_times_of(normal, means), "step": "hour", "normal": normal}


def _hourly_sums(connection: Connection, camera: Any, metric: str, start: datetime, end: datetime) -> Sequence[Any]:
    query = (
        select(*hourly_metrics.c["hour", "windows", "total", "squares"])
        .filter_by(device=camera.device, camera=camera.camera, metric=metric)
        .where(hourly_metrics.c.hour >= start, hourly_metrics.c.hour < end)
        .order_by(hourly_metrics.c.hour)
    )
    return connection.execute(query).all()


def _means_by_clip(connection: Connection, camera: Any, metric: str, start: datetime, end: datetime) -> list[_Point]:
    mean = clip_metrics.c.total / clip_metrics.c.windows
    its_sums = of_clip(clip_metrics) & (clip_metrics.c.metric == metric)
    query = current_clips(camera, start, end, clips.c.duration_s, mean).outerjoin(clip_metrics, its_sums)
    return [_Point(*row) for row in connection.execute(query)]


def _normal_bands(hours: Sequence[Any], zone: str | None) -> list[list[float] | None]:
    """For each hour, the mean and two standard deviations of the windows in that hour of the day, over the week before.

    An hour has no band until it has been seen on enough days.
    """
    if not hours:
        return []
    local_hours = [to_local(row.hour, zone) for row in hours]
    hour_of_day = np.array([moment.hour for moment in local_hours])
    # The table begins with enough empty days for the first real one to have a week before it.
    table_start = local_hours[0].toordinal() - _NORMAL_DAYS - 1
    day = np.array([moment.toordinal() - table_start for moment in local_hours])

    addends = np.array([(1, row.windows, row.total, row.squares) for row in hours])
    by_day_and_hour = np.zeros((day.max() + 1, 24, addends.shape[1]))
    np.add.at(by_day_and_hour, (day, hour_of_day), addends)
    so_far = by_day_and_hour.cumsum(axis=0)
    in_the_week_before = so_far[day - 1, hour_of_day] - so_far[day - 1 - _NORMAL_DAYS, hour_of_day]
    days_seen, windows, total, squares = in_the_week_before.T

    mean = total / np.maximum(windows, 1)
    variance = (squares / np.maximum(windows, 1) - mean**2).clip(0)
    spread = _NORMAL_DEVIATIONS * np.sqrt(variance)
    bands = np.column_stack([mean - spread, mean + spread]).round(_DECIMALS).tolist()
    return [band if seen >= _FEWEST_NORMAL_DAYS else None for band, seen in zip(bands, days_seen.tolist(), strict=True)]


def _line(points: Iterable[_Point], zone: str | None) -> Line:
    """A gap, whose value is null, goes wherever one point does not follow another."""
    line: Line = {"x": [], "value": [], "gap": []}

    def add(time: datetime, value: Any, is_gap: bool) -> None:
        line["x"].append(time_on_axis(time, zone))
        line["value"].append(value)
        line["gap"].append(is_gap)

    last_end = None
    for point in points:
        if last_end and (point.start - last_end).total_seconds() > point.length_s / 2:
            add(last_end, None, is_gap=True)
        add(point.start, point.value, is_gap=False)
        last_end = point.start + timedelta(seconds=point.length_s)
    return line


def _at_the_times_of(other: Line, values: Iterable[float]) -> Line:
    """There is a value for each point of the other line. This saves working the same times out twice."""
    remaining = iter(values)
    return {"x": other["x"], "value": [None if is_gap else next(remaining) for is_gap in other["gap"]]}
