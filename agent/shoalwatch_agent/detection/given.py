"""Following boxes that a user gives, in place of those that a detector would find."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from shoalwatch_agent.arrays import Boxes
from shoalwatch_agent.detection.background import LivingScenery
from shoalwatch_agent.geometry.box_table import BoxTable
from shoalwatch_agent.tracking.track import Track
from shoalwatch_agent.tracking.tracker import Tracker, usable
from shoalwatch_agent.video.frames import Frame


class GivenBoxes(LivingScenery):
    """Takes a detector's place, and keeps the boxes out of the scenery.

    Every usable box is kept as it is. Its track is its own id if all have one, and is otherwise found by linking.
    """

    def __init__(self, opening: Sequence[Frame], table: BoxTable, missing_s: float) -> None:
        super().__init__(opening)
        self._table, self._tracker = table, Tracker(missing_s, -np.inf)
        pairs = np.column_stack([table.frames, table.tracks])
        self._has_ids = bool(((table.tracks >= 0) & (table.tracks < 2**31)).all()) and len(
            np.unique(pairs, axis=0)
        ) == len(pairs)
        self._by_id: dict[int, Track] = {}

    def watch(self, frame: Frame) -> None:
        self.follow(frame, self._boxes_in(frame)[1])

    def seen(self, frame: Frame) -> dict[int, Track]:
        """By row of the table."""
        table, (rows, boxes) = self._table, self._boxes_in(frame)
        if self._has_ids:
            tracks = [self._by_id.setdefault(number, Track(number)) for number in table.tracks[rows].tolist()]
            for track, box in zip(tracks, boxes.tolist(), strict=True):
                track.add(frame.time_s, box, 1.0)
        else:
            linked = self._tracker.update(frame.time_s, boxes, frame.picture)
            tracks = [linked.pop([track.boxes[-1] for track in linked].index(box)) for box in boxes.tolist()]
        for track in tracks:
            track.given = True
        return dict(zip(rows.tolist(), tracks, strict=True))

    def _boxes_in(self, frame: Frame) -> tuple[NDArray[np.intp], Boxes]:
        """The usable rows of a frame, and their boxes at its working size."""
        table, rows = self._table, self._table.rows(frame.number)
        certainties = np.nan_to_num(table.certainties[rows], nan=1.0).clip(0, 1)
        boxes = np.column_stack([frame.scaled(table.boxes[rows]), certainties])
        return rows[usable(boxes)], boxes[usable(boxes)]
