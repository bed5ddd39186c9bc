"""Following every fish, with one global assignment of boxes to tracks for each look."""

import math

import numpy as np
from scipy.optimize import linear_sum_assignment

from shoalwatch_agent.arrays import Boxes, Floats
from shoalwatch_agent.tracking import motion
from shoalwatch_agent.tracking.covariance import FEATURES, covariances, foerstner
from shoalwatch_agent.tracking.track import Track
from shoalwatch_agent.video.frames import Picture

Links = tuple[Floats, Floats, Floats]
"""Rows of tracks, rows of their boxes, and the certainty of each link."""

_USUAL_DISTANCE = 2.2  # Förstner's. Two looks at one fish are mostly nearer than this, and two fish further.
_APPEARANCE_WEIGHT = 2.0
_BEYOND_DOUBT = 0.97
_LARGEST_PIXELS = 1e7
_USUAL_TURNOVER = 0.01  # Fish that arrive, for each box. It is what `motion` takes for granted.
_TURNOVER_LOG_ODDS = (-1.0, 1.5)
_TURNOVER_BOXES = 200
_ARRIVED_BOXES = 3  # A shorter track may be a speck.


class Tracker:
    """Call `update` with each look's boxes. `tracks` holds the fish in view or briefly missing, and no others."""

    def __init__(self, missing_s: float = 1.0, start_certainty: float = 0.0) -> None:
        self.tracks: list[Track] = []
        self.pace = 2.0
        """The usual speed here, in body lengths per second. Learning it absorbs a misstated frame rate."""
        self._turnover = _USUAL_TURNOVER
        self._missing_s = missing_s
        self._start_certainty = start_certainty
        self._states = np.zeros((0, motion.STATE))
        self._appearances = self._describe(np.zeros((0, 5)), None)
        self._started = self._looks = 0

    def update(self, time_s: float, boxes: Boxes, picture: Picture | None = None) -> list[Track]:
        """Link rows of left, top, width, height, certainty, and return the tracks that gained one.

        Times must rise. An empty or NaN box is passed over. Without a picture, motion decides alone.
        """
        boxes = boxes[usable(boxes)]
        self._drop_lost(time_s)
        looks = self._describe(boxes, picture)
        rows, found, certainties = self._link(time_s, boxes, looks, picture)
        self._appearances[rows] += 0.5 * (looks[found] - self._appearances[rows])
        if len(found) < len(boxes):
            new = boxes[:, 4] >= self._start_certainty
            new[found] = False
            if count := int(new.sum()):
                rows = np.append(rows, np.arange(count) + len(self.tracks))
                found, certainties = np.append(found, new.nonzero()), np.append(certainties, np.ones(count))
                self.tracks += [Track(self._started + k + 1) for k in range(count)]
                self._started += count
                self._states = np.concatenate([self._states, np.zeros((count, motion.STATE))])
                self._appearances = np.concatenate([self._appearances, looks[new]])
        self._learn_turnover(rows)
        missed = (self._states[rows, motion.MISSES] > 0).tolist()
        self.pace = motion.follow(self._states, boxes, rows, found, time_s, self.pace)
        seen = [self.tracks[row] for row in rows.tolist()]
        for track, *sighting in zip(seen, boxes[found].tolist(), certainties.tolist(), missed, strict=True):
            track.add(time_s, *sighting)
        return seen

    def forget(self) -> None:
        self._drop_lost(np.inf)

    def _learn_turnover(self, rows: Floats) -> None:
        """Where fish keep coming and going, as in a pen, a box that fits a track poorly is likely another fish. In a
        tank it is likely the same one, darting."""
        arrived = np.count_nonzero(self._states[rows, motion.HITS] == _ARRIVED_BOXES - 1)
        if self._looks >= _ARRIVED_BOXES:  # Those before were there from the start.
            self._turnover += (arrived - self._turnover * len(rows)) / (_TURNOVER_BOXES + len(rows))
        self._looks += 1

    def _describe(self, boxes: Boxes, picture: Picture | None) -> Floats:
        return covariances(*picture, boxes) if picture else np.tile(np.eye(FEATURES), (len(boxes), 1, 1))

    def _link(self, time_s: float, boxes: Boxes, looks: Floats, picture: Picture | None) -> Links:
        least, most = _TURNOVER_LOG_ODDS
        newcomer_odds = min(max(math.log(self._turnover / _USUAL_TURNOVER + 1e-9), least), most)
        evidence = motion.link_evidence(self._states, boxes, time_s, self.pace, newcomer_odds)
        links = assign(evidence)
        if not picture or links[2].min(initial=1) >= _BEYOND_DOUBT:
            return links
        near = np.nonzero(evidence > -1)
        distance = foerstner(self._appearances[near[0]], looks[near[1]])
        evidence[near] += _APPEARANCE_WEIGHT * (_USUAL_DISTANCE - distance)
        return assign(evidence)

    def _drop_lost(self, time_s: float) -> None:
        kept = [time_s - track.times_s[-1] <= self._missing_s + 1e-6 for track in self.tracks]
        if not all(kept):
            self.tracks = [track for track, keep in zip(self.tracks, kept, strict=True) if keep]
            self._states, self._appearances = self._states[kept], self._appearances[kept]


def usable(boxes: Boxes) -> Floats:
    return np.asarray((abs(boxes) < _LARGEST_PIXELS).all(1) & (boxes[:, 2:4] > 1e-6).all(1))


def assign(evidence: Floats) -> Links:
    """From the log odds that each track and box are one fish."""
    rows, columns = linear_sum_assignment(np.maximum(evidence, 0), maximize=True)
    linked = evidence[rows, columns] > 0
    rows, columns = rows[linked], columns[linked]
    return rows, columns, motion.link_certainties(evidence, rows, columns)
