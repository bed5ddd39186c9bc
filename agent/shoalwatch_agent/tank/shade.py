"""The one channel in which a tank's fish are dark."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from shoalwatch_agent.arrays import Pixels
from shoalwatch_agent.video.frames import Frame

_TINT_WEIGHT, _GREY_WEIGHT, _GLINT_WEIGHT = 5.0, 0.3, 2.0
_LEAST_TINT, _PLAIN_CONTRAST = 4, 40


def without_glints(grey: Pixels, side: int) -> Pixels:
    """Without whatever is light and narrower than `side`."""
    return cv2.morphologyEx(grey, cv2.MORPH_OPEN, np.ones((side, side), np.uint8))


class Shade:
    """Usually grey, or its negative for light fish. In brown or green water, where fish hardly differ in grey,
    it is the depth of the water's tint: a fish has less water over it than the floor has."""

    def __init__(self, frames: Sequence[Frame], water: Pixels, given: str | None) -> None:
        inside = water[::2, ::2] > 0
        greys = np.array([cv2.blur(frame.picture.y, (2, 2))[::2, ::2] for frame in frames], np.int16)
        changes = (greys - np.sort(greys, 0)[len(greys) // 2]) * inside
        darker, lighter = (-changes).clip(0), changes.clip(0)
        self.light = given == "light" if given else bool(np.sum(lighter > 15) > 3 * np.sum(darker > 15) + 20)
        contrast = lighter if self.light else darker
        self.tint = None
        if (moving := contrast > 8).any() and np.percentile(contrast[moving], 80) < _PLAIN_CONTRAST:
            tint = np.array([np.median(plane[moving.any(0)]) - 128.0 for plane in frames[0].picture[1:]])
            if (depth := float(np.hypot(*tint))) > _LEAST_TINT:
                self.tint = tint / depth * _TINT_WEIGHT
                self._most_foam = int(_GREY_WEIGHT * np.median(greys[0][moving.any(0)]) + 22)
                self._offset = 128 - 128 * self.tint.sum() - depth * _TINT_WEIGHT

    def of(self, frame: Frame) -> Frame:
        grey, u, v = frame.picture
        if self.light:
            grey = cv2.bitwise_not(grey)
        if self.tint is not None:
            small = cv2.resize(grey, u.shape[::-1], interpolation=cv2.INTER_AREA)
            plain = without_glints(small, 5)
            # Foam is as untinted as a fish, but lighter, and full of glints.
            foam = cv2.addWeighted(plain, _GREY_WEIGHT, cv2.blur(small - plain, (7, 7)), _GLINT_WEIGHT, 0)
            tinted = cv2.addWeighted(u, self.tint[0], v, self.tint[1], self._offset - 40)
            grey = cv2.resize(cv2.add(tinted, np.minimum(foam, self._most_foam)), grey.shape[::-1])
        return replace(frame, picture=frame.picture._replace(y=grey))
