"""Where a look is worth its cost: around what ViBe marks, and around the fish that are being followed."""

import cv2
import numpy as np

from shoalwatch_agent.arrays import Boxes, Pixels
from shoalwatch_agent.detection.sight import Region
from shoalwatch_agent.geometry.boxes import region

_CELL = 8
_GRID = 32  # The network's coarsest stride. Regions lie on it, so that a fish looks as it does in the whole picture.
_MOVING_LEVEL = 10  # Of 255: three pixels in a cell.
_CONTEXT = 24  # Pixels around a place that the network must see to judge it.
_SWIM_LENGTHS = 0.25
_CALL_PIXELS = 6000  # What running the network costs beyond its pixels.
_MOST_REGIONS = 12


def regions_around(mask: Pixels, followed: Boxes) -> list[Region]:
    """Regions that do not overlap. The whole picture is the only one when that would cost no more."""
    height, width = mask.shape
    whole = [(0, 0, width, height)]
    cells = cv2.resize(
        mask[: height // _CELL * _CELL, : width // _CELL * _CELL], None, None, 1 / _CELL, 1 / _CELL, cv2.INTER_AREA
    )
    wanted = (cells >= _MOVING_LEVEL).astype(np.uint8)
    for box in followed:
        wanted[region(box, 1 / _CELL, margin=_SWIM_LENGTHS * max(box[2:4]))] = 1
    reach = 2 * _CONTEXT // _CELL + 1
    patches = cv2.connectedComponentsWithStats(cv2.dilate(wanted, np.ones((reach, reach), np.uint8)))[2][1:, :4] * _CELL
    if len(patches) > _MOST_REGIONS:
        return whole
    starts = patches[:, :2] // _GRID * _GRID
    ends = np.minimum(-(-(patches[:, :2] + patches[:, 2:]) // _GRID) * _GRID, (width, height))
    regions = _without_overlaps([tuple(sides) for sides in np.hstack([starts, ends]).tolist()])
    cost = sum((right - left) * (bottom - top) + _CALL_PIXELS for left, top, right, bottom in regions)
    return regions if cost < mask.size else whole


def _without_overlaps(regions: list[Region]) -> list[Region]:
    apart: list[Region] = []
    while regions:
        one = regions.pop()
        other = next((other for other in apart if _overlap(one, other)), None)
        if other:
            apart.remove(other)
            regions.append((min(one[0], other[0]), min(one[1], other[1]), max(one[2], other[2]), max(one[3], other[3])))
        else:
            apart.append(one)
    return apart


def _overlap(a: Region, b: Region) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]
