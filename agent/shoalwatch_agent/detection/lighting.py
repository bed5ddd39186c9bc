"""Telling a change of light from a change of scene."""

from functools import cache

import cv2
import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats, Pixels
from shoalwatch_agent.geometry.boxes import region

_GRID = (32, 24)
_DEGREE = 6
_CHANGE = 12  # Grey levels.


@cache
def _smooth_fields() -> Floats:
    y, x = np.meshgrid(np.linspace(-1, 1, _GRID[1]), np.linspace(-1, 1, _GRID[0]), indexing="ij")
    terms = np.polynomial.legendre.legvander2d(x.ravel(), y.ravel(), [_DEGREE, _DEGREE])
    return terms[:, np.add.outer(range(_DEGREE + 1), range(_DEGREE + 1)).ravel() <= _DEGREE]


def lighting_change(grey: Pixels, scenery: Pixels, fish: Boxes) -> Floats | None:
    """The smooth gain field that turns the scenery into the frame, if there is one that explains most of the change.

    A cloud or a lamp scales brightness smoothly. A fish or a moved camera has edges, which no such field can fit.
    """
    free = np.full(grey.shape, 255, np.uint8)
    for box in fish:
        free[region(box, margin=4)] = 0
    now, before, weight = (
        cv2.resize(cv2.blur(image, (5, 5)), _GRID).ravel().astype(float) for image in (grey, scenery, free)
    )
    now, before, usable = (now - 16).clip(2), (before - 16).clip(2), weight == 255
    changed = np.mean((abs(now - before) > _CHANGE) & usable)
    if changed < 0.06 or now.mean() < 10 or before.mean() < 10:
        return None
    fields, ratio = _smooth_fields(), np.log(now / before)
    overall = np.median(ratio[usable])
    error = np.zeros_like(now)
    for _ in range(3):
        weighted = fields.T * (usable * np.minimum(before / 60, 1) ** 2 / (1 + (error / _CHANGE) ** 2))
        terms = np.linalg.solve(weighted @ fields + 0.2 * np.eye(fields.shape[1]), weighted @ (ratio - overall))
        gain = np.exp(overall + fields @ terms)
        error = now - np.minimum(before * gain, max(now.max(), 219))
    if np.mean((abs(error) > _CHANGE) & usable) > 0.25 * changed:
        return None
    return np.asarray(gain.reshape(_GRID[::-1]))
