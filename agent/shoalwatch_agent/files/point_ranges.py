"""`shoalwatch home-range`: home ranges from a table of points."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from shoalwatch_agent.arrays import Floats
from shoalwatch_agent.files.point_tables import CONFIDENCE, LANDMARKS, PLACE, Part, PointTable
from shoalwatch_agent.geometry.tank_shapes import Polygon, Shape
from shoalwatch_agent.video.frames import ROUNDING_S
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.support.config import nearest
from shoalwatch_tables.reading import column, column_name

_FEWEST_CORNERS = 3


class Selection(NamedTuple):
    group: str | None
    start_s: float | None
    points: Floats


def _confident(values: Floats, least_confidence: float) -> Floats:
    return np.asarray(np.isfinite(values).all(-1) & (values[..., CONFIDENCE] > least_confidence))


def landmark_tank(table: PointTable, least_confidence: float) -> Shape:
    """The convex outline of the table's fixed landmarks."""
    corners = []
    for part in table.parts:
        if part.individual == LANDMARKS:
            values = table.values(part)
            points = values[_confident(values, least_confidence), PLACE]
            if len(points):
                corners.append(np.median(points, axis=0))
    if len(corners) >= _FEWEST_CORNERS:
        hull = cv2.convexHull(np.array(corners, np.float32)).reshape(-1, 2)
        if len(hull) >= _FEWEST_CORNERS:
            return Polygon(hull)
    raise InputError(f"{table.path}: --landmarks needs three confident points of the individual `{LANDMARKS}`")


def selections(
    table: PointTable, least_confidence: float, fps: float | None, window_s: float, by: str | None
) -> Iterator[Selection]:
    """The confident points of each group in each window. With no times, or a window of 0, the table is one window."""
    parts = [part for part in table.parts if part.individual != LANDMARKS]
    if not parts:
        parts = table.parts
    values = np.stack([table.values(part) for part in parts], axis=1)  # By row, and then by part.
    confident = _confident(values, least_confidence)
    groups = _groups(table, parts, by)
    windows = _windows(table, fps, window_s)
    for group in dict.fromkeys(groups.ravel().tolist()):
        chosen = confident & (groups == group)
        for start_s, rows in windows:
            yield Selection(group or None, start_s, values[rows][chosen[rows]][:, PLACE])


def _groups(table: PointTable, parts: list[Part], by: str | None) -> NDArray[np.str_]:
    """Each point's group, in a shape that broadcasts over the rows and the parts."""
    if not by:
        return np.array([[""]])
    if by.lower() == "individuals" and parts[0].individual:
        return np.array([[part.individual for part in parts]])
    index = column(table.names, [column_name(by.strip())])
    if index is None:
        raise InputError(f"{table.path}: no column is named {by!r}; the nearest is {nearest(by, table.names)!r}")
    return np.array([[row.text(index)] for row in table.rows])


def _windows(table: PointTable, fps: float | None, window_s: float) -> list[tuple[float | None, NDArray[np.intp]]]:
    """Each one's start and rows, in order of time."""
    times_s = table.times_s(fps) if window_s else None
    if times_s is None:
        return [(None, np.arange(len(table.rows)))]
    starts_s = (times_s + ROUNDING_S) // window_s * window_s
    order = np.argsort(starts_s, kind="stable")
    _, firsts = np.unique(starts_s[order], return_index=True)
    return [(float(starts_s[rows[0]]), rows) for rows in np.split(order, firsts[1:])]
