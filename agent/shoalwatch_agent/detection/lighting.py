"""Telling a change of light from a change of scene."""

from functools import cache

import cv2
import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats, Pixels
from shoalwatch_agent.geometry.boxes import region

_GRID = (32, 24)  # Across and down.
_BLUR = (5, 5)
_FISH_MARGIN = 4  # Pixels.
_DEGREE = 6  # Of the polynomial that is fitted to the log of the gain.
_RIDGE = 0.2
_FITTING_ROUNDS = 3
_LEAST_CHANGED_SHARE = 0.06  # Of the picture.
_MOST_UNEXPLAINED_SHARE = 0.25  # Of what has changed.

# Grey levels. All but the first are counted from black.
_BLACK = 16
_WHITE = 219
_DIMMEST = 2
_DARK_PICTURE = 10
_WELL_LIT = 60  # A dimmer place has less weight in the fit.
_CHANGE = 12


def lighting_change(grey: Pixels, scenery: Pixels, fish: Boxes) -> Floats | None:
    """The smooth gain field that turns the scenery into the frame, if there is one that explains most of the change.

    A cloud or a lamp scales brightness smoothly. A fish or a moved camera has edges, which no such field can fit.
    """
    free = np.full(grey.shape, 255, np.uint8)
    for box in fish:
        free[region(box, margin=_FISH_MARGIN)] = 0
    usable = _on_grid(free) == 255
    now = (_on_grid(grey) - _BLACK).clip(_DIMMEST)
    before = (_on_grid(scenery) - _BLACK).clip(_DIMMEST)
    changed_share = np.mean((abs(now - before) > _CHANGE) & usable)
    if changed_share < _LEAST_CHANGED_SHARE or now.mean() < _DARK_PICTURE or before.mean() < _DARK_PICTURE:
        return None
    gain, error = _fit_gain(now, before, usable)
    if np.mean((abs(error) > _CHANGE) & usable) > _MOST_UNEXPLAINED_SHARE * changed_share:
        return None
    columns, rows = _GRID
    return gain.reshape(rows, columns)


def _on_grid(image: Pixels) -> Floats:
    return cv2.resize(cv2.blur(image, _BLUR), _GRID).ravel().astype(float)


def _fit_gain(now: Floats, before: Floats, usable: Floats) -> tuple[Floats, Floats]:
    """The gain at each place, and the error that it leaves. Each round gives less weight to what fitted badly."""
    fields = _smooth_fields()
    log_ratio = np.log(now / before)
    overall = np.median(log_ratio[usable])
    trust = np.where(usable, np.minimum(before / _WELL_LIT, 1) ** 2, 0)
    ridge = _RIDGE * np.eye(fields.shape[1])
    saturated = max(now.max(), _WHITE)
    error = np.zeros_like(now)
    for _ in range(_FITTING_ROUNDS):
        weighted = fields.T * (trust / (1 + (error / _CHANGE) ** 2))
        terms = np.linalg.solve(weighted @ fields + ridge, weighted @ (log_ratio - overall))
        gain = np.exp(overall + fields @ terms)
        error = now - np.minimum(before * gain, saturated)
    return gain, error


@cache
def _smooth_fields() -> Floats:
    """A column for each product of two Legendre polynomials, of x and y, whose degrees add up to at most `_DEGREE`."""
    columns, rows = _GRID
    y, x = np.meshgrid(np.linspace(-1, 1, rows), np.linspace(-1, 1, columns), indexing="ij")
    products = np.polynomial.legendre.legvander2d(x.ravel(), y.ravel(), [_DEGREE, _DEGREE])
    degrees = np.add.outer(range(_DEGREE + 1), range(_DEGREE + 1)).ravel()
    return products[:, degrees <= _DEGREE]
