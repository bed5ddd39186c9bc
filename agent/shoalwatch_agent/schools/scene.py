"""Which of the picture's detail lasts and which passes. From within a school, none of it lasts."""

from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_agent.schools.shots import Shot

CELLS = (16, 12)
"""Across and down. Flow and cover are measured in these."""

_THUMBNAIL = (64, 48)
_PATCHES = (8, 6)  # Coarser than the cells, so that a little scenery anchors the water around it.
_SURROUND = (7, 7)  # What is broader than this is light, not detail.
_DARKEST_LEVELS = 8  # Added before the logarithm, so that noise in the dark is not detail.
_WITHIN_SHARE = 0.75  # Of a cell.
_PLAIN_CONTRAST = 0.006
_LEAST_DETAILED_SHARE = 0.5  # Of the patches.
_FISH_CONTRAST = 0.025  # Far fish just reach this, and open water does not.
_PASSING_SHARE = 0.7  # Of a patch's detail. Swaying grass comes back, so more of its detail lasts.


def _detail(grey: Pixels) -> Floats:
    width, height = _THUMBNAIL
    larger = cv2.resize(grey, (2 * width, 2 * height))
    thumbnail = cv2.resize(larger, _THUMBNAIL, interpolation=cv2.INTER_AREA)
    logarithm = np.log(thumbnail.astype(np.float32) + _DARKEST_LEVELS)
    return np.asarray(logarithm - cv2.blur(logarithm, _SURROUND))


def means(values: Floats, cells: tuple[int, int] = CELLS) -> Floats:
    return cv2.resize(values, cells, interpolation=cv2.INTER_AREA)


def cells_within(region: Pixels, cells: tuple[int, int] = CELLS) -> Floats:
    """Those that lie mostly in `region`, or all if none does."""
    within: Floats = means(region, cells) > _WITHIN_SHARE * region.max()
    return within if within.any() else np.ones_like(within)


class Scene:
    """Some seconds of shots, half a second or more apart."""

    def __init__(self, shots: Sequence[Shot], region: Pixels) -> None:
        self._region = region
        self._details = np.array([_detail(shot.grey) for shot in shots])

    @cached_property
    def passing_share(self) -> float:
        """Of the patches with any detail, the share in which little of it lasts. A mostly plain picture has none."""
        within = cells_within(self._region, _PATCHES)
        whole = means(np.square(self._details).mean(0), _PATCHES)[within]
        passing = means(self._details.var(0, ddof=1), _PATCHES)[within]
        detailed = whole > _PLAIN_CONTRAST**2
        if detailed.mean() < _LEAST_DETAILED_SHARE:
            return 0.0
        return float((passing > _PASSING_SHARE * whole)[detailed].mean())

    @cached_property
    def occupancy(self) -> Floats:
        """For each cell, the share of the time in which something was passing through it."""
        passing = np.square(self._details - np.median(self._details, 0))
        occupied = [means(energy) > _FISH_CONTRAST**2 for energy in passing]
        return np.where(cells_within(self._region), np.mean(occupied, 0), 0)
