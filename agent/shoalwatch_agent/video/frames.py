"""The frame that the pipeline works on: small, upright, and still in the decoder's own colour space."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats, Pixels

LARGEST_SIDE = 8192
WORKING_PIXELS = 480 * 270
PLANE_DIVISORS = (1, 2, 2)
"""How many times smaller than the picture each of its planes is, across and down."""
BLACK = (16, 128, 128)
"""In each plane."""
ROUNDING_S = 1e-6
"""A frame that is due at some time may fall this far short of it."""

_LEAST_SIDE = 16
_SMALL_VIDEO_SIDE = 240
_ENLARGEMENT = 1.5
_LEAST_SHARE_USED = 0.55  # Of the pixels allowed, for shrinking by a whole factor to be worth its speed.
_GLANCE_SIZE = (96, 64)
_BLANK_LEVELS = 2
_BLANK_SHARE = 0.9  # The rest may be a camera's name, or the words "no signal".


class Picture(NamedTuple):
    """Video-range YUV 4:2:0: grey at full size, and two colour planes at half size."""

    y: Pixels
    u: Pixels
    v: Pixels

    @classmethod
    def from_bgr(cls, image: Pixels) -> "Picture":
        height, width = image.shape[:2]
        packed = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420)
        u, v = packed[height:].reshape(2, height // 2, width // 2)
        return cls(packed[:height], u, v)

    def to_bgr(self) -> Pixels:
        return cv2.cvtColorTwoPlane(self.y, cv2.merge([self.u, self.v]), cv2.COLOR_YUV2BGR_NV12)


@dataclass(frozen=True, slots=True)
class Frame:
    number: int
    """From 1, in decoding order."""
    time_s: float
    """Since the first frame; always rising."""
    picture: Picture
    source_size: tuple[int, int]
    """Width and height of the upright original."""
    damaged: bool = False

    @property
    def scale(self) -> Floats:
        """From the original's x and y to the picture's."""
        return np.divide(self.picture.y.shape[::-1], self.source_size)

    def scaled(self, boxes: Boxes) -> Boxes:
        """From the original's pixels to the picture's."""
        return np.asarray(boxes * np.tile(self.scale, 2))


def working_size(width: int, height: int, most_pixels: int) -> tuple[int, int]:
    """Even width and height of at most `most_pixels`, by a whole factor (which is quickest) unless that is wasteful.

    A very small video is enlarged, because the network finds few fish under ten pixels long.
    """
    least_factor = 1.0 if min(width, height) >= _SMALL_VIDEO_SIDE else 1 / _ENLARGEMENT
    factor = max(math.sqrt(width * height / most_pixels), least_factor)
    if factor > 1 and (factor / math.ceil(factor)) ** 2 > _LEAST_SHARE_USED:
        factor = math.ceil(factor)
    return max(even_below(width / factor), _LEAST_SIDE), max(even_below(height / factor), _LEAST_SIDE)


def even_below(side: float) -> int:
    """The colour planes are half the size, so a picture's sides must be even."""
    return int(side) // 2 * 2


def is_blank(picture: Picture) -> bool:
    grey = cv2.resize(picture.y, _GLANCE_SIZE, interpolation=cv2.INTER_NEAREST)
    return bool(np.mean(abs(grey - np.median(grey)) <= _BLANK_LEVELS) >= _BLANK_SHARE)


def shrink(pixels: Pixels, width: int, height: int) -> Pixels:
    """OpenCV's area filter is vectorised only for halving, and what is left after that hardly aliases."""
    while pixels.shape[1] >= 2 * width and pixels.shape[0] >= 2 * height:
        rows = _halved(pixels.shape[0], height)
        columns = _halved(pixels.shape[1], width)
        top = pixels.shape[0] // 2 - rows
        left = pixels.shape[1] // 2 - columns
        middle = pixels[top : top + 2 * rows, left : left + 2 * columns]
        pixels = cv2.resize(middle, (columns, rows), interpolation=cv2.INTER_AREA)
    return pixels if pixels.shape == (height, width) else cv2.resize(pixels, (width, height))


def _halved(side: int, wanted: int) -> int:
    """Where that fits, trimming a pixel from each edge saves a second, slower resampling."""
    return wanted if side - 2 * wanted <= 2 else side // 2
