"""Following every fish, with one global assignment of boxes to tracks for each look."""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from shoalwatch_agent.arrays import Boxes, Floats
from shoalwatch_agent.geometry.boxes import CERTAINTY, SIZE, no_boxes
from shoalwatch_agent.tracking import motion
from shoalwatch_agent.tracking.covariance import FEATURES, covariances, foerstner
from shoalwatch_agent.tracking.track import Track
from shoalwatch_agent.video.frames import Picture

_FIRST_PACE = 2.0

_USUAL_DISTANCE = 2.2  # Förstner's. Two looks at one fish are mostly nearer than this, and two fish further.
_APPEARANCE_WEIGHT = 2.0
_APPEARANCE_RATE = 0.5
_BEYOND_DOUBT = 0.97  # Where motion makes every link this certain, appearances are not compared.
_WORTH_COMPARING = -1  # The log odds of a link, by motion.

_LARGEST_PIXELS = 1e7
_SMALLEST_PIXELS = 1e-6

_USUAL_TURNOVER = 0.01  # Fish that arrive, for each box. It is what `motion` takes for granted.
_TURNOVER_LOG_ODDS = (-1.0, 1.5)  # The least and the most.
_TURNOVER_BOXES = 200  # It is a mean over about this many.
_ARRIVED_BOXES = 3  # A shorter track may be a speck.


class Links(NamedTuple):
    """Three arrays, with an entry for each link."""

    track_rows: Floats
    box_rows: Floats
    certainties: Floats


class Tracker:
    """Call `update` with each look's boxes. `tracks` holds the fish in view or briefly missing, and no others."""

    def __init__(self, missing_s: float = 1.0, start_certainty: float = 0.0) -> None:
        self.tracks: list[Track] = []
        self.pace = _FIRST_PACE
        """The usual speed here, in body lengths per second. Learning it absorbs a misstated frame rate."""
        self._turnover = _USUAL_TURNOVER
        self._missing_s = missing_s
        self._start_certainty = start_certainty
        self._states = np.zeros((0, motion.STATE_COLUMNS))
        self._appearances = self._describe(no_boxes(), None)
        self._last_number = 0
        self._looks = 0

    def update(self, time_s: float, boxes: Boxes, picture: Picture | None = None) -> list[Track]:
        """Link rows of left, top, width, height, certainty, and return the tracks that gained one.

        Times must rise. An empty or NaN box is passed over. Without a picture, motion decides alone.
        """
        boxes = boxes[usable(boxes)]
        self._drop_lost(time_s)
        appearances = self._describe(boxes, picture)
        links = self._link(time_s, boxes, appearances, picture)
        known = self._appearances[links.track_rows]
        self._appearances[links.track_rows] = known + _APPEARANCE_RATE * (appearances[links.box_rows] - known)
        if len(links.box_rows) < len(boxes):
            links = self._with_new_tracks(links, boxes, appearances)
        self._learn_turnover(links.track_rows)
        return self._extend(time_s, boxes, links)

    def forget(self) -> None:
        self._drop_lost(np.inf)

    def _describe(self, boxes: Boxes, picture: Picture | None) -> Floats:
        """The appearance of each box."""
        return covariances(*picture, boxes) if picture else np.tile(np.eye(FEATURES), (len(boxes), 1, 1))

    def _link(self, time_s: float, boxes: Boxes, appearances: Floats, picture: Picture | None) -> Links:
        least, most = _TURNOVER_LOG_ODDS
        newcomer_odds = min(max(math.log(self._turnover / _USUAL_TURNOVER + 1e-9), least), most)
        evidence = motion.link_evidence(self._states, boxes, time_s, self.pace, newcomer_odds)
        links = assign(evidence)
        if not picture or links.certainties.min(initial=1) >= _BEYOND_DOUBT:
            return links
        track_rows, box_rows = np.nonzero(evidence > _WORTH_COMPARING)
        distances = foerstner(self._appearances[track_rows], appearances[box_rows])
        evidence[track_rows, box_rows] += _APPEARANCE_WEIGHT * (_USUAL_DISTANCE - distances)
        return assign(evidence)

    def _with_new_tracks(self, links: Links, boxes: Boxes, appearances: Floats) -> Links:
        """Start a track for each box that has none and is certain enough, and add the link between them."""
        is_new = boxes[:, CERTAINTY] >= self._start_certainty
        is_new[links.box_rows] = False
        box_rows = np.flatnonzero(is_new)
        count = len(box_rows)
        if not count:
            return links
        track_rows = len(self.tracks) + np.arange(count)
        for _ in range(count):
            self._last_number += 1
            self.tracks.append(Track(self._last_number))
        self._states = np.concatenate([self._states, np.zeros((count, motion.STATE_COLUMNS))])
        self._appearances = np.concatenate([self._appearances, appearances[box_rows]])
        return Links(
            track_rows=np.append(links.track_rows, track_rows),
            box_rows=np.append(links.box_rows, box_rows),
            certainties=np.append(links.certainties, np.ones(count)),
        )

    def _learn_turnover(self, track_rows: Floats) -> None:
        """Where fish keep coming and going, as in a pen, a box that fits a track poorly is likely another fish.

        In a tank it is likely the same one, darting.
        """
        arrived = np.count_nonzero(self._states[track_rows, motion.HITS] == _ARRIVED_BOXES - 1)
        if self._looks >= _ARRIVED_BOXES:  # Those before were there from the start.
            self._turnover += (arrived - self._turnover * len(track_rows)) / (_TURNOVER_BOXES + len(track_rows))
        self._looks += 1

    def _extend(self, time_s: float, boxes: Boxes, links: Links) -> list[Track]:
        """Give each linked track its box."""
        were_missing = (self._states[links.track_rows, motion.MISSES] > 0).tolist()
        self.pace = motion.follow(self._states, boxes, links.track_rows, links.box_rows, time_s, self.pace)
        seen = [self.tracks[row] for row in links.track_rows.tolist()]
        sightings = zip(seen, boxes[links.box_rows].tolist(), links.certainties.tolist(), were_missing, strict=True)
        for track, box, certainty, was_missing in sightings:
            track.add(time_s, box, certainty, was_missing)
        return seen

    def _drop_lost(self, time_s: float) -> None:
        kept = [time_s - track.times_s[-1] <= self._missing_s + 1e-6 for track in self.tracks]
        if not all(kept):
            self.tracks = [track for track, keep in zip(self.tracks, kept, strict=True) if keep]
            self._states = self._states[kept]
            self._appearances = self._appearances[kept]


def usable(boxes: Boxes) -> Floats:
    return np.asarray((abs(boxes) < _LARGEST_PIXELS).all(1) & (boxes[:, SIZE] > _SMALLEST_PIXELS).all(1))


def assign(evidence: Floats) -> Links:
    """From the log odds that each track and box are one fish."""
    rows, columns = linear_sum_assignment(np.maximum(evidence, 0), maximize=True)
    is_likely = evidence[rows, columns] > 0
    track_rows = rows[is_likely]
    box_rows = columns[is_likely]
    return Links(track_rows, box_rows, motion.link_certainties(evidence, track_rows, box_rows))
