"""A stored crop as another camera, on another day, with a worse box, might have seen it."""

import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_training.species.examples import STORED_CONTEXT, STORED_SIZE

_FISH_LENGTH = STORED_SIZE / STORED_CONTEXT  # In a stored crop's pixels.
_BORDER = 20  # The pixels along a stored crop's edge that are taken to hold no fish.


def plain(stored: Pixels, size: int, context: float) -> Pixels:
    return _view(stored, np.eye(2) * STORED_SIZE / STORED_CONTEXT * context / size, np.zeros(2), size)


def _view(stored: Pixels, linear: Floats, shift: Floats, size: int) -> Pixels:
    """`linear` takes steps in the view to steps in the stored crop, and `shift` is from its centre to the view's."""
    origin = (STORED_SIZE - 1) / 2 + shift - linear @ np.full(2, (size - 1) / 2)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(stored, np.column_stack([linear, origin]), (size, size), flags=flags)


def augment(stored: Pixels, other: Pixels, size: int, context: float, random: np.random.Generator) -> Pixels:
    """`other` is any other crop. Its corners lend a background, because backgrounds tend to go with species."""
    is_nearly_level = random.random() < 0.6
    angle = random.normal(0, 0.2 if is_nearly_level else 0.8)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    stretch = np.exp(random.normal(0.03, 0.13) + random.normal(0, 0.06, 2))
    mirror = random.choice((-1, 1)), 1
    linear = turn * stretch * mirror * _FISH_LENGTH * context / size
    shift = random.normal(0, 0.05 * _FISH_LENGTH, 2)
    if random.random() < 0.1:  # The detector has boxed only part of a near fish.
        linear = linear * random.uniform(0.5, 0.8)
        shift = random.normal(0, 0.13 * _FISH_LENGTH, 2)
    crop = _view(stored, linear, shift, size)
    if random.random() < 0.35:
        centre_x, centre_y = size / 2 - np.linalg.solve(linear, shift)
        y, x = np.ogrid[:size, :size]
        lengths_from_fish = np.hypot(x - centre_x, y - centre_y) * stretch.mean() * context / size
        crop = _on_another_background(crop, other, lengths_from_fish, random)
    if random.random() < 0.15:
        _hide_a_side(crop, other, random)
    if random.random() < 0.45:
        crop = _further_away(crop, random)
    if random.random() < 0.5:
        crop = _exposed_otherwise(crop, random)
    return _recoloured(crop, other, random)


def _on_another_background(
    crop: Pixels, other: Pixels, lengths_from_fish: Floats, random: np.random.Generator
) -> Pixels:
    kept = ((random.uniform(0.5, 0.62) - lengths_from_fish) * 8).clip(0, 1).astype(np.float32)
    third = STORED_SIZE // 3
    strip = other[:third] if random.random() < 0.5 else other[-third:]
    background = cv2.resize(strip[:, _BORDER:-_BORDER], crop.shape[:2])
    return cv2.blendLinear(crop, background, kept, 1 - kept)


def _hide_a_side(crop: Pixels, other: Pixels, random: np.random.Generator) -> None:
    """As the edge of the picture would, or a piece of coral."""
    size = len(crop)
    depth = int(size * random.uniform(0.15, 0.45))
    side = np.rot90(crop, int(random.integers(4)))[:depth]
    if random.random() < 0.5:
        side[:] = 0
    else:
        side[:] = cv2.resize(other[:_BORDER], (size, depth))


def _further_away(crop: Pixels, random: np.random.Generator) -> Pixels:
    size = len(crop)
    small = int(random.integers(size // 4, size * 3 // 4))
    crop = cv2.resize(crop, (small, small), interpolation=cv2.INTER_AREA)
    if random.random() < 0.4:
        _, jpeg = cv2.imencode(".jpg", crop, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(35, 85))])
        crop = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
    return cv2.resize(crop, (size, size))


def _exposed_otherwise(crop: Pixels, random: np.random.Generator) -> Pixels:
    """It may burn the water out, or leave only a silhouette."""
    gamma = np.exp(random.normal(0, 0.3))
    gain = np.exp(random.normal(0.05, 0.2))
    curve = (np.arange(256) / 255) ** gamma * gain
    return cv2.LUT(crop, (curve * 255).clip(0, 255).astype(np.uint8))


def _recoloured(crop: Pixels, other: Pixels, random: np.random.Generator) -> Pixels:
    saturation = random.uniform(0.6, 1.3) if random.random() < 0.88 else random.uniform(0.1, 0.6)
    gains = np.exp(random.normal(0, 0.17) + random.normal(0, 0.06, (3, 1)))
    colour = (saturation * np.eye(3) + (1 - saturation) / 3) * gains
    haze = random.uniform(0, 0.55)
    if random.random() >= 0.4:
        haze = 0.0
    water = np.array(cv2.mean(crop if random.random() < 0.5 else other)[:3])
    return cv2.transform(crop, np.column_stack([colour * (1 - haze), water * haze + random.normal(0, 7)]))
