"""Large fish that lie still or hold station. The edge detector is unsure of them, and the large model is not.

The large model is slow, so it surveys the picture now and then, and each fish that it finds is followed by its picture.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats, Pixels
from shoalwatch_agent.detection.large import shipped_large_model
from shoalwatch_agent.geometry.boxes import CERTAINTY, CORNER, iou, longer_sides, region
from shoalwatch_agent.tracking.track import Track
from shoalwatch_agent.video.frames import Frame, Picture

# How long after a survey that found large fish the next one is due, and after one that found none.
_SURVEY_S = 2.0
_VAIN_SURVEY_S = 20.0

# A picture is worth a new survey once this share of it has changed by this many grey levels.
_CHANGED_SHARE = 0.002
_CHANGED_LEVELS = 25

# A hint is a box from the edge detector that is this certain and this long, and of which less than this share moves.
_HINT_CERTAINTY = 0.2
_HINT_LENGTH = 90
_HINT_MOTION = 0.05

_TANK_CERTAINTY = 0.75
_WILD_CERTAINTY = 0.9
_SHORTEST = 60  # Pixels. The survey is too coarse for shorter fish, and the edge detector finds those.
_DRIFT = 8  # Pixels, from one look to the next.
_STILL_THERE = 0.7  # The correlation between its picture now and in the survey.
_SAME_FISH = 0.3  # IoU.


@dataclass
class _Fish:
    box: Floats
    grey: Pixels
    """What its box held in the survey."""

    def follow(self, grey: Pixels) -> bool:
        """Move the box with the fish, and say whether it is still there."""
        rows, columns = region(self.box, margin=_DRIFT)
        around = grey[rows, columns]
        if np.less(around.shape, self.grey.shape).any():
            return False
        _, correlation, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(around, self.grey, cv2.TM_CCOEFF_NORMED))
        is_still_there = correlation > _STILL_THERE
        if is_still_there:
            self.box[CORNER] = columns.start + x, rows.start + y
        return is_still_there


def _hint_in(boxes: Boxes, mask: Pixels) -> bool:
    """Whether some long box holds almost no motion."""
    long_boxes = boxes[(boxes[:, CERTAINTY] >= _HINT_CERTAINTY) & (longer_sides(boxes) >= _HINT_LENGTH)]
    return any(mask[region(box)].mean() < 255 * _HINT_MOTION for box in long_boxes)


class RestingFish:
    def __init__(self, in_a_tank: bool) -> None:
        """Elsewhere rocks pass for fish, so a survey needs a hint from the edge detector, and more certainty."""
        self._needs_a_hint = not in_a_tank
        self._least_certainty = _TANK_CERTAINTY if in_a_tank else _WILD_CERTAINTY
        self._fish: list[_Fish] = []
        self._surveyed: Pixels | None = None
        self._due_s = -np.inf

    def added_to(self, boxes: Boxes, frame: Frame, mask: Pixels) -> Boxes:
        """A look's boxes, with those of the surveyed fish that have not swum off."""
        if frame.time_s >= self._due_s and (self._fish or not self._needs_a_hint or _hint_in(boxes, mask)):
            if self._has_changed(frame.picture):
                self._survey(frame.picture)
            self._due_s = frame.time_s + (_SURVEY_S if self._fish else _VAIN_SURVEY_S)
        still_there = [fish.box for fish in self._fish if fish.follow(frame.picture.y)]
        if not still_there:
            return boxes
        resting = np.array(still_there)
        is_found_twice = (iou(boxes, resting) > _SAME_FISH).any(1)
        return np.vstack([boxes[~is_found_twice], resting])

    def likenesses(self, seen: Sequence[Track]) -> dict[Track, float]:
        """For the tracks that have just gained one of the large model's own boxes, so that it need not be asked."""
        own = [fish.box.tolist() for fish in self._fish]
        return {track: track.boxes[-1][CERTAINTY] for track in seen if track.boxes[-1] in own}

    def _has_changed(self, picture: Picture) -> bool:
        if self._surveyed is None:
            return True
        return bool(np.mean(cv2.absdiff(picture.y, self._surveyed) > _CHANGED_LEVELS) > _CHANGED_SHARE)

    def _survey(self, picture: Picture) -> None:
        self._surveyed = picture.y
        found = shipped_large_model().glance(picture.to_bgr())
        found = found[(found[:, CERTAINTY] >= self._least_certainty) & (longer_sides(found) >= _SHORTEST)]
        self._fish = [_Fish(box, picture.y[region(box)]) for box in found]
