"""From a picture of how much each pixel stands out, to single fish and their midlines."""

import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels, kernel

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


@kernel("Tuple((float32[:, ::1], int64[::1]))(uint8[:, ::1], int64)")
def find_shapes(strength: Pixels, least_area: int) -> tuple[Floats, Floats]:
    """The x, y and strength of each non-zero pixel, shape by shape, and where each shape starts. Clears `strength`."""
    height, width = strength.shape
    pixels = np.empty((strength.size, 3), np.float32)
    starts, end = [0], 0
    for y in range(height):
        line, anything = strength[y], np.uint8(0)
        for x in range(width):  # This vectorises, and most rows hold no fish.
            anything = np.uint8(anything | line[x])
        for x in range(width if anything else 0):
            if line[x]:
                start = at = end
                pixels[end, 0], pixels[end, 1], pixels[end, 2], line[x] = x, y, line[x], 0
                end += 1
                while at < end:
                    column, row = int(pixels[at, 0]), int(pixels[at, 1])
                    at += 1
                    for r in range(max(row - 1, 0), min(row + 2, height)):
                        for c in range(max(column - 1, 0), min(column + 2, width)):
                            if strength[r, c]:
                                pixels[end, 0], pixels[end, 1], pixels[end, 2], strength[r, c] = c, r, strength[r, c], 0
                                end += 1
                if end - start >= least_area:
                    starts.append(end)
                else:
                    end = start
    return pixels[:end].copy(), np.array(starts)


@kernel("float64[:, ::1](float32[:, ::1], int64[::1], int64)")
def moments(pixels: Floats, owners: Floats, count: int) -> Floats:
    """For each owner: area, mean x and y, variances xx, xy and yy, and peak strength."""
    sums = np.zeros((count, 7))
    for i in range(len(pixels)):
        x, y, row = np.float64(pixels[i, 0]), np.float64(pixels[i, 1]), sums[owners[i]]
        for k, term in enumerate((1.0, x, y, x * x, x * y, y * y)):
            row[k] += term
        row[6] = max(row[6], pixels[i, 2])
    for row in sums:
        for k in range(1, 6):
            row[k] /= max(row[0], 1)
        row[3], row[4], row[5] = row[3] - row[1] ** 2 + 0.3, row[4] - row[1] * row[2], row[5] - row[2] ** 2 + 0.3
    return sums


@kernel("float64(float32[:, ::1], float64[:, ::1], int64[::1])")
def _assign(pixels: Floats, parts: Floats, owners: Floats) -> float:
    """Give each pixel to the ellipse that fits it best, with a handicap for large ones, and return the misfit."""
    costs = np.full(len(pixels), np.inf)
    for part in range(len(parts)):
        area, x, y, xx, xy, yy, _ = parts[part]
        size = xx * yy - xy * xy
        base = np.log(size) + 2 * area / parts[:, 0].mean()
        for i in range(len(pixels) if area else 0):
            dx, dy = pixels[i, 0] - x, pixels[i, 1] - y
            here = (yy * dx * dx - 2 * xy * dx * dy + xx * dy * dy) / size + base
            if here < costs[i]:
                costs[i], owners[i] = here, part
    return float(costs.sum())


@kernel("int64[::1](float32[:, ::1], int64, int64)")
def split_shape(pixels: Floats, count: int, per_fish: int) -> Floats:
    """Which of `count` touching fish each pixel belongs to, by the best mixture of ellipses of similar area.

    It is fitted to about `per_fish` pixels of each, starting from slices in each of four directions, because fish
    lie side by side as often as nose to tail.
    """
    sample = pixels[:: max(len(pixels) // (count * per_fish), 1)].copy()
    owners, best, best_cost = np.empty(len(sample), np.int64), np.zeros((count, 7)), np.inf
    for angle in np.arange(4) * np.pi / 4:
        for rank, i in enumerate(np.argsort(sample[:, 0] * np.cos(angle) + sample[:, 1] * np.sin(angle))):
            owners[i] = rank * count // len(sample)
        for _ in range(6):
            parts = moments(sample, owners, count)
            cost = _assign(sample, parts, owners)
            if cost < best_cost:
                best, best_cost = parts, cost
    owners = np.zeros(len(pixels), np.int64)
    _assign(pixels, best, owners)
    return owners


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


@kernel("float64[:, ::1](float32[:, ::1], int64[::1], int64)")
def measure_fish(pixels: Floats, owners: Floats, count: int) -> Floats:
    """For each fish: its box; its taper, from 0 to 1, with the heavier end first; and its spine's x and y.

    Pixels are binned by their distance from the tip furthest from the centre, which follows a bent body.
    """
    centres, result = moments(pixels, owners, count), np.zeros((count, 5 + 2 * SPINE))
    extent, tips = np.zeros((count, 4)), np.zeros((count, 2, 3))
    extent[:, :2] = np.inf
    for end in range(2):
        for i in range(len(pixels)):
            fish, x, y = owners[i], pixels[i, 0], pixels[i, 1]
            from_x, from_y = (tips[fish, 0, 0], tips[fish, 0, 1]) if end else (centres[fish, 1], centres[fish, 2])
            distance = np.sqrt((x - from_x) ** 2 + (y - from_y) ** 2) + 1e-6
            if distance > tips[fish, end, 2]:
                tips[fish, end, 0], tips[fish, end, 1], tips[fish, end, 2] = x, y, distance
            box = extent[fish]
            box[0], box[1], box[2], box[3] = min(box[0], x), min(box[1], y), max(box[2], x + 1), max(box[3], y + 1)
    bins = np.zeros((count, _BINS, 3))
    for i in range(len(pixels)):
        fish, x, y, weight = owners[i], pixels[i, 0], pixels[i, 1], pixels[i, 2]
        along = np.sqrt((x - tips[fish, 0, 0]) ** 2 + (y - tips[fish, 0, 1]) ** 2) / tips[fish, 1, 2]
        total = bins[fish, min(int(along * _BINS), _BINS - 1)]
        total[0], total[1], total[2] = total[0] + weight * x, total[1] + weight * y, total[2] + weight
    for fish in range(count):
        weights = bins[fish, :, 2]
        taper = (weights[: _BINS // 2].sum() - weights[_BINS // 2 :].sum()) / weights.sum()
        left, top, right, bottom = extent[fish]
        for k, value in enumerate((left, top, right - left, bottom - top, abs(taper))):
            result[fish, k] = value
        _trace_spine(tips[fish], bins[fish], taper < 0, result[fish, 5:])
    return result
