"""What the simulated reef and tank share in making a picture."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from shoalwatch_agent.arrays import Floats, Pixels

_SUBPIXEL_BITS = 4
_NOISE_GREY_LEVELS = 2.5


def fill_outline(image: Pixels, points: Floats, colour: Sequence[float]) -> None:
    """To a fraction of a pixel, so that a slow fish moves smoothly."""
    fixed_point = (points * 2**_SUBPIXEL_BITS).astype(np.int32)
    cv2.fillPoly(image, [fixed_point], colour, cv2.LINE_AA, shift=_SUBPIXEL_BITS)


class SensorNoise:
    """It is drawn once, at twice the picture's height, and each picture takes it from a random row down."""

    def __init__(self, random: np.random.Generator, *, height: int, width: int, channels: int) -> None:
        self._random = random
        self._height = height
        self._noise = random.normal(0, _NOISE_GREY_LEVELS, (2 * height, width, channels)).round().astype(np.int16)

    def added_to(self, image: NDArray[Any]) -> Pixels:
        row = self._random.integers(self._height)
        noisy = image.astype(np.int16) + self._noise[row : row + self._height]
        return np.asarray(noisy.clip(0, 255).astype(np.uint8))
