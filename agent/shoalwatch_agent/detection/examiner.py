"""Asking the large model about tracks that go nowhere.

To the edge detector, a rock or a tuft of weed can look like a fish at rest. The large model seldom agrees, but it is
slow, so it sees only a small crop of such a track, a few times.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shoalwatch_agent.arrays import Floats
from shoalwatch_agent.detection.large import shipped_large_model
from shoalwatch_agent.geometry.boxes import CERTAINTY, RECTANGLE, iou, no_boxes
from shoalwatch_agent.tracking.track import DOUBTED_RANGE, LOOKS_LIKE_A_FISH, LOOKS_LIKE_NO_FISH, Track
from shoalwatch_agent.video.frames import Frame

_YOUNGEST_S = 0.4
_LEAST_BOXES = 3
_FAINTEST = 0.4  # A fainter track seldom counts and is not worth a question, though in a tank or a school it can count.
_GOOD_VIEW_SLACK = 0.05  # A box may be this much less certain than its track's mean, and still show the fish well.

# A fish may be half hidden, so a no is asked again soon, and then seldom. A yes stands.
_FIRST_QUESTIONS = 3
_SOON_S = 0.5
_LATER_S = 20.0

_QUESTIONS_A_SECOND = 1.5
_SAVED_QUESTIONS = 6
_MOST_TRACKS = 15  # Among more, nearly all are fish, and they hide each other from the large model.
_SAME_THING = 0.5  # IoU.
_REMEMBERED_PLACES = 30


class _Asked(NamedTuple):
    times: int
    last_s: float


class Examiner:
    def __init__(self) -> None:
        self._allowance = float(_SAVED_QUESTIONS)
        self._allowed_s = -np.inf
        self._asked: dict[int, _Asked] = {}
        """By track."""
        self._refuted = no_boxes()[:, RECTANGLE]
        """Where the answer was no. Weed is lost and found again, and would otherwise use up the questions."""

    def likenesses(self, frame: Frame, seen: Sequence[Track]) -> dict[Track, float]:
        """A new `likeness` for each of the tracks that most need one."""
        earned = _QUESTIONS_A_SECOND * (frame.time_s - self._allowed_s)
        self._allowance = min(self._allowance + earned, _SAVED_QUESTIONS)
        self._allowed_s = frame.time_s
        if len(seen) > _MOST_TRACKS:
            return {}
        due = [track for track in seen if self._is_due(track, frame.time_s)]
        likenesses = {}
        for track in sorted(due, key=_unasked_and_surest_first):
            box = np.array(track.boxes[-1][RECTANGLE])
            if track.likeness is None and iou(box[None], self._refuted).max(initial=0) > _SAME_THING:
                self._asked[track.number] = _Asked(_FIRST_QUESTIONS, frame.time_s)
                likenesses[track] = 0.0
            elif self._allowance >= 1:
                likenesses[track] = self._ask(track, box, frame)
        return likenesses

    def keep_only(self, tracks: Sequence[Track]) -> None:
        if len(self._asked) > 2 * len(tracks):
            self._asked = {track.number: self._asked[track.number] for track in tracks if track.number in self._asked}

    def _asked_about(self, track: Track) -> _Asked:
        """A track that is new is first due at the age of `_YOUNGEST_S`."""
        return self._asked.get(track.number) or _Asked(0, track.times_s[0] + _YOUNGEST_S - _SOON_S)

    def _is_due(self, track: Track, time_s: float) -> bool:
        if track.hits < _LEAST_BOXES or track.range_lengths >= DOUBTED_RANGE or track.looks_like_a_fish:
            return False
        asked = self._asked_about(track)
        wait_s = _SOON_S if asked.times < _FIRST_QUESTIONS else _LATER_S
        is_a_good_view = track.boxes[-1][CERTAINTY] >= track.mean_certainty - _GOOD_VIEW_SLACK
        return time_s - asked.last_s >= wait_s and is_a_good_view and track.mean_certainty >= _FAINTEST

    def _ask(self, track: Track, box: Floats, frame: Frame) -> float:
        """A yes stands, and answers that fall short of one are averaged."""
        self._allowance -= 1
        times = self._asked_about(track).times + 1
        self._asked[track.number] = _Asked(times, frame.time_s)
        answer = shipped_large_model().likeness(frame.picture.to_bgr(), box)
        if answer >= LOOKS_LIKE_A_FISH:
            return answer
        so_far = track.likeness or 0.0
        mean = so_far + (answer - so_far) / times
        if times == _FIRST_QUESTIONS and mean < LOOKS_LIKE_NO_FISH:
            self._refuted = np.vstack([self._refuted[-_REMEMBERED_PLACES:], box])
        return mean


def _unasked_and_surest_first(track: Track) -> tuple[bool, float]:
    return track.likeness is not None, -track.certainty
