"""The edge detector: a small network that finds fish by their looks and their motion together."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from shoalwatch_agent.arrays import Boxes
from shoalwatch_agent.detection.features import FeatureEncoder
from shoalwatch_agent.detection.proposals import EDGES, least_logit, lengths, merge, no_proposals, proposals_in
from shoalwatch_agent.detection.sight import Region, Sight
from shoalwatch_models.bundle import DetectorManifest, load_bundle
from shoalwatch_models.listening import Model, heard

STRIDE = 8
SAME_FISH = 0.4  # IoU.

# The lengths in pixels at which it boxes a fish best. Longer fish are sought in copies of half the size, and less.
_SHORTEST_IN_A_COPY = 32
_LONGEST = 130
_SMALLEST_COPY = 40  # Pixels, of its shorter side.

_GIANT_SHARE = 0.04
"""Of the picture, what must move before the smallest copies are tried. In those, a lit wall passes for a fish."""
_CUT_MARGIN = 4  # Pixels. A box that ends this near to a region's edge is cut by it.
_ENCODERS = 16  # One is kept for each size of picture that has lately been seen.


class FishNetwork(Model):
    manifest: DetectorManifest

    def __init__(self, bundle: Path) -> None:
        self.manifest, self._network = load_bundle(bundle, DetectorManifest)
        self._least = least_logit(*self.manifest.calibration)
        self._encoder_for = lru_cache(_ENCODERS)(FeatureEncoder)

    @heard
    def find(self, sight: Sight, regions: Sequence[Region] | None = None, longest: float = np.inf) -> Boxes:
        """Rows of left, top, width, height and certainty.

        It looks at full size only in the `regions`, if they are given. Fish of up to about the `longest` length are
        sought in smaller copies of the whole picture.
        """
        if regions is None:
            regions = [sight.whole]
        proposals = np.concatenate([no_proposals(), *(self._in_region(sight, region) for region in regions)])
        if longest > 2 * _LONGEST and cv2.countNonZero(sight.mask) < _GIANT_SHARE * sight.mask.size:
            longest = 2 * _LONGEST

        scale = 1
        shortest = _SHORTEST_IN_A_COPY if regions else 0  # The first look answers for the short fish too.
        while longest > _LONGEST * scale and min(sight.mask.shape) >= 2 * _SMALLEST_COPY:
            shorter = proposals[lengths(proposals) <= _LONGEST * scale]
            sight = sight.halved()
            scale *= 2
            in_copy = self._proposals(sight)
            longer = in_copy[lengths(in_copy) >= shortest]
            longer[:, EDGES] *= scale
            proposals = np.vstack([shorter, longer])
            shortest = _SHORTEST_IN_A_COPY
        return merge(proposals, SAME_FISH, *self.manifest.calibration)

    def _proposals(self, sight: Sight) -> Boxes:
        height, width = sight.mask.shape
        cells = self._encoder_for((height, width)).encode(*sight)
        return proposals_in(self._network(cells)[0], STRIDE, width, height, self._least)

    def _in_region(self, sight: Sight, region: Region) -> Boxes:
        """Without what the region's edge cuts through, which is only part of something."""
        proposals = self._proposals(sight.within(region))
        if region == sight.whole:
            return proposals
        proposals[:, EDGES] += (region.left, region.top, region.left, region.top)
        is_inner_edge = np.not_equal(region, sight.whole)
        is_cut = (abs(proposals[:, EDGES] - region) < _CUT_MARGIN) & is_inner_edge
        return np.asarray(proposals[~is_cut.any(1)])
