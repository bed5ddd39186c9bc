"""Proposing a tank's outline from a little footage."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_agent.video.frames import Picture

_BLUR_PIXELS = 2
_MOVED_LEVELS = 12

# Water is within this many grey levels of the places that moved, in patches of at least this size.
_WATER_LEVELS = 45
_WATER_PATCH = np.ones((15, 15), np.uint8)

# Finding a rim.
_EDGE_THRESHOLDS = (15, 40)
_FEWEST_EDGE_PIXELS = 50
_TRIED_CIRCLES = 60_000
_SMALLEST_RADIUS = 0.2  # Of the picture's shorter side.
_LARGEST_RADIUS = 0.7  # Of its longer side.
_RIM_POINTS = 60
_LEAST_SLOPE = 15
_STEEPER_ACROSS = 4  # On a rim, the picture changes this many times as fast across it as along it.
_LEAST_SUPPORT = 0.4
_OF_BEST_SUPPORT = 0.8
_HELD_SHARE = 0.8  # Of the movement.
_MOST_MOVING_POINTS = 2000


def propose_outline(pictures: Sequence[Picture], scenery: Picture) -> dict[str, Any]:
    """As a setting: the smallest round rim that holds the movement, else the rectangle of water around it."""
    height, width = scenery.y.shape
    smooth = _smoothed(scenery)
    moved = np.any([cv2.absdiff(_smoothed(picture), smooth) > _MOVED_LEVELS for picture in pictures], 0)
    rim = _round_rim(smooth, moved)
    if rim:
        return {"circle": np.round(np.divide(rim, (width, height, width)), 3).tolist()}
    return {"rectangle": np.round(np.divide(_water_box(smooth, moved), (width, height, width, height)), 3).tolist()}


def _smoothed(picture: Picture) -> Pixels:
    return cv2.GaussianBlur(picture.y, (0, 0), _BLUR_PIXELS)


def _water_box(smooth: Pixels, moved: Pixels) -> Sequence[int]:
    level = np.median(smooth[moved] if moved.any() else smooth)
    is_alike = abs(smooth - level) < _WATER_LEVELS
    water = cv2.morphologyEx(is_alike.astype(np.uint8), cv2.MORPH_OPEN, _WATER_PATCH)
    outlines, _ = cv2.findContours(water, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if outlines:
        return cv2.boundingRect(max(outlines, key=cv2.contourArea))
    height, width = smooth.shape
    return 0, 0, width, height


def _round_rim(smooth: Pixels, moved: Pixels) -> list[float] | None:
    """Its x, y and radius. Circles through edge pixels are scored by how much of each runs along an edge."""
    edges = _as_points(cv2.Canny(smooth, *_EDGE_THRESHOLDS))
    if len(edges) < _FEWEST_EDGE_PIXELS:
        return None
    centres, radii = _random_circles(edges, smooth.shape)
    support = _support(centres, radii, smooth)
    good = np.flatnonzero(support >= max(_LEAST_SUPPORT, _OF_BEST_SUPPORT * support.max(initial=0)))
    moving = _as_points(moved)
    moving = moving[:: len(moving) // _MOST_MOVING_POINTS + 1]
    for index in good[np.argsort(radii[good])]:
        if not len(moving) or np.mean(abs(moving - centres[index]) < radii[index]) > _HELD_SHARE:
            return [centres[index].real, centres[index].imag, radii[index]]
    return None


def _as_points(mask: Pixels) -> Floats:
    """Points are complex numbers here, with x as the real part."""
    y, x = np.nonzero(mask)
    return np.asarray(x + 1j * y)


def _random_circles(points: Floats, shape: tuple[int, ...]) -> tuple[Floats, Floats]:
    """The centres and radii of those through random triples of the points that could be a tank's rim."""
    height, width = shape
    a, b, c = points[np.random.default_rng(0).integers(len(points), size=(3, _TRIED_CIRCLES))]
    with np.errstate(all="ignore"):  # Three points in a line have no circle.
        ratio = (c - a) / (b - a)
        centres = a + (b - a) * (ratio - abs(ratio) ** 2) / (2j * ratio.imag)
    radii = abs(centres - a)
    plausible = (radii > _SMALLEST_RADIUS * min(shape)) & (radii < _LARGEST_RADIUS * max(shape))
    plausible &= (centres.real > 0) & (centres.real < width) & (centres.imag > 0) & (centres.imag < height)
    return centres[plausible], radii[plausible]


def _support(centres: Floats, radii: Floats, smooth: Pixels) -> Floats:
    """The share of each circle that runs along an edge."""
    height, width = smooth.shape
    slope_x, slope_y = cv2.spatialGradient(smooth)
    outwards = np.exp(2j * np.pi * np.arange(_RIM_POINTS) / _RIM_POINTS)
    rims = centres[:, None] + radii[:, None] * outwards
    inside = (rims.real >= 0) & (rims.real < width) & (rims.imag >= 0) & (rims.imag < height)
    rows = rims.imag.astype(int).clip(0, height - 1)
    columns = rims.real.astype(int).clip(0, width - 1)
    turned_slopes = (slope_x + 1j * slope_y)[rows, columns] / outwards
    across = abs(turned_slopes.real)
    along = abs(turned_slopes.imag)
    return np.asarray((inside & (across > _LEAST_SLOPE) & (across > _STEEPER_ACROSS * along)).mean(1))
