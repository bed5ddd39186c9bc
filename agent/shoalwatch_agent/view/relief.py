"""A picture's detail, in the form in which two pictures are compared to find how the camera has moved."""

from typing import NamedTuple

import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels, kernel
from shoalwatch_agent.video.frames import shrink
from shoalwatch_agent.view.pose import Pose

_MOST_PIXELS = 20_000
_SHORTEST_HALVED = 32  # Pixels. A picture with a shorter side is shrunk no further.
_SMOOTHING = (3, 3)
_SURROUND = (7, 7)
_MASK_REACH = np.ones((9, 9), np.uint8)  # The blurs spread a mask's edge this far.
_NOISE_LEVELS = 0.5  # Grey levels, after shrinking. Fainter detail counts for less than the rest.
_BAND_LEVELS = 3.0  # A pixel that is further than this from its row's level is detail, and no part of a lamp's band.


class Relief(NamedTuple):
    """A picture's detail at two small sizes, with its contrast evened out.

    So the faint seams of a plain tank count for as much as its black fish, and a change of light counts for nothing.
    """

    fine: Floats
    coarse: Floats

    def seen_from(self, pose: Pose) -> "Relief":
        """As it would be had the camera not moved by `pose`."""
        return Relief(_moved_back(self.fine, pose), _moved_back(self.coarse, pose))


class ReliefMaker:
    """Makes the reliefs of one video's frames, without their masked regions."""

    def __init__(self, free: Pixels) -> None:
        self._fine_free: Floats | None = None
        self._coarse_free: Floats | None = None
        if not free.all():
            fine, coarse = _thumbnails(free)
            self._fine_free = _clear_of_masks(fine)
            self._coarse_free = _clear_of_masks(coarse)

    def relief(self, grey: Pixels) -> Relief:
        fine, coarse = _thumbnails(grey)
        return Relief(_even_detail(fine, self._fine_free), _even_detail(coarse, self._coarse_free))

    def coarse(self, grey: Pixels) -> Floats:
        _, coarse = _thumbnails(grey)
        return _even_detail(coarse, self._coarse_free)


def _moved_back(detail: Floats, pose: Pose) -> Floats:
    height, width = detail.shape
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(detail, pose.matrix(detail.shape), (width, height), flags=flags)


def _clear_of_masks(free: Pixels) -> Floats:
    return np.asarray(cv2.erode(free, _MASK_REACH) == 255, np.float32)


def _halved(grey: Pixels) -> Pixels:
    height, width = grey.shape
    return shrink(grey, width // 2, height // 2)


def _thumbnails(grey: Pixels) -> tuple[Pixels, Pixels]:
    """At the two sizes of a relief."""
    while grey.size > _MOST_PIXELS and min(grey.shape) >= _SHORTEST_HALVED:
        grey = _halved(grey)
    return grey, _halved(grey)


@kernel("void(float32[:, ::1])")
def _level_rows(detail: Floats) -> None:
    """Take from each row what most of its pixels share, or a lamp's rolling bands would pass for a tilting camera."""
    limit = np.float32(_BAND_LEVELS)
    for row in detail:
        level = row.sum() / np.float32(len(row))
        for _ in range(2):
            excess = np.float32(0)
            for value in row:
                excess += min(max(value - level, -limit), limit)
            level += excess / np.float32(len(row))
        row -= level


def _even_detail(grey: Pixels, free: Floats | None) -> Floats:
    smooth = cv2.GaussianBlur(grey.astype(np.float32), _SMOOTHING, 0)
    detail = smooth - cv2.blur(smooth, _SURROUND)
    if free is not None:
        detail *= free
    _level_rows(detail)
    return np.asarray(detail / np.sqrt(cv2.blur(detail * detail, _SURROUND) + _NOISE_LEVELS**2))
