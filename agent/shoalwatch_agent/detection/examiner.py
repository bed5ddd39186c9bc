"""Asking the large model about tracks that go nowhere.

To the edge detector, a rock or a tuft of weed can look like a fish at rest. The large model seldom agrees, but it is
slow, so it sees only a small crop of such a track, a few times.
"""

from collections.abc import Sequence

import numpy as np

from shoalwatch_agent.arrays import Floats
from shoalwatch_agent.detection.large import shipped_large_model
from shoalwatch_agent.geometry.boxes import iou
from shoalwatch_agent.tracking.track import DOUBTED_RANGE, LOOKS_LIKE_A_FISH, Track
from shoalwatch_agent.video.frames import Frame

_YOUNGEST_S, _LEAST_BOXES = 0.4, 3
_FAINTEST = 0.4  # A track whose boxes are less certain than this would not be counted anyway.
_FIRST_QUESTIONS, _SOON_S, _LATER_S = 3, 0.5, 20.0
"""A fish may be half hidden, so a no is asked again soon, and then seldom. A yes stands."""
_QUESTIONS_A_SECOND, _SAVED_QUESTIONS = 1.5, 6
_MOST_TRACKS = 15  # Among more, nearly all are fish, and they hide each other from the large model.
_SAME_THING = 0.5  # IoU.
_REMEMBERED_PLACES = 30


class Examiner:
    def __init__(self) -> None:
        self._allowance = float(_SAVED_QUESTIONS)
        self._allowed_s = -np.inf
        self._asked: dict[int, tuple[int, float]] = {}
        """By track: how many times, and when last."""
        self._refuted = np.zeros((0, 4))
        """Where the answer was no. Weed is lost and found again, and would otherwise use up the questions."""

    def examine(self, frame: Frame, seen: Sequence[Track]) -> None:
        """Set the `likeness` of the tracks that most need one."""
        self._allowance = min(
            self._allowance + _QUESTIONS_A_SECOND * (frame.time_s - self._allowed_s), _SAVED_QUESTIONS
        )
        self._allowed_s = frame.time_s
        if len(seen) > _MOST_TRACKS:
            return
        due = [track for track in seen if self._is_due(track, frame.time_s)]
        for track in sorted(due, key=lambda track: (track.likeness is not None, -track.certainty)):
            box = np.array(track.boxes[-1][:4])
            if track.likeness is None and iou(box[None], self._refuted).max(initial=0) > _SAME_THING:
                self._note(track, 0.0, _FIRST_QUESTIONS, frame.time_s)
            elif self._allowance >= 1:
                self._ask(track, box, frame)

    def keep_only(self, tracks: Sequence[Track]) -> None:
        if len(self._asked) > 2 * len(tracks):
            self._asked = {track.number: self._asked[track.number] for track in tracks if track.number in self._asked}

    def _is_due(self, track: Track, time_s: float) -> bool:
        if (
            track.hits < _LEAST_BOXES
            or track.range_lengths >= DOUBTED_RANGE
            or (track.likeness or 0) >= LOOKS_LIKE_A_FISH
        ):
            return False
        times, asked_s = self._asked.get(track.number, (0, track.times_s[0] + _YOUNGEST_S - _SOON_S))
        is_a_good_view = track.boxes[-1][4] >= track.mean_certainty - 0.05
        waited = time_s - asked_s >= (_SOON_S if times < _FIRST_QUESTIONS else _LATER_S)
        return waited and is_a_good_view and track.mean_certainty >= _FAINTEST

    def _ask(self, track: Track, box: Floats, frame: Frame) -> None:
        self._allowance -= 1
        times = self._asked.get(track.number, (0, 0))[0] + 1
        self._note(track, shipped_large_model().likeness(frame.picture.to_bgr(), box), times, frame.time_s)
        if times == _FIRST_QUESTIONS and track.is_refuted:
            self._refuted = np.vstack([self._refuted[-_REMEMBERED_PLACES:], box])

    def _note(self, track: Track, likeness: float, times: int, time_s: float) -> None:
        """A yes stands, and answers that fall short of one are averaged."""
        so_far = track.likeness or 0.0
        track.likeness = likeness if likeness >= LOOKS_LIKE_A_FISH else so_far + (likeness - so_far) / times
        self._asked[track.number] = times, time_s
