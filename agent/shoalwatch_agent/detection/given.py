"""Following boxes that a user gives, in place of those that a search would find."""

import numpy as np
from numpy.typing import NDArray

from shoalwatch_agent.arrays import Boxes
from shoalwatch_agent.detection.background import LivingScenery
from shoalwatch_agent.geometry.box_table import BoxTable
from shoalwatch_agent.tracking.track import Track
from shoalwatch_agent.tracking.tracker import Tracker, usable
from shoalwatch_agent.video.frames import Frame, Picture
from shoalwatch_agent.view.mending import Step, Take

_TRACK_NUMBERS = 2**31  # As many as a record can hold.


def usable_boxes(table: BoxTable, frame_number: int, frame: Frame) -> tuple[NDArray[np.intp], Boxes]:
    """The table's usable rows for that frame number, and their boxes at the `frame`'s working size."""
    rows = table.rows(frame_number)
    certainties = np.nan_to_num(table.certainties[rows], nan=1.0).clip(0, 1)
    boxes = np.column_stack([frame.scaled(table.boxes[rows]), certainties])
    kept = usable(boxes)
    return rows[kept], boxes[kept]


def _has_ids(table: BoxTable) -> bool:
    """Whether every box has a track number, and no number is twice in one frame."""
    if not ((table.tracks >= 0) & (table.tracks < _TRACK_NUMBERS)).all():
        return False
    pairs = np.column_stack([table.frames, table.tracks])
    return len(np.unique(pairs, axis=0)) == len(pairs)


class GivenBoxes:
    """A `Detector` that keeps every usable box as it is, and keeps the boxes out of the scenery.

    A box's track is its own id if all have one, and is otherwise found by linking.
    """

    crowded = False

    def __init__(self, table: BoxTable, missing_s: float) -> None:
        self._table = table
        self._tracker = None if _has_ids(table) else Tracker(missing_s, start_certainty=-np.inf)
        self._by_id: dict[int, Track] = {}
        self._learned: LivingScenery | None = None

    @property
    def scenery(self) -> Picture:
        assert self._learned
        return self._learned.scenery.picture

    def begin(self, take: Take) -> None:
        if self._learned:
            self.restart(take.opening[0])
        else:
            self._learned = LivingScenery(take.opening)

    def restart(self, frame: Frame) -> None:
        assert self._learned
        self._learned.restart(frame)

    def follow(self, step: Step, sees: bool, look_is_wanted: bool) -> list[Track]:
        return list(self.tracks_by_row(step.frame, sees).values())

    def tracks_by_row(self, frame: Frame, sees: bool = True) -> dict[int, Track]:
        """The tracks that gain a box in this frame, by that box's row in the table."""
        assert self._learned
        rows, boxes = usable_boxes(self._table, frame.number, frame)
        if sees:
            self._learned.follow(frame, boxes)
        tracks = _linked(self._tracker, frame, boxes) if self._tracker else self._numbered(frame, rows, boxes)
        for track in tracks:
            track.given = True
        return dict(zip(rows.tolist(), tracks, strict=True))

    def _numbered(self, frame: Frame, rows: NDArray[np.intp], boxes: Boxes) -> list[Track]:
        tracks = [self._by_id.setdefault(number, Track(number)) for number in self._table.tracks[rows].tolist()]
        for track, box in zip(tracks, boxes.tolist(), strict=True):
            track.add(frame.time_s, box, link_certainty=1.0)
        return tracks


def _linked(tracker: Tracker, frame: Frame, boxes: Boxes) -> list[Track]:
    """In the order of the boxes."""
    unclaimed = tracker.update(frame.time_s, boxes, frame.picture)
    tracks = []
    for box in boxes.tolist():
        track = next(track for track in unclaimed if track.boxes[-1] == box)
        unclaimed.remove(track)
        tracks.append(track)
    return tracks
