"""All that the detector is shown at one look."""

from collections.abc import Callable
from typing import NamedTuple

import cv2

from shoalwatch_agent.arrays import Pixels
from shoalwatch_agent.video.frames import Picture


class Region(NamedTuple):
    """A part of the picture. Its edges are all even, since colour is kept at half size."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def area(self) -> int:
        return (self.right - self.left) * (self.bottom - self.top)

    def overlaps(self, other: "Region") -> bool:
        shares_columns = self.left < other.right and other.left < self.right
        return shares_columns and self.top < other.bottom and other.top < self.bottom

    def joined_with(self, other: "Region") -> "Region":
        """The smallest that holds both."""
        return Region(
            left=min(self.left, other.left),
            top=min(self.top, other.top),
            right=max(self.right, other.right),
            bottom=max(self.bottom, other.bottom),
        )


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
        return Region(0, 0, width, height)

    def within(self, region: Region) -> "Sight":
        if region == self.whole:
            return self
        left, top, right, bottom = region

        def cut(plane: Pixels) -> Pixels:
            step = len(self.mask) // len(plane)
            return plane[top // step : bottom // step, left // step : right // step].copy()

        return self._with_each_plane(cut)

    def negative(self) -> "Sight":
        """With light and dark exchanged."""
        return self._replace(
            picture=self.picture._replace(y=~self.picture.y),
            scenery=self.scenery._replace(y=~self.scenery.y),
            earlier=~self.earlier,
        )

    def halved(self) -> "Sight":
        height, width = (side // 4 * 4 for side in self.mask.shape)  # So that the halves are even too.

        def halve(plane: Pixels) -> Pixels:
            step = len(self.mask) // len(plane)
            even = plane[: height // step, : width // step]
            return cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)

        return self._with_each_plane(halve)

    def _with_each_plane(self, changed: Callable[[Pixels], Pixels]) -> "Sight":
        return Sight(
            picture=Picture(*map(changed, self.picture)),
            scenery=Picture(*map(changed, self.scenery)),
            spread=changed(self.spread),
            earlier=changed(self.earlier),
            mask=changed(self.mask),
        )
