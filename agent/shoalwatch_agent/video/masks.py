"""Regions that the user has masked, such as a burnt-in clock."""

from collections.abc import Sequence

import numpy as np

from shoalwatch_agent.arrays import Boxes, Pixels
from shoalwatch_agent.geometry.boxes import centres, region
from shoalwatch_agent.video.frames import BLACK, PLANE_DIVISORS, Frame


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
            for plane, divisor, black in zip(frame.picture, PLANE_DIVISORS, BLACK, strict=True):
                plane[region(box, 1 / divisor)] = black
        return frame

    def outside(self, boxes: Boxes) -> Boxes:
        """The boxes whose centres are under no mask."""
        if not len(self._boxes):
            return boxes
        x, y = centres(boxes).astype(int).T
        return np.asarray(boxes[self.free[y, x] > 0])
