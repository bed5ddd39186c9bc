"""The tank profile's way of looking: the shared search, kept to the water, without shadows and marks."""

from collections.abc import Sequence

import cv2
import numpy as np

from shoalwatch_agent.arrays import Boxes, Pixels
from shoalwatch_agent.detection.network import FishNetwork
from shoalwatch_agent.detection.search import Search
from shoalwatch_agent.detection.sight import Sight
from shoalwatch_agent.geometry.boxes import CERTAINTY, centres, diagonals, region
from shoalwatch_agent.settings import CameraSettings
from shoalwatch_agent.tank.crowding import Crowding
from shoalwatch_agent.tank.shadows import Shadows
from shoalwatch_agent.tracking.company import PLAIN_CERTAINTY
from shoalwatch_agent.tracking.tracker import Tracker
from shoalwatch_agent.video.frames import Frame

_MODEL_LOOK_S = 1 / 8  # A keypoint model runs on every fish, so it cannot be afforded more often.
_LEARNING_RATE = 0.1
_LEAST_RESTING_SHARE = 0.5  # Of the length of the fish that swim.
_LEAST_RESTING_CONTRAST = 4  # The standard deviation of grey in its box.


class TankSearch(Search):
    def __init__(self, opening: Sequence[Frame], camera: CameraSettings, network: FishNetwork | None) -> None:
        super().__init__(opening, camera.detection.background, network, in_a_tank=True)
        shape = opening[0].picture.y.shape
        self._water = camera.tank.shape(shape).mask(shape)
        self._fish_are_light = camera.tank.fish_shade == "light"
        self._has_keypoint_model = camera.tank.keypoints_model is not None
        self._shadows = Shadows()
        self._crowding = Crowding(self._water)
        self._swimmer_length = 0.0

    def watch(self, frame: Frame) -> None:
        super().watch(frame)
        self.mask = cv2.bitwise_and(self.mask, self._water)

    def is_due(self, next_s: float, tracker: Tracker) -> bool:
        if self._has_keypoint_model and next_s - self._looked_s <= _MODEL_LOOK_S + 1e-3:
            return False
        return super().is_due(next_s, tracker)

    def look(self, frame: Frame) -> Boxes:
        """What lies beyond the wall or the surface is a reflection."""
        boxes = super().look(frame)
        x, y = centres(boxes).astype(int).T
        boxes = self._without_marks(boxes[self._water[y, x] > 0], frame.picture.y)
        boxes = self._shadows.without(boxes, frame.picture.y, self.scenery.picture.y)
        self.crowded = self._crowding.is_crowded(boxes, self.scenery.spread)
        return boxes

    def _without_marks(self, boxes: Boxes, grey: Pixels) -> Boxes:
        """What is still is a mark on the tank if it hardly shows, or is far smaller than the fish that swim."""
        lengths = diagonals(boxes)
        stirring = np.array([self.mask[region(box)].any() for box in boxes], bool)
        swimmers = lengths[stirring & (boxes[:, CERTAINTY] >= PLAIN_CERTAINTY)]
        if len(swimmers):
            rate = _LEARNING_RATE if self._swimmer_length else 1
            self._swimmer_length += rate * (float(np.median(swimmers)) - self._swimmer_length)
        kept = stirring.copy()
        for index in np.flatnonzero(~stirring & (lengths >= _LEAST_RESTING_SHARE * self._swimmer_length)):
            kept[index] = grey[region(boxes[index])].std() >= _LEAST_RESTING_CONTRAST
        return np.asarray(boxes[kept])

    def _sight(self, frame: Frame, earlier: Pixels) -> Sight:
        """Pale fish are shown as dark ones, since a plain white streak is otherwise taken for a glint."""
        sight = super()._sight(frame, earlier)
        return sight.negative() if self._fish_are_light else sight
