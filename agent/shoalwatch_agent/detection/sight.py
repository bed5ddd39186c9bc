"""All that the detector is shown at one look."""

from typing import NamedTuple

import cv2

from shoalwatch_agent.arrays import Pixels
from shoalwatch_agent.video.frames import Picture

Region = tuple[int, int, int, int]
"""Left, top, right and bottom, all even, since colour is kept at half size."""


class Sight(NamedTuple):
    picture: Picture
    scenery: Picture
    spread: Pixels
    """Where the scenery sways, at half size."""
    earlier: Pixels
    """The grey picture at the look before."""
    mask: Pixels

    @property
    def whole(self) -> Region:
        height, width = self.mask.shape
        return 0, 0, width, height

    def within(self, region: Region) -> "Sight":
        if region == self.whole:
            return self
        left, top, right, bottom = region

        def cut(plane: Pixels) -> Pixels:
            step = len(self.mask) // len(plane)
            return plane[top // step : bottom // step, left // step : right // step].copy()

        picture, scenery = Picture(*map(cut, self.picture)), Picture(*map(cut, self.scenery))
        return Sight(picture, scenery, cut(self.spread), cut(self.earlier), cut(self.mask))

    def negative(self) -> "Sight":
        picture, scenery = (each._replace(y=~each.y) for each in (self.picture, self.scenery))
        return Sight(picture, scenery, self.spread, ~self.earlier, self.mask)

    def halved(self) -> "Sight":
        height, width = (side // 4 * 4 for side in self.mask.shape)

        def halve(plane: Pixels) -> Pixels:
            step = len(self.mask) // len(plane)
            even = plane[: height // step, : width // step]
            return cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)

        picture, scenery = Picture(*map(halve, self.picture)), Picture(*map(halve, self.scenery))
        return Sight(picture, scenery, halve(self.spread), halve(self.earlier), halve(self.mask))
