"""Where a tank's fish were, in each phase of feeding on each day."""

import base64
import json
from datetime import date, datetime, timedelta
from typing import Any

import contourpy
import cv2
import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from shoalwatch_explorer.queries.cameras import current_clips
from shoalwatch_explorer.queries.fleet import last_picture
from shoalwatch_explorer.site_time import each_day, span_of_days
from shoalwatch_sync.master.rows import stored_record
from shoalwatch_sync.master.summaries import of_clip
from shoalwatch_sync.master.tables import analyses, clip_maps, clips
from shoalwatch_sync.records import Thumbnail

Density = NDArray[Any]

_MOST_DAYS = 7
_PHASES = ("before", "during", "after", "none")
_SUMMED_SIDE = 16  # In cells, as is the next.
_TRACED_SIDE = 64
_SHARES_OF_THE_FISH = {"home_range": 0.95, "core_area": 0.5}
_JUST_BELOW = 0.999  # So that an outline passes outside the last cell that it should hold.


def maps(connection: Connection, camera: Any, first: date, last: date, now: datetime) -> dict[str, Any]:
    """For up to a week, the home range and core area in each phase of feeding, as outlines in shares of the picture."""
    first = max(first, last - timedelta(days=_MOST_DAYS - 1))
    days = each_day(first, last)
    densities, analysis = _densities(connection, camera, *span_of_days(first, last, camera.timezone))
    rows = []
    for phase in _PHASES:
        if any((phase, day) in densities for day in days):
            rows.append({"phase": phase, "maps": [_outlines(densities.get((phase, day))) for day in days]})
    settings = connection.execute(select(analyses.c.settings).filter_by(device=camera.device, id=analysis)).scalar()
    return {
        "days": [f"{day:%a %d %b}" for day in days],
        "rows": rows,
        "tank": json.loads(settings or "{}").get("tank") or {},
        "aspect": _aspect(connection, camera, now),
    }


def _densities(
    connection: Connection, camera: Any, start: datetime, end: datetime
) -> tuple[dict[tuple[str, date], Density], str | None]:
    """The clips' maps, weighted by their fish and summed by phase and day, and the analysis that made the last."""
    columns = (clips.c.local_hour, clips.c.analysis, *clip_maps.c["feeding", "fish_s", "density"])
    query = current_clips(camera, start, end, *columns).outerjoin(clip_maps, of_clip(clip_maps))
    sums: dict[tuple[str, date], Density] = {}
    analysis = None
    for row in connection.execute(query):
        cells = json.loads(row.density or "[]")
        is_square = all(len(line) == len(cells) for line in cells)
        if not cells or not is_square:
            continue
        density = cv2.resize(np.array(cells, np.float32), (_SUMMED_SIDE, _SUMMED_SIDE), interpolation=cv2.INTER_AREA)
        key = (row.feeding, row.local_hour.date())
        sums[key] = sums.get(key, 0.0) + density * max(row.fish_s, 1)
        analysis = row.analysis
    return sums, analysis


def _outlines(cells: Density | None) -> dict[str, Any] | None:
    if cells is None or not cells.any():
        return None
    smooth = cv2.resize(cells, (_TRACED_SIDE, _TRACED_SIDE), interpolation=cv2.INTER_CUBIC).clip(0)
    density = np.pad(smooth, 1)  # An empty border closes the outlines that reach the picture's edge.
    cell_centres = (np.arange(len(density)) - 0.5) / _TRACED_SIDE
    tracer = contourpy.contour_generator(cell_centres, cell_centres, density)
    densest_first = np.sort(density, axis=None)[::-1]
    share_held = densest_first.cumsum() / densest_first.sum()
    outlines = {}
    for name, share in _SHARES_OF_THE_FISH.items():
        level = densest_first[share_held.searchsorted(share)] * _JUST_BELOW
        outlines[name] = [np.asarray(line).round(3).tolist() for line in tracer.lines(level)]
    return outlines


def _aspect(connection: Connection, camera: Any, now: datetime) -> float:
    """The width of the camera's picture over its height. Without a picture, the maps are square."""
    picture = last_picture(connection, camera, now)
    if not picture:
        return 1.0
    jpeg = base64.b64decode(stored_record(connection, camera.device, Thumbnail, picture["id"]).jpeg)
    image = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE) if jpeg else None
    if image is None:
        return 1.0
    height, width = image.shape
    return float(width / height)
