"""`shoalwatch home-range`: home ranges from a table of points."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats
from shoalwatch_agent.files.point_tables import LANDMARKS, PointTable
from shoalwatch_agent.geometry.tank_shapes import Polygon, Shape
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.support.config import nearest
from shoalwatch_tables.reading import column, column_name


class Selection(NamedTuple):
    group: str | None
    start_s: float | None
    points: Floats


def _confident(values: Floats, least_confidence: float) -> Floats:
    return np.asarray(np.isfinite(values).all(-1) & (values[..., 2] > least_confidence))


def landmark_tank(table: PointTable, least_confidence: float) -> Shape:
    """The convex outline of the table's fixed landmarks."""
    columns = [table.values(part) for part in table.parts if part.individual == LANDMARKS]
    corners = [
        np.median(kept[:, :2], 0) for values in columns if len(kept := values[_confident(values, least_confidence)])
    ]
    hull = cv2.convexHull(np.array(corners, np.float32))[:, 0] if len(corners) >= 3 else np.zeros((0, 2))
    if len(hull) < 3:
        raise InputError(
            f"{table.rows[0].path}: --landmarks needs three confident points of the individual `{LANDMARKS}`"
        )
    return Polygon(hull)


def selections(
    table: PointTable, least_confidence: float, fps: float | None, window_s: float, by: str | None
) -> Iterator[Selection]:
    """The confident points of each group in each window. With no times, or a window of 0, the table is one window."""
    parts = [part for part in table.parts if part.individual != LANDMARKS] or table.parts
    values = np.stack([table.values(part) for part in parts], 1)
    kept, groups = _confident(values, least_confidence), np.array([[""]])
    if by and by.lower() == "individuals" and parts[0].individual:
        groups = np.array([[part.individual for part in parts]])
    elif by:
        if (index := column(table.names, [column_name(by.strip())])) is None:
            raise InputError(
                f"{table.rows[0].path}: no column is named {by!r}; the nearest is {nearest(by, table.names)!r}"
            )
        groups = np.array([[row.text(index)] for row in table.rows])
    times_s = table.times_s(fps) if window_s else None
    starts = np.zeros(len(values)) if times_s is None else (times_s + 1e-6) // window_s * window_s
    order = np.argsort(starts, kind="stable")
    firsts = np.unique(starts[order], return_index=True)[1]
    for group in dict.fromkeys(groups.ravel().tolist()):
        chosen = kept & (groups == group)
        for rows in np.split(order, firsts[1:]):
            yield Selection(
                group or None, None if times_s is None else float(starts[rows[0]]), values[rows][chosen[rows]][:, :2]
            )
