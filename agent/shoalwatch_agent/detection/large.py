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
from shoalwatch_agent.detection.proposals import least_logit, lengths, merge, proposals_in
from shoalwatch_agent.geometry.boxes import iou
from shoalwatch_models.bundle import SHIPPED, AnyManifest, LargeManifest, load_bundle, read_manifest

PATCH, STRIDE = 14, 7
SAME_FISH = 0.5  # IoU. The boxes of fish that swim side by side overlap nearly this much.
_TILE, _OVERLAP = 34 * PATCH, 6 * PATCH
_LEAST_PIXELS, _MOST_PIXELS = 560 * 315, 2560 * 1440
_LONGEST_FISH, _SHRINK = 170, 2.5
"""It learned from fish up to a little over this length, so longer ones are sought in ever smaller copies."""
_SMALLEST_COPY = 2 * _LONGEST_FISH
_GLANCE_PIXELS = 406 * 280
_CROP, _FISH_IN_A_CROP = 8 * PATCH, 54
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
        while True:
            is_last = max(width, height) * scale <= _SMALLEST_COPY
            found = self._proposals(bgr, scale)
            sizes = lengths(found) * scale
            proposals.append(found[(sizes >= shortest) & ((sizes <= _LONGEST_FISH) | is_last)])
            if is_last:
                return merge(np.concatenate(proposals), SAME_FISH, *self.manifest.calibration)
            scale /= _SHRINK
            shortest = 0.6 * _LONGEST_FISH / _SHRINK

    def glance(self, bgr: Pixels) -> Boxes:
        """As `find`, for large fish alone, at about a fifth of the cost."""
        scale = math.sqrt(_GLANCE_PIXELS / (bgr.shape[0] * bgr.shape[1]))
        return merge(self._proposals(bgr, scale), SAME_FISH, *self.manifest.calibration)

    def likeness(self, bgr: Pixels, box: Floats) -> float:
        """Its certainty that the box holds a fish, from a small crop around it."""
        side = max(box[2:].max() * _CROP / _FISH_IN_A_CROP, _CROP / 2)
        centre = box[:2] + box[2:] / 2
        crop = cv2.getRectSubPix(bgr, (round(side), round(side)), centre.tolist())
        found = merge(self._proposals(crop, _CROP / side), SAME_FISH, *self.manifest.calibration)
        same = iou(np.append(side / 2 - box[2:] / 2, box[2:])[None], found)[0] > _SAME_THING
        return float(found[same, 4].max(initial=0))

    def _proposals(self, bgr: Pixels, scale: float) -> Boxes:
        size = np.array(bgr.shape[1::-1])
        width, height = (np.maximum((size * scale / PATCH).round(), 1) * PATCH).astype(int).tolist()
        smoothing = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        rgb = cv2.cvtColor(cv2.resize(bgr, (width, height), interpolation=smoothing), cv2.COLOR_BGR2RGB)
        proposals = []
        for across, down in product(tile_spans(width), tile_spans(height)):
            tile = np.ascontiguousarray(rgb[None, down.start : down.end, across.start : across.end])
            found = proposals_in(self._network(tile)[0], STRIDE, tile.shape[2], tile.shape[1], self._least)
            found[:, :4] += (across.start, down.start) * 2
            x, y = (found[:, :2] + found[:, 2:4]).T / 2
            proposals.append(found[across.owns(x) & down.owns(y)])
        found = np.concatenate(proposals)
        found[:, :4] *= np.tile(size / (width, height), 2)
        return found


@cache
def shipped_large_model() -> LargeModel:
    """One for all of a process's cameras, loaded when the first needs it."""
    return LargeModel(SHIPPED / "large")


@cache
def shipped_large_manifest() -> AnyManifest:
    """Reading it checks the whole model's file, which is worth doing only once."""
    return read_manifest(SHIPPED / "large")
