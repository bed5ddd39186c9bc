"""The outline of the fish within a box, and its midline."""

import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats, Pixels, kernel
from shoalwatch_agent.geometry.boxes import CERTAINTY, HEIGHT, LEFT, TOP, WIDTH
from shoalwatch_agent.tank.spines import SPINE, STRENGTH, X, Y, fit_spine

SHADES = {"dark": 1, "light": -1, None: 0}
"""For each `fish_shade`, the sign of the scenery's grey less the fish's, or 0 if it may be either."""

MIDLINE = {
    "snout": 0.0,
    "head": 0.18,
    "dorsal_front": 0.38,
    "dorsal_rear": 0.52,
    "adipose": 0.72,
    "peduncle": 0.86,
    "tail": 1.0,
}
"""The seven keypoints of Kumaran et al. 2025, each at its share of the way along a salmon."""

CLARITY, TAPER, FIRST_POINT = range(3)
"""The columns that `spines_in` gives. The x and y of each point of the spine follow from the last."""

_MARGIN = 0.08  # Of a box's longer side, since a box may clip a snout or a tail.
_CORRIDOR = 0.16  # Of the diagonal, to either side of it.
_TOUCHING = 0.05  # The share of a box that another must cover to be in its way.
_ALONE_CLARITY = 0.95
_TOUCHED_CLARITY = 0.8
_LONGEST_PATCH = 56  # Pixels. A larger box is sampled more coarsely.
_BUSIEST = 0.3  # How far the rest of a patch may stand out, as a share of how far its fish does.

# A pixel is part of a fish from this many grey levels, and from this share of the fish's strongest.
_FAINTEST = 6
_EDGE_SHARE = 0.35


@kernel("int64(float64[:, ::1], float64, int64, int64, float64[:, ::1], int64)")
def _flood(strength: Floats, least: float, x: int, y: int, pixels: Floats, start: int) -> int:
    """Move the shape that holds this pixel out of `strength`, into `pixels` from row `start`. Return where it ends."""
    height, width = strength.shape
    pixels[start, X] = x
    pixels[start, Y] = y
    pixels[start, STRENGTH] = strength[y, x]
    strength[y, x] = 0
    visited = start
    end = start + 1
    while visited < end:
        x = int(pixels[visited, X])
        y = int(pixels[visited, Y])
        visited += 1
        for row in range(max(y - 1, 0), min(y + 2, height)):
            for column in range(max(x - 1, 0), min(x + 2, width)):
                if strength[row, column] > least:
                    pixels[end, X] = column
                    pixels[end, Y] = row
                    pixels[end, STRENGTH] = strength[row, column]
                    strength[row, column] = 0
                    end += 1
    return end


@kernel("float64[:, ::1](float64[:, ::1], float64)")
def _largest_shape(strength: Floats, least: float) -> Floats:
    """The x, y and strength of each pixel of the largest patch that is stronger than `least`. Clears `strength`."""
    height, width = strength.shape
    pixels = np.empty((strength.size, STRENGTH + 1))
    end = 0
    best_start = 0
    best_end = 0
    for y in range(height):
        for x in range(width):
            if strength[y, x] > least:
                start = end
                end = _flood(strength, least, x, y, pixels, start)
                if end - start > best_end - best_start:
                    best_start = start
                    best_end = end
    return pixels[best_start:best_end].copy()


@kernel("void(float64[:, ::1])")
def _keep_the_stronger_diagonal(strength: Floats) -> None:
    """A straight fish lies along one diagonal of its box, so what is far from that belongs to its neighbours."""
    height, width = strength.shape
    reach = _CORRIDOR * (height**2 + width**2)  # Distances from a diagonal are all multiplied by its length.
    falling = 0.0
    rising = 0.0
    for y in range(height):
        for x in range(width):
            nearness = max(reach - abs(y * width - x * height), 0.0)
            falling += nearness * strength[y, x]
            rising += nearness * strength[height - 1 - y, x]
    for y in range(height):
        for x in range(width):
            if abs(y * width - x * height) > reach:
                row = y if falling > rising else height - 1 - y
                strength[row, x] = 0


@kernel("float64[:, ::1](float64[:, ::1], int64, boolean)")
def _body(darkness: Floats, shade: int, touched: bool) -> Floats:
    """The pixels of the one fish in a patch, from how much darker than the water each is. None in a busy patch."""
    skew = 0.0
    total = 0.0
    for value in darkness.flat:
        skew += value * value * value
        total += abs(value)
    if not shade:
        shade = 1 if skew >= 0 else -1
    strength = darkness * shade
    if touched:
        _keep_the_stronger_diagonal(strength)
    pixels = _largest_shape(strength, max(_EDGE_SHARE * strength.max(), _FAINTEST))
    own = pixels[:, STRENGTH].sum()
    other_pixels = darkness.size - len(pixels)
    stands_out = (total - own) * len(pixels) <= _BUSIEST * own * other_pixels
    return pixels if stands_out else pixels[:0]


@kernel("boolean(float64[:, ::1], int64)")
def _is_touched(boxes: Boxes, fish: int) -> bool:
    left, top, width, height, certainty = boxes[fish, : CERTAINTY + 1]
    for other in range(len(boxes)):
        across = min(left + width, boxes[other, LEFT] + boxes[other, WIDTH]) - max(left, boxes[other, LEFT])
        down = min(top + height, boxes[other, TOP] + boxes[other, HEIGHT]) - max(top, boxes[other, TOP])
        is_a_fish = other != fish and boxes[other, CERTAINTY] > certainty / 2
        if is_a_fish and across > 0 and across * down > _TOUCHING * width * height:
            return True
    return False


@kernel("float64(float64[:, ::1])")
def _level_around(patch: Floats) -> float:
    """The mean grey of its edge, of which the fish covers little."""
    return float((patch[0].mean() + patch[-1].mean() + patch[:, 0].mean() + patch[:, -1].mean()) / 4)


@kernel("float64[:, ::1](uint8[:, ::1], uint8[:, ::1], float64[:, ::1], int64)")
def spines_in(grey: Pixels, scenery: Pixels, boxes: Boxes, shade: int) -> Floats:
    """For each box: how clear its outline is, its taper, and its spine's x and y. All are NaN without a whole outline.

    `shade` is 1 for dark fish, -1 for light ones, and 0 for either. A fish is compared with the scenery. One that has
    rested is part of that, and is then compared with the water around its box.
    """
    result = np.full((len(boxes), FIRST_POINT + 2 * SPINE), np.nan)
    spine = np.empty((SPINE, 2))
    for fish in range(len(boxes)):
        x, y, width, height = boxes[fish, : HEIGHT + 1]
        margin = _MARGIN * max(width, height) + 1
        step = int(max(width, height) / _LONGEST_PATCH) + 1
        left = max(int(x - margin), 0)
        top = max(int(y - margin), 0)
        rows = slice(top, int(y + height + margin) + 1, step)
        columns = slice(left, int(x + width + margin) + 1, step)
        patch = grey[rows, columns].astype(np.float64)
        touched = _is_touched(boxes, fish)
        diagonal = np.hypot(width, height) / step

        taper = fit_spine(_body(scenery[rows, columns] - patch, shade, touched), diagonal, spine)
        if np.isnan(taper):
            taper = fit_spine(_body(_level_around(patch) - patch, shade, touched), diagonal, spine)
        if np.isnan(taper):
            continue

        result[fish, CLARITY] = _TOUCHED_CLARITY if touched else _ALONE_CLARITY
        result[fish, TAPER] = taper
        for point in range(SPINE):
            result[fish, FIRST_POINT + 2 * point + X] = left + step * (spine[point, X] - 0.5) + 0.5
            result[fish, FIRST_POINT + 2 * point + Y] = top + step * (spine[point, Y] - 0.5) + 0.5
    return result
