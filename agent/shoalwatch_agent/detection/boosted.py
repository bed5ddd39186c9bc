"""AdaBoost over the other background models. A stump asks how much around a pixel one of them calls foreground."""

import json
from collections.abc import Iterator
from functools import cache
from itertools import product

import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels, as_mask
from shoalwatch_agent.detection.foreground import BACKGROUND_MODELS
from shoalwatch_models.bundle import SHIPPED

STUMPS = SHIPPED / "adaboost.json"
_MEMBERS = ("vibe", "gmm", "apmm", "im")
_SIDES = (1, 5, 15)  # Of the squares around a pixel in which a member's foreground is averaged.
FEATURES = [f"{member} {side}" for member, side in product(_MEMBERS, _SIDES)]


class Committee:
    def __init__(self, grey: Pixels) -> None:
        self._members = [BACKGROUND_MODELS[name](grey) for name in _MEMBERS]

    def features(self, grey: Pixels) -> Iterator[Pixels]:
        for member in self._members:
            mask = member.apply(grey)
            for side in _SIDES:
                yield cv2.blur(mask, (side, side))


@cache
def _votes() -> Floats:
    """Each feature's stumps, added up for each of its values."""
    votes = np.zeros((len(FEATURES), 256), np.float32)
    for feature, threshold, at_most, above in json.loads(STUMPS.read_bytes())["stumps"]:
        votes[FEATURES.index(feature)] += np.where(np.arange(256) <= threshold, at_most, above)
    return votes


class Boosted(Committee):
    def apply(self, grey: Pixels) -> Pixels:
        total = np.zeros(grey.shape, np.float32)
        for feature, votes in zip(self.features(grey), _votes(), strict=True):
            total += cv2.LUT(feature, votes)
        return as_mask(total > 0)
