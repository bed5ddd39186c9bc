"""Proposing a tank's outline from a little footage."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from shoalwatch_agent.arrays import Pixels
from shoalwatch_agent.video.frames import Picture

_LEAST_SUPPORT = 0.4


def propose_outline(pictures: Sequence[Picture], scenery: Picture) -> dict[str, Any]:
    """As a setting: the smallest round rim that holds the movement, else the rectangle of water around it."""
    height, width = scenery.y.shape
    smooth = cv2.GaussianBlur(scenery.y, (0, 0), 2)
    changes = np.any([cv2.absdiff(cv2.GaussianBlur(picture.y, (0, 0), 2), smooth) > 12 for picture in pictures], 0)
    y, x = np.nonzero(changes)
    if rim := _round_rim(smooth, x, y):
        return {"circle": np.round(np.divide(rim, (width, height, width)), 3).tolist()}
    level = np.median(smooth[y, x] if len(x) else smooth)
    water = cv2.morphologyEx((abs(smooth - level) < 45).astype(np.uint8), cv2.MORPH_OPEN, np.ones((15, 15), np.uint8))
    outlines = cv2.findContours(water, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    box = cv2.boundingRect(max(outlines, key=cv2.contourArea)) if outlines else (0, 0, width, height)
    return {"rectangle": np.round(np.divide(box, (width, height) * 2), 3).tolist()}


def _round_rim(smooth: Pixels, x: Pixels, y: Pixels) -> list[float] | None:
    """Circles through random triples of edge pixels, scored by how much of each runs along an edge."""
    height, width = smooth.shape
    gx, gy = cv2.spatialGradient(smooth)
    slope = gx + 1j * gy
    rows, columns = np.nonzero(cv2.Canny(smooth, 15, 40))
    if len(rows) < 50:
        return None
    random = np.random.default_rng(0)
    a, b, c = (columns + 1j * rows)[random.integers(len(rows), size=(3, 60000))]
    with np.errstate(all="ignore"):
        ratio = (c - a) / (b - a)
        centres = a + (b - a) * (ratio - abs(ratio) ** 2) / (2j * ratio.imag)
    radii = abs(centres - a)
    plausible = (radii > 0.2 * min(height, width)) & (radii < 0.7 * max(height, width))
    plausible &= (centres.real > 0) & (centres.real < width) & (centres.imag > 0) & (centres.imag < height)
    centres, radii, around = centres[plausible], radii[plausible], np.exp(2j * np.pi * np.arange(60) / 60)
    rims = centres[:, None] + radii[:, None] * around
    inside = (rims.real >= 0) & (rims.real < width) & (rims.imag >= 0) & (rims.imag < height)
    across = slope[rims.imag.astype(int).clip(0, height - 1), rims.real.astype(int).clip(0, width - 1)] / around
    support = (inside & (abs(across.real) > 15) & (abs(across.real) > 4 * abs(across.imag))).mean(1)
    good = np.flatnonzero(support >= max(_LEAST_SUPPORT, 0.8 * support.max(initial=0)))
    moving = (x + 1j * y)[:: len(x) // 2000 + 1]
    for index in good[np.argsort(radii[good])]:
        if not len(moving) or np.mean(abs(moving - centres[index]) < radii[index]) > 0.8:
            return [centres[index].real, centres[index].imag, radii[index]]
    return None
