"""The midline of a fish, from the pixels of its outline. A pixel is a row of x, y and how far it stands out."""

import numpy as np

from shoalwatch_agent.arrays import Floats, kernel

X, Y, STRENGTH = range(3)

SPINE = 9
"""A spine is this many points, evenly spaced from one end of the fish to the other."""

_BINS = 6  # Along the body. Each holds its pixels' sums of strength times x, strength times y, and strength.
_LEAST_SPAN = 0.7  # Of the box's diagonal. A shorter shape is a fragment.
_WIDEST = 0.3  # A shape whose area is more of its length squared has run into the scenery.


@kernel("int64(float64[:, ::1], float64, float64)")
def _furthest(pixels: Floats, x: float, y: float) -> int:
    furthest = 0
    most_squared = 0.0
    for index in range(len(pixels)):
        squared = (pixels[index, X] - x) ** 2 + (pixels[index, Y] - y) ** 2
        if squared > most_squared:
            furthest = index
            most_squared = squared
    return furthest


@kernel("float64[:, ::1](float64[:, ::1], float64[::1], float64)")
def _binned(pixels: Floats, tip: Floats, span: float) -> Floats:
    """By their distance from one tip, which follows a bent body."""
    bins = np.zeros((_BINS, STRENGTH + 1))
    for index in range(len(pixels)):
        x = pixels[index, X]
        y = pixels[index, Y]
        strength = pixels[index, STRENGTH]
        along = int(np.sqrt((x - tip[X]) ** 2 + (y - tip[Y]) ** 2) / span * _BINS)
        bins[along, X] += strength * x
        bins[along, Y] += strength * y
        bins[along, STRENGTH] += strength
    return bins


@kernel("void(float64[::1], float64[:, ::1], float64[::1], boolean, float64[:, ::1])")
def _trace(first_tip: Floats, bins: Floats, last_tip: Floats, backwards: bool, spine: Floats) -> None:
    """Even steps along the path from one tip, through the centre of each bin, to the other tip."""
    xs = [first_tip[X]]
    ys = [first_tip[Y]]
    for k in range(_BINS):
        if bins[k, STRENGTH] > 0:
            xs.append(bins[k, X] / bins[k, STRENGTH])
            ys.append(bins[k, Y] / bins[k, STRENGTH])
    xs.append(last_tip[X])
    ys.append(last_tip[Y])

    gone = [0.0]
    for k in range(1, len(xs)):
        gone.append(gone[-1] + np.hypot(xs[k] - xs[k - 1], ys[k] - ys[k - 1]) + 1e-9)

    leg = 1
    for k in range(SPINE):
        wanted = gone[-1] * k / (SPINE - 1)
        while leg < len(gone) - 1 and gone[leg] < wanted:
            leg += 1
        share = (wanted - gone[leg - 1]) / (gone[leg] - gone[leg - 1])
        point = SPINE - 1 - k if backwards else k
        spine[point, X] = xs[leg - 1] + share * (xs[leg] - xs[leg - 1]) + 0.5  # The half is to a pixel's middle.
        spine[point, Y] = ys[leg - 1] + share * (ys[leg] - ys[leg - 1]) + 0.5


@kernel("float64(float64[:, ::1], float64, float64[:, ::1])")
def fit_spine(pixels: Floats, diagonal: float, spine: Floats) -> float:
    """If the pixels are a whole fish, fill in its `spine`, heavier end first, and return its taper. Otherwise, NaN.

    The taper is by how much one half outweighs the other, as a share of the whole.
    """
    if not len(pixels):
        return np.nan
    first_tip = pixels[_furthest(pixels, pixels[:, X].mean(), pixels[:, Y].mean())]
    last_tip = pixels[_furthest(pixels, first_tip[X], first_tip[Y])]
    span = np.hypot(last_tip[X] - first_tip[X], last_tip[Y] - first_tip[Y]) + 1
    if span < _LEAST_SPAN * diagonal or len(pixels) > _WIDEST * span**2:
        return np.nan
    bins = _binned(pixels, first_tip, span)
    weights = bins[:, STRENGTH]
    taper = (weights[: _BINS // 2].sum() - weights[_BINS // 2 :].sum()) / weights.sum()
    _trace(first_tip, bins, last_tip, taper < 0, spine)
    return float(abs(taper))
