"""The edge detector: a small network that finds fish by their looks and their motion together."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from shoalwatch_agent.arrays import Boxes
from shoalwatch_agent.detection.features import FeatureEncoder
from shoalwatch_agent.detection.proposals import least_logit, lengths, merge, proposals_in
from shoalwatch_agent.detection.sight import Region, Sight
from shoalwatch_models.bundle import DetectorManifest, load_bundle
from shoalwatch_models.listening import Model, heard

STRIDE = 8
SAME_FISH = 0.4  # IoU.
_SHORTEST_IN_A_COPY, _LONGEST = 32, 130
"""The lengths in pixels at which it boxes a fish best. Longer fish are sought in copies of half the size, and less."""
_SMALLEST_COPY = 40
_GIANT_SHARE = 0.04
"""Of the picture, what must move before the smallest copies are tried. In those, a lit wall passes for a fish."""
_CUT_MARGIN = 4
_ENCODERS = 16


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
        found = [self._in_region(sight, region) for region in ([sight.whole] if regions is None else regions)]
        proposals = np.concatenate([np.zeros((0, 5)), *found])
        scale, shortest = 1, _SHORTEST_IN_A_COPY if found else 0
        if cv2.countNonZero(sight.mask) < _GIANT_SHARE * sight.mask.size:
            longest = min(longest, 2 * _LONGEST)
        while longest > _LONGEST * scale and min(sight.mask.shape) >= 2 * _SMALLEST_COPY:
            proposals = proposals[lengths(proposals) <= _LONGEST * scale]
            sight, scale = sight.halved(), 2 * scale
            longer = self._proposals(sight)
            proposals = np.vstack([proposals, longer[lengths(longer) >= shortest] * (scale, scale, scale, scale, 1)])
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
        proposals[:, :4] += region[:2] * 2
        is_cut = (abs(proposals[:, :4] - region) < _CUT_MARGIN) & np.not_equal(region, sight.whole)
        return np.asarray(proposals[~is_cut.any(1)])
