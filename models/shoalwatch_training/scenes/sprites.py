"""Sprites: pictures of one thing each, in blue, green, red and opacity. A fish's lies level."""

import math

import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels, kernel

COLOURS = slice(0, 3)
OPACITY = 3
SOLID = 70
"""The opacity from which a pixel counts as part of the thing."""
_INVISIBLE = 4  # Edges no more opaque than this are trimmed away.
_LEAST_BLUR = 0.35  # In pixels. A smaller blur is skipped.


def as_bytes(values: Floats) -> Pixels:
    return np.asarray(values.clip(0, 255).astype(np.uint8))


def sprite_of(colours: Floats, opacity: Floats) -> Pixels:
    """`colours` is a picture or one colour, and `opacity` runs from 0 to 255."""
    sprite = np.empty((*opacity.shape, 4), np.uint8)
    sprite[..., COLOURS] = as_bytes(colours)
    sprite[..., OPACITY] = as_bytes(opacity)
    return sprite


def trimmed(sprite: Pixels) -> Pixels:
    left, top, width, height = cv2.boundingRect((sprite[..., OPACITY] > _INVISIBLE).astype(np.uint8))
    return np.ascontiguousarray(sprite[top : top + height, left : left + width]) if width else sprite


def core_colours(sprite: Pixels) -> Pixels:
    """A row for each pixel that is at least half as opaque as the most opaque one."""
    opacity = sprite[..., OPACITY]
    return np.asarray(sprite[opacity >= opacity.max() // 2][:, COLOURS])


def _with_margin(sprite: Pixels, margin: int) -> Pixels:
    """The colours run on into the margin, so that resampling draws no dark fringe."""
    wider = cv2.copyMakeBorder(sprite, margin, margin, margin, margin, cv2.BORDER_REPLICATE)
    wider[..., OPACITY] = cv2.copyMakeBorder(
        sprite[..., OPACITY], margin, margin, margin, margin, cv2.BORDER_CONSTANT, value=(0,)
    )
    return wider


def resized(sprite: Pixels, length: float, plumpness: float = 1.0) -> Pixels:
    height, width = sprite.shape[:2]
    size = max(round(length), 2), max(round(height * plumpness * length / width), 2)
    while sprite.shape[1] > 2 * size[0] and sprite.shape[0] > 2 * size[1]:
        sprite = cv2.pyrDown(sprite)
    return cv2.resize(sprite, size)


def bent(sprite: Pixels, turn: float, wave: float) -> Pixels:
    """Curved through `turn` radians from end to end, with a swimming wave of `wave` lengths that grows to the left."""
    sprite = _with_margin(sprite, 1)
    height, length = sprite.shape[:2]
    radius = length / max(abs(turn), 0.01)
    reach = int(height / 2 + abs(wave) * length + 2)
    sag = int(radius * (1 - math.cos(turn / 2)))
    x = np.arange(-length // 2 - reach, length // 2 + reach, dtype=np.float32)[None]
    from_centre = np.float32(radius) - np.arange(-reach, reach + sag, dtype=np.float32)[:, None]
    along = np.arctan2(x, from_centre) * np.float32(radius) + np.float32(length / 2)
    tailward = (1 - along / length).clip(0, 1)
    across = np.float32(radius + height / 2) - np.hypot(x, from_centre)
    across += np.float32(wave * length) * tailward**2 * np.sin(7 * tailward)
    curved = cv2.remap(sprite, along, across, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return trimmed(curved[::-1] if turn < 0 else curved)


def turned(sprite: Pixels, degrees: float) -> Pixels:
    sprite = _with_margin(sprite, 1)
    height, width = sprite.shape[:2]
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
    size = (abs(matrix[:, :2]) @ (width, height)).astype(int) + 1
    matrix[:, 2] += (size - (width, height)) / 2
    return trimmed(cv2.warpAffine(sprite, matrix, size.tolist(), borderMode=cv2.BORDER_REPLICATE))


def blurred(sprite: Pixels, sigma: float, streak: float = 0.0) -> Pixels:
    """Out of focus by `sigma` pixels, and smeared sideways by a further `streak`."""
    if sigma + streak < _LEAST_BLUR:
        return sprite
    return cv2.GaussianBlur(_with_margin(sprite, int(2 * (sigma + streak)) + 1), (0, 0), sigma + streak, None, sigma)


def shaded(sprite: Pixels, rightward: float, downward: float) -> Pixels:
    """Lit unevenly. Each number is the log of how much brighter that edge is than the middle."""
    height, width = sprite.shape[:2]
    light = np.exp(np.linspace(-downward, downward, height)[:, None] + np.linspace(-rightward, rightward, width))
    return sprite_of(sprite[..., COLOURS] * (light / light.mean()).astype(np.float32)[..., None], sprite[..., OPACITY])


def recoloured(sprite: Pixels, gain: Floats | float, offset: Floats | float = 0.0, opacity: float = 1.0) -> Pixels:
    """The colours are multiplied by `gain` and raised by `offset`, and the opacity is multiplied by `opacity`."""
    matrix = np.zeros((4, 5), np.float32)
    matrix[(0, 1, 2), (0, 1, 2)] = gain
    matrix[COLOURS, -1] = offset
    matrix[OPACITY, OPACITY] = opacity
    return cv2.transform(sprite, matrix)


@kernel("void(uint8[:, :, ::1], uint8[:, :, ::1], int64, int64)")
def lay(image: Pixels, sprite: Pixels, left: int, top: int) -> None:
    """Blend a sprite into an image. It divides by 256 with a shift, so that all the work is in whole numbers."""
    for row in range(max(top, 0), min(top + sprite.shape[0], image.shape[0])):
        line = image[row]
        over = sprite[row - top]
        for column in range(max(left, 0), min(left + sprite.shape[1], image.shape[1])):
            opacity = np.int32(over[column - left, OPACITY])
            if opacity:
                for channel in range(3):
                    under = np.int32(line[column, channel])
                    change = (np.int32(over[column - left, channel]) - under) * (opacity + 1)
                    line[column, channel] = under + ((change + 128) >> 8)


@kernel("void(int16[:, ::1], uint8[:, :, ::1], int64, int64, int64, int64)")
def claim(owners: Pixels, sprite: Pixels, left: int, top: int, owner: int, least_opacity: int) -> None:
    """Mark the pixels that a sprite covers."""
    for row in range(max(top, 0), min(top + sprite.shape[0], owners.shape[0])):
        for column in range(max(left, 0), min(left + sprite.shape[1], owners.shape[1])):
            if sprite[row - top, column - left, OPACITY] >= least_opacity:
                owners[row, column] = owner
