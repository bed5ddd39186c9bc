"""The outline of the fish within a box, and its midline."""

import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats, Pixels, kernel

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
SPINE = 9
"""A spine is this many points, evenly spaced from one end of the fish to the other."""
_BINS = 6
_MARGIN = 0.08  # Of a box's longer side, since a box may clip a snout or a tail.
_FAINTEST, _EDGE_SHARE = 6, 0.35
"""A pixel is part of a fish from this many grey levels, and from this share of the fish's strongest."""
_LEAST_SPAN = 0.7  # Of the box's diagonal. A shorter shape is a fragment.
_WIDEST = 0.3  # A shape whose area is more of its length squared has run into the scenery.
_CORRIDOR = 0.16  # Of the diagonal, to either side of it.
_TOUCHING = 0.05  # The share of a box that another must cover to be in its way.
_ALONE_CLARITY, _TOUCHED_CLARITY = 0.95, 0.8
_LONGEST_PATCH = 56  # Pixels. A larger box is sampled more coarsely.
_BUSIEST = 0.3  # How far the rest of a patch may stand out, as a share of how far its fish does.


@kernel("float64[:, ::1](float64[:, ::1], float64)")
def _largest_shape(strength: Floats, least: float) -> Floats:
    """The x, y and strength of each pixel of the largest patch that is stronger than `least`. Clears `strength`."""
    height, width = strength.shape
    pixels = np.empty((strength.size, 3))
    end = best_start = best_end = 0
    for y in range(height):
        for x in range(width):
            if strength[y, x] <= least:
                continue
            start = at = end
            pixels[end, 0], pixels[end, 1], pixels[end, 2] = x, y, strength[y, x]
            strength[y, x] = 0
            end += 1
            while at < end:
                column, row = int(pixels[at, 0]), int(pixels[at, 1])
                at += 1
                for r in range(max(row - 1, 0), min(row + 2, height)):
                    for c in range(max(column - 1, 0), min(column + 2, width)):
                        if strength[r, c] > least:
                            pixels[end, 0], pixels[end, 1], pixels[end, 2] = c, r, strength[r, c]
                            strength[r, c] = 0
                            end += 1
            if end - start > best_end - best_start:
                best_start, best_end = start, end
    return pixels[best_start:best_end].copy()


@kernel("void(float64[:, ::1])")
def _keep_the_stronger_diagonal(strength: Floats) -> None:
    """A straight fish lies along one diagonal of its box, so what is far from that belongs to its neighbours."""
    height, width = strength.shape
    reach = _CORRIDOR * (height**2 + width**2)
    falling = rising = 0.0
    for y in range(height):
        for x in range(width):
            nearness = max(reach - abs(y * width - x * height), 0.0)
            falling += nearness * strength[y, x]
            rising += nearness * strength[height - 1 - y, x]
    for y in range(height):
        for x in range(width):
            if abs(y * width - x * height) > reach:
                strength[y if falling > rising else height - 1 - y, x] = 0


@kernel("float64[:, ::1](float64[:, ::1], int64, boolean)")
def _body(darkness: Floats, shade: int, touched: bool) -> Floats:
    """The pixels of the one fish in a patch, from how much darker than the water each is. None in a busy patch."""
    skew = total = 0.0
    for value in darkness.flat:
        skew += value * value * value
        total += abs(value)
    strength = darkness * (shade or (1 if skew >= 0 else -1))
    if touched:
        _keep_the_stronger_diagonal(strength)
    pixels = _largest_shape(strength, max(_EDGE_SHARE * strength.max(), _FAINTEST))
    own = pixels[:, 2].sum()
    stands_out = (total - own) * len(pixels) <= _BUSIEST * own * (darkness.size - len(pixels))
    return pixels if stands_out else pixels[:0]


@kernel("void(float64[:, ::1], float64[:, ::1], boolean, float64[::1])")
def _trace_spine(tips: Floats, bins: Floats, backwards: bool, spine: Floats) -> None:
    """Even steps along the path from one tip, through the centre of each bin, to the other tip."""
    xs, ys, gone = [tips[0, 0]], [tips[0, 1]], [0.0]
    for k in range(_BINS + 1):
        x, y, weight = tips[1, 0], tips[1, 1], 1.0
        if k < _BINS:
            x, y, weight = bins[k, 0], bins[k, 1], bins[k, 2]
        if weight > 0:
            gone.append(gone[-1] + np.hypot(x / weight - xs[-1], y / weight - ys[-1]) + 1e-9)
            xs.append(x / weight)
            ys.append(y / weight)
    leg = 1
    for k in range(SPINE):
        wanted = gone[-1] * k / (SPINE - 1)
        while leg < len(gone) - 1 and gone[leg] < wanted:
            leg += 1
        share = (wanted - gone[leg - 1]) / (gone[leg] - gone[leg - 1])
        at = SPINE - 1 - k if backwards else k
        spine[2 * at] = xs[leg - 1] + share * (xs[leg] - xs[leg - 1]) + 0.5
        spine[2 * at + 1] = ys[leg - 1] + share * (ys[leg] - ys[leg - 1]) + 0.5


@kernel("int64(float64[:, ::1], float64, float64)")
def _furthest(pixels: Floats, x: float, y: float) -> int:
    furthest, most = 0, 0.0
    for index in range(len(pixels)):
        distance = (pixels[index, 0] - x) ** 2 + (pixels[index, 1] - y) ** 2
        if distance > most:
            furthest, most = index, distance
    return furthest


@kernel("boolean(float64[:, ::1], float64, float64[::1])")
def _measure(pixels: Floats, diagonal: float, taper_and_spine: Floats) -> bool:
    """Whether the pixels are a whole fish. If so, fill in its taper, from 0 to 1, and its spine, heavier end first.

    Pixels are binned by their distance from the tip furthest from the centre, which follows a bent body.
    """
    if not len(pixels):
        return False
    first = _furthest(pixels, pixels[:, 0].mean(), pixels[:, 1].mean())
    tips = pixels[np.array([first, _furthest(pixels, pixels[first, 0], pixels[first, 1])])]
    span = np.hypot(tips[1, 0] - tips[0, 0], tips[1, 1] - tips[0, 1]) + 1
    if span < _LEAST_SPAN * diagonal or len(pixels) > _WIDEST * span**2:
        return False
    bins = np.zeros((_BINS, 3))
    for index in range(len(pixels)):
        x, y, weight = pixels[index, 0], pixels[index, 1], pixels[index, 2]
        along = int(np.sqrt((x - tips[0, 0]) ** 2 + (y - tips[0, 1]) ** 2) / span * _BINS)
        bins[along, 0] += weight * x
        bins[along, 1] += weight * y
        bins[along, 2] += weight
    weights = bins[:, 2]
    taper = (weights[: _BINS // 2].sum() - weights[_BINS // 2 :].sum()) / weights.sum()
    taper_and_spine[0] = abs(taper)
    _trace_spine(tips, bins, taper < 0, taper_and_spine[1:])
    return True


@kernel("boolean(float64[:, ::1], int64)")
def _is_touched(boxes: Boxes, fish: int) -> bool:
    left, top, width, height, certainty = boxes[fish, :5]
    for other in range(len(boxes)):
        across = min(left + width, boxes[other, 0] + boxes[other, 2]) - max(left, boxes[other, 0])
        down = min(top + height, boxes[other, 1] + boxes[other, 3]) - max(top, boxes[other, 1])
        is_a_fish = other != fish and boxes[other, 4] > certainty / 2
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
    result = np.full((len(boxes), 2 + 2 * SPINE), np.nan)
    for fish in range(len(boxes)):
        x, y, width, height = boxes[fish, :4]
        margin, step = _MARGIN * max(width, height) + 1, int(max(width, height) / _LONGEST_PATCH) + 1
        left, top = max(int(x - margin), 0), max(int(y - margin), 0)
        rows, columns = slice(top, int(y + height + margin) + 1, step), slice(left, int(x + width + margin) + 1, step)
        patch = grey[rows, columns].astype(np.float64)
        touched, diagonal, own = _is_touched(boxes, fish), np.hypot(width, height) / step, result[fish]
        is_whole = _measure(_body(scenery[rows, columns] - patch, shade, touched), diagonal, own[1:])
        if is_whole or _measure(_body(_level_around(patch) - patch, shade, touched), diagonal, own[1:]):
            own[0] = _TOUCHED_CLARITY if touched else _ALONE_CLARITY
            for point in range(2, len(own), 2):
                own[point] = left + step * (own[point] - 0.5) + 0.5
                own[point + 1] = top + step * (own[point + 1] - 0.5) + 0.5
    return result
