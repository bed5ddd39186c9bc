"""The intrinsic-image model, as Boom et al. 2014 describe it in section 5.2.

In logarithms, a picture is its illumination, which is smooth, plus its reflectance. Each has a running median. A pixel
is foreground where the reflectance differs, or where the illumination has changed here and not around it.
"""

import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels, as_mask

_LOGARITHMS = np.log(np.arange(256, dtype=np.float32) + 16)

# How far a median moves in a frame.
_REFLECTANCE_STEP = 0.001
_ILLUMINATION_STEP = 0.002

# How far from its median a pixel is foreground.
_REFLECTANCE_CHANGE = 0.1
_ILLUMINATION_CHANGE = 0.15

# The widths of the two blurs, as shares of the picture's longer side.
_ILLUMINATION_SHARE = 0.12
_SURROUND_SHARE = 0.6


def _smooth(image: Floats, share: float) -> Floats:
    odd_side = int(max(image.shape) * share) | 1
    return cv2.blur(image, (odd_side, odd_side))


def _decompose(grey: Pixels) -> tuple[Floats, Floats]:
    logarithms = cv2.LUT(grey, _LOGARITHMS)
    illumination = _smooth(logarithms, _ILLUMINATION_SHARE)
    return logarithms - illumination, illumination


class IntrinsicImages:
    def __init__(self, grey: Pixels) -> None:
        self._reflectance, self._illumination = _decompose(grey)

    def apply(self, grey: Pixels) -> Pixels:
        reflectance, illumination = _decompose(grey)
        reflectance -= self._reflectance
        illumination -= self._illumination
        self._reflectance += reflectance.clip(-_REFLECTANCE_STEP, _REFLECTANCE_STEP)
        self._illumination += illumination.clip(-_ILLUMINATION_STEP, _ILLUMINATION_STEP)
        local = illumination - _smooth(illumination, _SURROUND_SHARE)
        changed = (abs(reflectance) > _REFLECTANCE_CHANGE) | (abs(local) > _ILLUMINATION_CHANGE)
        return as_mask(changed)
