"""Regions that the user has masked, such as a burnt-in clock."""

from collections.abc import Sequence

import numpy as np

from shoalwatch_agent.arrays import Boxes, Pixels
from shoalwatch_agent.geometry.boxes import region
from shoalwatch_agent.video.frames import Frame

_BLACK = (16, 128, 128)


class Masks:
    def __init__(self, shares: Sequence[Sequence[float]], shape: tuple[int, ...]) -> None:
        """`shares` are left, top, width and height as shares of the picture."""
        self._boxes = np.reshape(shares, (-1, 4)) * np.tile(shape[::-1], 2)
        self.free: Pixels = np.full(shape, 255, np.uint8)
        for box in self._boxes:
            self.free[region(box)] = 0

    def paint(self, frame: Frame) -> Frame:
        """Black the regions out, in place, so that nothing in them ever moves."""
        for box in self._boxes:
            for plane, scale, black in zip(frame.picture, (1, 0.5, 0.5), _BLACK, strict=True):
                plane[region(box, scale)] = black
        return frame

    def outside(self, boxes: Boxes) -> Boxes:
        if not len(self._boxes):
            return boxes
        x, y = (boxes[:, :2] + boxes[:, 2:4] / 2).astype(int).T
        return np.asarray(boxes[self.free[y, x] > 0])
