"""Where a look is worth its cost: around what ViBe marks, and around the fish that are being followed."""

import cv2
import numpy as np

from shoalwatch_agent.arrays import Boxes, Pixels
from shoalwatch_agent.detection.sight import Region
from shoalwatch_agent.geometry.boxes import CORNER, RECTANGLE, SIZE, region

_CELL = 8  # Pixels.
_GRID = 32  # The network's coarsest stride. Regions lie on it, so that a fish looks as it does in the whole picture.
_MOVING_LEVEL = 10  # Of 255: three pixels in a cell.
_CONTEXT = 24  # Pixels around a place that the network must see to judge it.
_SWIM_LENGTHS = 0.25  # The margin around a fish that is followed.
_CALL_PIXELS = 6000  # What running the network costs beyond its pixels.
_MOST_REGIONS = 12


def regions_around(mask: Pixels, followed: Boxes) -> list[Region]:
    """Regions that do not overlap. The whole picture is the only one when that would cost no more."""
    height, width = mask.shape
    whole = Region(0, 0, width, height)
    patches = _wanted_patches(mask, followed)
    if len(patches) > _MOST_REGIONS:
        return [whole]
    starts = patches[:, CORNER] // _GRID * _GRID
    ends = np.ceil((patches[:, CORNER] + patches[:, SIZE]) / _GRID).astype(int) * _GRID
    edges = np.hstack([starts, np.minimum(ends, (width, height))])
    regions = _without_overlaps([Region(*row) for row in edges.tolist()])
    cost = sum(each.area + _CALL_PIXELS for each in regions)
    return regions if cost < whole.area else [whole]


def _wanted_patches(mask: Pixels, followed: Boxes) -> Boxes:
    """A box around each connected patch of what moves or is followed, with its context."""
    height, width = mask.shape
    whole_cells = mask[: height // _CELL * _CELL, : width // _CELL * _CELL]
    levels = cv2.resize(whole_cells, None, fx=1 / _CELL, fy=1 / _CELL, interpolation=cv2.INTER_AREA)
    wanted = (levels >= _MOVING_LEVEL).astype(np.uint8)
    for box in followed:
        wanted[region(box, 1 / _CELL, margin=_SWIM_LENGTHS * max(box[SIZE]))] = 1
    reach = 2 * _CONTEXT // _CELL + 1
    _, _, patches, _ = cv2.connectedComponentsWithStats(cv2.dilate(wanted, np.ones((reach, reach), np.uint8)))
    return np.asarray(patches[1:, RECTANGLE] * _CELL)  # The first is the background.


def _without_overlaps(regions: list[Region]) -> list[Region]:
    apart: list[Region] = []
    while regions:
        one = regions.pop()
        other = next((other for other in apart if one.overlaps(other)), None)
        if other:
            apart.remove(other)
            regions.append(one.joined_with(other))
        else:
            apart.append(one)
    return apart
