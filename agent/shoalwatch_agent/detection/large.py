"""The large model, which finds fish in one picture by their looks alone."""

import math
from collections.abc import Iterator
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats, Pixels
from shoalwatch_agent.detection.proposals import (
    EDGES,
    FAR_CORNER,
    NEAR_CORNER,
    least_logit,
    lengths,
    merge,
    proposals_in,
)
from shoalwatch_agent.geometry.boxes import CERTAINTY, CORNER, SIZE, iou
from shoalwatch_models.bundle import SHIPPED, AnyManifest, LargeManifest, load_bundle, read_manifest

PATCH = 14
"""The side of the squares into which it cuts a picture. Each side of its input is a multiple of this."""
STRIDE = 7
SAME_FISH = 0.5  # IoU. The boxes of fish that swim side by side overlap nearly this much.

_TILE = 34 * PATCH
_OVERLAP = 6 * PATCH
_LEAST_PIXELS = 560 * 315
_MOST_PIXELS = 2560 * 1440
_GLANCE_PIXELS = 406 * 280

# It learned from fish up to a little over this length, so longer ones are sought in ever smaller copies.
_LONGEST_FISH = 170
_SHRINK = 2.5
_SHORTEST_IN_A_COPY = 0.6 * _LONGEST_FISH / _SHRINK  # The lengths that two copies answer for overlap.
_SMALLEST_COPY = 2 * _LONGEST_FISH

# The side of the crop around one box, and the length at which it shows that box.
_CROP = 8 * PATCH
_FISH_IN_A_CROP = 54
_SAME_THING = 0.3  # IoU.


class Span(NamedTuple):
    """A tile along one side of the picture, and the seams between which it answers for the fish."""

    start: int
    end: int
    first_seam: float
    last_seam: float

    def owns(self, centres: Floats) -> Floats:
        return np.asarray((self.first_seam - STRIDE <= centres) & (centres < self.last_seam + STRIDE))


def tile_spans(length: int) -> Iterator[Span]:
    """The fewest tiles of one size that cover a side and overlap enough. A seam is the middle of an overlap."""
    count = max(math.ceil((length - _OVERLAP) / (_TILE - _OVERLAP)), 1)
    size = math.ceil((length + (count - 1) * _OVERLAP) / count / PATCH) * PATCH
    starts = np.linspace(0, length - size, count).round().astype(int)
    seams = [-math.inf, *((starts[1:] + starts[:-1] + size) / 2), math.inf]
    for index, start in enumerate(starts.tolist()):
        yield Span(start, start + size, seams[index], seams[index + 1])


class LargeModel:
    def __init__(self, bundle: Path) -> None:
        self.manifest, self._network = load_bundle(bundle, LargeManifest)
        self._least = least_logit(*self.manifest.calibration)

    def find(self, bgr: Pixels) -> Boxes:
        """Rows of left, top, width, height and certainty, in the picture's own pixels."""
        height, width = bgr.shape[:2]
        scale = math.sqrt(np.clip(width * height, _LEAST_PIXELS, _MOST_PIXELS) / (width * height))
        proposals = []
        shortest = 0.0
        while max(width, height) * scale > _SMALLEST_COPY:
            proposals.append(self._proposals_between(bgr, scale, shortest, _LONGEST_FISH))
            scale /= _SHRINK
            shortest = _SHORTEST_IN_A_COPY
        proposals.append(self._proposals_between(bgr, scale, shortest, math.inf))
        return self._merged(np.concatenate(proposals))

    def glance(self, bgr: Pixels) -> Boxes:
        """As `find`, for large fish alone, at about a fifth of the cost."""
        height, width = bgr.shape[:2]
        return self._merged(self._proposals(bgr, math.sqrt(_GLANCE_PIXELS / (height * width))))

    def likeness(self, bgr: Pixels, box: Floats) -> float:
        """Its certainty that the box holds a fish, from a small crop around it."""
        size = box[SIZE]
        side = max(size.max() * _CROP / _FISH_IN_A_CROP, _CROP / 2)
        centre = box[CORNER] + size / 2
        crop = cv2.getRectSubPix(bgr, (round(side), round(side)), centre.tolist())
        found = self._merged(self._proposals(crop, _CROP / side))
        box_in_crop = np.append(side / 2 - size / 2, size)
        is_the_same = iou(box_in_crop[None], found)[0] > _SAME_THING
        return float(found[is_the_same, CERTAINTY].max(initial=0))

    def _merged(self, proposals: Boxes) -> Boxes:
        return merge(proposals, SAME_FISH, *self.manifest.calibration)

    def _proposals_between(self, bgr: Pixels, scale: float, shortest: float, longest: float) -> Boxes:
        """Those whose length in the scaled copy lies within the limits."""
        proposals = self._proposals(bgr, scale)
        scaled_lengths = lengths(proposals) * scale
        return np.asarray(proposals[(scaled_lengths >= shortest) & (scaled_lengths <= longest)])

    def _proposals(self, bgr: Pixels, scale: float) -> Boxes:
        """Found in a copy of that scale, and given in the picture's own pixels."""
        size = np.array([bgr.shape[1], bgr.shape[0]])
        patches = np.maximum((size * scale / PATCH).round(), 1)
        width, height = (patches * PATCH).astype(int).tolist()
        smoothing = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        rgb = cv2.cvtColor(cv2.resize(bgr, (width, height), interpolation=smoothing), cv2.COLOR_BGR2RGB)
        tiles = product(tile_spans(width), tile_spans(height))
        proposals = np.concatenate([self._in_tile(rgb, across, down) for across, down in tiles])
        proposals[:, EDGES] *= np.tile(size / (width, height), 2)
        return proposals

    def _in_tile(self, rgb: Pixels, across: Span, down: Span) -> Boxes:
        tile = np.ascontiguousarray(rgb[down.start : down.end, across.start : across.end])
        height, width = tile.shape[:2]
        proposals = proposals_in(self._network(tile[None])[0], STRIDE, width, height, self._least)
        proposals[:, EDGES] += (across.start, down.start, across.start, down.start)
        x, y = (proposals[:, NEAR_CORNER] + proposals[:, FAR_CORNER]).T / 2
        return np.asarray(proposals[across.owns(x) & down.owns(y)])


@cache
def shipped_large_model() -> LargeModel:
    """One for all of a process's cameras, loaded when the first needs it."""
    return LargeModel(SHIPPED / "large")


@cache
def shipped_large_manifest() -> AnyManifest:
    """Reading it checks the whole model's file, which is worth doing only once."""
    return read_manifest(SHIPPED / "large")
